//! Storage. A database implements [`Store`] and [`Connection`]; the statements are shared.

mod documents;
mod epics;
mod log;
mod postgres;
mod projects;
mod sqlite;
mod tokens;

use jiff::Timestamp;

pub use self::documents::Document;
pub use self::postgres::{Postgres, names_postgres};
pub use self::sqlite::Sqlite;
use crate::error::{Error, Result, require};
use crate::format::Stored;

/// The most rows in one statement. It bounds how many distinct statements are ever prepared.
const ROWS_AT_ONCE: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// One statement that reads, which needs no transaction around it.
    Glance,
    /// Reads from one snapshot.
    Read,
    /// Writes to single slices of a project, beside others who do the same.
    Share,
    Write,
}

impl Access {
    fn writes(self) -> bool {
        matches!(self, Access::Share | Access::Write)
    }
}

pub trait Store: Send + Sync {
    fn begin(&self, access: Access) -> Result<Box<dyn Connection + '_>>;
}

/// An open transaction, which rolls back when dropped. Placeholders are written `?1`, `?2`, ….
pub trait Connection {
    /// Returns how many rows changed.
    fn execute(&mut self, sql: &str, params: &[Param]) -> Result<u64>;
    /// Runs a query whose only column is text.
    fn query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<String>>;
    /// As `query`, and keeps other writers from the rows until this transaction ends.
    fn query_locking(&mut self, sql: &str, params: &[Param]) -> Result<Vec<String>>;
    /// Waits for a turn at a project, and keeps it until this transaction ends. Turns are given in
    /// the order of asking, and only those that are `shared` overlap.
    fn take_turn(&mut self, project: &str, shared: bool) -> Result<()>;
    /// When the transaction began, if the database is the one that keeps time.
    fn clock(&self) -> Option<Timestamp>;
    fn commit(&mut self) -> Result<()>;
}

#[derive(Clone, Copy, Debug)]
pub enum Param<'a> {
    Text(Option<&'a str>),
    Int(i64),
}

impl<'a> From<&'a str> for Param<'a> {
    fn from(text: &'a str) -> Self {
        Param::Text(Some(text))
    }
}

impl<'a> From<&'a String> for Param<'a> {
    fn from(text: &'a String) -> Self {
        Param::Text(Some(text))
    }
}

impl<'a> From<Option<&'a str>> for Param<'a> {
    fn from(text: Option<&'a str>) -> Self {
        Param::Text(text)
    }
}

impl From<i64> for Param<'_> {
    fn from(number: i64) -> Self {
        Param::Int(number)
    }
}

macro_rules! params {
    ($($value:expr),* $(,)?) => { [$($crate::store::Param::from($value)),*] };
}
use params;

/// The hub's statements, over a transaction of either database.
pub struct Tx<'a> {
    connection: Box<dyn Connection + 'a>,
    pub now: Timestamp,
}

impl<'a> Tx<'a> {
    pub fn new(connection: Box<dyn Connection + 'a>, now: Timestamp) -> Tx<'a> {
        Tx { connection, now }
    }

    pub fn commit(mut self) -> Result<()> {
        self.connection.commit()
    }

    fn execute(&mut self, sql: &str, params: &[Param]) -> Result<u64> {
        self.connection.execute(sql, storable(params)?)
    }

    fn texts(&mut self, sql: &str, params: &[Param]) -> Result<Vec<String>> {
        self.connection.query(sql, storable(params)?)
    }

    fn all<T: Stored>(&mut self, sql: &str, params: &[Param]) -> Result<Vec<T>> {
        self.texts(sql, params)?.iter().map(|doc| decode(doc)).collect()
    }

    fn one<T: Stored>(&mut self, sql: &str, params: &[Param]) -> Result<Option<T>> {
        Ok(self.all(sql, params)?.pop())
    }

    /// Inserts `rows` into `table`, which is named with its columns.
    fn insert<const N: usize>(&mut self, table: &str, rows: &[[Param; N]]) -> Result<()> {
        for chunk in rows.chunks(ROWS_AT_ONCE) {
            let values: Vec<_> = (0..chunk.len()).map(|row| placeholders(row * N + 1, N)).collect();
            let sql = format!("INSERT INTO {table} VALUES {}", values.join(", "));
            self.execute(&sql, chunk.as_flattened())?;
        }
        Ok(())
    }
}

/// `(?first, …)` with `count` placeholders.
fn placeholders(first: usize, count: usize) -> String {
    let each: Vec<_> = (first..first + count).map(|number| format!("?{number}")).collect();
    format!("({})", each.join(", "))
}

/// PostgreSQL cannot hold a NUL in text, so neither store is given one. JSON escapes its own.
fn storable<'p, 'a>(params: &'p [Param<'a>]) -> Result<&'p [Param<'a>]> {
    let has_nul = |param: &Param| matches!(param, Param::Text(Some(text)) if text.contains('\0'));
    require!(!params.iter().any(has_nul), "a name or an id holds a NUL character");
    Ok(params)
}

fn encode(value: &impl Stored) -> Result<String> {
    serde_json::to_string(&value.to_form()).map_err(Error::storage)
}

fn decode<T: Stored>(doc: &str) -> Result<T> {
    let damaged = |error| Error::storage(format!("a row is damaged: {error}"));
    T::from_form(serde_json::from_str(doc).map_err(damaged)?)
}
