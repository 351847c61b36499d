//! Which of a session's deadlines comes next.

use std::time::Duration;

use tokio::time::Instant;

use crate::error::Fault;
use crate::{Deadlines, ErrorClass};

/// Keeps instants from overflowing when a caller means "no limit".
const LONGEST: Duration = Duration::from_hours(24 * 365);

pub struct Clock {
    deadlines: Deadlines,
    /// Moved forward by the time that a person took to answer.
    launched: Instant,
    heard: Instant,
    is_open: bool,
    retrying: Option<(Instant, Fault)>,
    paused: Option<Instant>,
}

impl Clock {
    pub fn start(deadlines: Deadlines) -> Clock {
        let now = Instant::now();
        Clock { deadlines, launched: now, heard: now, is_open: false, retrying: None, paused: None }
    }

    pub fn heard(&mut self) {
        self.heard = Instant::now();
    }

    pub fn opened(&mut self) {
        self.is_open = true;
    }

    pub fn retrying(&mut self, fault: Fault) {
        let since = self.retrying.take().map_or_else(Instant::now, |(since, _)| since);
        self.retrying = Some((since, fault));
    }

    pub fn progressed(&mut self) {
        self.retrying = None;
    }

    pub fn pause(&mut self) {
        self.paused.get_or_insert_with(Instant::now);
    }

    pub fn resume(&mut self) {
        if let Some(since) = self.paused.take() {
            self.launched += since.elapsed();
            self.heard();
        }
    }

    pub fn end_of_grace(&self) -> Instant {
        after(Instant::now(), self.deadlines.grace)
    }

    /// Waits for the nearest deadline, and says which it was.
    pub async fn expiry(&self) -> Fault {
        if self.paused.is_some() {
            return std::future::pending().await;
        }
        let Deadlines { handshake, silence, retrying, turn, .. } = self.deadlines;
        let waiting = match self.is_open {
            true => (self.heard, silence, "it was silent for"),
            false => (self.launched, handshake, "it did not open a session within"),
        };
        let working = (self.launched, turn, "the turn did not end within");
        let (since, limit, what) =
            std::cmp::min_by_key(waiting, working, |&(since, limit, _)| after(since, limit));
        let deadline = after(since, limit);
        if let Some((since, fault)) = &self.retrying {
            tokio::time::sleep_until(after(*since, retrying).min(deadline)).await;
            return fault.clone();
        }
        tokio::time::sleep_until(deadline).await;
        Fault::new(ErrorClass::Timeout, format!("{what} {} s", limit.as_secs_f32()))
    }
}

fn after(since: Instant, limit: Duration) -> Instant {
    since + limit.min(LONGEST)
}
