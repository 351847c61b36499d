//! A slice, and the reducer that applies an agent's event to it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};
use trycore_base::text;
use trycore_proto::backlog::Reopened;
use trycore_proto::event::{Event, Verdict, WiringItem, WiringStatus};
use trycore_proto::slice::{Gate, Phase};

use super::epic::Spec;
use super::limits;
use super::schema::Time;
use crate::error::{Error, Result, require};

/// True is passed, false is open, null does not apply.
pub type Gates = BTreeMap<Gate, Option<bool>>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Slice {
    pub id: String,
    pub branch: String,
    pub openspec_change: Option<String>,
    pub phase: Phase,
    pub gates: Gates,
    pub verdicts: BTreeMap<Gate, Judged>,
    pub wiring: Vec<Wiring>,
    pub checkpoint: Option<Checkpoint>,
    pub resume_hint: Option<String>,
    pub submitted: bool,
    pub lease: Option<Lease>,
    pub former_holders: BTreeSet<String>,
    /// Whether an agent's own state file decides, and the hub only follows.
    pub mirrored: bool,
    pub cycles_spent: u32,
    /// The latest that waits for a person.
    pub escalation: Option<Escalation>,
    /// Those before it that wait too, oldest first.
    pub earlier: Vec<Escalation>,
    pub resolution: Option<Resolution>,
    /// Whether it was parked or reopened, and so waits its turn like an epic that is not begun.
    pub queued: bool,
    pub delivery: Delivery,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Delivery {
    /// Whether the latest tree that was measured passed.
    pub verified: Option<bool>,
    /// The commit of the slice's branch that is to land.
    pub commit: Option<String>,
    pub pull_request: Option<String>,
    /// The commit that brought it to the landing branch.
    pub landed: Option<String>,
    pub reopened: Option<Reopened>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Lease {
    pub holder: String,
    pub expires_at: Timestamp,
}

/// The latest verdict on a gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Judged {
    pub passed: bool,
    /// Its start, on one line. The log has all of it.
    pub evidence: String,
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
    #[serde(skip)]
    pub(crate) parking: Option<Parking>,
}

/// What an escalation also has when its agent left the slice with it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parking {
    pub kind: String,
    pub command: String,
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
            verdicts: BTreeMap::new(),
            wiring: Vec::new(),
            checkpoint: None,
            resume_hint: None,
            submitted: false,
            lease: None,
            former_holders: BTreeSet::new(),
            mirrored: false,
            cycles_spent: 0,
            escalation: None,
            earlier: Vec::new(),
            resolution: None,
            queued: false,
            delivery: Delivery::default(),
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
        if self.release().as_deref() != Some(agent) {
            // What another meant to deliver is not what this agent will archive.
            self.delivery.commit = None;
        }
        self.queued = false;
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

    pub(super) fn has_passed(&self, gate: Gate) -> bool {
        self.gates.get(&gate) == Some(&Some(true))
    }

    /// Applies what `agent` reports. A refusal leaves the slice as it was.
    pub fn apply(&mut self, agent: &str, event: &Event, now: Timestamp) -> Result<()> {
        if matches!(event, Event::SliceResumed { .. }) {
            if self.parked().is_none() || self.is_archived() {
                return Ok(());
            }
        } else if self.is_from_queue(agent, event) {
            if !self.is_awaiting(event) {
                return Ok(());
            }
        } else if self.holder() != Some(agent)
            && !matches!(event, Event::EscalationWithdrawn { .. })
        {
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
            Event::SliceEscalated { cause } => self.ask(agent, cause, now)?,
            Event::EscalationWithdrawn { run } => self.withdraw(agent, run),
            Event::TreeVerified { passed, .. } => self.delivery.verified = Some(*passed),
            Event::SliceDelivered { branch, commit_sha } => {
                self.branch.clone_from(branch);
                self.delivery.commit = Some(commit_sha.clone());
            }
            Event::PullRequestLinked { url } => self.delivery.pull_request = Some(url.clone()),
            Event::SliceLanded { commit_sha, .. } => self.land(commit_sha),
            Event::SliceReopened { reason, .. } => self.reopen(reason),
            Event::SliceParked { kind, reason, command } => {
                let parking = Parking { kind: kind.clone(), command: command.clone() };
                self.park(agent, reason, parking, now);
            }
            Event::SliceGivenBack { .. } => drop(self.release()),
            Event::SliceResumed { note } => {
                self.resolve(Resolution { decision: Decision::Accepted, note: note.clone() });
            }
            Event::ProgressNoted { .. }
            | Event::ProjectFactUpdated { .. }
            | Event::AgentTokenUsage { .. }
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
                let is_explained =
                    cause.into_iter().chain([evidence]).any(|it| !it.trim().is_empty());
                require!(
                    !self.has_passed(gate) || is_explained,
                    "gate {gate} has passed, so failing it needs a cause or evidence"
                );
                self.cycles_spent = self.cycles_spent.saturating_add(1);
            }
        }
        let passed = verdict == Verdict::Pass;
        let words = cause.filter(|_| evidence.trim().is_empty()).unwrap_or(evidence);
        self.gates.insert(gate, Some(passed));
        self.verdicts.insert(gate, Judged { passed, evidence: text::excerpt(words) });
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
        self.keep_causes(Escalation::is_question);
        self.release();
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

/// Whether `event` can change nothing but its own epic. An archive frees others, and a reopening
/// blocks them.
pub(crate) fn keeps_to_its_slice(event: &Event) -> bool {
    event.is_slice_scoped()
        && !matches!(event, Event::SliceArchived {} | Event::SliceReopened { .. })
}
