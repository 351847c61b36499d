//! When the work pauses for trouble outside the epics, and when it gives up.

use std::time::Duration;

use jiff::Timestamp;

use super::blame::{Outlook, Trouble};

#[derive(Default)]
pub struct Pace {
    /// Failures in a row.
    strikes: u32,
    /// By the wall clock, which goes on while the machine sleeps.
    until: Option<Timestamp>,
    pub trouble: Option<Trouble>,
}

impl Pace {
    /// Returns the end of the pause, if this begins one. Workers that fail together count once.
    pub fn strike(&mut self, trouble: Trouble, now: Timestamp) -> Option<Timestamp> {
        if self.is_paused(now) {
            return None;
        }
        if self.trouble.as_ref().is_some_and(|last| last.outlook != trouble.outlook) {
            self.strikes = 0;
        }
        let (longest_s, known) = match trouble.outlook {
            Outlook::Passing => (60, None),
            Outlook::Lasting => (600, None),
            Outlook::Limit(until) => (600, until.filter(|until| *until > now)),
        };
        let pause = Duration::from_secs(2_u64.saturating_pow(self.strikes).min(longest_s));
        self.until = Some(known.unwrap_or(now + pause));
        self.strikes += 1;
        self.trouble = Some(trouble);
        self.until
    }

    pub fn recover(&mut self, now: Timestamp) {
        if !self.is_paused(now) {
            *self = Pace::default();
        }
    }

    pub fn is_paused(&self, now: Timestamp) -> bool {
        self.until.is_some_and(|until| now < until)
    }

    /// Whether work that does not watch should end.
    pub fn is_hopeless(&self) -> bool {
        match self.trouble.as_ref().map(|trouble| trouble.outlook) {
            Some(Outlook::Lasting) => self.strikes >= 3,
            // About an hour of pauses.
            Some(Outlook::Passing) => self.strikes >= 65,
            Some(Outlook::Limit(_)) | None => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outage_is_waited_out_for_an_hour_and_a_limit_for_ever() {
        let waited_s = |outlook| {
            let (mut pace, mut now) = (Pace::default(), Timestamp::UNIX_EPOCH);
            (0..1000).find_map(|_| {
                now = pace.strike(Trouble { cause: String::new(), outlook }, now)?;
                pace.is_hopeless().then(|| now.as_second())
            })
        };
        assert_eq!(waited_s(Outlook::Lasting), Some(7));
        assert_eq!(waited_s(Outlook::Passing), Some(3603));
        assert_eq!(waited_s(Outlook::Limit(None)), None);
    }
}
