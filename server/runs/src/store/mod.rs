//! The database: the topology, and each run's log. All of it is used off the runtime's thread.

mod logs;

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use trycore_base::sqlite::{self, Integrity};
use trycore_delivery::retention::Item;

use self::logs::{Growth, Logs};
use crate::error::{Error, Result};
use crate::run::Run;
use crate::run::event::{Entry, Event};
use crate::stored::Document;
use crate::topology::{AllFigures, Figures, Topology};
use crate::view::Listing;

pub const FILE_NAME: &str = "runs.db";

#[derive(Clone)]
pub struct Store {
    logs: Arc<Mutex<Logs>>,
    changes: watch::Sender<()>,
}

/// A run of which something stored cannot be read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unreadable {
    pub id: String,
    pub why: String,
    /// Only its listing was damaged, and that has been written again from its log.
    pub mended: bool,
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
        let logs = Arc::new(Mutex::new(Logs::new(db)));
        Ok(Store { logs, changes: watch::Sender::new(()) })
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Logs) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let logs = self.logs.clone();
        blocking(move || work(&mut logs.lock())).await?
    }

    /// Fires whenever a run's log grows.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub async fn topology(&self) -> Result<Topology> {
        self.with(|logs| logs.topology()).await
    }

    pub async fn edit_topology(
        &self,
        edit: impl FnOnce(&Topology) -> Result<Topology> + Send + 'static,
    ) -> Result<()> {
        self.with(|logs| {
            let edited = edit(&logs.topology()?)?;
            logs.db.execute("REPLACE INTO topology VALUES (1, ?)", [edited.write()])?;
            Ok(())
        })
        .await
    }

    pub async fn figures(&self) -> Result<AllFigures> {
        self.with(|logs| {
            let mut all = logs.db.prepare_cached(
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
        self.with(Logs::list).await
    }

    pub async fn run(&self, id: &str) -> Result<Arc<Run>> {
        let id = id.to_owned();
        self.with(move |logs| logs.run(&id)).await
    }

    pub async fn log(&self, id: &str, after: u32) -> Result<Vec<Entry>> {
        let id = id.to_owned();
        self.with(move |logs| logs.run(&id).and_then(|_| logs.log(&id, after))).await
    }

    /// Begins a log with `events`, of which the first is the run's creation.
    pub async fn create(&self, events: Vec<Event>) -> Result<Arc<Run>> {
        self.with(move |logs| {
            let at = Timestamp::now();
            let log: Vec<Entry> =
                (1..).zip(events).map(|(seq, event)| Entry { seq, at, event }).collect();
            let run =
                Run::from_log(&log).ok_or(Error::System("a log begins with a run".to_owned()))?;
            logs.save(Growth { run, entries: log, figures: Vec::new() })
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
        self.with(move |logs| {
            let before = logs.run(&id)?;
            let events = decide(&before)?;
            if events.is_empty() {
                return Ok(before);
            }
            logs.save(Growth::of(&before, events)).inspect(|_| changes.send_replace(()))
        })
        .await
    }

    /// Appends what has happened whether or not it can be written, such as money spent. After an
    /// error it counts all the same, and is written as soon as that can be done.
    pub async fn insist(&self, id: &str, event: Event) -> Result<Arc<Run>> {
        let (id, changes) = (id.to_owned(), self.changes.clone());
        self.with(move |logs| {
            let growth = Growth::of(&*logs.run(&id)?, vec![event]);
            let saved = logs.save(growth.clone()).inspect_err(|_| logs.owe(growth));
            changes.send_replace(());
            saved
        })
        .await
    }

    /// How large each log is, and when it last grew.
    pub async fn sizes(&self) -> Result<Vec<Item>> {
        self.with(|logs| logs.sizes()).await
    }

    /// Removes a run, unless its log has grown past `seq`. Returns whether it did.
    pub async fn forget(&self, id: &str, seq: u32) -> Result<bool> {
        let id = id.to_owned();
        self.with(move |logs| logs.forget(&id, seq)).await
    }

    /// Reads every run, and names those that are damaged.
    pub async fn unreadable(&self) -> Result<Vec<Unreadable>> {
        self.with(Logs::unreadable).await
    }
}
