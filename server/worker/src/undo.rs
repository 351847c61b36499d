//! When snapshots are taken. No hook waits for one, unless its command may destroy.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_delivery::Repository;
use trycore_delivery::undo::{Capture, Snapshots, Upcoming};
use trycore_guards::UncommittedSecrets;
use trycore_proto::local::Caller;
use trycore_proto::repo::Worktree;

use crate::{background, mask};

/// The least pause after a look that found nothing new, so that a burst of hooks costs one more.
const IDLE_REST: Duration = Duration::from_secs(1);
/// They say where the person keeps git's settings.
pub(crate) const GIT_VARIABLES: [&str; 2] = ["XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"];
const BETWEEN_PRUNINGS: Duration = Duration::from_secs(60);

pub struct Undo {
    snapshots: Snapshots,
    /// The worktrees that are being looked at, each with the reason to look again.
    watched: Mutex<HashMap<PathBuf, Option<Due>>>,
    /// What the latest look at each worktree found, so that `git add -A` is judged from memory.
    secrets: Mutex<HashMap<PathBuf, UncommittedSecrets>>,
    pruned_at: Mutex<Instant>,
}

/// A snapshot that is due, and the first command since the last.
struct Due(Option<String>);

impl Undo {
    pub fn new(repository: Arc<Repository>) -> Undo {
        Undo {
            snapshots: Snapshots::new(repository),
            watched: Mutex::default(),
            secrets: Mutex::default(),
            pruned_at: Mutex::new(Instant::now()),
        }
    }

    pub fn snapshots(&self) -> &Snapshots {
        &self.snapshots
    }

    /// Has a snapshot of the worktree at `root` taken soon, since `command` may have changed it.
    pub(crate) fn follow(
        self: &Arc<Self>,
        root: PathBuf,
        caller: &Caller,
        command: Option<String>,
    ) {
        // Between turns the person edits, and no hook tells of that.
        self.secrets.lock().entry(root.clone()).or_default().is_current = command.is_some();
        match self.watched.lock().entry(root) {
            Entry::Occupied(mut watched) => {
                let Due(first) = watched.get_mut().get_or_insert(Due(None));
                *first = first.take().or(command);
            }
            Entry::Vacant(unwatched) => {
                let Ok(runtime) = background::handle() else { return };
                runtime.spawn(self.clone().watch(unwatched.key().clone(), caller.clone()));
                unwatched.insert(Some(Due(command)));
            }
        }
    }

    /// Rests for longer than it works, so a large repository gets fewer snapshots.
    async fn watch(self: Arc<Self>, root: PathBuf, caller: Caller) {
        while let Some(Due(command)) = self.take_due(&root) {
            let began = Instant::now();
            let command = command.as_deref().map(mask::command);
            let rest = match self.look(&root, &caller, command).await {
                Ok(true) => began.elapsed() * 2,
                Ok(false) => IDLE_REST.max(began.elapsed() * 10),
                Err(error) => {
                    tracing::warn!("no snapshot was taken: {error}");
                    IDLE_REST * 30
                }
            };
            self.prune_if_due().await;
            tokio::time::sleep(rest).await;
        }
    }

    /// Returns whether anything had changed.
    async fn look(&self, root: &Path, caller: &Caller, command: Option<String>) -> Result<bool> {
        let capture = self.capture(root, caller).await?;
        let mut found =
            UncommittedSecrets::among(capture.uncommitted.iter().map(|it| root.join(it)));
        if let Some(known) = self.secrets.lock().get_mut(root) {
            found.is_current = known.is_current;
            *known = found;
        }
        self.snapshots.follow(&capture, command).await
    }

    pub(crate) fn uncommitted_secrets(&self, root: &Path) -> UncommittedSecrets {
        self.secrets.lock().get(root).cloned().unwrap_or_default()
    }

    fn take_due(&self, root: &Path) -> Option<Due> {
        let mut watched = self.watched.lock();
        let due = watched.get_mut(root)?.take();
        if due.is_none() {
            watched.remove(root);
        }
        due
    }

    pub(crate) async fn capture(&self, root: &Path, caller: &Caller) -> Result<Capture> {
        self.snapshots.capture(&worktree_at(root)?, &environment(caller)).await
    }

    /// Returns as soon as all that the command could destroy is safe.
    pub(crate) async fn keep_before(
        self: &Arc<Self>,
        capture: Capture,
        upcoming: Upcoming,
    ) -> Result<()> {
        self.snapshots.keep_before(&capture, upcoming).await?;
        let undo = self.clone();
        tokio::spawn(async move {
            if let Err(error) = undo.snapshots.anchor(&capture).await {
                tracing::warn!("{error}");
            }
            undo.prune_if_due().await;
        });
        Ok(())
    }

    /// To prune only once a day would let a busy day fill the disk.
    async fn prune_if_due(&self) {
        if self.pruned_at.lock().elapsed() < BETWEEN_PRUNINGS {
            return;
        }
        *self.pruned_at.lock() = Instant::now();
        self.secrets.lock().retain(|root, _| root.exists());
        if let Err(error) = self.snapshots.prune(false).await {
            tracing::warn!("cannot prune snapshots: {error}");
        }
    }
}

pub fn worktree_at(root: &Path) -> Result<Worktree> {
    let found = Worktree::discover(root)
        .filter(|found| dunce::canonicalize(root).is_ok_and(|root| found.root == root));
    found.ok_or_else(|| Error::new(format!("{} is no longer a worktree", root.display())))
}

/// The daemon's own, with the caller's word on where git's settings are.
pub fn environment(caller: &Caller) -> Environment {
    let mut env = Environment::of_this_process();
    for name in GIT_VARIABLES {
        match caller.var(name) {
            Some(value) => env.set(name, value),
            None => env.remove(name),
        }
    }
    env
}
