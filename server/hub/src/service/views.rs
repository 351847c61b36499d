//! What the hub shows a person: the results of [`crate::Hub`]'s methods and of the admin routes.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trycore_proto::backlog::{Parked, Proof, Reopened, Wait};
use trycore_proto::slice::{Gate, Phase};

use super::requests::Finished;
use crate::model::access::{AgentRecord, TokenInfo};
use crate::model::context::Manifest;
use crate::model::epic::{Epic, Spec, Status};
use crate::model::log::LoggedEvent;
use crate::model::project::Project;
use crate::model::proposal::Proposal;
use crate::model::schema::{Named, Time};
use crate::model::slice::{Checkpoint, Escalation, Gates, Judged, Resolution, Slice, Wiring};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Board {
    pub project: Project,
    /// In the order of adding them.
    pub epics: Vec<Card>,
}

/// An epic with the state of its slice, if that was begun.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Card {
    #[serde(flatten)]
    pub spec: Spec,
    pub status: Status,
    pub released: bool,
    pub slice_id: Option<String>,
    #[schemars(with = "Option<Named<Phase>>")]
    pub phase: Option<Phase>,
    /// True is passed, false is open, null does not apply.
    #[schemars(with = "BTreeMap<String, Option<bool>>")]
    pub gates: Gates,
    pub holder: Option<String>,
    pub lease: Option<LeaseView>,
    pub branch: Option<String>,
    pub checkpoint: Option<Checkpoint>,
    pub wiring: Vec<Wiring>,
    pub submitted: bool,
    pub mirrored: bool,
    pub cycles_spent: u32,
    pub escalation: Option<Escalation>,
    pub resolution: Option<Resolution>,
    pub proof: Option<Proof>,
    /// The commit of `branch` that was delivered.
    pub commit_sha: Option<String>,
    pub pull_request: Option<String>,
    /// The commit that brought it to the landing branch.
    pub landed: Option<String>,
    pub parked: Option<Parked>,
    pub reopened: Option<Reopened>,
    #[serde(default)]
    pub waits: Vec<Wait>,
    /// The latest verdict on each gate that has had one.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Judged>")]
    pub verdicts: BTreeMap<Gate, Judged>,
    /// Those before `escalation` that wait too, oldest first.
    #[serde(default)]
    pub earlier_escalations: Vec<Escalation>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LeaseView {
    #[schemars(with = "Time")]
    pub expires_at: Timestamp,
    /// An expired lease stays with its holder until another agent claims.
    pub expired: bool,
}

impl Card {
    pub(crate) fn of(epic: Epic, waits: Vec<Wait>, now: Timestamp) -> Card {
        let slice = epic.slice.as_ref();
        let lease = slice.and_then(|slice| slice.lease.as_ref());
        Card {
            status: epic.status(),
            released: epic.released,
            slice_id: slice.map(|slice| slice.id.clone()),
            phase: slice.map(|slice| slice.phase),
            gates: slice.map_or_else(BTreeMap::new, |slice| slice.gates.clone()),
            holder: lease.map(|lease| lease.holder.clone()),
            lease: lease
                .map(|it| LeaseView { expires_at: it.expires_at, expired: it.expires_at <= now }),
            branch: slice.map(|slice| slice.branch.clone()),
            checkpoint: slice.and_then(|slice| slice.checkpoint.clone()),
            wiring: slice.map_or_else(Vec::new, |slice| slice.wiring.clone()),
            submitted: slice.is_some_and(|slice| slice.submitted),
            mirrored: slice.is_some_and(|slice| slice.mirrored),
            cycles_spent: slice.map_or(0, |slice| slice.cycles_spent),
            escalation: slice.and_then(|slice| slice.escalation.clone()),
            resolution: slice.and_then(|slice| slice.resolution.clone()),
            proof: slice.and_then(Slice::proof),
            commit_sha: slice.and_then(|slice| slice.delivery.commit.clone()),
            pull_request: slice.and_then(|slice| slice.delivery.pull_request.clone()),
            landed: epic.landed().map(str::to_owned),
            parked: slice.and_then(Slice::parked),
            reopened: slice.and_then(Slice::reopened),
            waits,
            verdicts: slice.map_or_else(BTreeMap::new, |slice| slice.verdicts.clone()),
            earlier_escalations: slice.map_or_else(Vec::new, |slice| slice.earlier.clone()),
            spec: epic.spec,
        }
    }
}

/// What waits for a person.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Inbox {
    pub escalations: Vec<Card>,
    pub proposals: Vec<Proposal>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EventPage {
    pub events: Vec<LoggedEvent>,
    /// The `after` that reads the next page; null on the last.
    pub next: Option<i64>,
}

/// What a bundle changes in the graph.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Delta {
    pub epics_added: Vec<String>,
    pub epics_changed: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub epics_removed: Vec<String>,
    pub stories_added: Vec<String>,
    pub stories_changed: Vec<String>,
}

/// What came of a carry-over.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Carried {
    pub finished: Vec<Finished>,
    /// Finished in the file, and left alone because an agent holds them.
    pub held: Vec<String>,
    pub facts: BTreeMap<String, serde_json::Value>,
    /// Those that were stated otherwise at the hub, as they stay.
    pub facts_kept: BTreeMap<String, serde_json::Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cutover {
    /// Mirrored slices that had reached `pr`.
    pub archived: Vec<String>,
    /// Mirrored slices that their agents now hold under a lease.
    pub leased: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MintedToken {
    /// Shown this once.
    pub token: String,
    #[serde(flatten)]
    pub info: TokenInfo,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Published {
    #[serde(flatten)]
    pub manifest: Manifest,
    /// The paths that are new or have new content.
    pub changed: Vec<String>,
    pub removed: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DriftReport {
    pub manifest_hash: String,
    pub agents: Vec<AgentDrift>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AgentDrift {
    #[serde(flatten)]
    pub agent: AgentRecord,
    pub in_sync: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Restored {
    pub epics: u64,
    pub events: u64,
    /// Agents' tokens that now work here.
    pub tokens: u64,
}
