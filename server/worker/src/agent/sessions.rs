//! The sessions that work in a worktree, and what each has been told.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::{Transaction, params};
use serde_json::Value;
use trycore_base::error::Result;
use trycore_base::platform::Process;
use trycore_base::stored::Document;

use crate::store::Store;

/// Past this many, the one that was heard from longest ago is forgotten, dead ones first.
const MAX_SESSIONS: usize = 256;
/// How the id begins of a session that is a plain terminal.
pub const TERMINAL: &str = "terminal";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Session {
    /// The agent's process, or the terminal's. None once it has ended.
    pub process: Option<Process>,
    /// The size of its context in tokens, which only some payloads tell.
    pub window: Option<u64>,
    pub handoff_recorded: bool,
    /// The highest level of the context monitor that the agent has heard.
    pub warned: Level,
    /// The last text of each notice, by audience and kind.
    pub told: BTreeMap<String, String>,
}

/// How near the end of its context a session is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    #[default]
    Fine,
    Warning,
    Critical,
}

/// What the status line last said of a session's context.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub remaining_pct: f64,
    pub at: Timestamp,
}

#[derive(Default)]
struct Entry {
    session: Session,
    reading: Option<Reading>,
    heard_at: Option<std::time::Instant>,
}

pub struct Sessions {
    store: Store,
    agent: Arc<str>,
    entries: Arc<Mutex<HashMap<String, Entry>>>,
}

impl Sessions {
    pub fn new(store: Store, agent: &str) -> Sessions {
        Sessions { store, agent: agent.into(), entries: Arc::default() }
    }

    pub async fn load(&self) -> Result<()> {
        let agent = self.agent.clone();
        let select = move |tx: &Transaction| {
            tx.prepare("SELECT id, session FROM sessions WHERE agent = ?")?
                .query_map([&*agent], |row| Ok((row.get(0)?, row.get(1)?)))?
                .collect::<rusqlite::Result<Vec<(String, Value)>>>()
        };
        for (id, stored) in self.store.transact(select).await? {
            let session = Session::from_stored(stored).unwrap_or_default();
            self.entries.lock().entry(id).or_insert(Entry { session, ..Entry::default() });
        }
        Ok(())
    }

    pub fn any_alive(&self) -> bool {
        let mut entries = self.entries.lock();
        entries.values_mut().any(|entry| {
            entry.session.process.take_if(|process| !process.is_alive());
            entry.session.process.is_some()
        })
    }

    /// The processes of the agents' sessions that are alive.
    pub fn agents_at_work(&self) -> Vec<Process> {
        let entries = self.entries.lock();
        let of_agents = entries.iter().filter(|(id, _)| !id.starts_with(TERMINAL));
        of_agents
            .filter_map(|(_, entry)| entry.session.process.filter(|it| it.is_alive()))
            .collect()
    }

    pub fn knows(&self, id: &str) -> bool {
        self.entries.lock().contains_key(id)
    }

    pub fn reading(&self, id: &str) -> Option<Reading> {
        self.entries.lock().get(id)?.reading
    }

    pub fn set_reading(&self, id: &str, reading: Option<Reading>) {
        if let Some(entry) = self.entries.lock().get_mut(id) {
            entry.reading = reading;
        }
    }

    /// Changes a session, which is created if it is new. Most calls change nothing, and then
    /// SQLite is not touched.
    pub async fn update<T>(&self, id: &str, change: impl FnOnce(&mut Session) -> T) -> T {
        let (result, changed, forgotten) = {
            let mut entries = self.entries.lock();
            let entry = entries.entry(id.to_owned()).or_default();
            entry.heard_at = Some(std::time::Instant::now());
            let before = entry.session.clone();
            let result = change(&mut entry.session);
            (result, entry.session != before, make_room(&mut entries, id))
        };
        if changed || forgotten.is_some() {
            let ids = forgotten.into_iter().chain([id.to_owned()]).collect();
            if let Err(error) = self.save(ids).await {
                tracing::warn!("{error}");
            }
        }
        result
    }

    /// Stores these sessions as they are when the transaction runs, so the latest state wins.
    async fn save(&self, ids: Vec<String>) -> Result<()> {
        let (agent, entries) = (self.agent.clone(), self.entries.clone());
        let save = move |tx: &Transaction| {
            ids.iter().try_for_each(|id| {
                let session = entries.lock().get(id).map(|entry| entry.session.to_stored());
                match session {
                    Some(session) => tx.execute(
                        "REPLACE INTO sessions VALUES (?, ?, ?)",
                        params![&*agent, id, session],
                    ),
                    None => {
                        tx.execute("DELETE FROM sessions WHERE agent = ? AND id = ?", [&*agent, id])
                    }
                }
                .map(drop)
            })
        };
        self.store.transact(save).await
    }
}

fn make_room(entries: &mut HashMap<String, Entry>, keep: &str) -> Option<String> {
    if entries.len() <= MAX_SESSIONS {
        return None;
    }
    let others = entries.iter().filter(|(id, _)| *id != keep);
    let (id, _) =
        others.min_by_key(|(_, entry)| (entry.session.process.is_some(), entry.heard_at))?;
    entries.remove_entry(&id.clone()).map(|(id, _)| id)
}
