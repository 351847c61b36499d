//! The one place that opens SQLite, so that every database is as durable as the others.

use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode};
use rusqlite_migration::{M, Migrations};

/// With `fullfsync`, macOS flushes the drive's own cache too. Other systems always do.
const DURABLE: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
                       PRAGMA journal_size_limit = 4194304;";

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("it is corrupt, or is not a database")]
    Corrupt,
    #[error("another process has it open")]
    InUse,
    #[error("it was written by a newer trycore. Upgrade trycore")]
    Newer,
    #[error("{0}")]
    Sqlite(rusqlite::Error),
    #[error("{0}")]
    Migration(rusqlite_migration::Error),
}

/// Whether opening reads the whole file for damage, which only a small database can afford.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integrity {
    Check,
    Trust,
}

/// Opens or creates the database for this process alone, and applies the `migrations` that it
/// lacks. What a transaction wrote is on disk when it commits.
pub fn open(
    path: &Path,
    migrations: &[&str],
    integrity: Integrity,
) -> Result<Connection, OpenError> {
    let mut db = Connection::open(path)?;
    // With one owner, SQLite keeps the WAL's index in memory. It then needs no shared mapping,
    // which is what NFS and WSL mounts lack.
    db.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version as usize > migrations.len() {
        return Err(OpenError::Newer);
    }
    if integrity == Integrity::Check
        && db.pragma_query_value(None, "quick_check", |row| row.get::<_, String>(0))? != "ok"
    {
        return Err(OpenError::Corrupt);
    }
    db.execute_batch(DURABLE)?;
    db.set_prepared_statement_cache_capacity(128);
    // Otherwise a statement is planned anew whenever a parameter that meets an index is bound.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    match Migrations::from_iter(migrations.iter().map(|sql| M::up(sql))).to_latest(&mut db) {
        Ok(()) => Ok(db),
        Err(rusqlite_migration::Error::RusqliteError { err, .. }) => Err(err.into()),
        Err(other) => Err(OpenError::Migration(other)),
    }
}

impl From<rusqlite::Error> for OpenError {
    fn from(error: rusqlite::Error) -> OpenError {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => OpenError::Corrupt,
            Some(ErrorCode::DatabaseBusy) => OpenError::InUse,
            _ => OpenError::Sqlite(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_database_is_flushed_to_the_drive_and_a_newer_one_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let (path, schema) = (folder.path().join("a.db"), ["CREATE TABLE a (b)"]);
        let db = open(&path, &schema, Integrity::Trust).unwrap();
        let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, u32>(0)).unwrap();
        assert_eq!([pragma("fullfsync"), pragma("synchronous")], [1, 2]);
        drop(db);
        assert!(matches!(open(&path, &[], Integrity::Check), Err(OpenError::Newer)));
    }
}
