//! The one verifier: checks a tree on a clean copy, once, and says what casts doubt on a pass.

mod job;
mod prune;
mod store;
mod trials;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use trycore_base::error::{Error, Result};
use trycore_base::paths::Paths;
use trycore_base::process::Environment;

use self::job::Job;
use self::store::Store;
use self::trials::Trials;
use crate::receipt::{Finding, Receipt};
use crate::repository::Repository;
use crate::settings::Settings;
use crate::tree;

pub struct Verifier {
    repository: Arc<Repository>,
    trials: Trials,
    store: Store,
    /// A lock for each tree that is being verified.
    turns: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// A tree, or a commit of it.
    pub tree: &'a str,
    /// The commit against which the change is seen.
    pub base: &'a str,
    pub settings: &'a Settings,
    pub env: &'a Environment,
    /// Whether to look for findings, which may cost two more runs of the tests.
    pub review: bool,
    /// Whether to run the checks although the tree has passed before.
    pub afresh: bool,
    /// Each of these that is not empty limits the change.
    pub scope: &'a [Paths],
    /// The worktree where the tree was made. A failure names its ignored files that the copy lacked.
    pub origin: Option<&'a Path>,
    /// Is told of each command as it begins.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

impl<'a> Request<'a> {
    pub fn new(tree: &'a str, base: &'a str, settings: &'a Settings, env: &'a Environment) -> Self {
        Request {
            tree,
            base,
            settings,
            env,
            review: true,
            afresh: false,
            scope: &[],
            origin: None,
            progress: &|_| (),
        }
    }
}

impl Verifier {
    pub fn new(repository: Arc<Repository>, copies_dir: PathBuf) -> Verifier {
        let store = Store::new(&repository.state_dir());
        Verifier { repository, trials: Trials::new(copies_dir), store, turns: Mutex::default() }
    }

    pub fn repository(&self) -> &Arc<Repository> {
        &self.repository
    }

    /// A check that fails is a receipt; an error means that nothing could be measured. Dropping
    /// the future kills the checks. A second caller for the tree waits, and shares the result.
    pub async fn verify(&self, request: &Request<'_>) -> Result<Receipt> {
        Job::new(self, request).await?.verify().await
    }

    /// What is known of the tree already. Nothing runs.
    pub async fn stored(&self, request: &Request<'_>) -> Result<Option<Receipt>> {
        Ok(Job::new(self, request).await?.stored())
    }

    /// All that can be said of the tree with no check run. If it was never measured, the receipt
    /// has no checks, and only the findings that are read from the change.
    pub async fn glance(&self, request: &Request<'_>) -> Result<Receipt> {
        Job::new(self, request).await?.glance().await
    }

    /// The findings that hold the tree, whether or not it passes. No check runs, but the base's
    /// tests may.
    pub async fn holding(&self, request: &Request<'_>) -> Result<Vec<Finding>> {
        Job::new(self, request).await?.holding().await
    }

    /// Records that a person has seen the findings of this very tree.
    pub fn accept(&self, tree: &str) -> Result<()> {
        if !tree::is_id(tree) {
            return Err(Error::new(format!("`{tree}` is not the id of a tree")));
        }
        self.store.accept(tree)
    }

    async fn turn(&self, key: &str) -> OwnedMutexGuard<()> {
        let lock = {
            let mut turns = self.turns.lock();
            turns.retain(|_, lock| lock.strong_count() > 0);
            let lock = turns.get(key).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(key.to_owned(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }
}
