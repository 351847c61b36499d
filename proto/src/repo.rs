//! Finds the repository that a folder belongs to, without running git.

use std::fs;
use std::path::{Path, PathBuf};

use crate::reftable;

/// What the `HEAD` file names in a repository that keeps its refs in a reftable.
const REFTABLE_PLACEHOLDER: &str = "refs/heads/.invalid";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Head {
    Branch(String),
    Detached,
}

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
        Worktree::discover_canonical(&dunce::canonicalize(dir).ok()?)
    }

    /// As [`Worktree::discover`], for a path that is known to be canonical.
    pub fn discover_canonical(dir: &Path) -> Option<Worktree> {
        dir.ancestors().find_map(Worktree::at)
    }

    fn at(root: &Path) -> Option<Worktree> {
        let dot_git = root.join(".git");
        if fs::symlink_metadata(&dot_git).ok()?.is_dir() {
            // Sandboxes leave empty folders of this name behind.
            fs::symlink_metadata(dot_git.join("HEAD")).ok()?;
            let common_dir = dot_git.clone();
            return Some(Worktree { root: root.to_owned(), git_dir: dot_git, common_dir });
        }
        let git_dir = match fs::read_to_string(&dot_git) {
            Ok(link) => root.join(link.strip_prefix("gitdir:")?.trim()),
            Err(_) => dot_git,
        };
        let git_dir = dunce::canonicalize(git_dir).ok()?;
        let common_dir = match fs::read_to_string(git_dir.join("commondir")) {
            Ok(link) => dunce::canonicalize(git_dir.join(link.trim())).ok()?,
            Err(_) => git_dir.clone(),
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

    /// What is checked out; none when `HEAD` is unreadable.
    pub fn head(&self) -> Option<Head> {
        let file = fs::read_to_string(self.git_dir.join("HEAD")).ok()?;
        let target = match file.trim_end().strip_prefix("ref: ") {
            Some(REFTABLE_PLACEHOLDER) => reftable::read(&self.git_dir)?.remove("HEAD")?,
            target => target.map(str::to_owned),
        };
        let branch = target.as_ref().and_then(|target| target.strip_prefix("refs/heads/"));
        Some(branch.map_or(Head::Detached, |name| Head::Branch(name.to_owned())))
    }

    /// The branch that is checked out; none when `HEAD` is detached or unreadable.
    pub fn branch(&self) -> Option<String> {
        match self.head()? {
            Head::Branch(name) => Some(name),
            Head::Detached => None,
        }
    }

    /// Whether the repository has the ref with this full name, in whichever format it keeps refs.
    pub fn has_ref(&self, name: &str) -> bool {
        self.common_dir.join(name).is_file() || self.has_packed_ref(|packed| packed == name)
    }

    /// Whether a ref that has no file of its own is `wanted`.
    pub fn has_packed_ref(&self, wanted: impl Fn(&str) -> bool) -> bool {
        if let Some(refs) = reftable::read(&self.common_dir) {
            return refs.keys().any(|name| wanted(name));
        }
        let packed = fs::read(self.common_dir.join("packed-refs")).unwrap_or_default();
        let packed = String::from_utf8_lossy(&packed);
        packed.lines().filter_map(|line| line.split_once(' ')).any(|(_, name)| wanted(name))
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
