//! What the guards know besides the call itself.

use std::path::Path;

use trycore_proto::slice::Phase;

use crate::{Allowlist, Policy};

pub(crate) const POLICY_FILE: &str = ".claude/config/policy.json";
pub(crate) const ALLOWLIST_FILE: &str = ".claude/config/stack-allowlist.json";
pub(crate) const STATE_FILE: &str = ".claude/state/build-state.json";

#[derive(Clone, Debug)]
pub struct Context<'a> {
    /// The top of the worktree, canonical.
    pub root: &'a Path,
    /// Where the call runs; absolute.
    pub cwd: &'a Path,
    pub home: Option<&'a Path>,
    pub tmpdir: Option<&'a Path>,
    /// The policy, or why its file cannot be used.
    pub policy: Result<&'a Policy, &'a str>,
    /// The same for the allowlist; none when the project has no such file.
    pub allowlist: Option<Result<&'a Allowlist, &'a str>>,
    pub project: ProjectState,
    /// A sentence to add to denials that rest on the hub's data.
    pub stale: Option<&'a str>,
    /// Paths relative to the root. `FILE#NAME` is the block between `<!-- trycore:begin NAME -->`
    /// and `<!-- trycore:end NAME -->`.
    pub governed: &'a [String],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProjectState {
    /// No slice is active.
    Idle,
    /// Holds the reason: there is no projection yet, or the state file does not parse.
    Unknown(String),
    Working(Work),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Work {
    pub phase: Phase,
    pub scaffold_confirmed: bool,
    pub design_source_applies: bool,
    pub design_source_confirmed: bool,
    pub fidelity_open: bool,
    pub source: Source,
}

/// Where the project's facts are kept, and so where a person confirms one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Hub,
    StateFile,
}

impl Context<'_> {
    /// The policy that applies: the defaults while the file is broken.
    pub(crate) fn policy(&self) -> &Policy {
        self.policy.unwrap_or(Policy::defaults())
    }

    pub(crate) fn broken_policy(&self) -> Option<String> {
        let cause = self.policy.err()?.trim_end_matches('.');
        Some(format!(
            "{POLICY_FILE} is broken ({cause}); the defaults apply until it is corrected."
        ))
    }

    pub(crate) fn broken_allowlist(&self) -> Option<String> {
        let cause = self.allowlist?.err()?.trim_end_matches('.');
        Some(format!("{ALLOWLIST_FILE} is broken ({cause})."))
    }

    /// What is wrong with the data that the guards work from.
    pub(crate) fn notes(&self) -> Vec<String> {
        let notes = [self.broken_policy(), self.broken_allowlist(), self.stale.map(str::to_owned)];
        notes.into_iter().flatten().collect()
    }
}
