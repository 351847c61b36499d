-- The merge queue and the inbox find their epics without reading those that have landed.
ALTER TABLE epics ADD COLUMN landed BIGINT NOT NULL DEFAULT 0;
CREATE INDEX epics_unlanded ON epics (project, position) WHERE status = 'archived' AND landed = 0;

ALTER TABLE epics ADD COLUMN escalated BIGINT NOT NULL DEFAULT 0;
UPDATE epics SET escalated = 1 WHERE status = 'escalated';
CREATE INDEX epics_escalated ON epics (project, priority, position) WHERE escalated = 1;

-- Version 0.1.0 counts the rows of this table, and refuses a database that has more than one.
CREATE TABLE IF NOT EXISTS migrations (number BIGINT GENERATED ALWAYS AS IDENTITY);
INSERT INTO migrations VALUES (DEFAULT), (DEFAULT);
