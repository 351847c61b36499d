-- Workspaces, profiles, agents and teams, as one JSON document: they are few, and change together.
CREATE TABLE topology (
    only_row INTEGER PRIMARY KEY CHECK (only_row = 1),
    document TEXT NOT NULL
) STRICT;

-- A run is the fold of its events. This row is what a listing needs of it.
CREATE TABLE runs (
    id        TEXT NOT NULL PRIMARY KEY,
    listing   TEXT NOT NULL
) STRICT;

CREATE TABLE events (
    run   TEXT    NOT NULL REFERENCES runs (id),
    seq   INTEGER NOT NULL,
    entry TEXT    NOT NULL,
    PRIMARY KEY (run, seq)
) STRICT;

CREATE TRIGGER events_never_change BEFORE UPDATE ON events
BEGIN
    SELECT RAISE(ABORT, 'the log of a run is append-only');
END;

CREATE TRIGGER events_never_go BEFORE DELETE ON events
BEGIN
    SELECT RAISE(ABORT, 'the log of a run is append-only');
END;

-- Each agent's totals over all runs, updated with the events that they count.
CREATE TABLE figures (
    agent        TEXT    NOT NULL PRIMARY KEY,
    delivered    INTEGER NOT NULL,
    failed       INTEGER NOT NULL,
    turns        INTEGER NOT NULL,
    priced_turns INTEGER NOT NULL,
    usd          REAL    NOT NULL,
    seconds      REAL    NOT NULL
) STRICT;
