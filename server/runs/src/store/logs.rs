//! Reading and appending logs. Whatever is damaged costs only the run that it belongs to.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use trycore_delivery::retention::{Item, Kind};

use super::{FILE_NAME, Unreadable};
use crate::error::{Error, Result};
use crate::run::Run;
use crate::run::event::{Entry, Event};
use crate::stored::Document;
use crate::topology::{Figures, Topology};
use crate::view::Listing;

/// How many folded runs stay in memory, besides those that are executing.
const CACHED_RUNS: usize = 8;

pub struct Logs {
    pub db: Connection,
    folded: HashMap<String, Arc<Run>>,
    /// By run: what has happened, and could not yet be written.
    owed: HashMap<String, Growth>,
}

/// New entries, with the run and the agents' figures as they leave them.
#[derive(Clone)]
pub struct Growth {
    pub run: Run,
    pub entries: Vec<Entry>,
    pub figures: Vec<(String, Figures)>,
}

impl Growth {
    pub fn of(before: &Run, events: Vec<Event>) -> Growth {
        let (mut run, mut entries, mut figures) = (before.clone(), Vec::new(), Vec::new());
        for event in events {
            let entry = Entry { seq: run.seq + 1, at: Timestamp::now(), event };
            run.apply(&entry);
            figures.extend(added_by(&entry.event, &run).map(|(who, more)| (who.to_owned(), more)));
            entries.push(entry);
        }
        Growth { run, entries, figures }
    }

    fn after(mut self, earlier: Option<Growth>) -> Growth {
        if let Some(earlier) = earlier {
            self.entries.splice(..0, earlier.entries);
            self.figures.extend(earlier.figures);
        }
        self
    }
}

impl Logs {
    pub fn new(db: Connection) -> Logs {
        Logs { db, folded: HashMap::new(), owed: HashMap::new() }
    }

    pub fn topology(&self) -> Result<Topology> {
        let stored = self.db.query_one("SELECT document FROM topology", [], document).optional()?;
        let unreadable =
            |why| Error::System(format!("the teams in {FILE_NAME} cannot be read: {why}."));
        Ok(stored.transpose().map_err(unreadable)?.unwrap_or_default())
    }

    pub fn list(&mut self) -> Result<Vec<Listing>> {
        self.pay();
        let listings = self.listings()?.into_iter().map(|(id, stored)| match stored {
            Ok(listing) if !self.owed.contains_key(&id) => listing,
            _ => match self.run(&id) {
                Ok(run) => Listing::of(&run),
                Err(error) => Listing::unreadable(id, &error),
            },
        });
        Ok(listings.collect())
    }

    pub fn unreadable(&mut self) -> Result<Vec<Unreadable>> {
        let mut found = Vec::new();
        for (id, listing) in self.listings()? {
            match (self.run(&id), listing) {
                (Err(error), _) => {
                    found.push(Unreadable { id, why: error.to_string(), mended: false });
                }
                (Ok(run), Err(why)) => {
                    self.save(Growth::of(&run, Vec::new()))?;
                    let why = format!("the listing of run {id} could not be read: {why}.");
                    found.push(Unreadable { id, why, mended: true });
                }
                (Ok(_), Ok(_)) => {}
            }
        }
        Ok(found)
    }

    fn listings(&self) -> Result<Vec<(String, Result<Listing, String>)>> {
        let mut all = self.db.prepare_cached("SELECT listing, id FROM runs ORDER BY rowid DESC")?;
        let rows = all.query_map([], |row| Ok((row.get(1)?, document(row)?)))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    pub fn log(&self, id: &str, after: u32) -> Result<Vec<Entry>> {
        let mut later = self
            .db
            .prepare_cached("SELECT entry FROM events WHERE run = ? AND seq > ? ORDER BY seq")?;
        let mut log = Vec::new();
        for (seq, entry) in (after + 1..).zip(later.query_map(params![id, after], document)?) {
            log.push(entry?.map_err(|why| unreadable(id, &format!("event {seq}: {why}")))?);
        }
        let owed = self.owed.get(id).into_iter().flat_map(|owed| &owed.entries);
        log.extend(owed.filter(|entry| entry.seq > after).cloned());
        Ok(log)
    }

    pub fn run(&mut self, id: &str) -> Result<Arc<Run>> {
        if let Some(run) = self.folded.get(id) {
            return Ok(run.clone());
        }
        if let Some(run) = Run::from_log(&self.log(id, 0)?) {
            return Ok(self.keep(run));
        }
        let ids: Vec<String> = self.listings()?.into_iter().map(|(id, _)| id).collect();
        Err(if ids.iter().any(|known| known == id) {
            unreadable(id, "its log has no beginning")
        } else {
            Error::unknown("run", id, ids)
        })
    }

    fn keep(&mut self, run: Run) -> Arc<Run> {
        if self.folded.len() > CACHED_RUNS {
            self.folded.retain(|_, run| run.launch.is_some());
        }
        let run = Arc::new(run);
        self.folded.insert(run.id().to_owned(), run.clone());
        run
    }

    /// Each log whose last entry can be read.
    pub fn sizes(&self) -> Result<Vec<Item>> {
        // SQLite takes the bare column from the row that has the maximum.
        let sql = "SELECT entry, run, sum(octet_length(entry)), max(seq) FROM events GROUP BY run";
        let mut all = self.db.prepare(sql)?;
        let rows = all.query_map([], |row| {
            let (name, bytes) = (row.get(1)?, row.get::<_, i64>(2)?.unsigned_abs());
            let last: Option<Entry> = document(row)?.ok();
            Ok(last.map(|last| Item { kind: Kind::Run, name, bytes, used_at: last.at }))
        })?;
        Ok(rows.filter_map(Result::transpose).collect::<rusqlite::Result<_>>()?)
    }

    pub fn forget(&mut self, id: &str, seq: u32) -> Result<bool> {
        if self.run(id)?.seq != seq || self.owed.contains_key(id) {
            return Ok(false);
        }
        let transaction = self.db.transaction()?;
        transaction.pragma_update(None, "defer_foreign_keys", true)?;
        transaction.execute("DELETE FROM runs WHERE id = ?", [id])?;
        transaction.execute("DELETE FROM events WHERE run = ?", [id])?;
        transaction.commit()?;
        self.folded.remove(id);
        Ok(true)
    }

    pub fn owe(&mut self, growth: Growth) {
        let id = self.keep(growth.run.clone()).id().to_owned();
        let all = growth.after(self.owed.remove(&id));
        self.owed.insert(id, all);
    }

    /// Writes what is owed, if that can now be done.
    fn pay(&mut self) {
        self.owed.retain(|_, owed| write(&mut self.db, owed).is_err());
    }

    /// What the run owes is written first, so its log never has a gap.
    pub fn save(&mut self, growth: Growth) -> Result<Arc<Run>> {
        let owed = self.owed.get(growth.run.id()).cloned();
        let all = growth.after(owed);
        write(&mut self.db, &all)?;
        self.owed.remove(all.run.id());
        Ok(self.keep(all.run))
    }
}

fn write(db: &mut Connection, Growth { run, entries, figures }: &Growth) -> Result<()> {
    let transaction = db.transaction()?;
    transaction
        .prepare_cached("INSERT INTO runs VALUES (?1, ?2) ON CONFLICT DO UPDATE SET listing = ?2")?
        .execute(params![run.id(), Listing::of(run).write()])?;
    for entry in entries {
        let row = params![run.id(), entry.seq, entry.write()];
        transaction.prepare_cached("INSERT INTO events VALUES (?, ?, ?)")?.execute(row)?;
    }
    for (agent, Figures { delivered, failed, turns, priced_turns, usd, seconds }) in figures {
        transaction
            .prepare_cached(
                "INSERT INTO figures VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE SET
                 delivered = delivered + ?2, failed = failed + ?3, turns = turns + ?4,
                 priced_turns = priced_turns + ?5, usd = usd + ?6, seconds = seconds + ?7",
            )?
            .execute(params![agent, delivered, failed, turns, priced_turns, usd, seconds])?;
    }
    Ok(transaction.commit()?)
}

/// The outer error is the database's, and the inner one the document's.
fn document<T: Document>(row: &Row) -> rusqlite::Result<Result<T, String>> {
    Ok(row.get_ref(0)?.as_str().map_err(|error| error.to_string()).and_then(T::read))
}

fn unreadable(id: &str, why: &str) -> Error {
    Error::System(format!(
        "run {id} cannot be read from {FILE_NAME}: {why}. Its branches and the other runs are \
         unharmed."
    ))
}

/// What `event`, which `run` already holds, adds and to whom.
fn added_by<'a>(event: &'a Event, run: &'a Run) -> Option<(&'a str, Figures)> {
    let builder = |key| run.task(key).filter(|_| !run.attended).map(|task| task.agent.as_str());
    let nothing = Figures::default();
    match event {
        Event::TaskDelivered { task, .. } => {
            Some((builder(task)?, Figures { delivered: 1, ..nothing }))
        }
        Event::TaskFailed { task, .. } => Some((builder(task)?, Figures { failed: 1, ..nothing })),
        Event::AgentRefused { agent, .. } => Some((agent, Figures { failed: 1, ..nothing })),
        Event::TurnEnded { turn, failure: None, .. } => {
            let turn = run.turns.get(*turn).filter(|_| !run.attended)?;
            let (priced_turns, usd) = turn.usage.cost_usd.map_or((0, 0.0), |usd| (1, usd));
            let seconds = turn.ended_at?.duration_since(turn.started_at).as_secs_f64();
            Some((&turn.agent, Figures { turns: 1, priced_turns, usd, seconds, ..nothing }))
        }
        _ => None,
    }
}
