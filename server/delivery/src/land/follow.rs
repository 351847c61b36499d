//! Bringing what a person committed elsewhere into the target, before any entry goes on top.

use trycore_base::error::Result;
use trycore_base::git::Git;
use trycore_base::text;

use super::scribe::Scribe;
use super::target::{Position, Target};
use super::{EPIC_TRAILER, RUN_TRAILER};
use crate::merge::Merged;

pub(super) struct Follower<'a> {
    pub git: &'a Git,
    pub target: &'a Target,
    pub scribe: &'a Scribe,
}

/// A commit, or why a person must step in.
type Joined = Result<Result<String, String>>;

impl Follower<'_> {
    /// The commit on which a batch begins.
    pub async fn start(&self, at: &Position, notes: &mut Vec<String>) -> Joined {
        let mut start = at.ground.clone();
        if let Some(local) = at.local.as_ref().filter(|_| self.target.publishes_local()) {
            let name = format!("this clone's {}", self.target.branch);
            match self.join(&start, local, &name).await? {
                Ok(joined) => start = joined,
                trouble => return Ok(trouble),
            }
        }
        let (Some(name), Some(source)) = (&self.target.follows, &at.source) else {
            return Ok(Ok(start));
        };
        match &at.followed {
            Some(old) if self.is_rewrite(old, source, &start).await? => {
                notes.push(format!(
                    "{name} was rewritten. {} takes its files as they are now, and keeps the old commits in its history.",
                    self.target.branch
                ));
                let merged = self.scribe.merger.merge_from(old, &start, source).await?;
                self.record(merged, &start, source, name).await
            }
            _ => self.join(&start, source, name).await,
        }
    }

    /// Whether the person replaced or dropped commits of their own, which a plain merge would bring
    /// back. If landed work is among them it is no such case: the target never gives that up.
    async fn is_rewrite(&self, old: &str, source: &str, start: &str) -> Result<bool> {
        let merger = &self.scribe.merger;
        if merger.contains(source, old).await? || !merger.contains(start, old).await? {
            return Ok(false);
        }
        let landing = format!("--grep=^({EPIC_TRAILER}|{RUN_TRAILER}): ");
        let dropped = format!("{source}..{old}");
        Ok(self.git.text(&["rev-list", "-1", "-E", &landing, &dropped]).await?.is_empty())
    }

    async fn join(&self, ours: &str, theirs: &str, name: &str) -> Joined {
        let merger = &self.scribe.merger;
        if merger.contains(ours, theirs).await? {
            return Ok(Ok(ours.to_owned()));
        }
        if merger.contains(theirs, ours).await? {
            return Ok(Ok(theirs.to_owned()));
        }
        let mut merged = merger.merge(ours, theirs).await?;
        if let Merged::Conflict(paths) = &merged
            && merger.squash_of(ours, theirs, paths).await?.is_some()
        {
            merged = Merged::Clean(merger.tree(theirs).await?);
        }
        self.record(merged, ours, theirs, name).await
    }

    async fn record(&self, merged: Merged, ours: &str, theirs: &str, name: &str) -> Joined {
        let branch = &self.target.branch;
        let by_hand = format!(
            "Merge the two by hand, with `git merge {ours:.12}` on {name}, and land again."
        );
        match merged {
            Merged::Clean(tree) => {
                let message = format!("Merge {name} into {branch}");
                let made = self.scribe.commit(&tree, &[ours, theirs], &message).await?;
                Ok(made.map_err(|why| {
                    format!("The merge of {name} into {branch} was not made: {why}")
                }))
            }
            Merged::Conflict(paths) => Ok(Err(format!(
                "{name} conflicts with {branch}, in {}. {by_hand}",
                text::some_of(&paths)
            ))),
            Merged::Unrelated => Ok(Err(format!(
                "{name} and {branch} share no history in this clone. If it is shallow, run `git fetch --unshallow`."
            ))),
        }
    }
}
