-- The merge queue and the inbox find their epics without reading those that have landed.
ALTER TABLE epics ADD COLUMN landed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX epics_unlanded ON epics (project, position) WHERE status = 'archived' AND landed = 0;

ALTER TABLE epics ADD COLUMN escalated INTEGER NOT NULL DEFAULT 0;
UPDATE epics SET escalated = 1 WHERE status = 'escalated';
CREATE INDEX epics_escalated ON epics (project, priority, position) WHERE escalated = 1;
