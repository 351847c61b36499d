//! One execution of a run: what was asked for, and how it ended.

use serde::{Deserialize, Serialize};
use trycore_base::period::Period;

use super::budget::Usd;

pub const DEFAULT_PARALLEL: u8 = 2;
pub const MAX_PARALLEL: u8 = 32;
pub const MAX_RETRIES: u8 = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub mode: Mode,
    pub parallel: u8,
    pub wait_answers: Option<Period>,
    pub wait_gates: Option<Period>,
    pub wait_quota: Option<Period>,
    pub retry_failed: u8,
    pub max_usd: Option<Usd>,
    pub notify_every: Option<Period>,
    /// Goes on when nobody follows it.
    pub detached: bool,
    /// Revives a cancelled run.
    pub force: bool,
    /// Continues a launch whose daemon died, so it grants nothing afresh.
    pub reattached: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    /// Stage after stage. A failed stage is tried again, with its failed tasks.
    Auto,
    /// As `Auto`, but failed tasks stay failed.
    Resume,
    /// One stage.
    Next,
    /// Under the host lock: readies the next turn.
    Prepare,
    /// Under the host lock: takes what the turn made.
    Commit,
    /// Only tells the notifier and the hub of a run that a person has just completed.
    Settle,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub exit: Exit,
    pub message: String,
    /// The message has a cause that the rest of the log does not, such as a dirty checkout.
    pub unforeseen: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Done,
    Refused,
    Waiting,
    Failed,
    Interrupted,
    /// The daemon died under it.
    Orphaned,
}

impl Launch {
    pub fn new(mode: Mode) -> Launch {
        Launch {
            mode,
            parallel: DEFAULT_PARALLEL,
            wait_answers: None,
            wait_gates: None,
            wait_quota: None,
            retry_failed: 0,
            max_usd: None,
            notify_every: None,
            detached: false,
            force: false,
            reattached: false,
        }
    }
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Exit::Done => 0,
            Exit::Refused => 2,
            Exit::Waiting => 4,
            Exit::Failed => 5,
            Exit::Interrupted | Exit::Orphaned => 130,
        }
    }

    /// The code in words.
    pub fn family(self) -> &'static str {
        match self {
            Exit::Done => "done",
            Exit::Refused => "refused",
            Exit::Waiting => "waiting for a person",
            Exit::Failed => "a stage failed",
            Exit::Interrupted | Exit::Orphaned => "interrupted",
        }
    }

    pub(crate) fn saying(self, message: impl Into<String>) -> Ending {
        Ending { exit: self, message: message.into(), unforeseen: self != Exit::Interrupted }
    }
}
