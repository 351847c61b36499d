-- Every act, from before its first attempt until some time after the hub has it.
CREATE TABLE outbox (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,  -- client_event_id
    agent       TEXT NOT NULL,         -- the worktree that wrote it
    hub         TEXT NOT NULL,         -- the hub, and the agent there, that it was written for
    agent_key   TEXT,
    channel     TEXT NOT NULL,         -- JSON: which route carries it
    event_type  TEXT NOT NULL,
    payload     TEXT NOT NULL,
    slice_id    TEXT,
    evictable   INTEGER NOT NULL,
    bytes       INTEGER NOT NULL,
    enqueued_at INTEGER NOT NULL,      -- microseconds since the epoch
    state       TEXT NOT NULL CHECK (state IN ('pending', 'delivered', 'rejected')),
    reason      TEXT CHECK ((reason IS NOT NULL) = (state = 'rejected'))
) STRICT;

CREATE INDEX outbox_order ON outbox (agent, state, seq);
CREATE INDEX outbox_evictable ON outbox (agent, enqueued_at) WHERE state = 'pending' AND evictable;

-- One row for each agent. Triggers keep the totals, so that no act costs a scan of the queue.
CREATE TABLE queues (
    agent    TEXT PRIMARY KEY,
    pending  INTEGER NOT NULL DEFAULT 0,
    bytes    INTEGER NOT NULL DEFAULT 0,
    rejected INTEGER NOT NULL DEFAULT 0,
    dropped  INTEGER NOT NULL DEFAULT 0,  -- evicted, and not yet counted by a telemetry_gap
    backoff  TEXT                         -- JSON
) STRICT;

CREATE TRIGGER outbox_inserted AFTER INSERT ON outbox BEGIN
    INSERT INTO queues (agent) VALUES (new.agent) ON CONFLICT DO NOTHING;
    UPDATE queues SET
        pending = pending + (new.state = 'pending'),
        bytes = bytes + (new.state = 'pending') * new.bytes,
        rejected = rejected + (new.state = 'rejected')
    WHERE agent = new.agent;
END;

CREATE TRIGGER outbox_updated AFTER UPDATE OF state ON outbox BEGIN
    UPDATE queues SET
        pending = pending + (new.state = 'pending') - (old.state = 'pending'),
        bytes = bytes + ((new.state = 'pending') - (old.state = 'pending')) * new.bytes,
        rejected = rejected + (new.state = 'rejected') - (old.state = 'rejected')
    WHERE agent = new.agent;
END;

CREATE TRIGGER outbox_deleted AFTER DELETE ON outbox WHEN old.state != 'delivered' BEGIN
    UPDATE queues SET
        pending = pending - (old.state = 'pending'),
        bytes = bytes - (old.state = 'pending') * old.bytes,
        rejected = rejected - (old.state = 'rejected')
    WHERE agent = old.agent;
END;

-- Sessions outlive the daemon, so that a restart neither drops a lease nor repeats a handoff.
CREATE TABLE sessions (
    agent   TEXT NOT NULL,
    id      TEXT NOT NULL,
    session TEXT NOT NULL,  -- JSON
    PRIMARY KEY (agent, id)
) STRICT;
