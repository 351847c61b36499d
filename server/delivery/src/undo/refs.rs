//! Brings back a snapshot's commits, stashes and staged changes. A ref only ever moves forward.

use trycore_base::error::Result;
use trycore_base::git::Git;

use super::objects;
use super::record::{KeptRef, Record};
use super::restore::{differences, enter};
use super::store::Generation;
use crate::refs::Refs;

const STASH: &str = "refs/stash";

/// Returns a sentence for each ref that came back.
pub async fn restore(git: &Git, home: &Generation, then: &Record) -> Result<Vec<String>> {
    let wanted = then.refs.iter().map(|kept| &kept.commit).chain(&then.staged);
    objects::give_back(git, home, &Vec::from_iter(wanted)).await?;
    let mut said = stashes(git, &then.refs).await?;
    for kept in then.refs.iter().filter(|kept| kept.name != STASH) {
        said.extend(bring_back(git, kept, then.id).await?);
    }
    if let Some(staged) = &then.staged
        && git.commit("HEAD").await? == then.head
    {
        let empty = objects::empty_tree(git).await?;
        let base = then.base.as_ref().unwrap_or(&empty);
        enter(git, &differences(git, base, staged, &[]).await?).await?;
    }
    Ok(said)
}

/// Oldest first, as they were made.
async fn stashes(git: &Git, refs: &[KeptRef]) -> Result<Vec<String>> {
    let mut log = vec!["log", "--no-walk", "--reverse", "--no-show-signature", "--format=%H %s"];
    let options = log.len();
    log.extend(refs.iter().filter(|kept| kept.name == STASH).map(|kept| kept.commit.as_str()));
    if log.len() == options {
        return Ok(Vec::new());
    }
    let (listed, mut said) = (git.text(&["stash", "list", "--format=%H"]).await?, Vec::new());
    for line in git.text(&log).await?.lines() {
        let (commit, message) = line.split_once(' ').unwrap_or((line, ""));
        if !listed.contains(commit) {
            // An expired reflog leaves the ref, and git lists nothing that the ref already has.
            if listed.is_empty() && git.commit(STASH).await?.as_deref() == Some(commit) {
                git.text(&["update-ref", "-d", STASH, commit]).await?;
            }
            git.text(&["stash", "store", "-m", message, commit]).await?;
            said.push(format!("The stash \"{message}\" is back."));
        }
    }
    Ok(said)
}

async fn bring_back(
    git: &Git,
    KeptRef { name, commit }: &KeptRef,
    id: u64,
) -> Result<Option<String>> {
    let short = ["refs/heads/", "refs/tags/", "refs/"].iter().find_map(|at| name.strip_prefix(at));
    let short = short.unwrap_or(name);
    let refs = Refs::read(git, std::slice::from_ref(name)).await?;
    match refs.get(name) {
        None if name.starts_with("refs/") && set(git, name, commit, "").await.is_ok() => {
            return Ok(Some(format!("{short} is back, at {commit:.10}.")));
        }
        Some(found) if name.starts_with("refs/heads/") && found.commit != *commit => {
            let checkout = found.checkout.as_ref().map(dunce::canonicalize);
            let is_here = matches!(&checkout, Some(Ok(folder)) if folder == git.folder());
            let is_behind = ["merge-base", "--is-ancestor", &found.commit, commit];
            if (is_here || checkout.is_none()) && git.ask(&is_behind).await?.is_some() {
                if is_here {
                    enter(git, &differences(git, &found.commit, commit, &[]).await?).await?;
                }
                set(git, name, commit, &found.commit).await?;
                return Ok(Some(format!("{short} is at {commit:.10} again.")));
            }
        }
        _ => {}
    }
    if !git.text(&["for-each-ref", "--count=1", "--contains", commit]).await?.is_empty() {
        return Ok(None);
    }
    let branch = format!("recovered/{id}-{commit:.10}");
    set(git, &crate::refs::head(&branch), commit, "").await?;
    Ok(Some(format!("What {short} had is on the new branch {branch}.")))
}

/// Fails unless the ref is at `old`, or with an empty `old` does not exist.
async fn set(git: &Git, name: &str, commit: &str, old: &str) -> Result<()> {
    git.text(&["update-ref", "-m", "trycore undo", name, commit, old]).await.map(drop)
}
