//! Forgetting old runs whose work is all delivered, and clearing away what runs can spare.

use std::collections::BTreeSet;

use jiff::Timestamp;
use trycore_base::process::Environment;
use trycore_delivery::retention::{self, Item};

use super::Engine;
use crate::error::Result;
use crate::git;
use crate::run::{Run, Status};

impl Engine {
    /// Returns what went, or with `dry_run` what would. It touches no branch and no worktree.
    pub async fn prune(&self, env: &Environment, dry_run: bool) -> Result<Vec<Item>> {
        let mut gone = if self.was_used() { self.prune_runs(env, dry_run).await? } else { vec![] };
        gone.extend(self.site.verifier.prune(&self.site.worktrees_dir, dry_run).await?);
        Ok(gone)
    }

    async fn prune_runs(&self, env: &Environment, dry_run: bool) -> Result<Vec<Item>> {
        let (store, repository) = (self.store().await?, self.site.verifier.repository());
        let due = retention::due(store.sizes().await?, Timestamp::now());
        if due.is_empty() {
            return Ok(due);
        }
        let Some(default) = repository.branches(env).await?.default else { return Ok(vec![]) };
        let unmerged = git::unmerged(&repository.git(env), &default.tip).await?;
        let mut gone = Vec::new();
        for item in due {
            let Ok(run) = store.run(&item.name).await else { continue };
            if is_spent(&run, &unmerged)
                && !self.site.worktrees_of(run.id()).exists()
                && (dry_run || store.forget(run.id(), run.seq).await?)
            {
                gone.push(item);
            }
        }
        Ok(gone)
    }
}

/// Whether the run is over, and its log is the way to no work that the default branch lacks.
fn is_spent(run: &Run, unmerged: &BTreeSet<String>) -> bool {
    let (own, of_a_job) = (&run.charter.branch, format!("{}--", run.charter.branch));
    matches!(run.status(), Status::Completed | Status::Cancelled)
        && run.launch.is_none()
        && run.tasks.iter().all(|task| task.kept.iter().all(|kept| !kept.lasting))
        && !unmerged.iter().any(|branch| branch == own || branch.starts_with(&of_a_job))
}
