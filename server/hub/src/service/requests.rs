//! What agents and people send. Unknown keys are ignored, since clients of several ages call.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trycore_proto::backlog::Wish;
use trycore_proto::event::{MAX_SUMMARY_CHARS, MAX_TEXT_CHARS, Verdict};
use trycore_proto::slice::{Gate, ReleaseGate};

use crate::model::context::{File, Hashes};
use crate::model::epic::{Bundle, Draft, Layer};
use crate::model::limits::BATCH_EVENTS;
use crate::model::release::Outcome;
use crate::model::schema::{Line, Name, Named};

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Registration {
    pub harness_version: Option<String>,
    pub asset_types: Option<Vec<Value>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Claim {
    #[serde(default)]
    pub context_hashes: Hashes,
    #[serde(flatten)]
    pub wish: Wish,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Renewal {
    pub slice_id: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct GateVerdict {
    #[schemars(with = "Option<Line>")]
    pub client_event_id: Option<String>,
    #[schemars(with = "Named<Gate>")]
    pub gate: Gate,
    #[schemars(with = "String", extend("enum" = ["PASS", "FAIL"]))]
    pub verdict: Verdict,
    #[schemars(length(max = MAX_TEXT_CHARS))]
    pub evidence: Option<String>,
    #[schemars(length(max = MAX_TEXT_CHARS))]
    pub cause: Option<String>,
    #[schemars(length(max = MAX_TEXT_CHARS))]
    pub details_ref: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct NewCheckpoint {
    #[schemars(with = "Option<Line>")]
    pub client_event_id: Option<String>,
    /// By default, the slice that the agent holds.
    pub slice_id: Option<String>,
    pub branch: String,
    pub commit_sha: String,
    #[schemars(length(max = MAX_SUMMARY_CHARS))]
    pub summary: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Submission {
    #[schemars(with = "Option<Line>")]
    pub client_event_id: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Batch {
    #[schemars(length(max = BATCH_EVENTS))]
    pub events: Vec<Reported>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Transitions {
    #[schemars(length(max = BATCH_EVENTS))]
    pub transitions: Vec<Reported>,
}

/// One element of a batch. Only its id must be sound for it to be judged on its own.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Reported {
    pub client_event_id: String,
    #[serde(default)]
    pub event_type: Value,
    #[serde(default)]
    pub payload: Value,
    /// For an event about a slice.
    #[serde(default)]
    pub slice_id: Value,
    /// For a mirrored transition.
    #[serde(default)]
    pub epic_code: Value,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Synced {
    pub to_hash: String,
    pub local_hashes: Option<Hashes>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct FileQuery {
    pub path: String,
    /// By default, that of the path in the current manifest.
    pub sha256: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct NewReleaseVerdict {
    #[schemars(with = "Named<ReleaseGate>")]
    pub gate: ReleaseGate,
    /// This or `verdict` must be given.
    pub status: Option<Outcome>,
    #[schemars(extend("examples" = ["PASS", "FAIL", "NA"]), with = "Option<String>")]
    pub verdict: Option<Outcome>,
    #[schemars(length(max = MAX_TEXT_CHARS))]
    pub evidence: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct EpicProposal {
    #[schemars(with = "Option<Line>")]
    pub client_event_id: Option<String>,
    pub graph_version: Option<i64>,
    #[schemars(with = "Line")]
    pub title: String,
    pub objective: Option<String>,
    pub layer: Option<Layer>,
    pub files_scope: Option<Vec<String>>,
    pub depends_on: Option<Vec<String>>,
    pub stories: Option<Vec<ProposedStory>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct ProposedStory {
    #[schemars(with = "Line")]
    pub title: String,
    pub description: Option<String>,
    pub acceptance: Option<Vec<String>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct GraphProposal {
    #[schemars(with = "Option<Line>")]
    pub client_event_id: Option<String>,
    pub graph_version: Option<i64>,
    pub bundle: Bundle,
}

/// Changes to the graph that were worked out from a board.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Revision {
    /// The board's. If the graph has changed since, the revision is refused.
    pub graph_version: Option<i64>,
    pub epics: Vec<Draft>,
    /// Unfinished epics that nobody holds, and that leave the queue.
    pub remove: Vec<String>,
}

/// What a project did before it had a hub.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Carryover {
    pub finished: Vec<Finished>,
    /// A commit that has their work. With it, they count as landed.
    pub commit: Option<String>,
    pub facts: BTreeMap<String, Value>,
    /// Only say what would change.
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finished {
    #[schemars(with = "Name")]
    pub code: String,
    /// An epic that the hub has keeps its own.
    #[schemars(with = "Line")]
    pub title: String,
    /// Whether a release covers it.
    #[serde(default)]
    pub released: bool,
}

/// Changes to a project's settings. What is absent stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    #[schemars(range(min = 1, max = u32::MAX))]
    pub cycle_budget: Option<u32>,
    /// Empty text lifts the limit.
    pub min_version: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NewToken {
    /// The agent's key or the admin's name. By default, a new one.
    #[schemars(with = "Option<Line>")]
    pub name: Option<String>,
    #[serde(default)]
    pub admin: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Publication {
    pub files: Vec<File>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FrontPlan {
    #[schemars(with = "Name")]
    pub id: String,
    /// In the order of merging.
    #[schemars(length(min = 1))]
    pub epics: Vec<String>,
}

/// Which part of the log to read.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct EventQuery {
    /// Only this epic's timeline.
    pub epic: Option<String>,
    /// Only events with a higher `seq`.
    pub after: Option<i64>,
    /// At most 1000, which is the default.
    #[schemars(range(max = u32::MAX))]
    pub limit: Option<u32>,
}
