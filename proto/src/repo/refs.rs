//! What a worktree has checked out, and which refs its repository has.

use std::fs;

use super::{Worktree, reftable};

/// What the `HEAD` file names in a repository that keeps its refs in a reftable.
const REFTABLE_PLACEHOLDER: &str = "refs/heads/.invalid";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Head {
    Branch(String),
    Detached,
}

impl Worktree {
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
}
