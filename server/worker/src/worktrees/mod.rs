//! A repository's worktrees. Each is an agent of the hub, or else a task in an agent's run.

mod landing;
mod queue;
mod stranded;
mod workers;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;
use trycore_base::error::{Error, Result};
use trycore_base::layout::Layout;
use trycore_base::{clock, platform};
use trycore_delivery::land::Lander;
use trycore_delivery::{Repository, Verifier, copies};
use trycore_proto::endpoint::Endpoint;
use trycore_proto::local::Caller;
use trycore_proto::repo::Worktree;

pub use self::landing::Work;
pub use self::queue::{Flushed, Listing, Selection};
pub use self::stranded::{REMEDY as STRANDED_REMEDY, Stranded};
use crate::agent::{self, Agent, Services};
use crate::guard_log::GuardLog;
use crate::link::{HttpNetwork, Mint};
use crate::outbox::Urgency;
use crate::settings::Mode;
use crate::setup::Setup;
use crate::store::Store;
use crate::underway::Underway;
use crate::undo::Undo;

const CATCH_UP_PATIENCE: Duration = Duration::from_secs(10);
/// How long connecting may take before the caller hears what is known so far.
const CONNECT_PATIENCE: Duration = Duration::from_secs(40);

pub struct Worktrees {
    /// The worktree from which the daemon was started. Only its common directory is for all.
    pub repo: Worktree,
    pub setup: Setup,
    pub endpoint: Endpoint,
    /// Work that a caller began, and that goes on without it.
    pub errands: TaskTracker,
    /// Told when a chore may have become due.
    pub wake: Arc<Notify>,
    pub undo: Arc<Undo>,
    pub guard_log: Arc<GuardLog>,
    pub(crate) underway: Underway,
    store: Store,
    verifier: Result<Arc<Verifier>>,
    lander: Result<Arc<Lander>>,
    embedded_hub: Arc<dyn Mint>,
    agents: Mutex<Vec<Arc<Agent>>>,
    /// The worktrees of runs' tasks, each with the agent whose run it is.
    confined: Mutex<HashMap<PathBuf, Arc<Agent>>>,
}

/// While this lives, only the guards act in a task's worktree, and `ask` means deny.
pub struct Confinement {
    worktrees: Arc<Worktrees>,
    root: PathBuf,
}

impl Worktrees {
    /// Opens the repository's database. The caller holds the daemon's lock.
    pub fn open(repo: Worktree, embedded_hub: Arc<dyn Mint>) -> Result<Arc<Worktrees>> {
        let state_dir = repo.state_dir();
        let records = agent::records_folder(&state_dir);
        platform::create_private_folder(&records).map_err(Error::io("create", &records))?;
        let repository = Arc::new(Repository::new(&repo));
        let copies = copies::default_dir(&repository);
        let undo = Arc::new(Undo::new(repository.clone()));
        let verifier = copies.map(|copies| Arc::new(Verifier::new(repository, copies)));
        Ok(Arc::new(Worktrees {
            lander: verifier.clone().map(|verifier| Arc::new(Lander::new(verifier))),
            verifier,
            setup: Setup::load(&repo)?,
            undo,
            guard_log: Arc::new(GuardLog::new(&state_dir)),
            endpoint: Endpoint::of(&repo.common_dir),
            store: Store::open(&state_dir)?,
            repo,
            embedded_hub,
            errands: TaskTracker::new(),
            wake: Arc::default(),
            underway: Underway::default(),
            agents: Mutex::default(),
            confined: Mutex::default(),
        }))
    }

    /// The repository's one verifier. Call it on [`crate::background`].
    pub fn verifier(&self) -> Result<Arc<Verifier>> {
        self.verifier.clone()
    }

    /// The agent of the worktree that contains `dir`; none outside this repository.
    /// Call [`Agent::load`] before using its queue or its sessions.
    pub fn agent_at(&self, dir: &Path) -> Option<Arc<Agent>> {
        let mut agents = self.agents.lock();
        if let Some(known) = agents.iter().find(|agent| agent.layout().root() == dir) {
            return Some(known.clone());
        }
        let worktree = self
            .worker_at(dir)
            .or_else(|| Worktree::discover(dir))
            .filter(|found| found.common_dir == self.repo.common_dir)?;
        if let Some(known) = agents.iter().find(|agent| agent.layout().worktree == worktree) {
            return Some(known.clone());
        }
        let services = Services {
            setup: self.setup.clone(),
            clock: clock::system(),
            store: self.store.clone(),
            network: Arc::new(HttpNetwork::new(self.endpoint.address(), self.embedded_hub.clone())),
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

    /// The agent of the caller's worktree, loaded.
    pub async fn agent_of(&self, caller: &Caller) -> Result<Arc<Agent>> {
        let elsewhere =
            || Error::new(format!("{} is not in this daemon's repository", caller.root.display()));
        let agent = self.agent_at(&caller.root).ok_or_else(elsewhere)?;
        agent.load().await.map(|()| agent)
    }

    pub fn agents(&self) -> Vec<Arc<Agent>> {
        self.agents.lock().clone()
    }

    /// Takes up the agents of earlier daemons, whose queues and leases wait for no caller.
    pub fn restore_agents(&self) {
        for root in agent::recorded_roots(&self.repo.state_dir()) {
            self.agent_at(&root);
        }
    }

    /// Lets go of the agents whose worktrees were removed, once they have nothing left to send.
    pub fn forget_gone(&self) {
        self.agents.lock().retain(|agent| !agent.is_gone() || agent.outbox.summary().pending > 0);
    }

    /// Marks the worktree at the canonical `root` as a task of a run of `owner`.
    pub fn confine(self: &Arc<Self>, root: &Path, owner: Arc<Agent>) -> Confinement {
        self.confined.lock().insert(root.to_owned(), owner);
        Confinement { worktrees: self.clone(), root: root.to_owned() }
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

    /// Has the caller's agent register, refresh, sync and adopt old outbox files. Returns warnings.
    pub async fn connect(&self, caller: &Caller) -> Result<Vec<String>> {
        let agent = self.agent_of(caller).await?;
        agent.follow(caller);
        let connecting = agent.clone();
        let connected = self.errand(CONNECT_PATIENCE, async move { connecting.connect().await });
        let mut warnings = connected.await.unwrap_or_default();
        warnings.extend(agent.situation(agent.settings()).warnings());
        Ok(warnings)
    }

    /// Gives the hub every queued act and every agent its latest word, so that a person who looks
    /// or decides there and the agents' guards agree at once.
    pub async fn catch_up_with_hub(&self) {
        let agents = self.agents().into_iter().filter(|agent| {
            agent.settings().mode != Mode::Legacy && agent.credentials_file().exists()
        });
        let each = agents.map(async |agent| {
            if agent.load().await.is_ok() && agent.drain(Urgency::Flush).await.is_ok() {
                let _ = agent.refresh().await;
            }
        });
        self.errand(CATCH_UP_PATIENCE, join_all(each.collect::<Vec<_>>())).await;
    }
}

impl Drop for Confinement {
    fn drop(&mut self) {
        self.worktrees.confined.lock().remove(&self.root);
    }
}
