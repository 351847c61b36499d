//! Working a backlog: workers claim epics, have runs build them, and land them.
//!
//! [`rules::next`] decides each move from the [`ledger`] and the epic's run. A [`shift::Shift`]
//! hands epics to its workers, and [`carry`] makes one worker's moves.

mod blame;
mod books;
mod carry;
mod digest;
mod issues;
mod landing;
mod ledger;
mod pace;
mod page;
mod parking;
mod platform;
mod preflight;
mod release;
mod rules;
mod shift;
mod site;
mod take_up;
mod tell;

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OnceCell, watch};
use tokio_util::sync::CancellationToken;
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_proto::local::Caller;
use trycore_worker::background;

use self::books::Books;
pub use self::ledger::charge;
use self::shift::Shift;
use self::site::Site;
use crate::api::{Bulletin, Digest, Forecast, Retry, WorkOrder};
use crate::runs::Runs;

/// One for each repository.
pub struct Work {
    pub runs: Arc<Runs>,
    books: OnceCell<Arc<Books>>,
    /// The latest, which may be over.
    shift: Mutex<Option<Arc<Shift>>>,
    /// Stops the latest order, from its first check on.
    stop: Mutex<CancellationToken>,
    /// Held from the first check of an order until its shift is there.
    starting: tokio::sync::Mutex<()>,
}

impl Work {
    pub fn new(runs: &Arc<Runs>) -> Arc<Work> {
        let (books, shift, stop, starting) = Default::default();
        Arc::new(Work { runs: runs.clone(), books, shift, stop, starting })
    }

    /// Whether this repository has ever worked a backlog.
    pub fn was_used(&self) -> bool {
        self.runs.daemon.worktrees.repo.state_dir().join(books::FILE_NAME).exists()
    }

    pub fn is_under_way(&self) -> bool {
        self.under_way().is_some()
    }

    pub async fn forecast(
        &self,
        caller: Caller,
        env: Environment,
        mut order: WorkOrder,
    ) -> Result<Forecast> {
        let site = self.site(caller, env).await?;
        background::run(async move { site.forecast(&mut order).await }).await
    }

    /// Begins to work. None if that is under way already: then only the order's ceilings count.
    pub async fn start(
        self: Arc<Self>,
        caller: Caller,
        env: Environment,
        mut order: WorkOrder,
    ) -> Result<Option<Forecast>> {
        let (site, hold) = (self.site(caller, env).await?, self.runs.daemon.hold());
        background::run(async move {
            let _alone = self.starting.lock().await;
            if self.under_way().is_some() {
                return site.books.amend(|ledger| ledger.set_ceilings(&order)).map(|()| None);
            }
            let stop = site.daemon.leaving.child_token();
            *self.stop.lock() = stop.clone();
            let forecast = site.forecast(&mut order).await?;
            let checked = stop.run_until_cancelled(site.check_base()).await;
            checked.ok_or_else(|| Error::new("the work was stopped before it began"))??;
            let shift = Shift::open(site, order, &forecast, stop).await?;
            *self.shift.lock() = Some(shift.clone());
            tokio::spawn(async move {
                shift.see_through().await;
                drop(hold);
            });
            Ok(Some(forecast))
        })
        .await
    }

    /// All that the latest shift has told, as it grows.
    pub fn follow(&self) -> Result<watch::Receiver<Bulletin>> {
        let shift = self.shift.lock().clone();
        shift.map(|it| it.bulletin.subscribe()).ok_or_else(|| Error::new("no work is under way"))
    }

    pub async fn status(&self, caller: Caller, env: Environment) -> Result<Digest> {
        let site = self.site(caller, env).await?;
        let workers = self.under_way().map(|shift| shift.bulletin.borrow().workers.clone());
        background::run(async move { site.digest(workers).await }).await
    }

    pub async fn retry(&self, caller: Caller, env: Environment, retry: Retry) -> Result<()> {
        let site = self.site(caller, env).await?;
        background::run(async move { site.retry(retry).await }).await
    }

    /// Returns when no agent is left, with whether any work was under way.
    pub async fn stop(&self) -> bool {
        let shift = self.under_way();
        self.stop.lock().cancel();
        drop(self.starting.lock().await);
        let Some(shift) = self.under_way().or(shift) else { return false };
        shift.stop.cancel();
        shift.bulletin.subscribe().wait_for(|told| told.end.is_some()).await.is_ok()
    }

    fn under_way(&self) -> Option<Arc<Shift>> {
        self.shift.lock().clone().filter(|shift| shift.bulletin.borrow().end.is_none())
    }

    async fn site(&self, caller: Caller, env: Environment) -> Result<Site> {
        let (daemon, engine) = (self.runs.daemon.clone(), self.runs.engine()?);
        let agent = daemon.worktrees.agent_of(&caller).await?;
        agent.follow(&caller);
        let state_dir = daemon.worktrees.repo.state_dir();
        let books = self.books.get_or_try_init(|| Books::open(&state_dir, &engine)).await?.clone();
        Ok(Site { daemon, engine, books, agent, caller, env })
    }
}
