//! Moves objects between the repository and a generation, each of which git can borrow for the other.

use std::path::{Path, PathBuf};

use trycore_base::error::{Error, Result};
use trycore_base::git::Git;
use trycore_base::text;
use trycore_proto::repo::Worktree;

use super::record::KeptRef;
use super::store::Generation;

/// Git that also finds the objects of `generations`.
pub fn reading(git: &Git, generations: &[&Generation]) -> Git {
    borrowing(git, &Vec::from_iter(generations.iter().map(|generation| generation.objects())))
}

/// Git that puts new objects in `generation`. It leaves out those that the repository has.
pub fn writing(git: &Git, generation: &Generation) -> Result<Git> {
    let git = borrowing(git, &[own_objects(git)?]);
    Ok(git.with_variable("GIT_OBJECT_DIRECTORY", generation.objects().to_string_lossy()))
}

fn borrowing(git: &Git, folders: &[PathBuf]) -> Git {
    // In quotes, a path may hold the list's separator.
    let quoted = folders.iter().map(|folder| serde_json::json!(folder.to_string_lossy()));
    let list = text::join(quoted, crate::platform::PATH_LIST_SEPARATOR);
    git.clone().with_variable("GIT_ALTERNATE_OBJECT_DIRECTORIES", list)
}

fn own_objects(git: &Git) -> Result<PathBuf> {
    let gone = || Error::new(format!("{} is no longer a worktree", git.folder().display()));
    Ok(Worktree::discover_canonical(git.folder()).ok_or_else(gone)?.common_dir.join("objects"))
}

/// Gives `generation` all that it lacks of `wanted`, but for what `safe` reaches.
pub async fn save(
    git: &Git,
    generation: &Generation,
    wanted: &[&String],
    safe: &[&str],
) -> Result<()> {
    copy(&reading(git, &[generation]), &generation.objects(), wanted, safe).await
}

/// Saves the commits of `refs`, as far back as no other ref reaches them.
pub async fn save_commits(git: &Git, generation: &Generation, refs: &[KeptRef]) -> Result<()> {
    if refs.is_empty() {
        return Ok(());
    }
    let tips = git.text(&["for-each-ref", "--format=%(objectname) %(refname)"]).await?;
    let stays = |(tip, name): &(&str, &str)| {
        !refs.iter().any(|kept| kept.name == *name || kept.commit == *tip)
    };
    let staying = tips.lines().filter_map(|line| line.split_once(' ')).filter(stays);
    let safe: Vec<&str> = staying.map(|(tip, _)| tip).collect();
    save(git, generation, &Vec::from_iter(refs.iter().map(|kept| &kept.commit)), &safe).await
}

/// Gives the repository all that it lacks of `wanted`, for a ref or the index to name.
pub async fn give_back(git: &Git, generation: &Generation, wanted: &[&String]) -> Result<()> {
    if wanted.is_empty() {
        return Ok(());
    }
    let tips = git.text(&["for-each-ref", "--format=%(objectname)"]).await?;
    let safe = Vec::from_iter(tips.lines());
    copy(&writing(git, generation)?, &own_objects(git)?, wanted, &safe).await
}

/// `--local` leaves out what `git` can borrow, which is what `destination` already has.
async fn copy(git: &Git, destination: &Path, wanted: &[&String], safe: &[&str]) -> Result<()> {
    let pack = destination.join("pack").join("pack");
    let pack = pack.to_string_lossy();
    let args = [
        "pack-objects",
        "--revs",
        "--local",
        "--non-empty",
        "--window=0",
        "--missing=allow-any",
        "-q",
        &pack,
    ];
    let excluded = safe.iter().map(|id| format!("^{id}\n"));
    let input: String = wanted.iter().map(|id| format!("{id}\n")).chain(excluded).collect();
    git.bytes(&args, input.as_bytes()).await.map(drop)
}

/// The tree that holds nothing. Git has it without storing it.
pub async fn empty_tree(git: &Git) -> Result<String> {
    git.text(&["hash-object", "-t", "tree", "--stdin"]).await
}
