//! Finds the repository that a folder belongs to, without running git.

#[cfg(feature = "std")]
mod refs;
#[cfg(feature = "std")]
mod reftable;

use alloc::borrow::ToOwned;

#[cfg(feature = "std")]
pub use self::refs::Head;
use crate::platform;
use crate::platform::path::*;

/// One working tree of a repository. All paths are canonical.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Worktree {
    /// The top of the checkout.
    pub root: PathBuf,
    /// Where this worktree's `HEAD` is.
    pub git_dir: PathBuf,
    /// The git directory that all worktrees share: the repository's identity.
    pub common_dir: PathBuf,
}

impl Worktree {
    /// The innermost worktree that contains `dir`, which may be relative or hold symlinks.
    pub fn discover(dir: &Path) -> Option<Worktree> {
        Worktree::discover_canonical(&platform::canonical(dir)?)
    }

    /// As [`Worktree::discover`], for a path that is known to be canonical.
    pub fn discover_canonical(dir: &Path) -> Option<Worktree> {
        dir.ancestors().find_map(Worktree::at)
    }

    fn at(root: &Path) -> Option<Worktree> {
        let dot_git = root.join(".git");
        if platform::is_folder(&dot_git)? {
            // Sandboxes leave empty folders of this name behind.
            platform::is_folder(&dot_git.join("HEAD"))?;
            let common_dir = dot_git.clone();
            return Some(Worktree { root: root.to_owned(), git_dir: dot_git, common_dir });
        }
        let git_dir = match platform::read_text(&dot_git) {
            Some(link) => root.join(link.strip_prefix("gitdir:")?.trim()),
            None => dot_git,
        };
        let git_dir = platform::canonical(&git_dir)?;
        let common_dir = match platform::read_text(&git_dir.join("commondir")) {
            Some(link) => platform::canonical(&git_dir.join(link.trim()))?,
            None => git_dir.clone(),
        };
        Some(Worktree { root: root.to_owned(), git_dir, common_dir })
    }

    /// Whether `git worktree add` made this checkout.
    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// The main clone's checkout; none when the repository is bare.
    pub fn main(&self) -> Option<Worktree> {
        if !self.is_linked() {
            return Some(self.clone());
        }
        Worktree::at(self.common_dir.parent()?).filter(|main| main.git_dir == self.common_dir)
    }

    /// Where the daemon keeps what must survive `git clean` and never be committed.
    pub fn state_dir(&self) -> PathBuf {
        self.common_dir.join("trycore")
    }

    /// The file whose presence says that `trycore init` was run in this clone.
    pub fn setup_file(&self) -> PathBuf {
        self.state_dir().join("setup.json")
    }

    pub fn is_set_up(&self) -> bool {
        self.setup_file().exists()
    }
}
