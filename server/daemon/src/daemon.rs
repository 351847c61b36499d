//! What all parts of a running daemon share.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;
use trycore_base::error::Result;
use trycore_proto::repo::Worktree;
use trycore_worker::worktrees::Worktrees;

use crate::embedded::EmbeddedHub;
use crate::lock::DaemonLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    /// Started by a call. It exits when idle.
    Detached,
    /// Started by a person. It stays, and logs to stderr too.
    Foreground,
    /// Started by a service manager. It stays, and takes over from any other.
    Service,
}

pub struct Daemon {
    pub worktrees: Arc<Worktrees>,
    pub hub: Arc<EmbeddedHub>,
    /// Cancelled when the daemon begins to exit.
    pub leaving: CancellationToken,
    pub manner: Manner,
    pub lock: DaemonLock,
    pub holds: TaskTracker,
    pub last_active: Mutex<Instant>,
}

impl Daemon {
    pub fn open(repo: Worktree, lock: DaemonLock, manner: Manner) -> Result<Arc<Daemon>> {
        let hub = Arc::new(EmbeddedHub::at(&repo.state_dir()));
        Ok(Arc::new(Daemon {
            worktrees: Worktrees::open(repo, hub.clone())?,
            hub,
            leaving: CancellationToken::new(),
            manner,
            lock,
            holds: TaskTracker::new(),
            last_active: Mutex::new(Instant::now()),
        }))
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
}
