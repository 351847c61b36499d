//! The daemon: its lifecycle and its local API.

mod api;
mod caller;
mod embedded;
mod housekeeping;
pub mod launch;
pub mod lock;
pub mod log;
pub mod queue;
pub mod serve;
mod socket;
pub mod status;
pub mod stranded;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, OnceCell};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;
use trycore_base::error::{Error, Result};
use trycore_base::layout::Layout;
use trycore_base::{clock, files, platform};
use trycore_proto::endpoint::Endpoint;
use trycore_proto::repo::Worktree;

pub use self::caller::{Calling, Here};
pub use self::embedded::EmbeddedHub;
use self::lock::DaemonLock;
use self::serve::Manner;
use crate::agent::{self, Agent, Record, Services};
use crate::console::Console;
use crate::link::HttpNetwork;
use crate::runs::Runs;
use crate::setup::Setup;
use crate::store::Store;
use crate::turns::Turns;

pub struct Daemon {
    /// The worktree from which the daemon was started. Only its common directory is for all.
    pub repo: Worktree,
    pub setup: Setup,
    pub endpoint: Endpoint,
    pub hub: Arc<EmbeddedHub>,
    pub turns: Turns,
    pub runs: Runs,
    pub console: OnceCell<Arc<Console>>,
    /// Cancelled when the daemon begins to exit.
    pub leaving: CancellationToken,
    manner: Manner,
    lock: DaemonLock,
    store: Store,
    agents: Mutex<Vec<Arc<Agent>>>,
    /// The worktrees of runs' tasks, each with the agent whose run it is.
    confined: Mutex<HashMap<PathBuf, Arc<Agent>>>,
    holds: TaskTracker,
    errands: TaskTracker,
    wake: Arc<Notify>,
    last_active: Mutex<Instant>,
}

/// While this lives, only the guards act in a task's worktree, and `ask` means deny.
pub struct Confinement {
    daemon: Arc<Daemon>,
    root: PathBuf,
}

impl Daemon {
    fn open(repo: Worktree, lock: DaemonLock, manner: Manner) -> Result<Arc<Daemon>> {
        let state_dir = repo.state_dir();
        let records = agent::records_folder(&state_dir);
        platform::create_private_folder(&records).map_err(Error::io("create", &records))?;
        Ok(Arc::new(Daemon {
            setup: Setup::load(&repo)?,
            endpoint: Endpoint::of(&repo.common_dir),
            hub: Arc::new(EmbeddedHub::at(&state_dir)),
            store: Store::open(&state_dir)?,
            turns: Turns::default(),
            runs: Runs::default(),
            console: OnceCell::new(),
            leaving: CancellationToken::new(),
            repo,
            manner,
            lock,
            agents: Mutex::default(),
            confined: Mutex::default(),
            holds: TaskTracker::new(),
            errands: TaskTracker::new(),
            wake: Arc::default(),
            last_active: Mutex::new(Instant::now()),
        }))
    }

    /// The agent of the worktree that contains `dir`; none outside this repository.
    /// Call [`Agent::load`] before using its queue or its sessions.
    pub fn agent_at(&self, dir: &Path) -> Option<Arc<Agent>> {
        let mut agents = self.agents.lock();
        if let Some(known) = agents.iter().find(|agent| agent.layout().root() == dir) {
            return Some(known.clone());
        }
        let worktree =
            Worktree::discover(dir).filter(|found| found.common_dir == self.repo.common_dir)?;
        if let Some(known) = agents.iter().find(|agent| agent.layout().worktree == worktree) {
            return Some(known.clone());
        }
        let services = Services {
            setup: self.setup.clone(),
            clock: clock::system(),
            store: self.store.clone(),
            network: Arc::new(HttpNetwork::new(self.endpoint.address(), self.hub.clone())),
            wake: self.wake.clone(),
        };
        let agent = Arc::new(Agent::open(Layout::new(worktree), services));
        // One with the same name is this worktree before it was moved.
        agents.retain(|known| known.id != agent.id);
        agents.push(agent.clone());
        let loading = agent.clone();
        tokio::spawn(
            async move { loading.load().await.map_err(|error| tracing::error!("{error}")) },
        );
        Some(agent)
    }

    pub fn agents(&self) -> Vec<Arc<Agent>> {
        self.agents.lock().clone()
    }

    /// Takes up the agents of earlier daemons, whose queues and leases wait for no caller.
    fn restore_agents(&self) {
        let records = std::fs::read_dir(agent::records_folder(&self.repo.state_dir()));
        for entry in records.into_iter().flatten().flatten() {
            if let Ok(Some(Record { root, .. })) = files::read_json(&entry.path()) {
                self.agent_at(&root);
            }
        }
    }

    /// Puts off the idle exit, an upgrade and a takeover until the token is dropped. Its holder
    /// winds up when [`Daemon::leaving`] is cancelled.
    pub fn hold(&self) -> TaskTrackerToken {
        self.holds.token()
    }

    /// Starts the time to the idle exit afresh.
    pub fn stay_awake(&self) {
        *self.last_active.lock() = Instant::now();
    }

    /// Marks the worktree at the canonical `root` as a task of a run of `owner`.
    pub fn confine(self: &Arc<Self>, root: &Path, owner: Arc<Agent>) -> Confinement {
        self.confined.lock().insert(root.to_owned(), owner);
        Confinement { daemon: self.clone(), root: root.to_owned() }
    }

    /// The agent whose run has a task at `root`.
    pub fn confiner(&self, root: &Path) -> Option<Arc<Agent>> {
        self.confined.lock().get(root).cloned()
    }

    /// Runs `work` to its end whatever becomes of the caller, who waits at most `patience` for it.
    pub async fn errand<T: Send + 'static>(
        &self,
        patience: Duration,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        tokio::time::timeout(patience, self.errands.spawn(work)).await.ok()?.ok()
    }
}

impl Drop for Confinement {
    fn drop(&mut self) {
        self.daemon.confined.lock().remove(&self.root);
    }
}
