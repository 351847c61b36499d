//! Whether a failure counts against the epic, or lies outside it.

use jiff::Timestamp;
use trycore_agents::ErrorClass;
use trycore_delivery::settings::INSTALL;
use trycore_runs::run::launch::Ending;
use trycore_runs::run::report::headline;
use trycore_runs::run::step::{self, Step};
use trycore_runs::run::{Cause, Run};

/// How the system, git and SQLite say that a disk is full.
const NO_ROOM: [&str; 4] =
    ["no space left", "disk is full", "disk quota exceeded", "disk i/o error"];

/// How often one epic may pay for a failure that may pass, before that counts against it.
const GRACE: u32 = 5;

pub struct Failure {
    /// A name that is the same whenever this attempt is looked at.
    pub attempt: String,
    pub reason: String,
    pub blame: Blame,
}

pub enum Blame {
    Epic,
    /// The epic's, unless another fails in the same words.
    Suspect(Trouble),
    Outside(Trouble),
}

/// Something wrong that no epic is to blame for.
#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    pub cause: String,
    pub outlook: Outlook,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outlook {
    /// It takes a person, as a login or a red branch does.
    Lasting,
    /// It may pass, as an outage or a full disk does.
    Passing,
    /// A usage limit, with its end if that is known.
    Limit(Option<Timestamp>),
}

/// The latest failures that may not have been their epic's own.
#[derive(Default)]
pub struct Suspicion {
    words: String,
    first: String,
    times: u32,
    is_shared: bool,
}

impl Trouble {
    pub fn new(cause: impl ToString) -> Trouble {
        let cause = cause.to_string();
        let outlook = if is_no_room(&cause) { Outlook::Passing } else { Outlook::Lasting };
        Trouble { cause, outlook }
    }

    pub fn passing(cause: impl ToString) -> Trouble {
        Trouble { cause: cause.to_string(), outlook: Outlook::Passing }
    }
}

impl From<trycore_base::error::Error> for Trouble {
    fn from(error: trycore_base::error::Error) -> Trouble {
        Trouble::new(error)
    }
}

impl From<trycore_runs::Error> for Trouble {
    fn from(error: trycore_runs::Error) -> Trouble {
        Trouble::new(error)
    }
}

impl Suspicion {
    /// Notes that `code` has failed, and returns whether the cause seems to lie outside it.
    pub fn excuses(&mut self, code: &str, trouble: &Trouble) -> bool {
        let may_pass = trouble.outlook == Outlook::Passing;
        // A provider words an outage anew each time, with the id of the request.
        let words = if may_pass { "an outage" } else { &trouble.cause };
        if self.words != words {
            let (words, first) = (words.to_owned(), code.to_owned());
            *self = Suspicion { words, first, ..Suspicion::default() };
        }
        self.times += 1;
        self.is_shared |= self.first != code;
        self.is_shared || (may_pass && self.times <= GRACE)
    }
}

impl Failure {
    /// What a run has failed with, if it has. `ending` is that of a launch that has just ended.
    pub fn of(run: &Run, ending: Option<&Ending>) -> Option<Failure> {
        if let Some(Ending { message, .. }) = ending.filter(|ending| ending.unforeseen) {
            let base = run.base_failure.as_ref().filter(|_| run.base.is_none());
            let blame = match base {
                Some(check) if check.name == INSTALL => Blame::Outside(Trouble::passing(message)),
                None if !is_no_room(message) => Blame::Suspect(Trouble::new(headline(message))),
                _ => Blame::Outside(Trouble::new(message)),
            };
            let reason = message.clone();
            return Some(Failure { attempt: format!("{} {}", run.id(), run.seq), reason, blame });
        }
        let stage = run.current()?;
        let attempt = format!("{} {} {}", run.id(), stage.name, stage.attempts);
        if let Some(objection) = run.objection() {
            let reason = format!("the reviewer objects: {objection}");
            return Some(Failure { attempt, reason, blame: Blame::Epic });
        }
        let reason = matches!(step::next(run), Step::Failed(..)).then(|| reason(run))?;
        Some(Failure { attempt, blame: blame(run, &reason), reason })
    }
}

fn blame(run: &Run, reason: &str) -> Blame {
    let limits = run.refusals.values().filter(|error| error.class == ErrorClass::Quota);
    let (cause, was_free) = (run.cause(), run.failed_for_free());
    // After a turn, the words for a full disk may be no more than a test's output.
    let may_pass =
        matches!(cause, Cause::Install | Cause::Turn(ErrorClass::Transient)) || is_no_room(reason);
    match cause {
        Cause::Unstaffed if limits.clone().next().is_some() => {
            let outlook = Outlook::Limit(limits.filter_map(|error| error.resets_at).min());
            Blame::Outside(Trouble { cause: reason.to_owned(), outlook })
        }
        Cause::Unstaffed => Blame::Outside(Trouble::new(reason)),
        _ if may_pass && was_free => Blame::Outside(Trouble::passing(reason)),
        _ if may_pass => Blame::Suspect(Trouble::passing(reason)),
        Cause::Turn(_) if was_free => Blame::Suspect(Trouble::new(headline(reason))),
        Cause::Install | Cause::Turn(_) | Cause::Other => Blame::Epic,
    }
}

/// Why the run's last attempt failed, with the end of the check's output.
pub fn reason(run: &Run) -> String {
    match (run.first_blocker(), step::next(run)) {
        (Some((_, reason)), _) => reason.to_owned(),
        (None, Step::Failed(_, reason)) => reason,
        (None, _) => run.outcome(),
    }
}

fn is_no_room(cause: &str) -> bool {
    let cause = cause.to_lowercase();
    NO_ROOM.iter().any(|words| cause.contains(words))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_excused_while_it_may_pass_or_once_it_is_shared() {
        let mut suspicion = Suspicion::default();
        let alone = (0..7).filter(|id| suspicion.excuses("A", &Trouble::passing(id))).count();
        assert_eq!(alone, 5);
        assert!(suspicion.excuses("B", &Trouble::passing("overloaded")));

        let crash = Trouble::new("it crashed");
        assert_eq!(
            ["A", "A", "B", "A"].map(|it| suspicion.excuses(it, &crash)),
            [false, false, true, true]
        );
    }
}
