//! What ops need to know of the git repository.

use std::fs;

use trycore_base::error::{Error, Result};
use trycore_base::git::Git;
use trycore_proto::repo::Worktree;

/// The branch, or `HEAD` when detached, and its commit.
pub async fn head(worktree: &Worktree) -> Result<(String, String)> {
    let branch = worktree.branch();
    // A branch that has just been committed to has a file of its own. For the rest, git knows best.
    let loose = branch.as_ref().and_then(|branch| {
        fs::read_to_string(worktree.common_dir.join("refs/heads").join(branch)).ok()
    });
    if let (Some(branch), Some(commit)) =
        (&branch, loose.filter(|commit| !commit.starts_with("ref:")))
    {
        return Ok((branch.clone(), commit.trim().to_owned()));
    }
    let Some(commit) = Git::here(&worktree.root).commit("HEAD").await? else {
        return Err(Error::new("this branch has no commit yet").hint("Commit first."));
    };
    Ok((branch.unwrap_or_else(|| "HEAD".to_owned()), commit))
}

/// The remote to push to: `origin` if there is one, or else the first.
pub fn remote(worktree: &Worktree) -> Option<String> {
    let config = fs::read_to_string(worktree.common_dir.join("config")).ok()?;
    let names = config
        .lines()
        .filter_map(|line| line.trim().strip_prefix("[remote \"")?.strip_suffix("\"]"));
    names.min_by_key(|name| *name != "origin").map(str::to_owned)
}
