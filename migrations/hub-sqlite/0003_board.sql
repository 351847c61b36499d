-- The board finds the latest of the archive without sorting all of it.
CREATE INDEX epics_archive ON epics (project, position) WHERE status = 'archived';
