//! The hub in one SQLite file. One connection serves every request in turn.

use std::path::Path;

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use rusqlite::params_from_iter;
use rusqlite::types::{ToSql, ToSqlOutput};
use trycore_base::sqlite::{self, Integrity, OpenError};
use trycore_migrations::HUB_SQLITE;

use super::{Access, Connection, Param, Store};
use crate::error::{Error, Result};

pub struct Sqlite(Mutex<rusqlite::Connection>);

impl Sqlite {
    pub fn open(path: &Path) -> Result<Sqlite> {
        let failed = |cause| {
            let cause = match cause {
                OpenError::InUse => "another hub has it open; only PostgreSQL can be shared".into(),
                other => other.to_string(),
            };
            Error::Storage(format!("cannot open the hub's database {}: {cause}", path.display()))
        };
        let connection = sqlite::open(path, HUB_SQLITE, Integrity::Trust).map_err(failed)?;
        Ok(Sqlite(Mutex::new(connection)))
    }
}

impl Store for Sqlite {
    fn begin(&self, access: Access) -> Result<Box<dyn Connection + '_>> {
        let mut open = Open(self.0.lock());
        open.execute(if access.writes() { "BEGIN IMMEDIATE" } else { "BEGIN" }, &[])?;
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

    fn take_turn(&mut self, _: &str, _: bool) -> Result<()> {
        Ok(())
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
