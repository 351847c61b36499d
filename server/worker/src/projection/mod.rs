//! What this agent knows of its work.

pub(crate) mod stored;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::VariantArray;
use trycore_base::text;
use trycore_proto::backlog::{Capability, Parent, Reopened};
use trycore_proto::event::{Event, Verdict, WiringStatus};
use trycore_proto::slice::{Gate, Phase};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Projection {
    pub fetched_at: Option<String>,
    pub source: Option<String>,
    pub project: Project,
    pub active_slice: Option<Slice>,
    pub nudges: Vec<Nudge>,
    pub context: Context,
    pub lease: Lease,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub capabilities: Vec<Capability>,
    /// What people lately decided about this agent's escalations and proposals, each by its id.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub answers: IndexMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Project {
    pub scaffold_confirmed: bool,
    pub design_source_applies: bool,
    pub design_source_confirmed: bool,
    pub project_kind: Option<String>,
    pub harness_phase: Option<String>,
    pub foundation_done: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Slice {
    pub slice_id: String,
    pub epic_code: String,
    pub epic_title: Option<String>,
    pub description: Option<String>,
    pub hus: Vec<String>,
    pub phase: Option<String>,
    /// False is open, true is passed, null does not apply.
    pub gates: IndexMap<String, Option<bool>>,
    pub branch: Option<String>,
    pub openspec_change: Option<String>,
    pub docs_ref: Option<String>,
    pub files_scope: Vec<String>,
    pub checkpoint: Option<Checkpoint>,
    pub wiring_failing: Vec<Wiring>,
    pub sub_slices_pending: Vec<String>,
    pub resume_hint: Option<String>,
    /// The person's answer to the last escalation.
    pub resolution: Option<String>,
    /// The epics that it depends on. Only a hub that announces `delivery` tells this and the rest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parents: Vec<Parent>,
    /// The optional gates that the epic asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub asked_gates: Vec<Gate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reopened: Option<Reopened>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub branch: String,
    pub commit_sha: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wiring {
    pub item_id: String,
    pub kind: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Nudge {
    pub kind: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Context {
    pub manifest_hash: Option<String>,
    pub version: Value,
    pub graph_version: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lease {
    pub expires_at: Option<String>,
    pub ttl_s: Option<serde_json::Number>,
}

impl Projection {
    /// Seconds since the hub was last heard; none if it never was.
    pub fn age(&self, now: Timestamp) -> Option<u64> {
        let fetched: Timestamp = self.fetched_at.as_ref()?.parse().ok()?;
        Some(now.duration_since(fetched).as_secs().try_into().unwrap_or(0))
    }

    /// Shows an act of ours before the hub confirms it, so that work can go on offline.
    /// Applying an act that the hub has already counted changes nothing.
    pub fn anticipate(&mut self, slice_id: Option<&str>, event: &Event) {
        let ours = |slice: &&mut Slice| Some(slice.slice_id.as_str()) == slice_id;
        let Some(slice) = self.active_slice.as_mut().filter(ours) else { return };
        match event {
            Event::SliceArchived {} | Event::SliceParked { .. } | Event::SliceGivenBack { .. } => {
                self.active_slice = None;
                self.lease = Lease::default();
            }
            Event::HandoffRecorded { resume_hint, .. } => {
                slice.resume_hint = Some(resume_hint.clone());
            }
            work => slice.anticipate(work),
        }
    }
}

impl Nudge {
    pub fn reflect(slices: usize) -> Option<Nudge> {
        let message = format!("{} without a reflection.", text::count(slices, "archived slice"));
        (slices > 0).then(|| Nudge { kind: "reflect".to_owned(), message })
    }

    pub fn release(mut epics: Vec<String>) -> Option<Nudge> {
        epics.sort();
        let count = text::count(epics.len(), "archived epic");
        let message = format!("{count} not yet in a release: {}.", epics.join(", "));
        (!epics.is_empty()).then(|| Nudge { kind: "release_gate".to_owned(), message })
    }
}

impl Slice {
    /// A phase that we do not know counts as the first.
    pub fn phase(&self) -> Phase {
        self.phase.as_ref().and_then(|name| name.parse().ok()).unwrap_or_default()
    }

    pub fn phase_name(&self) -> &str {
        self.phase.as_deref().unwrap_or(Phase::Dor.into())
    }

    pub fn is_open(&self, gate: Gate) -> bool {
        self.gates.get::<str>(gate.into()) == Some(&Some(false))
    }

    pub fn has_passed(&self, gate: Gate) -> bool {
        self.gates.get::<str>(gate.into()) == Some(&Some(true))
    }

    /// Open gates in the order of closing them, then any that we do not know.
    pub fn open_gates(&self) -> Vec<&str> {
        let known = Gate::VARIANTS
            .iter()
            .filter(|gate| self.is_open(**gate))
            .map(|gate| -> &str { gate.into() });
        let others = self
            .gates
            .iter()
            .filter(|(name, state)| **state == Some(false) && name.parse::<Gate>().is_err());
        known.chain(others.map(|(name, _)| name.as_str())).collect()
    }

    /// The epic's code, and its title if that is known.
    pub fn name(&self) -> String {
        match &self.epic_title {
            Some(title) => format!("{} \"{title}\"", self.epic_code),
            None => self.epic_code.clone(),
        }
    }

    /// Whether `branch` is a fix or a chore beside this slice, which pauses it.
    pub fn is_paused_on(&self, branch: &str) -> bool {
        ["fix/", "chore/"].iter().any(|prefix| branch.starts_with(prefix))
            && self.branch.as_deref() != Some(branch)
    }

    /// Fills in what some hubs say only once, in the claim.
    pub fn inherit(&mut self, earlier: &Slice) {
        fn keep<T: Clone + Default + PartialEq>(field: &mut T, earlier: &T) {
            if *field == T::default() {
                field.clone_from(earlier);
            }
        }
        keep(&mut self.epic_title, &earlier.epic_title);
        keep(&mut self.description, &earlier.description);
        keep(&mut self.openspec_change, &earlier.openspec_change);
        keep(&mut self.docs_ref, &earlier.docs_ref);
        keep(&mut self.branch, &earlier.branch);
        keep(&mut self.hus, &earlier.hus);
        keep(&mut self.files_scope, &earlier.files_scope);
        keep(&mut self.checkpoint, &earlier.checkpoint);
    }

    fn anticipate(&mut self, event: &Event) {
        let kind_of = |kind: &String| (!kind.is_empty()).then(|| kind.clone());
        match event {
            Event::PhaseAdvanced { to } => self.phase = Some(self.phase().max(*to).to_string()),
            Event::GateVerdict { gate, verdict, .. } => {
                self.gates.insert(gate.to_string(), Some(*verdict == Verdict::Pass));
            }
            Event::CheckpointRecorded { branch, commit_sha, .. } => {
                self.checkpoint =
                    Some(Checkpoint { branch: branch.clone(), commit_sha: commit_sha.clone() });
                return;
            }
            Event::PullRequestLinked { url } => {
                self.pull_request = Some(url.clone());
                return;
            }
            Event::WiringChecklistSeeded { items } => {
                self.wiring_failing = (items.iter())
                    .map(|item| Wiring { item_id: item.item_id.clone(), kind: kind_of(&item.kind) })
                    .collect();
            }
            Event::WiringItemUpdated { item_id, status, kind, .. } => {
                let at = self.wiring_failing.iter().position(|item| item.item_id == *item_id);
                match (status, at) {
                    (WiringStatus::Passing, Some(at)) => drop(self.wiring_failing.remove(at)),
                    (WiringStatus::Failing, None) => self
                        .wiring_failing
                        .push(Wiring { item_id: item_id.clone(), kind: kind_of(kind) }),
                    _ => {}
                }
            }
            _ => return,
        }
        self.resume_hint = None;
    }
}

impl std::fmt::Display for Wiring {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.kind {
            Some(kind) => write!(f, "{}({kind})", self.item_id),
            None => f.write_str(&self.item_id),
        }
    }
}
