//! What ops need to know of the git repository.

use std::fs;

use tokio::process::Command;
use trycore_proto::repo::Worktree;

use crate::error::{Error, Result};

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
    let mut git = Command::new("git");
    git.args(["rev-parse", "HEAD", "--abbrev-ref", "HEAD"]).current_dir(&worktree.root);
    let output =
        git.output().await.map_err(|error| Error::new(format!("cannot run git: {error}")))?;
    match String::from_utf8_lossy(&output.stdout).trim().split_once('\n') {
        Some((commit, branch)) if output.status.success() => {
            Ok((branch.to_owned(), commit.to_owned()))
        }
        _ => Err(Error::new("this branch has no commit yet").hint("Commit first.")),
    }
}

/// The remote to push to: `origin` if there is one, or else the first.
pub fn remote(worktree: &Worktree) -> Option<String> {
    let config = fs::read_to_string(worktree.common_dir.join("config")).ok()?;
    let names = config
        .lines()
        .filter_map(|line| line.trim().strip_prefix("[remote \"")?.strip_suffix("\"]"));
    names.min_by_key(|name| *name != "origin").map(str::to_owned)
}

pub fn has_branch(worktree: &Worktree, branch: &str) -> bool {
    let name = format!("refs/heads/{branch}");
    let packed = || fs::read_to_string(worktree.common_dir.join("packed-refs")).unwrap_or_default();
    worktree.common_dir.join(&name).is_file()
        || packed().lines().any(|line| line.ends_with(&format!(" {name}")))
}
