//! When to try a failing hub again.

use std::time::Duration;

use jiff::Timestamp;
use trycore_base::clock;
use trycore_base::error::Error;

const STEPS_S: [u64; 4] = [1, 5, 30, 300];
/// A refused token is no sign of an overloaded hub, so this wait does not grow.
const UNAUTHORIZED_S: u64 = 30;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// Why a pass through the queue stopped short.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setback {
    Transient { cause: String, retry_after: Option<Duration> },
    Unauthorized { cause: String },
}

impl Setback {
    pub fn transient(cause: impl ToString) -> Setback {
        Setback::Transient { cause: cause.to_string(), retry_after: None }
    }

    pub fn cause(&self) -> &str {
        let (Setback::Transient { cause, .. } | Setback::Unauthorized { cause }) = self;
        cause
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Setback {
        Setback::transient(error)
    }
}

/// How much a pass wants to go through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// Waits out the backoff.
    Background,
    /// An agent waits for the result, so only the hub's own `Retry-After` holds it back.
    Act,
    /// The person asked.
    Flush,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Backoff {
    pub failures: usize,
    pub cause: String,
    pub(super) since: Timestamp,
    pub(super) wait: Duration,
    pub(super) asked_by_hub: Duration,
}

impl Backoff {
    /// The backoff after `setback`. An attempt that did not wait its turn does not lengthen it.
    pub fn after(previous: Option<&Backoff>, setback: &Setback, now: Timestamp) -> Backoff {
        let early = previous.filter(|b| !b.remaining(Urgency::Background, now).is_zero());
        let failures = previous.map_or(0, |backoff| backoff.failures);
        let cause = setback.cause().to_owned();
        let fresh = |failures, wait, asked_by_hub| Backoff {
            failures,
            cause: cause.clone(),
            since: now,
            wait,
            asked_by_hub,
        };
        match (setback, early) {
            (Setback::Unauthorized { .. }, _) => {
                fresh(failures, Duration::from_secs(UNAUTHORIZED_S), Duration::ZERO)
            }
            (Setback::Transient { retry_after: None, .. }, Some(running)) => {
                Backoff { cause, ..running.clone() }
            }
            (Setback::Transient { retry_after, .. }, _) => {
                let step = Duration::from_secs(STEPS_S[failures.min(STEPS_S.len() - 1)]);
                let asked = retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
                fresh(failures + 1, step.max(asked), asked)
            }
        }
    }

    pub fn remaining(&self, urgency: Urgency, now: Timestamp) -> Duration {
        match urgency {
            Urgency::Background => clock::remaining(self.since, self.wait, now),
            Urgency::Act => clock::remaining(self.since, self.asked_by_hub, now),
            Urgency::Flush => Duration::ZERO,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_grow_to_five_minutes() {
        let (mut now, mut backoff, mut waits) = (Timestamp::UNIX_EPOCH, None, Vec::new());
        for _ in 0..5 {
            let next = Backoff::after(backoff.as_ref(), &Setback::transient("503"), now);
            let wait = next.remaining(Urgency::Background, now);
            waits.push(wait.as_secs());
            (now, backoff) = (now + wait, Some(next));
        }
        assert_eq!(waits, [1, 5, 30, 300, 300]);
    }

    #[test]
    fn an_early_attempt_leaves_the_wait_as_it_was() {
        let now = Timestamp::UNIX_EPOCH;
        let first = Backoff::after(None, &Setback::transient("503"), now);
        assert_eq!(Backoff::after(Some(&first), &Setback::transient("503"), now), first);
    }

    #[test]
    fn retry_after_holds_back_acts_but_not_a_flush() {
        let (now, asked) = (Timestamp::UNIX_EPOCH, Duration::from_secs(90));
        let setback = Setback::Transient { cause: "429".into(), retry_after: Some(asked) };
        let backoff = Backoff::after(None, &setback, now);
        let waits = [Urgency::Background, Urgency::Act, Urgency::Flush]
            .map(|urgency| backoff.remaining(urgency, now));
        assert_eq!(waits, [asked, asked, Duration::ZERO]);
    }
}
