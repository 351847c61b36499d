//! What an agent does unasked, and when.

use std::time::Duration;

use trycore_base::clock;

use super::Agent;
use crate::harness::old_outbox;
use crate::outbox::Urgency;
use crate::settings::Mode;

/// A new act waits this long, so that a burst travels in one request.
const GATHERING: Duration = Duration::from_millis(50);
/// The pause after a chore that a failing disk stopped.
const AFTER_FAILURE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Chore {
    Adopt,
    Dispatch,
    Renew,
    Refresh,
}

impl Agent {
    /// Each chore that is called for, with the time until it is due.
    pub fn chores(&self, attended: bool) -> Vec<(Chore, Duration)> {
        let settings = self.settings();
        if settings.mode == Mode::Legacy || !self.loaded.initialized() || self.lacks_own_identity()
        {
            return Vec::new();
        }
        let (record, queue, now) = (self.view.record(), self.outbox.summary(), self.now());
        let every = |chore, interval| {
            let begun = self.passing.lock().begun.get(&chore).copied();
            begun.map_or(Duration::ZERO, |begun| clock::remaining(begun, interval, now))
        };
        let mut chores = Vec::new();
        if old_outbox::has_files(self.layout()) {
            chores.push((Chore::Adopt, every(Chore::Adopt, AFTER_FAILURE)));
        }
        if !queue.is_settled() {
            let gathering = queue.oldest_at.map(|oldest| clock::remaining(oldest, GATHERING, now));
            let backoff = queue.backoff.map(|backoff| backoff.remaining(Urgency::Background, now));
            let wait = gathering.max(backoff).unwrap_or_default();
            chores.push((Chore::Dispatch, wait.max(every(Chore::Dispatch, AFTER_FAILURE))));
        }
        let leased = record.projection.active_slice.is_some() && record.lost.is_none();
        if attended && leased && settings.mode == Mode::Runtime {
            chores.push((Chore::Renew, every(Chore::Renew, self.renewal_interval())));
        }
        if let Some(interval) = settings.config.runtime.refresh_interval().filter(|_| attended) {
            chores.push((Chore::Refresh, every(Chore::Refresh, interval)));
        }
        chores
    }

    /// Failures are not returned: they are noted where `status` and the log show them.
    pub async fn perform(&self, chore: Chore) {
        match chore {
            Chore::Adopt => {
                self.begin(Chore::Adopt);
                match self.adopt_old_outbox().await {
                    Ok(0) => {}
                    Ok(_) => self.make_due(Chore::Adopt),
                    Err(error) => tracing::warn!("{}: {error}", self.id),
                }
            }
            Chore::Dispatch => drop(self.drain(Urgency::Background).await),
            Chore::Renew => drop(self.renew().await),
            Chore::Refresh => drop(self.refresh().await),
        }
    }

    pub(super) fn begin(&self, chore: Chore) {
        self.passing.lock().begun.insert(chore, self.now());
    }

    pub(super) fn make_due(&self, chore: Chore) {
        self.passing.lock().begun.remove(&chore);
    }

    pub(super) fn is_due(&self, chore: Chore) -> bool {
        !self.passing.lock().begun.contains_key(&chore)
    }
}
