//! The database: the topology, and each run's log. All of it is used off the runtime's thread.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::watch;
use trycore_base::sqlite::{self, Integrity};

use crate::error::{Error, Result};
use crate::run::Run;
use crate::run::event::{Entry, Event};
use crate::topology::{AllFigures, Figures, Topology};
use crate::view::Listing;

pub const FILE_NAME: &str = "runs.db";
/// How many folded runs stay in memory, besides those that are executing.
const CACHED_RUNS: usize = 8;

#[derive(Clone)]
pub struct Store {
    inner: Arc<Mutex<Inner>>,
    changes: watch::Sender<()>,
}

struct Inner {
    db: Connection,
    folded: HashMap<String, Arc<Run>>,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Error {
        Error::System(format!(
            "cannot use {FILE_NAME}: {error}. Check that its disk is writable and has space."
        ))
    }
}

/// Runs `work` where it may block.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::System(error.to_string()))
}

impl Store {
    pub async fn open(state_dir: &Path) -> Result<Store> {
        let path = state_dir.join(FILE_NAME);
        let open = move || {
            sqlite::open(&path, trycore_migrations::RUNS, Integrity::Trust)
                .map_err(|cause| Error::file("open", &path, cause))
        };
        let db = blocking(open).await??;
        let inner = Arc::new(Mutex::new(Inner { db, folded: HashMap::new() }));
        Ok(Store { inner, changes: watch::Sender::new(()) })
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Inner) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let inner = self.inner.clone();
        blocking(move || work(&mut inner.lock())).await?
    }

    /// Fires whenever a run's log grows.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub async fn topology(&self) -> Result<Topology> {
        self.with(|inner| inner.topology()).await
    }

    pub async fn edit_topology(
        &self,
        edit: impl FnOnce(&Topology) -> Result<Topology> + Send + 'static,
    ) -> Result<()> {
        self.with(|inner| {
            let edited = edit(&inner.topology()?)?;
            inner.db.execute("REPLACE INTO topology VALUES (1, ?)", [json!(edited)])?;
            Ok(())
        })
        .await
    }

    pub async fn figures(&self) -> Result<AllFigures> {
        self.with(|inner| {
            let mut all = inner.db.prepare_cached(
                "SELECT agent, delivered, failed, turns, priced_turns, usd, seconds FROM figures",
            )?;
            let rows = all.query_map([], |row| {
                let (agent, delivered, failed, turns, priced_turns, usd, seconds) =
                    row.try_into()?;
                Ok((agent, Figures { delivered, failed, turns, priced_turns, usd, seconds }))
            })?;
            Ok(AllFigures(rows.collect::<rusqlite::Result<_>>()?))
        })
        .await
    }

    /// Newest first.
    pub async fn list(&self) -> Result<Vec<Listing>> {
        self.with(|inner| inner.list()).await
    }

    pub async fn run(&self, id: &str) -> Result<Arc<Run>> {
        let id = id.to_owned();
        self.with(move |inner| inner.run(&id)).await
    }

    pub async fn log(&self, id: &str, after: u32) -> Result<Vec<Entry>> {
        let id = id.to_owned();
        self.with(move |inner| inner.run(&id).and_then(|_| inner.log(&id, after))).await
    }

    /// Begins a log with `events`, of which the first is the run's creation.
    pub async fn create(&self, events: Vec<Event>) -> Result<Arc<Run>> {
        self.with(move |inner| {
            let at = Timestamp::now();
            let log: Vec<Entry> =
                (1..).zip(events).map(|(seq, event)| Entry { seq, at, event }).collect();
            let run =
                Run::from_log(&log).ok_or(Error::System("a log begins with a run".to_owned()))?;
            inner.save(run, &log, &[])
        })
        .await
    }

    /// Appends what `decide` makes of the run as it now is: all of it, or nothing.
    pub async fn commit(
        &self,
        id: &str,
        decide: impl FnOnce(&Run) -> Result<Vec<Event>> + Send + 'static,
    ) -> Result<Arc<Run>> {
        let (id, changes) = (id.to_owned(), self.changes.clone());
        self.with(move |inner| {
            let before = inner.run(&id)?;
            let events = decide(&before)?;
            if events.is_empty() {
                return Ok(before);
            }
            let (mut run, mut entries, mut figures) = (Run::clone(&before), Vec::new(), Vec::new());
            for event in events {
                let entry = Entry { seq: run.seq + 1, at: Timestamp::now(), event };
                run.apply(&entry);
                figures.extend(
                    Figures::added_by(&entry.event, &run).map(|(agent, f)| (agent.to_owned(), f)),
                );
                entries.push(entry);
            }
            inner.save(run, &entries, &figures).inspect(|_| changes.send_replace(()))
        })
        .await
    }
}

impl Inner {
    fn topology(&self) -> Result<Topology> {
        Ok(self
            .db
            .query_one("SELECT document FROM topology", [], document)
            .optional()?
            .unwrap_or_default())
    }

    fn list(&self) -> Result<Vec<Listing>> {
        let mut all = self.db.prepare_cached("SELECT listing FROM runs ORDER BY rowid DESC")?;
        Ok(all.query_map([], document)?.collect::<rusqlite::Result<_>>()?)
    }

    fn log(&self, id: &str, after: u32) -> Result<Vec<Entry>> {
        let mut later = self
            .db
            .prepare_cached("SELECT entry FROM events WHERE run = ? AND seq > ? ORDER BY seq")?;
        Ok(later.query_map(params![id, after], document)?.collect::<rusqlite::Result<_>>()?)
    }

    fn run(&mut self, id: &str) -> Result<Arc<Run>> {
        if let Some(run) = self.folded.get(id) {
            return Ok(run.clone());
        }
        match Run::from_log(&self.log(id, 0)?) {
            Some(run) => Ok(self.keep(run)),
            None => Err(Error::unknown("run", id, self.list()?.into_iter().map(|run| run.id))),
        }
    }

    fn keep(&mut self, run: Run) -> Arc<Run> {
        if self.folded.len() > CACHED_RUNS {
            self.folded.retain(|_, run| run.launch.is_some());
        }
        let run = Arc::new(run);
        self.folded.insert(run.id().to_owned(), run.clone());
        run
    }

    fn save(
        &mut self,
        run: Run,
        entries: &[Entry],
        figures: &[(String, Figures)],
    ) -> Result<Arc<Run>> {
        let transaction = self.db.transaction()?;
        transaction
            .prepare_cached(
                "INSERT INTO runs VALUES (?1, ?2) ON CONFLICT DO UPDATE SET listing = ?2",
            )?
            .execute(params![run.id(), json!(Listing::of(&run))])?;
        for entry in entries {
            transaction.prepare_cached("INSERT INTO events VALUES (?, ?, ?)")?.execute(params![
                run.id(),
                entry.seq,
                json!(entry)
            ])?;
        }
        for (agent, more) in figures {
            transaction
                .prepare_cached(
                    "INSERT INTO figures VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE SET
                     delivered = delivered + ?2, failed = failed + ?3, turns = turns + ?4,
                     priced_turns = priced_turns + ?5, usd = usd + ?6, seconds = seconds + ?7",
                )?
                .execute(params![agent, more.delivered, more.failed, more.turns, more.priced_turns, more.usd, more.seconds])?;
        }
        transaction.commit()?;
        Ok(self.keep(run))
    }
}

fn document<T: DeserializeOwned>(row: &Row) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(0)?.as_str()?).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(0, rusqlite::types::Type::Text, error.into())
    })
}
