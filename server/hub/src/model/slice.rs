//! A slice, and the reducer that applies an agent's event to it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};
use trycore_proto::event::{
    Event, MAX_SUMMARY_CHARS, MAX_TEXT_CHARS, Verdict, WiringItem, WiringStatus,
};
use trycore_proto::slice::{Gate, Phase};

use super::epic::Spec;
use super::limits;
use super::schema::Time;
use crate::error::{Error, Result, require};

/// True is passed, false is open, null does not apply.
pub type Gates = BTreeMap<Gate, Option<bool>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Slice {
    pub id: String,
    pub branch: String,
    pub openspec_change: Option<String>,
    pub phase: Phase,
    pub gates: Gates,
    pub wiring: Vec<Wiring>,
    pub checkpoint: Option<Checkpoint>,
    pub resume_hint: Option<String>,
    pub submitted: bool,
    pub lease: Option<Lease>,
    pub former_holders: BTreeSet<String>,
    /// Whether an agent's own state file decides, and the hub only follows.
    pub mirrored: bool,
    pub cycles_spent: u32,
    pub escalation: Option<Escalation>,
    pub resolution: Option<Resolution>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lease {
    pub holder: String,
    pub expires_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Wiring {
    pub item_id: String,
    pub kind: String,
    #[schemars(with = "String")]
    pub status: WiringStatus,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Checkpoint {
    pub branch: String,
    pub commit_sha: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Escalation {
    pub cause: String,
    /// The agent that raised it; null if the hub did.
    pub raised_by: Option<String>,
    #[schemars(with = "Time")]
    pub raised_at: Timestamp,
}

/// A person's answer to an escalation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Resolution {
    pub decision: Decision,
    #[serde(default)]
    pub note: String,
}

/// The names on the wire are the protocol's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Decision {
    #[serde(rename = "ACEPTADA", alias = "accepted")]
    Accepted,
    #[serde(rename = "REPLANTEADA", alias = "replanned")]
    Replanned,
    #[serde(rename = "NEGADA", alias = "denied")]
    Denied,
}

impl Slice {
    pub fn new(id: String, spec: &Spec) -> Slice {
        let mut slice = Slice {
            id,
            branch: format!("feature/{}", spec.slug()),
            openspec_change: None,
            phase: Phase::default(),
            gates: Gates::new(),
            wiring: Vec::new(),
            checkpoint: None,
            resume_hint: None,
            submitted: false,
            lease: None,
            former_holders: BTreeSet::new(),
            mirrored: false,
            cycles_spent: 0,
            escalation: None,
            resolution: None,
        };
        slice.fit_gates(spec);
        slice
    }

    /// Opens the gates that the epic asks for and drops the others. A passed gate stays passed.
    pub fn fit_gates(&mut self, spec: &Spec) {
        for gate in Gate::VARIANTS {
            let applies = !gate.is_optional() || spec.optional_gates.contains(gate);
            if !self.has_passed(*gate) {
                self.gates.insert(*gate, applies.then_some(false));
            }
        }
    }

    pub fn holder(&self) -> Option<&str> {
        self.lease.as_ref().map(|lease| lease.holder.as_str())
    }

    /// Gives or renews the lease.
    pub fn lease_to(&mut self, agent: &str, expires_at: Timestamp) {
        self.release();
        self.former_holders.remove(agent);
        self.lease = Some(Lease { holder: agent.to_owned(), expires_at });
    }

    /// Ends the lease, and returns who held it.
    pub fn release(&mut self) -> Option<String> {
        let holder = self.lease.take()?.holder;
        self.former_holders.insert(holder.clone());
        Some(holder)
    }

    /// As `release`, at the cost of a cycle.
    pub fn expire(&mut self) -> Option<String> {
        let holder = self.release()?;
        self.cycles_spent = self.cycles_spent.saturating_add(1);
        Some(holder)
    }

    /// Whether nobody holds a lease that is still running.
    pub fn is_unattended(&self, now: Timestamp) -> bool {
        self.lease.as_ref().is_none_or(|lease| lease.expires_at <= now)
    }

    pub fn open_gates(&self) -> impl Iterator<Item = Gate> {
        self.gates.iter().filter(|(_, state)| **state == Some(false)).map(|(gate, _)| *gate)
    }

    fn has_passed(&self, gate: Gate) -> bool {
        self.gates.get(&gate) == Some(&Some(true))
    }

    /// Applies what `agent` reports. A refusal leaves the slice as it was.
    pub fn apply(&mut self, agent: &str, event: &Event, now: Timestamp) -> Result<()> {
        if self.holder() != Some(agent) {
            return self.hear_outsider(agent, event);
        }
        match event {
            Event::GateVerdict { gate, verdict, evidence, cause, .. } => {
                self.judge(*gate, *verdict, evidence, cause.as_deref())?;
            }
            Event::PhaseAdvanced { to } => self.advance(*to)?,
            Event::WiringChecklistSeeded { items } => self.seed(items)?,
            Event::WiringItemUpdated { item_id, status, kind, evidence, .. } => {
                self.wire(item_id, *status, kind, evidence)?;
            }
            Event::SliceSubmitted {} => {
                require!(self.has_passed(Gate::Dod), "a slice is submitted after gate dod passes");
                self.submitted = true;
            }
            Event::SliceArchived {} => {
                let phase = self.phase;
                require!(phase == Phase::Pr, "a slice is archived from phase pr, not from {phase}");
                self.archive();
            }
            Event::CheckpointRecorded { branch, commit_sha, .. } => {
                self.checkpoint =
                    Some(Checkpoint { branch: branch.clone(), commit_sha: commit_sha.clone() });
            }
            Event::HandoffRecorded { resume_hint, .. } => {
                self.resume_hint = Some(resume_hint.clone()).filter(|hint| !hint.trim().is_empty());
            }
            Event::SliceEscalated { cause } => self.escalate(cause.clone(), Some(agent), now),
            Event::ProgressNoted { .. }
            | Event::ProjectFactUpdated { .. }
            | Event::TelemetryGap { .. } => {}
        }
        if outdates_resume_hint(event) {
            self.resume_hint = None;
        }
        Ok(())
    }

    /// A former holder's checkpoint is history that changes nothing. All else is refused.
    fn hear_outsider(&self, agent: &str, event: &Event) -> Result<()> {
        if self.former_holders.contains(agent) && matches!(event, Event::CheckpointRecorded { .. })
        {
            return Ok(());
        }
        Err(match self.phase {
            Phase::Archived => Error::conflict("archived", "the slice is archived"),
            _ => Error::conflict("lease_lost", "this agent does not hold the slice; claim again"),
        })
    }

    fn judge(
        &mut self,
        gate: Gate,
        verdict: Verdict,
        evidence: &str,
        cause: Option<&str>,
    ) -> Result<()> {
        match verdict {
            Verdict::Pass => {
                require!(!evidence.trim().is_empty(), "gate {gate} cannot pass without evidence");
                require!(
                    gate != Gate::Dod || self.has_passed(Gate::WiringVerified),
                    "gate dod cannot pass before wiring_verified"
                );
            }
            Verdict::Fail => {
                require!(
                    !self.has_passed(gate) || cause.is_some_and(|cause| !cause.trim().is_empty()),
                    "gate {gate} has passed, so failing it needs a cause"
                );
                self.cycles_spent = self.cycles_spent.saturating_add(1);
            }
        }
        self.gates.insert(gate, Some(verdict == Verdict::Pass));
        Ok(())
    }

    fn advance(&mut self, to: Phase) -> Result<()> {
        let from = self.phase;
        let next =
            from.next().ok_or_else(|| Error::invalid("after phase pr a slice is archived"))?;
        require!(to == next, "the phase after {from} is {next}, not {to}");
        self.phase = to;
        Ok(())
    }

    pub fn revert(&mut self, to: Phase) -> Result<()> {
        require!(to < self.phase, "phase {to} does not come before {}", self.phase);
        self.phase = to;
        Ok(())
    }

    fn seed(&mut self, items: &[WiringItem]) -> Result<()> {
        require!(!items.is_empty(), "a wiring checklist needs at least one item");
        let mut seen = BTreeSet::new();
        self.wiring = (items.iter().filter(|item| seen.insert(&item.item_id)))
            .map(|item| Wiring {
                item_id: item.item_id.clone(),
                kind: item.kind.clone(),
                status: WiringStatus::Failing,
            })
            .collect();
        Ok(())
    }

    fn wire(&mut self, id: &str, status: WiringStatus, kind: &str, evidence: &str) -> Result<()> {
        require!(
            status == WiringStatus::Failing || !evidence.trim().is_empty(),
            "wiring item {id} cannot be passing without evidence"
        );
        if let Some(item) = self.wiring.iter_mut().find(|item| item.item_id == id) {
            item.status = status;
            if !kind.is_empty() {
                kind.clone_into(&mut item.kind);
            }
        } else {
            limits::list("wiring items", self.wiring.len() + 1)?;
            self.wiring.push(Wiring { item_id: id.to_owned(), kind: kind.to_owned(), status });
        }
        Ok(())
    }

    pub fn archive(&mut self) {
        self.phase = Phase::Archived;
        self.escalation = None;
        self.release();
    }

    fn escalate(&mut self, cause: String, agent: Option<&str>, now: Timestamp) {
        self.escalation =
            Some(Escalation { cause, raised_by: agent.map(str::to_owned), raised_at: now });
        self.resolution = None;
    }

    /// Escalates the slice if it has spent `budget`, and then returns the cause.
    pub fn enforce_budget(&mut self, budget: u32, now: Timestamp) -> Option<String> {
        let spent = self.cycles_spent >= budget && self.escalation.is_none();
        (spent && self.phase != Phase::Archived).then(|| {
            let cause = format!("the budget of {budget} failed verdicts and lost leases is spent");
            self.escalate(cause.clone(), None, now);
            cause
        })
    }

    /// Answers the escalation. Whatever the answer, the slice goes on with a full budget.
    pub fn resolve(&mut self, resolution: Resolution) {
        self.escalation = None;
        self.cycles_spent = 0;
        self.resolution = Some(resolution);
    }
}

/// A checkpoint or a note often comes with the handoff, so neither counts as later work.
fn outdates_resume_hint(event: &Event) -> bool {
    matches!(
        event,
        Event::GateVerdict { .. }
            | Event::PhaseAdvanced { .. }
            | Event::WiringChecklistSeeded { .. }
            | Event::WiringItemUpdated { .. }
            | Event::SliceSubmitted {}
    )
}

/// Refuses an event whose text is over the protocol's limits, whatever the slice's state.
pub(crate) fn check_sizes(event: &Event) -> Result<()> {
    let fit = |texts: &[(&str, &str)]| {
        texts.iter().try_for_each(|(what, text)| limits::text(what, text, MAX_TEXT_CHARS))
    };
    let item = |id: &str, kind: &str, reference: &str| {
        limits::line("item_id", id)?;
        limits::text("kind", kind, limits::LINE_CHARS)?;
        fit(&[("ref", reference)])
    };
    match event {
        Event::GateVerdict { evidence, cause, details_ref, .. } => fit(&[
            ("evidence", evidence),
            ("cause", cause.as_deref().unwrap_or_default()),
            ("details_ref", details_ref.as_deref().unwrap_or_default()),
        ]),
        Event::CheckpointRecorded { branch, commit_sha, summary } => {
            limits::text("summary", summary, MAX_SUMMARY_CHARS)?;
            fit(&[("branch", branch), ("commit_sha", commit_sha)])
        }
        Event::SliceEscalated { cause } => fit(&[("cause", cause)]),
        Event::WiringChecklistSeeded { items } => {
            limits::list("wiring items", items.len())?;
            items.iter().try_for_each(|it| item(&it.item_id, &it.kind, &it.reference))
        }
        Event::WiringItemUpdated { item_id, kind, reference, evidence, .. } => {
            item(item_id, kind, reference)?;
            fit(&[("evidence", evidence)])
        }
        Event::ProgressNoted { note } => fit(&[("note", note)]),
        Event::HandoffRecorded { note, resume_hint, stopped_at } => {
            fit(&[("note", note), ("resume_hint", resume_hint), ("stopped_at", stopped_at)])
        }
        Event::TelemetryGap { dropped, reason, .. } => {
            require!(*dropped >= 1, "a gap drops at least one event");
            fit(&[("reason", reason)])
        }
        Event::SliceSubmitted {}
        | Event::SliceArchived {}
        | Event::PhaseAdvanced { .. }
        | Event::ProjectFactUpdated { .. } => Ok(()),
    }
}
