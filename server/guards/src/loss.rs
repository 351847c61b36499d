//! What a call would lose, in the terms of a snapshot that is to keep it.

use std::collections::BTreeSet;
use std::path::PathBuf;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Loss {
    /// The project's edited, staged and untracked files: relative to its root, and where they are
    /// before the call.
    pub files: BTreeSet<PathBuf>,
    /// The full name and the commit of each ref that alone reaches some commits. A stash is named
    /// `refs/stash`, and a detached head `HEAD`.
    pub refs: BTreeSet<(String, String)>,
    /// There is more: ignored data, another worktree's work, something outside the project or on a
    /// remote, or something that could not be determined.
    pub beyond_snapshot: bool,
}

impl Loss {
    pub(crate) const UNKNOWN: Loss =
        Loss { files: BTreeSet::new(), refs: BTreeSet::new(), beyond_snapshot: true };

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.refs.is_empty() && !self.beyond_snapshot
    }

    /// Whether a snapshot of the project's worktree, with `refs`, can hold all of it.
    pub fn fits_snapshot(&self) -> bool {
        !self.beyond_snapshot
    }

    pub(crate) fn and(mut self, other: Loss) -> Loss {
        self.files.extend(other.files);
        self.refs.extend(other.refs);
        self.beyond_snapshot |= other.beyond_snapshot;
        self
    }
}
