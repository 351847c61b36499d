-- A log may go as a whole, together with its run.
DROP TRIGGER events_never_go;

CREATE TRIGGER events_never_go BEFORE DELETE ON events
WHEN EXISTS (SELECT 1 FROM runs WHERE id = OLD.run)
BEGIN
    SELECT RAISE(ABORT, 'the log of a run is append-only');
END;
