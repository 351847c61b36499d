//! What a slice asks of a person. Each cause stays until a person answers it, its author takes it
//! back, or what it was about is over.

use jiff::Timestamp;
use trycore_proto::event::escalating_run;

use super::slice::{Escalation, Parking, Resolution, Slice};
use crate::error::{Result, require};

/// How many causes may wait on one slice.
const MAX_CAUSES: usize = 50;

impl Escalation {
    /// Whether it is an agent's own question, which no later work settles.
    pub(crate) fn is_question(&self) -> bool {
        self.raised_by.is_some() && self.parking.is_none() && self.run().is_none()
    }

    /// The run that it tells of.
    pub fn run(&self) -> Option<&str> {
        escalating_run(&self.cause).filter(|_| self.parking.is_none())
    }
}

impl Slice {
    /// Every cause that waits, oldest first.
    pub fn causes(&self) -> impl Iterator<Item = &Escalation> {
        self.earlier.iter().chain(&self.escalation)
    }

    pub(super) fn keep_causes(&mut self, keep: impl FnMut(&Escalation) -> bool) {
        self.earlier.extend(self.escalation.take());
        self.earlier.retain(keep);
        self.escalation = self.earlier.pop();
    }

    pub(super) fn ask(&mut self, agent: &str, cause: &str, now: Timestamp) -> Result<()> {
        require!(
            self.causes().count() < MAX_CAUSES,
            "{MAX_CAUSES} escalations of this slice already wait for a person"
        );
        self.escalate(cause.to_owned(), Some(agent), None, now);
        Ok(())
    }

    /// It replaces only the same words, and an earlier parking.
    pub(super) fn escalate(
        &mut self,
        cause: String,
        agent: Option<&str>,
        parking: Option<Parking>,
        now: Timestamp,
    ) {
        self.keep_causes(|earlier| earlier.cause != cause && earlier.parking.is_none());
        let raised_by = agent.map(str::to_owned);
        let latest = Escalation { cause, raised_by, raised_at: now, parking };
        self.earlier.extend(self.escalation.replace(latest));
        self.resolution = None;
    }

    pub(super) fn withdraw(&mut self, agent: &str, run: &str) {
        self.keep_causes(|it| it.run() != Some(run) || it.raised_by.as_deref() != Some(agent));
    }

    /// Escalates the slice if it has spent `budget`, and then returns the cause.
    pub fn enforce_budget(&mut self, budget: u32, now: Timestamp) -> Option<String> {
        let spent = self.cycles_spent >= budget && self.escalation.is_none();
        (spent && !self.is_archived()).then(|| {
            let cause = format!("the budget of {budget} failed verdicts and lost leases is spent");
            self.escalate(cause.clone(), None, None, now);
            cause
        })
    }

    /// Answers every cause. Whatever the answer, the slice goes on with a full budget.
    pub fn resolve(&mut self, resolution: Resolution) {
        self.keep_causes(|_| false);
        self.cycles_spent = 0;
        self.resolution = Some(resolution);
    }
}
