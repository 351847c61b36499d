//! The one decider through which every CLI's permission requests pass.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use trycore_proto::ruling::Ruling;

/// What an agent wants to do, in the same terms for every CLI.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    /// A shell command, without the `bash -lc` in which a CLI may wrap it.
    Command { command: String },
    /// Creates, changes, moves or deletes files. The paths are absolute, and there is at least one.
    /// `changes` has those of them for which the CLI shows what it would do.
    Edit { paths: Vec<PathBuf>, changes: BTreeMap<PathBuf, Change> },
    /// Reads outside the session's folder; inside it no CLI asks.
    Read { paths: Vec<PathBuf> },
    /// Fetches a URL or searches the web.
    Web { target: String },
    /// A subagent, an MCP tool, or a call whose command or path the CLI does not show.
    Other { title: String },
}

/// What an edit does to one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// The file's whole new text.
    Write(String),
    /// Of the first `old` in the file, or of `all`.
    Replace {
        old: String,
        new: String,
        all: bool,
    },
    /// The hunks of a unified diff.
    Hunks(String),
    Delete,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// The CLI's own name for the tool, or for its kind.
    pub tool: String,
    pub action: Action,
    /// Where a command would run.
    pub cwd: PathBuf,
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |paths: &[PathBuf]| {
            paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", ")
        };
        match self {
            Action::Command { command } => write!(f, "run {command}"),
            Action::Edit { paths, .. } => write!(f, "edit {}", list(paths)),
            Action::Read { paths } => write!(f, "read {}", list(paths)),
            Action::Web { target } => write!(f, "fetch {target}"),
            Action::Other { title } => write!(f, "use {title}"),
        }
    }
}

/// The guards, or a caller's rules.
pub type Judge = Arc<dyn Fn(&Request) -> Ruling + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Authority {
    Guards,
    Rules,
    Person,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Decision {
    Allow { by: Authority },
    Deny { by: Authority, reason: String },
}

impl Decision {
    pub fn allows(&self) -> bool {
        matches!(self, Decision::Allow { .. })
    }
}

/// The guards first, then the caller's rules or a person. Nobody can overrule the guards' denial.
#[derive(Clone)]
pub struct Decider {
    guards: Judge,
    rules: Option<Judge>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Decided(Decision),
    ForThePerson { concern: Option<String> },
}

impl Decider {
    /// With nobody to ask, [`Ruling::Ask`] denies.
    pub fn unattended(guards: Judge, rules: Judge) -> Decider {
        Decider { guards, rules: Some(rules) }
    }

    /// Whatever the guards do not deny becomes an [`Update::Question`](crate::Update::Question).
    pub fn attended(guards: Judge) -> Decider {
        Decider { guards, rules: None }
    }

    pub(crate) fn decide(&self, request: &Request) -> Outcome {
        let (by, ruling) = match ((self.guards)(request), &self.rules) {
            (Ruling::Allow, None) => return Outcome::ForThePerson { concern: None },
            (Ruling::Ask(why), None) => return Outcome::ForThePerson { concern: Some(why) },
            (Ruling::Allow, Some(rules)) => (Authority::Rules, rules(request)),
            (objection, _) => (Authority::Guards, objection),
        };
        Outcome::Decided(match ruling {
            Ruling::Allow => Decision::Allow { by },
            Ruling::Ask(reason) | Ruling::Deny(reason) => Decision::Deny { by, reason },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn always(ruling: &Ruling) -> Judge {
        let ruling = ruling.clone();
        Arc::new(move |_| ruling.clone())
    }

    #[test]
    fn the_guards_come_first_and_ask_denies_when_nobody_attends() {
        let action = Action::Command { command: "ls".into() };
        let request = Request { tool: "Bash".into(), action, cwd: "/".into() };
        let (allow, ask, deny) = (Ruling::Allow, Ruling::Ask("?".into()), Ruling::Deny("!".into()));
        let denied = |by, why: &str| Outcome::Decided(Decision::Deny { by, reason: why.into() });
        let cases = [
            (&allow, Some(&allow), Outcome::Decided(Decision::Allow { by: Authority::Rules })),
            (&allow, Some(&ask), denied(Authority::Rules, "?")),
            (&allow, Some(&deny), denied(Authority::Rules, "!")),
            (&ask, Some(&allow), denied(Authority::Guards, "?")),
            (&deny, Some(&allow), denied(Authority::Guards, "!")),
            (&allow, None, Outcome::ForThePerson { concern: None }),
            (&ask, None, Outcome::ForThePerson { concern: Some("?".into()) }),
            (&deny, None, denied(Authority::Guards, "!")),
        ];
        for (guards, rules, expected) in cases {
            let decider = Decider { guards: always(guards), rules: rules.map(always) };
            assert_eq!(decider.decide(&request), expected, "{guards:?} then {rules:?}");
        }
    }
}
