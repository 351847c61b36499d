//! The branch that work lands on: where it stands, and moving it by compare-and-swap.

use std::path::Path;

use trycore_base::error::{Error, Result};
use trycore_base::git::Git;
use trycore_base::text;

use super::remote::Remote;
use crate::merge::Merger;
use crate::refs::{self, Refs, head};
use crate::repository::LANDING_BRANCH;

#[derive(Clone, Debug)]
pub struct Target {
    pub branch: String,
    pub style: Style,
    /// The name and tip of the branch at which this one begins, if it does not exist.
    pub(super) begins_at: Option<(String, String)>,
    /// A branch whose commits are merged in.
    pub(super) follows: Option<String>,
    /// If set, the branch there is the one that counts, and the local one trails it.
    pub(super) remote: Option<String>,
    /// Git with the person's hooks and signing, if those are to be honoured.
    pub(super) as_configured: Option<Git>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A merge commit for each entry, so that work which builds on it merges cleanly later.
    Merge,
    /// A plain commit for each entry, on a branch that only trycore moves. Its tip is taken as
    /// green, and it never moves while it is checked out.
    Squash,
}

/// What was seen of a target at one moment.
#[derive(Clone, Debug)]
pub(super) struct Position {
    /// The tip that counts. None if the branch is yet to be made.
    pub tip: Option<String>,
    pub local: Option<String>,
    /// What to build on: the tip, or where the branch begins.
    pub ground: String,
    /// The tip of the branch that is followed, now and when it was last merged in.
    pub source: Option<String>,
    pub followed: Option<String>,
}

/// Whether the branch moved, or someone else had moved it first.
pub(super) enum Swap {
    Won,
    Lost,
}

impl Target {
    /// A run's branch.
    pub fn own(branch: &str) -> Target {
        let branch = branch.to_owned();
        Target {
            branch,
            style: Style::Squash,
            begins_at: None,
            follows: None,
            remote: None,
            as_configured: None,
        }
    }

    pub(super) fn remote<'a>(&'a self, git: &'a Git) -> Option<Remote<'a>> {
        let git = self.as_configured.as_ref().unwrap_or(git);
        self.remote.as_deref().map(|name| Remote { git, name })
    }

    /// Whether commits that only this clone has on the branch are trycore's to push.
    pub(super) fn publishes_local(&self) -> bool {
        self.remote.is_some() && self.branch == LANDING_BRANCH
    }

    /// The ref that remembers what was last merged in, by which a rewrite is recognised.
    fn followed_ref(&self) -> Option<String> {
        let pair = text::sha256(format!("{} {}", self.branch, self.follows.as_ref()?));
        Some(format!("refs/trycore/followed/{pair:.16}"))
    }

    pub(super) async fn position(&self, git: &Git) -> Result<Position> {
        let first = self.begins_at.as_ref().map(|(name, _)| name);
        let branches = [Some(&self.branch), self.follows.as_ref(), first];
        let branches: Vec<&str> = branches.into_iter().flatten().map(String::as_str).collect();
        let names = branches.iter().map(|branch| head(branch)).chain(self.followed_ref());
        let here = Refs::read(git, &names.collect::<Vec<_>>()).await?;
        let there = match self.remote(git) {
            Some(remote) => Some(remote.tips(&branches).await?),
            None => None,
        };
        let shared =
            |branch: &str| there.as_ref().and_then(|tips| tips.get(&head(branch)).cloned());
        let either = |branch: &String| {
            let default = self.begins_at.as_ref().filter(|(name, _)| name == branch);
            let here = here.commit(&head(branch)).or(default.map(|(_, tip)| tip.clone()));
            shared(branch).or(here)
        };
        let local = here.commit(&head(&self.branch));
        let tip = if there.is_some() { shared(&self.branch) } else { local.clone() };
        let ground = tip.clone().or(local.clone()).or_else(|| either(first?)).ok_or_else(|| {
            Error::new(format!("the branch {} is gone", self.branch)).hint("Restore it.")
        })?;
        let followed = self.followed_ref().and_then(|name| here.commit(&name));
        Ok(Position {
            tip,
            local,
            ground,
            source: self.follows.as_ref().and_then(either),
            followed,
        })
    }

    /// Moves the branch from `at` to its descendant `to`, and `at` with it.
    pub(super) async fn swap(
        &self,
        git: &Git,
        at: &mut Position,
        to: &str,
        notes: &mut Vec<String>,
    ) -> Result<Swap> {
        if let Some(remote) = self.remote(git) {
            let name = head(&self.branch);
            if at.tip.as_deref() != Some(to)
                && let Err(said) = remote.push(&[], &[format!("{to}:{name}")]).await?
            {
                let now = remote.list(std::slice::from_ref(&name)).await?.remove(&name);
                return if now == at.tip {
                    Err(remote.refusal(&self.branch, &said))
                } else {
                    Ok(Swap::Lost)
                };
            }
            if let Err(why) = self.trail(git, at, to).await {
                notes.push(format!(
                    "This clone's {} is not up to date with {}'s: {why}",
                    self.branch, remote.name
                ));
            }
        } else if let Swap::Lost = self.swap_here(git, at, to).await? {
            return Ok(Swap::Lost);
        }
        (at.tip, at.ground) = (Some(to.to_owned()), to.to_owned());
        Ok(Swap::Won)
    }

    /// Brings the local branch to what the remote has.
    pub(super) async fn trail(&self, git: &Git, at: &mut Position, to: &str) -> Result<()> {
        if let Some(local) = &at.local
            && !Merger::new(git).contains(to, local).await?
        {
            return Err(Error::new("it has commits of its own"));
        }
        self.swap_here(git, at, to).await.map(drop)
    }

    async fn swap_here(&self, git: &Git, at: &mut Position, to: &str) -> Result<Swap> {
        let name = head(&self.branch);
        let mut changes = Vec::new();
        if let (Some(name), Some(source)) = (self.followed_ref(), &at.source)
            && at.followed != at.source
        {
            changes.push(format!("update {name} {source}"));
        }
        if at.local.as_deref() != Some(to) {
            // The checks may have taken long, so who has the branch checked out is read only now.
            let now = Refs::read(git, std::slice::from_ref(&name)).await?;
            if now.commit(&name) != at.local {
                return Ok(Swap::Lost);
            }
            match (now.get(&name).and_then(|branch| branch.checkout.as_ref()), &at.local) {
                (Some(checkout), _) => {
                    if let Err(refusal) = self.fast_forward(git, checkout, to).await {
                        return self.lost_or(git, at, refusal).await;
                    }
                }
                _ if refs::is_in_use(git.folder(), &self.branch) => {
                    let busy = format!("{} is being rebased or bisected", self.branch);
                    return Err(Error::new(busy).hint("Finish that, and land again."));
                }
                (None, Some(old)) => changes.push(format!("update {name} {to} {old}")),
                (None, None) => changes.push(format!("create {name} {to}")),
            }
        }
        if let Err(error) = refs::transact(git, &changes).await {
            return self.lost_or(git, at, error).await;
        }
        (at.local, at.followed) = (Some(to.to_owned()), at.source.clone());
        Ok(Swap::Won)
    }

    async fn lost_or(&self, git: &Git, at: &Position, error: Error) -> Result<Swap> {
        if git.tip(&self.branch).await? == at.local { Err(error) } else { Ok(Swap::Lost) }
    }

    async fn fast_forward(&self, git: &Git, checkout: &Path, to: &str) -> Result<()> {
        let place = format!("{} is checked out in {}", self.branch, checkout.display());
        if self.style == Style::Squash {
            return Err(Error::new(place).hint("To go on, switch away from it."));
        }
        let there = self.as_configured.as_ref().unwrap_or(git).at(checkout);
        let carefully =
            ["--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", "--no-squash"];
        let args = [&["merge", "--ff-only", "--quiet"], &carefully[..], &[to]].concat();
        refs::finish(&there, &args, String::new()).await.map_err(|error| {
            Error::new(format!("{place}, and cannot be fast-forwarded there: {error}"))
                .hint("Nothing was touched. Commit or stash what is in the way, and land again.")
        })
    }
}
