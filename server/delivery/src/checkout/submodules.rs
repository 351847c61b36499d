//! Submodules, filled from the clones of them that this machine has. The network is `install`'s.

use std::path::{Path, PathBuf};

use trycore_base::error::Result;
use trycore_base::git::Git;
use trycore_base::{paths, text};

use super::{Checkout, borrowed};
use crate::disk;

pub(crate) const MANIFEST: &str = ".gitmodules";

pub(crate) struct Submodule {
    pub name: String,
    pub path: String,
}

/// Those that the worktree's `.gitmodules` declares. To git too, a broken one declares none.
pub(crate) async fn declared(git: &Git) -> Vec<Submodule> {
    if !git.folder().join(MANIFEST).is_file() {
        return Vec::new();
    }
    read(git, "--file", MANIFEST).await
}

pub(crate) async fn declared_in(git: &Git, tree: &str) -> Vec<Submodule> {
    read(git, "--blob", &format!("{tree}:{MANIFEST}")).await
}

async fn read(git: &Git, flag: &str, source: &str) -> Vec<Submodule> {
    let args = ["config", "-z", flag, source, "--get-regexp", r"^submodule\..*\.path$"];
    let submodule = |entry: &String| {
        let (key, path) = entry.split_once('\n')?;
        let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
        let is_inside = paths::stays_inside(name) && paths::stays_inside(path);
        is_inside.then(|| Submodule { name: name.into(), path: path.trim_end_matches('/').into() })
    };
    git.names(&args).await.unwrap_or_default().iter().filter_map(submodule).collect()
}

impl Submodule {
    /// Its clones that have `commit`, among those of the worktrees of the repository at `git_dir`.
    pub async fn clones_with(&self, git: &Git, git_dir: &Path, commit: &str) -> Vec<PathBuf> {
        let records = || disk::children(&git_dir.join("worktrees"));
        let git_dirs = [git_dir.to_owned()].into_iter().chain(records());
        let linked =
            records().filter_map(|record| std::fs::read_to_string(record.join("gitdir")).ok());
        let dot_gits =
            [git_dir.to_owned()].into_iter().chain(linked.map(|path| path.trim_end().into()));
        let mut clones: Vec<_> = git_dirs.map(|dir| dir.join("modules").join(&self.name)).collect();
        clones.extend(dot_gits.map(|dot_git| dot_git.with_file_name(&self.path).join(".git")));
        let mut having = Vec::new();
        clones.retain(|clone| clone.join("objects").is_dir());
        for clone in clones {
            if matches!(in_clone(git, &clone).commit(commit).await, Ok(Some(_))) {
                having.push(clone);
            }
        }
        having
    }
}

/// Git on the objects and refs of `clone`, whose own work tree may be gone.
pub(crate) fn in_clone(git: &Git, clone: &Path) -> Git {
    let clone = clone.to_string_lossy();
    git.clone().with_variable("GIT_DIR", clone.clone()).with_variable("GIT_WORK_TREE", clone)
}

/// Fills the submodules of a filled checkout, and theirs. One that no clone has is left as it is.
pub(crate) async fn fill(checkout: &Checkout, kept: &[String]) -> Result<()> {
    let git = checkout.git();
    for submodule in declared(&git).await {
        let entry = git
            .text(&["--literal-pathspecs", "ls-files", "--stage", "--", &submodule.path])
            .await?;
        let ["160000", commit, ..] = entry.split(' ').collect::<Vec<_>>()[..] else { continue };
        let clones = submodule.clones_with(&git, &checkout.git_dir, commit).await;
        let Some(git_dir) = clones.into_iter().next() else { continue };
        let inner = Checkout { git_dir, ..inside(checkout, &submodule.path) };
        let prefix = format!("{}/", submodule.path);
        let kept: Vec<_> =
            kept.iter().filter_map(|path| Some(path.strip_prefix(&prefix)?.to_owned())).collect();
        inner.fill(commit).await?;
        inner.sweep(&kept).await?;
        borrowed::lend_repository(&inner, commit).await?;
        Box::pin(fill(&inner, &kept)).await?;
    }
    Ok(())
}

/// What is not tracked in the submodules that [`fill`] filled, as paths from the checkout's top.
pub(crate) async fn untracked(checkout: &Checkout) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for Submodule { path, .. } in declared(&checkout.git()).await {
        let inner = inside(checkout, &path);
        if inner.index.exists() && inner.folder.is_dir() {
            let found = [inner.untracked().await?, Box::pin(untracked(&inner)).await?].concat();
            paths.extend(found.iter().map(|inside| format!("{path}/{inside}")));
        }
    }
    Ok(paths)
}

fn inside(checkout: &Checkout, path: &str) -> Checkout {
    Checkout {
        git_dir: checkout.git_dir.clone(),
        folder: checkout.folder.join(path),
        index: checkout.index.with_added_extension(&text::sha256(path)[..8]),
        env: checkout.env.clone(),
    }
}
