//! Putting a tree's files in a folder, for a clean copy and for an agent's worktree alike.
//!
//! Git does that as the person's repository, with the folder as its work tree and an index of
//! ours. So filters find their keys and a partial clone its remote, and nothing that a check or an
//! agent does to the folder's own `.git` is ever obeyed.

pub(crate) mod borrowed;
pub(crate) mod extras;
pub(crate) mod resolution;
pub(crate) mod submodules;

use std::path::{Path, PathBuf};

use trycore_base::error::{Error, Result};
use trycore_base::git::Git;
use trycore_base::process::Environment;

use crate::{disk, tree};

pub(crate) struct Checkout {
    /// The repository that has the objects.
    pub git_dir: PathBuf,
    pub folder: PathBuf,
    /// Outside `folder`.
    pub index: PathBuf,
    pub env: Environment,
}

impl Checkout {
    pub fn git(&self) -> Git {
        let whole = ["core.sparseCheckout=false", "core.ignoreStat=false", "core.bare=false"];
        let git = whole.into_iter().fold(Git::new(&self.folder, &self.env), Git::with_setting);
        tree::with_index(&git, &self.index)
            .with_variable("GIT_DIR", self.git_dir.to_string_lossy())
            .with_variable("GIT_WORK_TREE", self.folder.to_string_lossy())
    }

    /// Makes the tracked files those of `tree`, writing only what differs.
    pub async fn fill(&self, tree: &str) -> Result<()> {
        disk::create(&self.folder)?;
        self.unlock_index()?;
        let filled = self.git().kept().text(&["read-tree", "--reset", "-u", tree]).await;
        filled.map(drop).map_err(|error| {
            if !error.to_string().contains("filter") {
                return error;
            }
            Error::new(format!("a filter that .gitattributes names cannot decode a file ({error})"))
                .hint("Make it work in the main clone, for example with `git-crypt unlock`.")
        })
    }

    /// The index is ours alone, so a lock on it is a killed git's.
    pub fn unlock_index(&self) -> Result<()> {
        disk::remove(&self.index.with_added_extension("lock"))
    }

    /// Removes all that is not tracked, but for the paths in `kept`.
    pub async fn sweep(&self, kept: &[String]) -> Result<()> {
        let patterns = self.index.with_added_extension("kept");
        let lines: String = kept.iter().map(|path| pattern(path) + "\n").collect();
        std::fs::write(&patterns, lines).map_err(Error::io("write", &patterns))?;
        let list = ["ls-files", "-z", "--others", "--directory", "--exclude-from"].map(Path::new);
        let strays = self.git().names(&[&list[..], &[&patterns]].concat()).await?;
        let (folder, kept) = (self.folder.clone(), kept.to_vec());
        disk::blocking(move || {
            strays.iter().try_for_each(|stray| {
                remove_except(&folder, &folder.join(stray.trim_end_matches('/')), &kept)
            })
        })
        .await
    }

    /// The files that are not tracked, ignored or not. A folder with none that is stands for all in it.
    pub async fn untracked(&self) -> Result<Vec<String>> {
        self.git().names(&["ls-files", "-z", "--others", "--directory"]).await
    }

    /// The tracked files that are no longer as they were put there.
    pub async fn modified(&self) -> Result<Vec<String>> {
        self.git().names(&["ls-files", "-z", "--modified"]).await
    }
}

fn remove_except(top: &Path, path: &Path, kept: &[String]) -> Result<()> {
    let mut kept_paths = kept.iter().map(|kept| top.join(kept));
    if kept_paths.clone().any(|kept| path.starts_with(kept)) {
        Ok(())
    } else if !path.is_symlink() && kept_paths.any(|kept| kept.starts_with(path)) {
        disk::children(path).try_for_each(|child| remove_except(top, &child, kept))
    } else {
        disk::remove(path)
    }
}

/// The ignore pattern that matches `path` and nothing else.
fn pattern(path: &str) -> String {
    let escaped = |c: char| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]);
    "/".chars().chain(path.chars().flat_map(escaped)).collect()
}
