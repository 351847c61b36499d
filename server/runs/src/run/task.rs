//! Tasks, and the checks that decide whether they are delivered.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::Display;
use trycore_base::process::End;

use super::plan::PlannedTask;
use crate::run::config::CONFIG_FILE;
use crate::text;

#[derive(Clone, Debug)]
pub struct Task {
    pub plan: PlannedTask,
    pub wave: usize,
    /// The positions in the run of the tasks that it depends on. All come before its own.
    pub needs: Vec<usize>,
    pub agent: String,
    /// A person chose the agent, so `--auto` does not.
    pub pinned: bool,
    pub state: TaskState,
    pub attempts: u32,
    /// What its last attempt that passed its checks made.
    pub built: Option<Built>,
    /// Its last check, if that failed.
    pub failed_check: Option<Check>,
    pub kept: Vec<Kept>,
    /// For the next prompt.
    pub last_failure: Option<String>,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TaskState {
    /// Waits for its dependencies.
    Pending,
    Ready,
    Working,
    /// Has passed its checks, and waits for its turn to merge.
    Built,
    Delivered {
        commit: String,
    },
    Failed(String),
    Blocked(Block, String),
}

/// The states that people see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskStatus {
    Pending,
    Ready,
    InProgress,
    Completed,
    Failed,
    Blocked,
}

/// What blocks a task, which decides what unblocks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    /// No agent can take it.
    Unavailable,
    Conflict,
    /// Its agent said that it cannot be done.
    Declined,
    Question,
    Dependency,
    RunCancelled,
    /// By a person, so only a person readies it again.
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Built {
    /// The commit of the run's branch that it includes, and its own.
    pub base: String,
    pub commit: String,
    pub summary: String,
    pub files: Vec<String>,
    /// Those of `files` that its paths, the scope's or the slice's leave out.
    pub outside: Vec<String>,
    pub unresolved: Vec<String>,
}

/// Work of a task that is on no branch, and where it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    pub note: String,
    /// Whether it stays there when the task is tried again.
    pub lasting: bool,
}

/// One run of `install` or of a check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub command: String,
    pub end: End,
    pub duration_ms: u64,
    /// The end of its output, if it failed.
    pub output: String,
}

impl Task {
    pub fn status(&self) -> TaskStatus {
        match self.state {
            TaskState::Pending => TaskStatus::Pending,
            TaskState::Ready => TaskStatus::Ready,
            TaskState::Working | TaskState::Built => TaskStatus::InProgress,
            TaskState::Delivered { .. } => TaskStatus::Completed,
            TaskState::Failed(_) => TaskStatus::Failed,
            TaskState::Blocked(..) => TaskStatus::Blocked,
        }
    }

    pub fn is_delivered(&self) -> bool {
        matches!(self.state, TaskState::Delivered { .. })
    }

    /// Whether it may yet be delivered without anyone's help.
    pub fn is_open(&self) -> bool {
        !self.is_delivered() && self.blocker().is_none()
    }

    pub fn blocker(&self) -> Option<&str> {
        match &self.state {
            TaskState::Failed(reason) | TaskState::Blocked(_, reason) => Some(reason),
            _ => None,
        }
    }

    pub fn is_blocked_by(&self, block: Block) -> bool {
        matches!(self.state, TaskState::Blocked(own, _) if own == block)
    }

    pub fn delivery(&self) -> Option<&Built> {
        self.built.as_ref().filter(|_| self.is_delivered())
    }
}

impl Check {
    /// How it ended, and the end of its output.
    pub fn report(&self) -> String {
        format!("{self}\n{}", self.output).trim_end().to_owned()
    }

    pub fn passed(&self) -> bool {
        self.end.is_success()
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Check { name, command, end, output, .. } = self;
        let missing = match end {
            End::NotFound => {
                Some(format!("`{}` is missing", command.split(' ').next().unwrap_or(command)))
            }
            // A shell says which program it was, in the last line that speaks of one.
            End::Exited(127) => {
                Some(match output.lines().rfind(|line| line.contains("not found")) {
                    Some(line) => format!("a program is missing ({})", text::line(line, 200)),
                    None => "a program that it calls is missing".to_owned(),
                })
            }
            _ => None,
        };
        match missing {
            Some(missing) => write!(
                f,
                "{name} (`{command}`) exited with 127: {missing}. A new worktree has only committed \
                 files, so the `install` key of {CONFIG_FILE} must provide it"
            ),
            None if command.is_empty() => f.write_str("it would not work in a fresh clone"),
            None if self.passed() => write!(f, "{name} (`{command}`) passed"),
            None => write!(f, "{name} (`{command}`) {end}"),
        }
    }
}
