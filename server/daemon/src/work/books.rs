//! The ledger as a daemon keeps it, and the purse from which all workers' turns draw.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use trycore_base::error::Result;
use trycore_base::files::Kind;
use trycore_base::stored::Document;
use trycore_runs::Engine;
use trycore_runs::ports::{Hold, Purse};
use trycore_runs::run::Run;

use super::ledger::{Ledger, rounded};
use super::rules::{self, Share};

pub const FILE_NAME: &str = "work.json";

pub struct Books {
    path: PathBuf,
    ledger: Mutex<Ledger>,
    /// For each epic whose turn is under way, what it will have cost if that spends all it may.
    drawn: Mutex<HashMap<String, f64>>,
    /// Told when there may be more to draw.
    freed: Notify,
}

/// What one launch of an epic's run draws on.
pub struct Allowance {
    books: Arc<Books>,
    code: String,
    workers: u8,
    has_run_out: AtomicBool,
}

struct Drawn {
    books: Arc<Books>,
    code: String,
}

impl Books {
    /// The stored ledger, with what each epic's last run has spent since it was written.
    pub async fn open(state_dir: &Path, engine: &Engine) -> Result<Arc<Books>> {
        let path = state_dir.join(FILE_NAME);
        let mut ledger = Ledger::read_file(&path)?.unwrap_or_default();
        for epic in ledger.epics.values_mut().filter(|epic| epic.landed.is_none()) {
            let Some(id) = epic.last_run() else { continue };
            match engine.run(id).await {
                Ok(run) => epic.note(&run),
                Err(_) => epic.continues = false,
            }
        }
        let (ledger, drawn) = (Mutex::new(ledger), Mutex::default());
        Ok(Arc::new(Books { path, ledger, drawn, freed: Notify::new() }))
    }

    /// What is changed through this is stored with the next [`Books::amend`].
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock()
    }

    /// The change counts even if it cannot be stored.
    pub fn amend<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> Result<T> {
        let mut ledger = self.ledger();
        let result = change(&mut ledger);
        self.freed.notify_waiters();
        ledger.write_file(&self.path, Kind::Document).map(|()| result)
    }
}

impl Allowance {
    pub fn new(books: &Arc<Books>, code: &str, workers: u8) -> Arc<Allowance> {
        let (books, code) = (books.clone(), code.to_owned());
        Arc::new(Allowance { books, code, workers, has_run_out: AtomicBool::new(false) })
    }

    /// Whether it has refused a turn, which stops the run.
    pub fn has_run_out(&self) -> bool {
        self.has_run_out.load(Ordering::Relaxed)
    }

    fn try_draw(&self, asked: f64) -> Share {
        let (ledger, mut drawn) = (self.books.ledger(), self.books.drawn.lock());
        let Some(epic) = ledger.epics.get(&self.code) else { return Share::Spent };
        let unspent = |(code, limit): (&String, &f64)| {
            ledger.epics.get(code).map_or(0.0, |other| (limit - other.spent_usd()).max(0.0))
        };
        let (asked, promised) = (asked.min(ledger.left_for(epic)), drawn.iter().map(unspent).sum());
        let share = rules::share(asked, ledger.left_usd(), rounded(promised), self.workers);
        if let Share::Take(usd) = share {
            drawn.insert(self.code.clone(), epic.spent_usd() + usd);
        }
        share
    }
}

#[async_trait]
impl Purse for Allowance {
    async fn draw(&self, usd: f64) -> Option<(f64, Hold)> {
        loop {
            let freed = self.books.freed.notified();
            match self.try_draw(usd) {
                Share::Take(usd) => {
                    let drawn = Drawn { books: self.books.clone(), code: self.code.clone() };
                    return Some((usd, Box::new(drawn) as Hold));
                }
                Share::Wait => freed.await,
                Share::Spent => {
                    self.has_run_out.store(true, Ordering::Relaxed);
                    return None;
                }
            }
        }
    }

    fn note(&self, run: &Run) {
        self.books.ledger().epic(&self.code).note(run);
    }
}

impl Drop for Drawn {
    fn drop(&mut self) {
        self.books.drawn.lock().remove(&self.code);
        self.books.freed.notify_waiters();
    }
}
