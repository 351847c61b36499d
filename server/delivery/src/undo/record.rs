//! What is stored about a snapshot beside its objects.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use trycore_base::stored::{Document, Mirror, mirror};

#[derive(Clone, Debug)]
pub struct Record {
    pub id: u64,
    pub at: Timestamp,
    pub worktree: PathBuf,
    pub branch: Option<String>,
    pub head: Option<String>,
    /// The tree of `head`.
    pub base: Option<String>,
    pub tree: String,
    /// The index as a tree, if something was staged.
    pub staged: Option<String>,
    /// The command that came next.
    pub next: Option<String>,
    /// Whether that would lose work, or was seen to remove files.
    pub destructive: bool,
    pub refs: Vec<KeptRef>,
    pub left_out: Vec<Omission>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeptRef {
    /// In full, or `HEAD`. Each stash is `refs/stash`.
    pub name: String,
    pub commit: String,
}

/// A file or folder that a snapshot does not hold, or that was not brought back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Omission {
    pub path: String,
    pub reason: String,
}

impl Record {
    /// A time in the future, from a clock that was since set back, does not count.
    pub fn is_after(&self, other: &Record) -> bool {
        self.at > other.at && self.at <= Timestamp::now()
    }

    pub fn has_files_of(&self, other: &Record) -> bool {
        (&self.tree, &self.staged, &self.head) == (&other.tree, &other.staged, &other.head)
    }
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.path, self.reason)
    }
}

mirror! {
    struct StoredRecord = Record {
        id: u64,
        at: Timestamp,
        worktree: PathBuf,
        branch: Option<String>,
        head: Option<String>,
        base: Option<String>,
        tree: String,
        staged: Option<String>,
        next: Option<String>,
        destructive: bool,
        refs: Vec<StoredRef>,
        left_out: Vec<StoredOmission>,
    };

    struct StoredRef = KeptRef {
        name: String,
        commit: String,
    };

    struct StoredOmission = Omission {
        path: String,
        reason: String,
    };
}

impl Document for Record {
    type Stored = StoredRecord;
}
