-- Each row keeps its whole value as JSON in `doc`. The other columns exist to be searched.

CREATE TABLE projects (
    id  TEXT PRIMARY KEY,
    doc TEXT NOT NULL
) STRICT;

CREATE TABLE epics (
    project  TEXT NOT NULL,
    code     TEXT NOT NULL,
    status   TEXT NOT NULL,
    priority INTEGER NOT NULL,
    position INTEGER NOT NULL,
    released INTEGER NOT NULL,
    slice_id TEXT,
    holder   TEXT,
    doc      TEXT NOT NULL,
    PRIMARY KEY (project, code)
) STRICT;
CREATE INDEX epics_queue ON epics (project, status, released, priority, position);
CREATE UNIQUE INDEX epics_slice ON epics (project, slice_id) WHERE slice_id IS NOT NULL;
CREATE UNIQUE INDEX epics_holder ON epics (project, holder) WHERE holder IS NOT NULL;

CREATE TABLE dependencies (
    project TEXT NOT NULL,
    epic    TEXT NOT NULL,
    needs   TEXT NOT NULL,
    PRIMARY KEY (project, epic, needs)
) STRICT, WITHOUT ROWID;
CREATE INDEX dependencies_reversed ON dependencies (project, needs, epic);

CREATE TABLE events (
    project         TEXT NOT NULL,
    seq             INTEGER NOT NULL,
    client_event_id TEXT NOT NULL,
    epic            TEXT,
    doc             TEXT NOT NULL,
    PRIMARY KEY (project, seq)
) STRICT;
CREATE UNIQUE INDEX events_once ON events (client_event_id, project);
CREATE INDEX events_timeline ON events (project, epic, seq);

-- Agents, context versions and files, asset types, proposals, release lines and fronts.
CREATE TABLE documents (
    project TEXT NOT NULL,
    kind    TEXT NOT NULL,
    key     TEXT NOT NULL,
    doc     TEXT NOT NULL,
    PRIMARY KEY (project, kind, key)
) STRICT;

-- `project` is null for an admin's token.
CREATE TABLE tokens (
    sha256  TEXT PRIMARY KEY,
    project TEXT,
    doc     TEXT NOT NULL
) STRICT;

CREATE TABLE audit (
    seq     INTEGER PRIMARY KEY,
    project TEXT,
    doc     TEXT NOT NULL
) STRICT;
