//! What the engine needs from the program that hosts it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedSender;
use trycore_agents::{CancellationToken, Ceiling, Judge, Turn, Update};
use trycore_base::process::Environment;
use trycore_delivery::verifier::Verifier;

use crate::error::Result;
use crate::run::Run;
pub use crate::run::{Closing, HubReport, Session, Slice};
use crate::topology::Access;
pub use crate::topology::Provider;

/// Keeps something so until it is dropped.
pub type Hold = Box<dyn Send + Sync>;

#[async_trait]
pub trait Host: Send + Sync {
    /// Every agent CLI in the catalogue, in its order.
    async fn providers(&self, env: &Environment) -> Result<Vec<Provider>>;

    /// Has an agent do one turn, under the guards. Returns when no process of it is left.
    async fn perform(&self, request: TurnRequest) -> Result<Turn>;

    /// What a work branch of the checkout at `root` must begin with.
    async fn branch_prefix(&self, root: &Path) -> Result<String>;

    /// Says that `worktree` belongs to a run of `root`, so that it never becomes an agent itself.
    async fn adopt(&self, root: &Path, worktree: &Path) -> Result<()>;

    /// The repository's one verifier.
    fn verifier(&self) -> Arc<Verifier>;

    /// Where executions run.
    async fn runtime(&self) -> Result<Handle>;

    /// Keeps the host from exiting or being replaced.
    fn stay(&self) -> Hold;
}

/// The hub, as the agent of the checkout at `root` reaches it.
#[async_trait]
pub trait Queue: Send + Sync {
    async fn claim(&self, root: &Path, env: &Environment) -> Result<Slice>;

    /// The commit from which work on `slice` starts today.
    async fn base(&self, root: &Path, slice: &Slice, env: &Environment) -> Result<String>;

    /// Keeps the lease renewed.
    async fn keep_lease(&self, root: &Path) -> Result<Hold>;

    /// Whether `slice` is still this agent's, as far as is known without asking the hub.
    async fn holds(&self, root: &Path, slice: &str) -> Result<bool>;

    /// Does for the agent's slice what `ops done` does: verifies `work`, archives and lands.
    async fn close(&self, root: &Path, work: Finished, env: &Environment) -> Result<Closing>;

    /// Stores a report for delivery. One that is given again under the same `key` counts once.
    async fn report(&self, root: &Path, slice: &str, key: &str, report: &HubReport) -> Result<()>;
}

/// Money that a run shares with others.
#[async_trait]
pub trait Purse: Send + Sync {
    /// Sets aside up to `usd` for one turn, until the hold is dropped. It waits while other turns
    /// hold what is left. None if all is spent, and the execution then stops.
    async fn draw(&self, usd: f64) -> Option<(f64, Hold)>;

    /// Is told whenever the run has spent more, and before a turn's hold is dropped.
    fn note(&self, run: &Run);
}

/// All that a run has built.
pub struct Finished {
    pub branch: String,
    pub commit: String,
    pub summary: String,
}

pub struct TurnRequest {
    pub provider: String,
    pub access: Access,
    pub effort: Option<String>,
    /// The checkout whose policy the guards apply.
    pub root: PathBuf,
    pub folder: PathBuf,
    pub env: Environment,
    /// The program that must run each of the agent's commands.
    pub shell: Option<PathBuf>,
    pub prompt: String,
    pub resume: Option<Session>,
    /// Asked about whatever the guards allow.
    pub rules: Judge,
    pub ceiling: Ceiling,
    pub timeout: Duration,
    pub cancel: CancellationToken,
    pub updates: UnboundedSender<Update>,
}
