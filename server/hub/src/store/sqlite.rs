//! The hub in one SQLite file. One connection serves every request in turn.

use std::path::Path;

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use rusqlite::types::{ToSql, ToSqlOutput};
use rusqlite::{ErrorCode, params_from_iter};
use rusqlite_migration::{M, Migrations};
use trycore_migrations::HUB_SQLITE;

use super::{Access, Connection, Param, Store};
use crate::error::{Error, Result};

pub struct Sqlite(Mutex<rusqlite::Connection>);

impl Sqlite {
    pub fn open(path: &Path) -> Result<Sqlite> {
        connect(path).map(|connection| Sqlite(Mutex::new(connection))).map_err(|cause| {
            Error::Storage(format!("cannot open the hub's database {}: {cause}", path.display()))
        })
    }
}

fn connect(path: &Path) -> Result<rusqlite::Connection, Box<dyn std::error::Error>> {
    let mut connection = rusqlite::Connection::open(path)?;
    // With one owner SQLite keeps the WAL's index in memory, so it also works on mounts that have
    // no shared mappings; and a second hub on the file is refused.
    connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    let version: u32 = match connection.pragma_query_value(None, "user_version", |row| row.get(0)) {
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
            return Err("another hub has it open; only PostgreSQL can be shared".into());
        }
        version => version?,
    };
    if version as usize > HUB_SQLITE.len() {
        return Err("it was written by a newer trycore; upgrade this one".into());
    }
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
         PRAGMA journal_size_limit = 4194304;",
    )?;
    connection.set_prepared_statement_cache_capacity(48);
    Migrations::from_iter(HUB_SQLITE.iter().map(|sql| M::up(sql))).to_latest(&mut connection)?;
    Ok(connection)
}

impl Store for Sqlite {
    fn begin(&self, access: Access) -> Result<Box<dyn Connection + '_>> {
        let mut open = Open(self.0.lock());
        open.execute(if access == Access::Write { "BEGIN IMMEDIATE" } else { "BEGIN" }, &[])?;
        Ok(Box::new(open))
    }
}

struct Open<'a>(MutexGuard<'a, rusqlite::Connection>);

impl Connection for Open<'_> {
    fn execute(&mut self, sql: &str, params: &[Param]) -> Result<u64> {
        let mut statement = self.0.prepare_cached(sql).map_err(Error::storage)?;
        let changed = statement.execute(params_from_iter(params)).map_err(Error::storage)?;
        Ok(changed as u64)
    }

    fn query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<String>> {
        let mut statement = self.0.prepare_cached(sql).map_err(Error::storage)?;
        let rows = statement.query_map(params_from_iter(params), |row| row.get(0));
        rows.and_then(Iterator::collect).map_err(Error::storage)
    }

    fn query_locking(&mut self, sql: &str, params: &[Param]) -> Result<Vec<String>> {
        // A writer already has the whole file.
        self.query(sql, params)
    }

    fn clock(&self) -> Option<Timestamp> {
        None
    }

    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT", &[]).map(drop)
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit()
            && let Err(error) = self.0.execute_batch("ROLLBACK")
        {
            tracing::error!("the hub could not roll back: {error}");
        }
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        match self {
            Param::Text(text) => text.to_sql(),
            Param::Int(number) => number.to_sql(),
        }
    }
}
