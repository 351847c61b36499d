//! What became of each slice, in words for a person or for the slice's next agent.

use std::fmt;

use serde::{Deserialize, Serialize};
use trycore_base::text;

use super::choice::Slice;
use crate::land::Fate;

/// The `--json` of `trycore land`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub branch: String,
    pub commit: String,
    pub landed: Vec<String>,
    pub held: Vec<Setback>,
    pub reopened: Vec<Setback>,
    /// What is wrong with the branch itself.
    pub trouble: Option<String>,
    pub notes: Vec<String>,
    /// The command that takes what has landed into the person's branch.
    pub take: Option<String>,
    pub dry_run: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setback {
    pub code: String,
    pub kind: Cause,
    pub reason: String,
    pub command: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Conflict,
    Failure,
    /// A person must accept it.
    Finding,
    /// Its pull request waits, or a reviewer turned it down.
    Review,
    Parent,
    /// The branch is in trouble.
    Target,
    /// Something outside the work: a missing commit, a hook, a forge that does not answer.
    Obstacle,
}

/// What a round decided for a slice.
#[derive(Clone, Debug)]
pub(super) enum Standing {
    Landed { branch: String, commit: String },
    Held { kind: Cause, reason: String, command: String },
    Reopened { kind: Cause, reason: String },
}

pub(super) fn land_command(code: &str) -> String {
    format!("trycore land {}", text::shell_word(code))
}

impl Standing {
    /// Held until it is landed again.
    pub fn held(slice: &Slice, kind: Cause, reason: impl fmt::Display) -> Standing {
        Standing::Held { kind, reason: reason.to_string(), command: land_command(&slice.code) }
    }

    /// `tip` is how an agent names the tip of `branch` to git.
    pub fn of(slice: &Slice, fate: Fate, branch: &str, tip: &str) -> Standing {
        let mend =
            |what: &str| format!("Run `git merge {tip}` on {}, {what}, and commit.", slice.branch);
        match fate {
            Fate::Landed { commit } => Standing::Landed { branch: branch.to_owned(), commit },
            Fate::Conflict { paths } => Standing::Reopened {
                kind: Cause::Conflict,
                reason: format!(
                    "It conflicts with {branch}, in {}. {}",
                    text::some_of(&paths),
                    mend("resolve that")
                ),
            },
            Fate::Failed { output } => Standing::Reopened {
                kind: Cause::Failure,
                reason: format!(
                    "It fails when merged into {branch}, which passes without it. {}\n{output}",
                    mend("fix this")
                ),
            },
            Fate::Unrelated => Standing::Reopened {
                kind: Cause::Conflict,
                reason: format!(
                    "It shares no history with {branch}. Make its change again on a branch that begins at {tip}."
                ),
            },
            Fate::Held { why } => Standing::Held {
                kind: Cause::Finding,
                reason: why,
                command: format!("trycore land --accept {}", text::shell_word(&slice.code)),
            },
            Fate::Waits { parent } => {
                Standing::held(slice, Cause::Parent, format!("It waits for {parent} to land."))
            }
            Fate::Unmade { why } => Standing::held(slice, Cause::Obstacle, why),
            Fate::Stalled => {
                Standing::held(slice, Cause::Target, format!("It waits for {branch} to be mended."))
            }
        }
    }
}

impl Report {
    pub fn exit_code(&self) -> u8 {
        if self.held.is_empty() && self.reopened.is_empty() && self.trouble.is_none() {
            0
        } else {
            4
        }
    }

    /// What became of one slice, and of the branch if that is in trouble.
    pub fn about(&self, code: &str) -> String {
        let is_it = |setback: &&Setback| setback.code == code;
        let only = Report {
            landed: self.landed.iter().filter(|landed| *landed == code).cloned().collect(),
            held: self.held.iter().filter(is_it).cloned().collect(),
            reopened: self.reopened.iter().filter(is_it).cloned().collect(),
            take: None,
            ..self.clone()
        };
        only.to_string().trim_end().to_owned()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [landed, held, reopened] = if self.dry_run {
            ["Would land", "would be held", "would be reopened"]
        } else {
            ["Landed", "is held", "is reopened"]
        };
        if !self.landed.is_empty() {
            writeln!(f, "{landed} on {}: {}.", self.branch, self.landed.join(", "))?;
        } else if self.exit_code() == 0 {
            writeln!(f, "Nothing waits to land on {}.", self.branch)?;
        }
        self.trouble.iter().try_for_each(|trouble| writeln!(f, "{}", indented(trouble)))?;
        for (state, setbacks) in [(held, &self.held), (reopened, &self.reopened)] {
            for Setback { code, reason, command, .. } in setbacks {
                writeln!(f, "{code} {state}. {}\n  Next: {command}", indented(reason))?;
            }
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        self.take.iter().try_for_each(|take| writeln!(f, "To take it into your branch: {take}"))
    }
}

fn indented(text: &str) -> String {
    text::join(text.trim_end().lines(), "\n    ")
}
