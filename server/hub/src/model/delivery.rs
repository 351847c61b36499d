//! A slice's way to the landing branch, and the ways back from it.

use jiff::Timestamp;
use trycore_proto::backlog::{Parked, Proof, Reopened};
use trycore_proto::event::Event;
use trycore_proto::slice::{Gate, Phase};

use super::slice::{Checkpoint, Delivery, Escalation, Parking, Slice};

/// The gates that the checks measure. They say nothing of code that has to change again.
const MEASURED_GATES: [Gate; 2] = [Gate::Tdd, Gate::Dod];

impl Slice {
    pub fn is_archived(&self) -> bool {
        self.phase == Phase::Archived
    }

    pub fn proof(&self) -> Option<Proof> {
        match self.delivery.verified {
            Some(true) => Some(Proof::Measured),
            Some(false) => Some(Proof::Failed),
            None => MEASURED_GATES.iter().any(|it| self.has_passed(*it)).then_some(Proof::Claimed),
        }
    }

    pub fn parked(&self) -> Option<Parked> {
        let Escalation { cause, parking, .. } = self.escalation.as_ref()?;
        let Parking { kind, command } = parking.clone()?;
        Some(Parked { kind, reason: cause.clone(), command })
    }

    /// Why it was reopened, until it is archived again.
    pub fn reopened(&self) -> Option<Reopened> {
        self.delivery.reopened.clone().filter(|_| !self.is_archived())
    }

    /// Whether `agent` speaks as a merge queue here, and so needs no lease.
    pub(super) fn is_from_queue(&self, agent: &str, event: &Event) -> bool {
        match event {
            Event::SliceLanded { .. } | Event::SliceReopened { .. } => true,
            Event::TreeVerified { .. } | Event::PullRequestLinked { .. } => {
                self.holder() != Some(agent)
            }
            Event::SliceParked { .. } => self.is_archived(),
            _ => false,
        }
    }

    /// Whether a queue's event is about the slice as it now waits to land. Several clones' queues
    /// may judge one slice, and the word of the slower is only history.
    pub(super) fn is_awaiting(&self, event: &Event) -> bool {
        let judged = match event {
            Event::SliceLanded { delivered, .. } | Event::SliceReopened { delivered, .. } => {
                delivered.as_ref()
            }
            _ => None,
        };
        let Delivery { commit, landed, .. } = &self.delivery;
        self.is_archived()
            && landed.is_none()
            && judged.zip(commit.as_ref()).is_none_or(|(judged, commit)| judged == commit)
    }

    pub(super) fn land(&mut self, commit: &str) {
        self.delivery.landed = Some(commit.to_owned());
        self.keep_causes(Escalation::is_question);
    }

    /// Sends the slice back to the queue, to go on from what it delivered.
    pub fn reopen(&mut self, reason: &str) {
        let Delivery { commit, pull_request, reopened, .. } = std::mem::take(&mut self.delivery);
        let times = reopened.map_or(1, |earlier| earlier.times.saturating_add(1));
        let reopened = Some(Reopened { reason: reason.to_owned(), times });
        self.delivery = Delivery { pull_request, reopened, ..Delivery::default() };
        if let Some(commit_sha) = commit {
            self.checkpoint = Some(Checkpoint { branch: self.branch.clone(), commit_sha });
        }
        self.gates.extend(MEASURED_GATES.map(|gate| (gate, Some(false))));
        self.phase = self.phase.min(Phase::Green);
        (self.submitted, self.queued) = (false, true);
        self.verdicts.retain(|gate, _| !MEASURED_GATES.contains(gate));
        self.keep_causes(Escalation::is_question);
        self.cycles_spent = 0;
    }

    /// Escalates the slice, and frees its holder and its scope meanwhile.
    pub(super) fn park(&mut self, agent: &str, reason: &str, parking: Parking, now: Timestamp) {
        self.escalate(reason.to_owned(), Some(agent), Some(parking), now);
        self.release();
        self.queued = !self.is_archived();
    }
}
