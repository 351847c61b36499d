-- Each row keeps its whole value as JSON in `doc`. The other columns exist to be searched.
-- Keys compare as bytes, as they do in SQLite.

CREATE TABLE projects (
    id  TEXT COLLATE "C" PRIMARY KEY,
    doc TEXT NOT NULL
);

CREATE TABLE epics (
    project  TEXT COLLATE "C" NOT NULL,
    code     TEXT COLLATE "C" NOT NULL,
    status   TEXT COLLATE "C" NOT NULL,
    priority BIGINT NOT NULL,
    position BIGINT NOT NULL,
    released BIGINT NOT NULL,
    slice_id TEXT COLLATE "C",
    holder   TEXT COLLATE "C",
    doc      TEXT NOT NULL,
    PRIMARY KEY (project, code)
);
CREATE INDEX epics_queue ON epics (project, status, released, priority, position);
CREATE UNIQUE INDEX epics_slice ON epics (project, slice_id) WHERE slice_id IS NOT NULL;
CREATE UNIQUE INDEX epics_holder ON epics (project, holder) WHERE holder IS NOT NULL;

CREATE TABLE dependencies (
    project TEXT COLLATE "C" NOT NULL,
    epic    TEXT COLLATE "C" NOT NULL,
    needs   TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (project, epic, needs)
);
CREATE INDEX dependencies_reversed ON dependencies (project, needs, epic);

CREATE TABLE events (
    project         TEXT COLLATE "C" NOT NULL,
    seq             BIGINT NOT NULL,
    client_event_id TEXT COLLATE "C" NOT NULL,
    epic            TEXT COLLATE "C",
    doc             TEXT NOT NULL,
    PRIMARY KEY (project, seq)
);
CREATE UNIQUE INDEX events_once ON events (client_event_id, project);
CREATE INDEX events_timeline ON events (project, epic, seq);

-- Agents, context versions and files, asset types, proposals, release lines and fronts.
CREATE TABLE documents (
    project TEXT COLLATE "C" NOT NULL,
    kind    TEXT COLLATE "C" NOT NULL,
    key     TEXT COLLATE "C" NOT NULL,
    doc     TEXT NOT NULL,
    PRIMARY KEY (project, kind, key)
);

-- `project` is null for an admin's token.
CREATE TABLE tokens (
    sha256  TEXT COLLATE "C" PRIMARY KEY,
    project TEXT COLLATE "C",
    doc     TEXT NOT NULL
);

CREATE TABLE audit (
    seq     BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project TEXT COLLATE "C",
    doc     TEXT NOT NULL
);
