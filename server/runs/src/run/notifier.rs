//! `[notify]`: who is told, and of what.

use serde::{Deserialize, Serialize};
use trycore_base::period::Period;
use trycore_base::process::Argv;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `command`")]
pub struct Notifier {
    pub command: Argv,
    events: Option<Vec<Kind>>,
    timeout_s: Option<std::num::NonZeroU32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[serde(rename = "question.raised")]
    QuestionRaised,
    #[serde(rename = "question.timeout")]
    QuestionTimeout,
    #[serde(rename = "gate.requested")]
    GateRequested,
    #[serde(rename = "gate.timeout")]
    GateTimeout,
    #[serde(rename = "stage.done")]
    StageDone,
    #[serde(rename = "run.finished")]
    RunFinished,
    #[serde(rename = "run.failed")]
    RunFailed,
    #[serde(rename = "budget.warned")]
    BudgetWarned,
    #[serde(rename = "status")]
    Status,
    #[serde(rename = "work.finished")]
    WorkFinished,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Notifier {
    pub fn wants(&self, kind: Kind) -> bool {
        self.events.as_ref().is_none_or(|kinds| kinds.contains(&kind))
    }

    pub fn timeout(&self) -> Period {
        Period::seconds(self.timeout_s.map_or(30, |seconds| seconds.get().into()))
    }
}
