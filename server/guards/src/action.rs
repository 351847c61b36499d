//! What a tool call would do, in the terms that the guards care about.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::hazard::Destruction;
use crate::limits::Limit;
use crate::loss::Loss;
use crate::packages::Ecosystem;
use crate::paths;
use crate::team::{Fit, Rule};
use crate::text::{Text, shown, shown_path};

/// Where finished work lands by default. Whatever is on it is taken to have passed its checks.
pub const LANDING_BRANCH: &str = "trycore/landed";

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Any command that is reached. Recorded only for an explanation.
    Run(Text),
    Commit {
        repo: PathBuf,
        head: Head,
    },
    Push {
        to: Destination,
    },
    /// Sets, renames or deletes [`LANDING_BRANCH`].
    MoveLanding,
    /// Anything that could lose work.
    Destroy(Box<Destruction>),
    Edit(Edit),
    Install {
        ecosystem: Ecosystem,
        dir: PathBuf,
        packages: Vec<Text>,
        /// What selects the members of a workspace that get them.
        members: Vec<String>,
    },
    /// Prints, copies or sends a file whose name is that of a secret.
    Read(PathBuf),
    /// Puts such a file in a commit, perhaps only if it is already staged.
    Stage {
        path: PathBuf,
        if_staged: bool,
    },
    PrintLogin(&'static str),
    /// Keeps one of the repository's git hooks from running.
    SkipHook(&'static str),
    /// A command for which the team has a rule.
    Ruled {
        rule: Rule,
        fit: Fit,
    },
    /// One of trycore's own commands that records a person's decision.
    PersonVerb(Text),
    /// Text that will run as a command, but that cannot be followed.
    Opaque {
        text: Text,
        why: String,
    },
    OverLimit(Limit),
}

/// What a repository has checked out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Head {
    Branch(Text),
    /// A branch of a repository that has no commit yet.
    Unborn(Text),
    Detached,
}

/// What a push updates on the remote.
#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Branch(Text),
    /// Every branch whose name fits, `*` being any text.
    Matching(Text),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub path: PathBuf,
    pub change: Change,
    /// A shell also writes logs and build output, which an editing tool does not.
    pub by_shell: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Write(Text),
    Append(Text),
    Replace(Vec<Replacement>),
    /// Of a file, or of a folder with all that it holds.
    Delete,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Replacement {
    pub old: String,
    pub new: String,
    pub all: bool,
}

impl Action {
    /// None unless the action may destroy.
    pub fn loss(&self) -> Option<Loss> {
        match self {
            Action::Destroy(destruction) => Some(destruction.toll.loss.clone()),
            Action::OverLimit(_) => Some(Loss::UNKNOWN),
            _ => None,
        }
    }
}

impl Head {
    pub fn unknown() -> Head {
        Head::Branch(Text::unknown())
    }

    /// The branch that an option names; without the option, git picks one.
    pub fn named(name: Option<&str>) -> Head {
        name.map_or_else(Head::unknown, |name| Head::Branch(name.into()))
    }

    pub fn branch(&self) -> Option<&Text> {
        match self {
            Head::Branch(name) | Head::Unborn(name) => Some(name),
            Head::Detached => None,
        }
    }
}

impl Edit {
    /// The file's text as it is now, with Unix line ends; empty if it cannot be read.
    pub fn before(&self) -> String {
        paths::read(&self.path).unwrap_or_default().replace("\r\n", "\n")
    }

    /// The file's text afterwards, with a hole wherever it cannot be told.
    pub fn after(&self, before: &str) -> Text {
        let after = match &self.change {
            Change::Write(text) => crate::policy::without_bom(text).to_owned(),
            Change::Append(text) => format!("{before}{}", &**text),
            Change::Replace(replacements) => replaced(before, replacements),
            Change::Delete => String::new(),
            Change::Unknown => return Text::unknown(),
        };
        after.replace("\r\n", "\n").into()
    }

    /// Whether the edit is known to reach `file`: by name, by a pattern or by removing a folder above it.
    pub fn touches(&self, file: &Path) -> bool {
        let reach = if self.change == Change::Delete { usize::MAX } else { 1 };
        paths::is_known(&self.path)
            && file.ancestors().take(reach).any(|path| paths::may_name(&self.path, path))
    }
}

fn replaced(before: &str, replacements: &[Replacement]) -> String {
    let mut text = before.to_owned();
    let mut work = 0;
    for Replacement { old, new, all } in replacements {
        let old = old.replace("\r\n", "\n");
        let found = if old.is_empty() { 0 } else { text.matches(&old).count() };
        let count = if *all { found } else { found.min(1) };
        work += text.len() + count.saturating_mul(new.len());
        if work > crate::limits::MAX_EXPANDED_BYTES {
            return crate::text::HOLE.into();
        }
        text = match count {
            0 if old.is_empty() => text + new,
            // Some tools match loosely, so the new text may still land somewhere.
            0 => format!("{}{new}", crate::text::HOLE),
            _ => text.replacen(&old, new, count),
        };
    }
    text
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Action::Run(command) => write!(f, "$ {}", shown(command)),
            Action::Commit { repo, head } => write!(f, "commits {head} in {}", shown_path(repo)),
            Action::MoveLanding => write!(f, "changes {LANDING_BRANCH}"),
            Action::Push { to: Destination::Branch(name) | Destination::Matching(name) } => {
                write!(f, "pushes to {}", shown(name))
            }
            Action::Destroy(destruction) => write!(f, "{destruction}"),
            Action::Edit(Edit { path, change: Change::Delete, .. }) => {
                write!(f, "deletes {}", shown_path(path))
            }
            Action::Edit(edit) => write!(f, "writes {}", shown_path(&edit.path)),
            Action::Install { ecosystem, packages, .. } => {
                write!(f, "installs from {ecosystem}: {}", shown(&crate::text::spaced(packages)))
            }
            Action::Read(path) => write!(f, "reads {}", shown_path(path)),
            Action::Stage { path, .. } => write!(f, "may commit {}", shown_path(path)),
            Action::PrintLogin(_) => f.write_str("prints a login"),
            Action::SkipHook(hook) => write!(f, "skips the {hook} hook"),
            Action::Ruled { rule, .. } => write!(f, "runs {}", shown(&rule.to_string())),
            Action::PersonVerb(verb) => write!(f, "decides for a person: {}", shown(verb)),
            Action::Opaque { text, why } => write!(f, "cannot follow `{}`: {why}", shown(text)),
            Action::OverLimit(limit) => write!(f, "stops here: {limit}"),
        }
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Head::Branch(name) => write!(f, "on {}", shown(name)),
            Head::Unborn(name) => write!(f, "for the first time, on {},", shown(name)),
            Head::Detached => f.write_str("on a detached HEAD"),
        }
    }
}
