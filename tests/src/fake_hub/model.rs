//! What the fake hub knows, and the rules by which events change it.

use std::collections::{BTreeMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};

use super::{Dialect, Route};

pub const PHASES: &[&str] =
    &["dor", "change", "red", "green", "refactor", "smoke", "api", "data", "dod", "pr"];
pub const GATES: &[&str] = &[
    "dor",
    "coherence_link",
    "tdd",
    "journey_smoke",
    "fidelity",
    "api",
    "data",
    "wiring_verified",
    "dod",
];

pub struct Model {
    pub dialect: Dialect,
    /// Agent keys, by token.
    pub agents: BTreeMap<String, String>,
    pub slices: Vec<Slice>,
    pub lease_ttl_s: i64,
    /// How far the hub's clock is ahead of this machine's.
    pub clock_skew: SignedDuration,
    pub scaffold_confirmed: bool,
    pub design_source_applies: bool,
    pub design_source_confirmed: bool,
    pub graph_version: Option<i64>,
    /// Codes of the epics that await a reflection, and of those that await a release.
    pub unreflected: Vec<String>,
    pub unreleased: Vec<String>,
    /// Whether the project has left dual mode, which ends mirroring.
    pub cut_over: bool,
    pub(super) files: BTreeMap<String, String>,
    pub(super) unchecked_files: Vec<(Value, String)>,
    pub(super) context_version: u32,
    pub(super) applied: Vec<Applied>,
    pub(super) seen_ids: HashSet<String>,
    pub(super) violations: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Slice {
    pub id: String,
    pub code: String,
    pub title: String,
    pub phase: String,
    pub gates: Map<String, Value>,
    pub holder: Option<String>,
    pub checkpoint: Value,
    /// Objects with `item_id`, `kind` and `status`.
    pub wiring: Vec<Value>,
    pub resume_hint: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Applied {
    pub route: Route,
    pub agent: String,
    pub id: Option<String>,
    pub slice_id: Option<String>,
    pub event_type: String,
    pub payload: Value,
}

pub enum Outcome {
    Accepted,
    Duplicate,
    /// With the status that the event's own route gives.
    Refused(u16, String),
}

impl Model {
    pub(super) fn new(dialect: Dialect) -> Model {
        Model {
            dialect,
            agents: BTreeMap::new(),
            slices: Vec::new(),
            lease_ttl_s: 300,
            clock_skew: SignedDuration::ZERO,
            scaffold_confirmed: true,
            design_source_applies: false,
            design_source_confirmed: false,
            graph_version: None,
            unreflected: Vec::new(),
            unreleased: Vec::new(),
            cut_over: false,
            files: BTreeMap::new(),
            unchecked_files: Vec::new(),
            context_version: 1,
            applied: Vec::new(),
            seen_ids: HashSet::new(),
            violations: Vec::new(),
        }
    }

    pub(super) fn now(&self) -> Timestamp {
        Timestamp::now() + self.clock_skew
    }

    pub(super) fn lease_expiry(&self) -> String {
        format!("{:.0}", self.now() + SignedDuration::from_secs(self.lease_ttl_s))
    }

    pub(super) fn manifest_hash(&self) -> String {
        format!("manifest-{}", self.context_version)
    }

    pub(super) fn held_by(&self, agent: &str) -> Option<&Slice> {
        self.slices.iter().find(|slice| slice.holder.as_deref() == Some(agent))
    }

    /// Applies an event that has the catalogue's shape.
    pub(super) fn apply(&mut self, event: Applied) -> Outcome {
        if event.id.as_ref().is_some_and(|id| self.seen_ids.contains(id)) {
            return Outcome::Duplicate;
        }
        if let Some(id) = &event.slice_id {
            let Some(slice) = self.slices.iter_mut().find(|slice| slice.id == *id) else {
                return Outcome::Refused(422, "unknown slice_id".to_owned());
            };
            if event.route != Route::Mirror && slice.holder.as_ref() != Some(&event.agent) {
                return Outcome::Refused(409, "the lease is not yours".to_owned());
            }
            if let Some((status, reason)) = slice.objection(&event, self.dialect) {
                return Outcome::Refused(status, reason.to_owned());
            }
            slice.change(&event.event_type, &event.payload);
        }
        self.seen_ids.extend(event.id.clone());
        self.applied.push(event);
        Outcome::Accepted
    }
}

impl Slice {
    pub(super) fn new(code: &str) -> Slice {
        let initial = |gate: &str| (!["fidelity", "api", "data"].contains(&gate)).then_some(false);
        Slice {
            id: format!("slice-{code}"),
            code: code.to_owned(),
            title: "Pay by card".to_owned(),
            phase: "dor".to_owned(),
            gates: GATES.iter().map(|gate| ((*gate).to_owned(), json!(initial(gate)))).collect(),
            holder: None,
            checkpoint: Value::Null,
            wiring: Vec::new(),
            resume_hint: None,
        }
    }

    fn objection(&self, event: &Applied, dialect: Dialect) -> Option<(u16, &'static str)> {
        let (payload, live) = (&event.payload, dialect == Dialect::Live);
        let passed = |gate: &str| self.gates[gate] == true;
        let passes = payload["verdict"] == "PASS" || payload["status"] == "passing";
        let next_phase = PHASES.iter().skip_while(|phase| **phase != self.phase).nth(1);
        let objection = match event.event_type.as_str() {
            "phase_advanced" if next_phase.is_none_or(|next| payload["to"] != *next) => {
                "not the next phase"
            }
            "slice_archived" if self.phase != "pr" => "archive outside pr",
            "gate_verdict" if passes && payload["gate"] == "dod" && !passed("wiring_verified") => {
                return Some((if live { 409 } else { 422 }, "dod before wiring_verified"));
            }
            _ if !live => return None,
            "slice_submitted" if !passed("dod") => "submit before dod",
            _ if passes && payload["evidence"] == "" => "a pass without evidence",
            "gate_verdict" if !passes && passed(payload["gate"].as_str()?) => {
                payload["cause"].is_null().then_some("FAIL on a passed gate without a cause")?
            }
            _ => return None,
        };
        Some((422, objection))
    }

    fn change(&mut self, event_type: &str, payload: &Value) {
        let text = |key: &str| payload[key].as_str().unwrap().to_owned();
        let item = |item: &Value, status: &str| json!({"item_id": item["item_id"], "kind": item["kind"], "status": status});
        match event_type {
            "gate_verdict" => self.gates[&text("gate")] = json!(payload["verdict"] == "PASS"),
            "phase_advanced" => self.phase = text("to"),
            "handoff_recorded" => self.resume_hint = Some(text("resume_hint")),
            "slice_archived" => (self.phase, self.holder) = ("archived".to_owned(), None),
            "checkpoint_recorded" => {
                self.checkpoint =
                    json!({"branch": text("branch"), "commit_sha": text("commit_sha")})
            }
            "wiring_checklist_seeded" => {
                let items = payload["items"].as_array().unwrap();
                self.wiring = items.iter().map(|seeded| item(seeded, "failing")).collect();
            }
            "wiring_item_updated" => {
                match self.wiring.iter_mut().find(|known| known["item_id"] == payload["item_id"]) {
                    Some(known) => known["status"] = payload["status"].clone(),
                    None => self.wiring.push(item(payload, &text("status"))),
                }
            }
            _ => {}
        }
    }
}
