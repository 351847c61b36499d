//! Writing trycore's own branches. None changes under a worktree that has it checked out.

use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;

use super::record::Record;
use crate::refs;
use crate::repository::Repository;

/// Moves `branch` to `to` only if it is at `from`; with no `from`, only if it does not exist.
pub async fn swap(
    repository: &Repository,
    env: &Environment,
    branch: &str,
    from: Option<&str>,
    to: &str,
) -> Result<()> {
    let name = refs::head(branch);
    let change = match from {
        Some(from) => format!("update {name} {to} {from}"),
        None => format!("create {name} {to}"),
    };
    write(repository, env, branch, change).await
}

pub async fn delete(repository: &Repository, env: &Environment, branch: &str) -> Result<()> {
    write(repository, env, branch, format!("delete {}", refs::head(branch))).await
}

pub(super) async fn set(
    repository: &Repository,
    env: &Environment,
    branch: &str,
    to: &str,
) -> Result<()> {
    write(repository, env, branch, format!("update {} {to}", refs::head(branch))).await
}

async fn write(
    repository: &Repository,
    env: &Environment,
    branch: &str,
    change: String,
) -> Result<()> {
    let main = repository.main();
    let linked = Record::all(repository).filter_map(|record| record.worktree(repository));
    let mut worktrees = linked.filter(|linked| linked.root.exists()).chain([main.clone()]);
    let place = match worktrees.find(|worktree| worktree.branch().as_deref() == Some(branch)) {
        Some(worktree) => worktree.root.display().to_string(),
        None if refs::is_in_use(&main.root, branch) => "a rebase or a bisection".to_owned(),
        None => return transact(repository, env, change).await,
    };
    Err(Error::new(format!("{branch} is checked out in {place}"))
        .hint("To go on, switch away from it."))
}

/// If the ref was made to stand for another, that other is left alone.
pub(super) async fn transact(
    repository: &Repository,
    env: &Environment,
    change: String,
) -> Result<()> {
    refs::transact(&repository.git(env), &["option no-deref".to_owned(), change]).await
}
