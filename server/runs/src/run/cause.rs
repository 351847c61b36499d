//! What kind of thing a run has failed on, for whoever must decide whether to try again.

use trycore_agents::{AgentError, ErrorClass};
use trycore_delivery::settings::INSTALL;

use super::{Block, Job, Run, TurnRecord};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// No agent would take the job.
    Unstaffed,
    /// `install` failed before the turn.
    Install,
    /// The CLI or its provider broke the turn off.
    Turn(ErrorClass),
    /// The work itself, or anything else.
    Other,
}

impl Run {
    /// That of the failure of its current stage.
    pub fn cause(&self) -> Cause {
        let task = self.first_blocker().map(|(task, _)| task);
        let is_unstaffed =
            task.map_or(!self.refusals.is_empty(), |task| task.is_blocked_by(Block::Unavailable));
        let check = task.and_then(|task| task.failed_check.as_ref());
        match self.failing_turn() {
            _ if is_unstaffed => Cause::Unstaffed,
            Some(turn) => turn.error.map_or(Cause::Other, Cause::Turn),
            None if check.is_some_and(|check| check.name == INSTALL) => Cause::Install,
            None => Cause::Other,
        }
    }

    /// Whether the job that failed has used no token and no money in this attempt.
    pub fn failed_for_free(&self) -> bool {
        self.failing_turn().is_none_or(|turn| {
            turn.usage.tokens() == 0 && turn.usage.cost_usd.is_none_or(|usd| usd == 0.0)
        })
    }

    /// The last turn of the job that failed, if that attempt came as far as one.
    fn failing_turn(&self) -> Option<&TurnRecord> {
        let (stage, blocker) = (self.current()?, self.first_blocker());
        self.turns.iter().map(AsRef::as_ref).rfind(|turn: &&TurnRecord| match blocker {
            Some((task, _)) => {
                turn.job == Job::Task(task.plan.id.clone())
                    && task.started_at.is_some_and(|at| at <= turn.started_at)
            }
            None => turn.job.stage() == stage.name && turn.attempt == stage.attempts,
        })
    }
}

/// How the log words the failure of a turn. [`class_in`] reads it back.
pub(crate) fn turn_failure(error: &AgentError) -> String {
    format!("{}: {error}", error.class)
}

pub(super) fn class_in(failure: &str) -> Option<ErrorClass> {
    serde_json::from_value(failure.split_once(": ")?.0.into()).ok()
}
