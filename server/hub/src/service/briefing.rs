//! What the hub tells an agent. Where clients of different ages look for a value under different
//! keys, it is under each.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use strum::VariantArray;
use trycore_proto::backlog::{Capability, Parent, Reopened};
use trycore_proto::event::WiringStatus;
use trycore_proto::slice::{Gate, Phase};

use super::Work;
use super::requests::Registration;
use crate::error::Result;
use crate::hub::{Bearer, Hub};
use crate::model::access::Answer;
use crate::model::context::AssetType;
use crate::model::epic::{Epic, Status, Story};
use crate::model::limits;
use crate::model::project::{Facts, Project};
use crate::model::schema::{Named, Time};
use crate::model::slice::{Checkpoint, Gates, Resolution, Wiring};

const POLL_INTERVAL_S: u32 = 30;
const UNCLAIMED_NUDGES: i64 = 5;
const UNRELEASED_NUDGES: i64 = 50;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Registered {
    agent_key: String,
    project_id: String,
    harness_version: Option<String>,
    poll_interval_s: u32,
    lease_ttl_s: u64,
    manifest_hash: String,
    /// Each known asset type's frontmatter schema.
    catalog: BTreeMap<String, Option<Value>>,
    capabilities: &'static [Capability],
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Briefing {
    agent_key: String,
    project_id: String,
    project: Facts,
    project_facts: Facts,
    active_slice: Option<ActiveSlice>,
    nudges: Nudges,
    /// The latest decisions on its escalations and proposals, oldest first.
    answers: Vec<Answer>,
    context: ContextVersion,
    manifest_hash: String,
    context_version: i64,
    graph_version: i64,
    capabilities: &'static [Capability],
    #[serde(flatten)]
    lease: Option<LeaseTerms>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Claimed {
    #[serde(flatten)]
    slice: ActiveSlice,
    #[serde(flatten)]
    lease: LeaseTerms,
    manifest_hash: String,
    graph_version: i64,
}

#[derive(Serialize, JsonSchema)]
struct ActiveSlice {
    slice_id: String,
    epic_code: String,
    epic_title: String,
    description: Option<String>,
    stories: Vec<Story>,
    files_scope: Vec<String>,
    docs_ref: Option<String>,
    #[schemars(with = "Named<Phase>")]
    phase: Phase,
    #[schemars(with = "BTreeMap<String, Option<bool>>")]
    gates: Gates,
    /// The branch to work on.
    branch_base: String,
    openspec_change: Option<String>,
    checkpoint: Option<Checkpoint>,
    wiring_checklist: Vec<Wiring>,
    wiring_failing: Vec<String>,
    resume_hint: Option<String>,
    submitted: bool,
    escalated: bool,
    resolution: Option<Resolution>,
    /// The epics that it depends on.
    parents: Vec<Parent>,
    /// The optional gates that the epic asked for.
    #[schemars(with = "Vec<Named<Gate>>")]
    asked_gates: BTreeSet<Gate>,
    reopened: Option<Reopened>,
    pull_request: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct LeaseTerms {
    lease: Lease,
    #[schemars(with = "Time")]
    lease_expires_at: Timestamp,
    lease_ttl_s: u64,
    ttl_s: u64,
}

#[derive(Serialize, JsonSchema)]
struct Lease {
    #[schemars(with = "Time")]
    expires_at: Timestamp,
    ttl_s: u64,
}

#[derive(Serialize, JsonSchema)]
struct ContextVersion {
    manifest_hash: String,
    version: i64,
    graph_version: i64,
}

#[derive(Serialize, JsonSchema)]
struct Nudges {
    /// Always empty: no event tells a hub that a slice was reflected on.
    #[serde(rename = "slices_sin_reflexion")]
    unreflected: Vec<Value>,
    #[serde(rename = "epicas_sin_release")]
    unreleased: Vec<Value>,
    #[serde(rename = "gates_abiertos")]
    open_gates: Vec<Value>,
    #[serde(rename = "epicas_aprobadas_sin_reclamar")]
    unclaimed: Vec<Value>,
    total: usize,
}

impl Hub {
    pub(crate) fn register(&self, agent: &Bearer, request: Registration) -> Result<Registered> {
        let Registration { harness_version, asset_types } = request;
        let version = harness_version.as_deref().unwrap_or_default();
        limits::text("harness_version", version, limits::NAME_CHARS)?;
        let asset_types = asset_types.unwrap_or_default();
        limits::list("asset types", asset_types.len())?;
        self.write(&agent.project, |work| {
            work.project.admit(version)?;
            work.update_agent(&agent.key, |record| {
                record.harness_version.clone_from(&harness_version)
            })?;
            let known: Vec<AssetType> = work.list()?;
            let declared: Vec<_> =
                asset_types.iter().filter_map(AssetType::from_registration).collect();
            declared.iter().filter(|it| !known.contains(it)).try_for_each(|it| work.put(it))?;
            let types = known.into_iter().chain(declared);
            Ok(Registered {
                agent_key: agent.key.clone(),
                project_id: agent.project.clone(),
                harness_version: harness_version.clone(),
                poll_interval_s: POLL_INTERVAL_S,
                lease_ttl_s: self.lease_ttl_s(),
                manifest_hash: work.project.manifest_hash.clone(),
                catalog: types.map(|it| (it.type_key, it.frontmatter_schema)).collect(),
                capabilities: Capability::VARIANTS,
            })
        })
    }

    pub(crate) fn briefing(&self, agent: &Bearer) -> Result<Briefing> {
        self.read(&agent.project, |work| {
            let held = work.tx.epic_held_by(&agent.project, &agent.key)?;
            let nudges = work.nudges(held.as_ref())?;
            let parents = held.as_ref().map_or(Ok(Vec::new()), |epic| work.parents(epic))?;
            let Project { facts, manifest_hash, context_version, graph_version, .. } =
                work.project.clone();
            Ok(Briefing {
                agent_key: agent.key.clone(),
                project_id: agent.project.clone(),
                project: facts.clone(),
                project_facts: facts,
                lease: held.as_ref().and_then(|epic| LeaseTerms::of(epic, self.lease_ttl_s())),
                active_slice: held.and_then(|epic| ActiveSlice::of(epic, parents)),
                capabilities: Capability::VARIANTS,
                nudges,
                answers: work.answers(&agent.key)?,
                context: ContextVersion {
                    manifest_hash: manifest_hash.clone(),
                    version: context_version,
                    graph_version,
                },
                manifest_hash,
                context_version,
                graph_version,
            })
        })
    }
}

impl Work<'_, '_> {
    fn nudges(&mut self, held: Option<&Epic>) -> Result<Nudges> {
        let mut epics = |status, limit| -> Result<Vec<Value>> {
            let epics = self.tx.queue(&self.project.id, status, None, limit)?;
            Ok(epics
                .iter()
                .map(|epic| json!({ "epic_code": epic.spec.code, "title": epic.spec.title }))
                .collect())
        };
        let unreleased = epics(Status::Archived, UNRELEASED_NUDGES)?;
        // An agent that has a slice cannot claim another, so it is not told of them.
        let unclaimed =
            if held.is_some() { Vec::new() } else { epics(Status::Ready, UNCLAIMED_NUDGES)? };
        let open_gates = Vec::from_iter(held.and_then(next_gate_nudge));
        let total = unreleased.len() + open_gates.len() + unclaimed.len();
        Ok(Nudges { unreflected: Vec::new(), unreleased, open_gates, unclaimed, total })
    }
}

fn next_gate_nudge(epic: &Epic) -> Option<Value> {
    let slice = epic.slice.as_ref()?;
    Some(json!({
        "epic_code": epic.spec.code,
        "slice_id": slice.id,
        "gate": slice.open_gates().next()?,
        "pendientes": slice.open_gates().count(),
        "phase": slice.phase,
    }))
}

impl Claimed {
    /// None unless the epic's slice is held.
    pub(super) fn of(
        epic: Epic,
        parents: Vec<Epic>,
        project: &Project,
        ttl_s: u64,
    ) -> Option<Claimed> {
        Some(Claimed {
            lease: LeaseTerms::of(&epic, ttl_s)?,
            slice: ActiveSlice::of(epic, parents)?,
            manifest_hash: project.manifest_hash.clone(),
            graph_version: project.graph_version,
        })
    }
}

impl ActiveSlice {
    fn of(epic: Epic, parents: Vec<Epic>) -> Option<ActiveSlice> {
        let (spec, slice) = (epic.spec, epic.slice?);
        let failing = slice.wiring.iter().filter(|item| item.status == WiringStatus::Failing);
        Some(ActiveSlice {
            reopened: slice.reopened(),
            slice_id: slice.id,
            epic_code: spec.code,
            epic_title: spec.title,
            description: spec.description,
            stories: spec.stories,
            files_scope: spec.files_scope,
            docs_ref: spec.docs_ref,
            phase: slice.phase,
            gates: slice.gates,
            branch_base: slice.branch,
            openspec_change: slice.openspec_change,
            checkpoint: slice.checkpoint,
            wiring_failing: failing.map(|item| item.item_id.clone()).collect(),
            wiring_checklist: slice.wiring,
            resume_hint: slice.resume_hint,
            submitted: slice.submitted,
            escalated: slice.escalation.is_some(),
            resolution: slice.resolution,
            parents: parents.into_iter().map(Epic::into_parent).collect(),
            asked_gates: spec.optional_gates,
            pull_request: slice.delivery.pull_request,
        })
    }
}

impl LeaseTerms {
    pub(super) fn new(expires_at: Timestamp, ttl_s: u64) -> LeaseTerms {
        let lease = Lease { expires_at, ttl_s };
        LeaseTerms { lease, lease_expires_at: expires_at, lease_ttl_s: ttl_s, ttl_s }
    }

    fn of(epic: &Epic, ttl_s: u64) -> Option<LeaseTerms> {
        Some(LeaseTerms::new(epic.slice.as_ref()?.lease.as_ref()?.expires_at, ttl_s))
    }
}
