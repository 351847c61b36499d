//! What a worker does next, and how much a turn may spend. Nothing here does any I/O.

use std::collections::HashMap;

use trycore_proto::backlog::{Entry, Status};
use trycore_runs::run::budget::Scope;
use trycore_runs::run::step::{self, Step};
use trycore_runs::run::{Block, Policy, Run, StageName, Task, TaskState};

use super::blame;
use super::ledger::{Epic, Ledger, rounded};
use super::parking::Parking;

pub const ATTEMPTS: usize = 3;
/// A turn with less would be cut short before it had done much, so it waits for the others' change.
const LEAST_SHARE_USD: f64 = 1.0;

/// An epic that a worker holds.
#[derive(Clone, Copy)]
pub struct Held<'a> {
    pub code: &'a str,
    pub epic: &'a Epic,
    /// Its run that goes on, if one does.
    pub run: Option<&'a Run>,
}

#[derive(Debug, PartialEq)]
pub enum Move {
    Claim,
    /// Give back what it holds, and take nothing.
    Rest,
    /// Create a run.
    Begin,
    /// Lift the run's own ceiling to what the epic's now allows.
    Raise(f64),
    Launch,
    /// Send the work back with the reviewer's objection.
    Object(String),
    /// Archive the slice, and land it.
    Deliver,
    Park(Parking),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Share {
    Take(f64),
    /// Until another turn ends.
    Wait,
    Spent,
}

pub fn next(ledger: &Ledger, held: Option<Held>) -> Move {
    let Some(Held { code, epic, run }) = held else {
        return if ledger.left_usd() > 0.0 { Move::Claim } else { Move::Rest };
    };
    if let Some(parking) = &epic.parked {
        return Move::Park(parking.clone());
    }
    let own = ledger.left_for(epic);
    let if_affordable = |paid: Move| match (own > 0.0, ledger.left_usd() > 0.0) {
        (false, _) => {
            Move::Park(Parking::ceiling(code, epic.charged_usd(), ledger.epic_budget_usd))
        }
        (true, false) => Move::Rest,
        (true, true) => paid,
    };
    let fail = |reason: String| Move::Park(Parking::failure(code, reason));
    let is_hopeless = epic.failures.len() >= ATTEMPTS;
    let give_up = || {
        let last = epic.lesson.as_deref().unwrap_or_default();
        fail(format!("{ATTEMPTS} attempts failed. The last: {last}"))
    };
    let Some(run) = run else {
        return if is_hopeless { give_up() } else { if_affordable(Move::Begin) };
    };
    let allowed = rounded(run.spend(Scope::Run).usd + own);
    match (step::next(run), run.objection()) {
        (Step::Finished, _) => Move::Deliver,
        (Step::Cancelled, _) => fail(format!("A person cancelled run {}.", run.id())),
        (Step::Wait(_), None) => Move::Park(Parking::waiting(run)),
        (Step::Failed(..), _) if run.tasks.iter().any(|it| it.is_blocked_by(Block::Declined)) => {
            fail(format!("Its agent says that it cannot be done: {}", blame::reason(run)))
        }
        _ if is_hopeless => give_up(),
        (Step::Wait(_), Some(objection)) => Move::Object(objection),
        _ if is_paid_for(run) => Move::Launch,
        // To a cent, since sums of prices differ in their last digits.
        _ if own > 0.0 && allowed > run.ceiling(Scope::Run).usd + 0.01 => Move::Raise(allowed),
        (Step::OverBudget(why), _) => if_affordable(fail(format!("Its run cannot go on: {why}"))),
        _ => if_affordable(Move::Launch),
    }
}

/// Of the epics that could be claimed, the one that has met the fewest `setbacks`. The trouble may
/// be one epic's after all, and must not keep the others from a worker. None leaves the choice to
/// the hub.
pub fn least_troubled<'a>(
    epics: impl Iterator<Item = &'a Entry>,
    setbacks: &HashMap<String, u32>,
) -> Option<&'a Entry> {
    let is_free = |epic: &&Entry| {
        matches!(epic.status, Status::Ready | Status::Paused) && epic.waits.is_empty()
    };
    let epics = epics.filter(|_| !setbacks.is_empty()).filter(is_free);
    epics.min_by_key(|epic| setbacks.get(&epic.code))
}

/// Whether the run needs no further turn.
fn is_paid_for(run: &Run) -> bool {
    let is_built = |task: &Task| task.is_delivered() || task.state == TaskState::Built;
    let is_reviewed = run.stage(StageName::Build).is_some_and(|it| it.policy == Policy::Agent);
    !is_reviewed && !run.tasks.is_empty() && run.tasks.iter().all(|task| is_built(task))
}

/// What a turn gets of the `asked`, when `left` remains of the budget and other turns may still
/// spend `promised` of that.
pub fn share(asked: f64, left: f64, promised: f64, workers: u8) -> Share {
    if asked <= 0.0 || left <= 0.0 {
        return Share::Spent;
    }
    let (fair, free) = ((left / f64::from(workers)).max(LEAST_SHARE_USD), rounded(left - promised));
    if promised > 0.0 && free < asked.min(LEAST_SHARE_USD) {
        return Share::Wait;
    }
    Share::Take(asked.min(fair).min(free))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_that_run_at_once_are_promised_no_more_than_is_left() {
        for (asked, left, promised, expected) in [
            (10.0, 50.0, 30.0, Share::Take(10.0)),
            (10.0, 8.0, 0.0, Share::Take(2.0)),
            (10.0, 8.0, 6.5, Share::Take(1.5)),
            (10.0, 2.5, 2.0, Share::Wait),
            (0.25, 2.5, 2.0, Share::Take(0.25)),
            (10.0, 0.4, 0.0, Share::Take(0.4)),
            (10.0, 0.0, 0.0, Share::Spent),
            (0.0, 50.0, 0.0, Share::Spent),
        ] {
            assert_eq!(share(asked, left, promised, 4), expected, "{asked} {left} {promised}");
        }
    }
}
