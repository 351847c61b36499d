//! The ways in which a command can destroy work, before anything is known of what is there.

use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

use trycore_proto::repo::Worktree;

use crate::earlier::Earlier;
use crate::loss::Loss;
use crate::text::{shown, shown_path};
use crate::unknown::Unknown;

#[derive(Clone, Debug, PartialEq)]
pub struct Destruction {
    pub hazard: Hazard,
    /// One of the blunt forms, such as `rm -rf`, that the mode `deny` refuses whatever they lose.
    pub sweeping: bool,
    pub earlier: Rc<Earlier>,
    pub toll: Toll,
}

/// What a hazard comes to.
#[derive(Clone, Debug, PartialEq)]
pub struct Toll {
    pub loss: Loss,
    /// Such as "3 edited files, such as src/cart.js"; none if no loss was found.
    pub in_words: Option<String>,
    pub unknown: Option<Unknown>,
}

impl Toll {
    /// It stays so only in a call that is over a limit, which is asked about for that.
    pub const UNWEIGHED: Toll = Toll { loss: Loss::UNKNOWN, in_words: None, unknown: None };
}

#[derive(Clone, Debug, PartialEq)]
pub enum Hazard {
    Remove(Removal),
    Git(Worktree, Discard),
    /// A [`Discard`] in a repository that is known only when it runs.
    GitSomewhere,
    /// A [`Discard`] where there is no repository.
    GitNowhere,
    ForcedPush,
    /// Deletes refs of a remote of which the clone has no copy.
    RemoteRefs,
    /// Deletes files on another machine.
    RemoteFiles,
    Rewrite,
    Device(PathBuf),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Removal {
    /// Patterns, as the shell reads them.
    pub paths: Vec<PathBuf>,
    pub recursive: bool,
    /// What has a namesake in this folder stays.
    pub mirror_of: Option<PathBuf>,
}

/// Paths here are git's pathspecs. Revisions are as they would be read before the call.
#[derive(Clone, Debug, PartialEq)]
pub enum Discard {
    /// Tracked files are put back as the index has them, or as `source` does.
    Overwrite {
        paths: Vec<PathBuf>,
        reach: Reach,
        source: Option<String>,
    },
    Clean(Clean),
    /// The refs with these full names are deleted, or set to the revision `to`.
    Refs {
        names: Vec<String>,
        to: Option<String>,
    },
    /// A rebase of `branch` leaves out the commits that `upstream` has and `onto` lacks.
    Skipped {
        branch: String,
        upstream: String,
        onto: String,
    },
    /// One stash by its number, or all.
    Stashes(Option<usize>),
    Reflogs,
    /// Objects that neither a ref nor a reflog reaches.
    Unreachable,
    /// Git also takes the last parts of a worktree's path as its `name`.
    Worktree {
        path: PathBuf,
        name: String,
        forced: bool,
    },
    Submodules,
}

/// Which changes to tracked files a command overwrites.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    Unstaged,
    Staged,
    All,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clean {
    pub paths: Vec<PathBuf>,
    pub sweep: Sweep,
    /// The values of `-e`.
    pub excludes: Vec<String>,
    /// Where it runs, if it stays out of untracked folders.
    pub shallow_in: Option<PathBuf>,
    /// `-ff`, which removes repositories and worktrees too.
    pub checkouts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sweep {
    Untracked,
    Ignored,
    Both,
}

impl Hazard {
    pub fn removal(paths: Vec<PathBuf>, recursive: bool) -> Hazard {
        Hazard::Remove(Removal { paths, recursive, mirror_of: None })
    }
}

impl fmt::Display for Destruction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.hazard {
            Hazard::Remove(Removal { paths, recursive, .. }) => {
                let paths = Vec::from_iter(paths.iter().take(8).map(|path| shown_path(path)));
                write!(f, "removes {}{}", if *recursive { "all of " } else { "" }, paths.join(", "))
            }
            Hazard::Git(_, discard) => write!(f, "{discard}"),
            Hazard::GitSomewhere => f.write_str("discards work in an unknown repository"),
            Hazard::GitNowhere => f.write_str("discards work outside any repository"),
            Hazard::ForcedPush => f.write_str("overwrites history on the remote"),
            Hazard::RemoteRefs => f.write_str("deletes refs on the remote"),
            Hazard::RemoteFiles => f.write_str("deletes files on another machine"),
            Hazard::Rewrite => f.write_str("rewrites history"),
            Hazard::Device(path) => write!(f, "overwrites the device {}", shown_path(path)),
        }?;
        if self.toll.loss.is_empty() { f.write_str(", and loses nothing") } else { Ok(()) }
    }
}

impl fmt::Display for Discard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Discard::Overwrite { .. } => f.write_str("discards uncommitted changes"),
            Discard::Clean(_) => f.write_str("deletes untracked files"),
            Discard::Refs { names, .. } => {
                write!(f, "moves or deletes {}", shown(&names.join(", ")))
            }
            Discard::Skipped { branch, .. } => write!(f, "leaves commits out of {}", shown(branch)),
            Discard::Stashes(_) => f.write_str("drops stashes"),
            Discard::Reflogs => f.write_str("expires reflogs"),
            Discard::Unreachable => f.write_str("prunes unreachable commits"),
            Discard::Worktree { name, .. } => write!(f, "removes the worktree {}", shown(name)),
            Discard::Submodules => f.write_str("discards changes in submodules"),
        }
    }
}
