-- Gates that were marked `na`. That mark does not travel, so no hub could tell it again.
CREATE TABLE marks (
    agent    TEXT NOT NULL,
    slice_id TEXT NOT NULL,
    gate     TEXT NOT NULL,
    PRIMARY KEY (agent, slice_id, gate)
) STRICT;

CREATE TRIGGER verdict_inserted AFTER INSERT ON outbox WHEN new.event_type = 'gate_verdict' BEGIN
    DELETE FROM marks
    WHERE agent = new.agent AND slice_id = new.slice_id AND gate = new.payload ->> 'gate';
END;
