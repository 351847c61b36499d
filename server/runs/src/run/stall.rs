//! Why a run that asks for no answer and no approval still does not move.

use super::budget::{Ceiling, Scope, Spend};
use super::launch::{Ending, Launch, Mode};
use super::step::{self, Step};
use super::{Closing, Run, StageName, Status};

#[derive(Clone, Debug, PartialEq)]
pub enum Stall {
    /// Going on as before would begin no turn.
    AtCeiling(Scope, Ceiling, Spend),
    Failed(StageName, String),
    Rejected(StageName, String),
    /// By something outside it, such as a dirty checkout or the daemon's death.
    Stopped(String),
    /// Nothing is wrong, and nobody has launched it again.
    Paused,
    /// It is built, and its slice could not be closed.
    SliceOpen(String),
}

impl Run {
    /// Whether nobody is moving it on: not the engine, a person's own session or the backlog's work.
    pub fn is_idle(&self) -> bool {
        self.launch.is_none() && !self.attended && !self.is_managed()
    }

    /// The launch that goes on as the last did, with the same `--max-usd`, but detached.
    pub fn relaunch(&self) -> Launch {
        let last = self.last_launch.clone().unwrap_or_else(|| Launch::new(Mode::Auto));
        // Resuming would leave the failed tasks failed, and so end at once.
        let is_futile = last.mode == Mode::Resume && self.status() == Status::Failed;
        let mode = if is_futile { Mode::Auto } else { last.mode };
        Launch { mode, detached: true, force: false, reattached: false, ..last }
    }

    /// None also for a run that was never launched.
    pub fn stall(&self) -> Option<Stall> {
        if !self.is_idle() || (self.last_launch.is_none() && self.status() == Status::Planned) {
            return None;
        }
        let relaunched = Run { launch: Some(self.relaunch()), ..self.clone() };
        let at_ceiling = || {
            let (scope, ceiling, spend) = relaunched.reached(self.current()?.name)?;
            Some(Stall::AtCeiling(scope, ceiling, spend))
        };
        match step::next(&relaunched) {
            Step::Cancelled | Step::Wait(_) | Step::AwaitHost(_) => None,
            Step::Finished => match &self.closing {
                Some(Closing { archived: false, said }) => Some(Stall::SliceOpen(said.clone())),
                _ => None,
            },
            Step::OverBudget(_) => at_ceiling(),
            Step::Failed(stage, why) => at_ceiling().or(Some(Stall::Failed(stage, why))),
            Step::Rejected(stage, note) => at_ceiling().or(Some(Stall::Rejected(stage, note))),
            _ => Some(match &self.last_ending {
                Some(Ending { unforeseen: true, message, .. }) => Stall::Stopped(message.clone()),
                _ => Stall::Paused,
            }),
        }
    }
}
