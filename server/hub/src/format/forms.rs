//! Every stored key and word.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trycore_proto::backlog::Reopened;
use trycore_proto::event::WiringStatus;
use trycore_proto::slice::{Gate, Phase, ReleaseGate};

use super::stored::{Stored, records, words};
use crate::model::access::{AgentRecord, Token, TokenInfo};
use crate::model::context::{Asset, AssetType, Blob, File, Manifest};
use crate::model::epic::{Bundle, Draft, Epic, Layer, Spec, Story, StoryDraft};
use crate::model::front::{
    Front, FrontStatus, Integration, Member, MergeStatus, Smoke, SmokeStatus,
};
use crate::model::log::{AuditEntry, LoggedEvent, Origin};
use crate::model::project::{Facts, Project};
use crate::model::proposal::{Proposal, ProposalStatus, Subject};
use crate::model::release::{Outcome, Release, ReleaseStatus, ReleaseVerdict};
use crate::model::slice::{
    Checkpoint, Decision, Delivery, Escalation, Lease, Parking, Resolution, Slice, Wiring,
};

records! {
    Project as ProjectForm {
        "id" id: String,
        "facts" facts: Facts,
        "cycle_budget" cycle_budget: u32,
        "min_version" min_version: Option<String>,
        "cut_over" cut_over: bool,
        "front" front: Option<String>,
        "graph_version" graph_version: i64,
        "context_version" context_version: i64,
        "manifest_hash" manifest_hash: String,
        "epics_added" epics_added: i64,
        "last_seq" last_seq: i64,
    }
    Facts as FactsForm {
        "scaffold_confirmed" scaffold_confirmed: bool,
        "design_source_applies" design_source_applies: bool,
        "design_source_confirmed" design_source_confirmed: bool,
        "project_kind" project_kind: Option<String>,
        "harness_phase" harness_phase: Option<String>,
        "foundation" foundation: Option<bool>,
    }
    Epic as EpicForm {
        "spec" spec: Spec,
        "position" position: i64,
        "blocked" blocked: bool,
        "released" released: bool,
        "slice" slice: Option<Slice>,
    }
    Spec as SpecForm {
        "code" code: String,
        "title" title: String,
        "description" description: Option<String>,
        "layer" layer: Layer,
        "priority" priority: Option<i32>,
        "files_scope" files_scope: Vec<String>,
        "depends_on" depends_on: Vec<String>,
        "stories" stories: Vec<Story>,
        "optional_gates" optional_gates: BTreeSet<Gate>,
        "release_line" release_line: Option<String>,
        "docs_ref" docs_ref: Option<String>,
        // Since version 2.
        "source" source: Option<String>,
    }
    Story as StoryForm {
        "code" code: String,
        "title" title: Option<String>,
        "acceptance_ref" acceptance_ref: Option<String>,
    }
    Slice as SliceForm {
        "id" id: String,
        "branch" branch: String,
        "openspec_change" openspec_change: Option<String>,
        "phase" phase: Phase,
        "gates" gates: BTreeMap<Gate, Option<bool>>,
        "wiring" wiring: Vec<Wiring>,
        "checkpoint" checkpoint: Option<Checkpoint>,
        "resume_hint" resume_hint: Option<String>,
        "submitted" submitted: bool,
        "lease" lease: Option<Lease>,
        "former_holders" former_holders: BTreeSet<String>,
        "mirrored" mirrored: bool,
        "cycles_spent" cycles_spent: u32,
        "escalation" escalation: Option<Escalation>,
        "resolution" resolution: Option<Resolution>,
        // Since version 2.
        #[serde(default)] "queued" queued: bool,
        #[serde(default)] "delivery" delivery: Delivery,
    }
    Wiring as WiringForm {
        "item_id" item_id: String,
        "kind" kind: String,
        "status" status: WiringStatus,
    }
    Checkpoint as CheckpointForm {
        "branch" branch: String,
        "commit_sha" commit_sha: String,
    }
    Lease as LeaseForm {
        "holder" holder: String,
        "expires_at" expires_at: Timestamp,
    }
    Escalation as EscalationForm {
        "cause" cause: String,
        "raised_by" raised_by: Option<String>,
        "raised_at" raised_at: Timestamp,
        // Since version 2.
        "parking" parking: Option<Parking>,
    }
    Parking as ParkingForm {
        "kind" kind: String,
        "command" command: String,
    }
    Resolution as ResolutionForm {
        "decision" decision: Decision,
        "note" note: String,
    }
    #[derive(Default)]
    Delivery as DeliveryForm {
        "verified" verified: Option<bool>,
        "commit" commit: Option<String>,
        "pull_request" pull_request: Option<String>,
        "landed" landed: Option<String>,
        "reopened" reopened: Option<Reopened>,
    }
    Reopened as ReopenedForm {
        "reason" reason: String,
        "times" times: u32,
    }
    LoggedEvent as LoggedEventForm {
        "seq" seq: i64,
        "at" at: Timestamp,
        "origin" origin: Origin,
        "client_event_id" client_event_id: String,
        "event_type" event_type: String,
        "payload" payload: Value,
        "agent_key" agent_key: Option<String>,
        "slice_id" slice_id: Option<String>,
        "epic_code" epic_code: Option<String>,
    }
    AuditEntry as AuditEntryForm {
        "at" at: Timestamp,
        "actor" actor: String,
        "action" action: String,
        "subject" subject: String,
    }
    Token as TokenForm {
        "sha256" sha256: String,
        "info" info: TokenInfo,
    }
    TokenInfo as TokenInfoForm {
        "id" id: String,
        "name" name: String,
        "project" project: Option<String>,
        "created_at" created_at: Timestamp,
        "revoked_at" revoked_at: Option<Timestamp>,
    }
    AgentRecord as AgentRecordForm {
        "agent_key" agent_key: String,
        "harness_version" harness_version: Option<String>,
        "manifest_hash" manifest_hash: Option<String>,
        "drifted" drifted: Vec<String>,
    }
    AssetType as AssetTypeForm {
        "type_key" type_key: String,
        "frontmatter_schema" frontmatter_schema: Option<Value>,
    }
    Blob as BlobForm {
        "sha256" sha256: String,
        "content" content: String,
    }
    Manifest as ManifestForm {
        "version" version: i64,
        "manifest_hash" manifest_hash: String,
        "files" files: Vec<Asset>,
        "published_by" published_by: Option<String>,
        "published_at" published_at: Option<Timestamp>,
    }
    Asset as AssetForm {
        "path" path: String,
        "sha256" sha256: String,
        "type_key" type_key: String,
        "version" version: i64,
        "proposed" proposed: bool,
    }
    Front as FrontForm {
        "id" id: String,
        "status" status: FrontStatus,
        "members" members: Vec<Member>,
    }
    Member as MemberForm {
        "epic_code" epic_code: String,
        "agent_key" agent_key: Option<String>,
        #[serde(flatten)] "" integration: Integration,
    }
    Integration as IntegrationForm {
        "merge_status" merge_status: MergeStatus,
        "re_smoke" re_smoke: Smoke,
    }
    Smoke as SmokeForm {
        "status" status: SmokeStatus,
        "evidence" evidence: String,
    }
    Release as ReleaseForm {
        "line" line: String,
        "release_status" release_status: ReleaseStatus,
        "gates" gates: BTreeMap<ReleaseGate, ReleaseVerdict>,
        "closed_by" closed_by: Option<String>,
        "epics" epics: Vec<String>,
    }
    ReleaseVerdict as ReleaseVerdictForm {
        "status" status: Outcome,
        "evidence" evidence: String,
        "agent_key" agent_key: String,
        "at" at: Timestamp,
    }
    Proposal as ProposalForm {
        "id" id: String,
        "status" status: ProposalStatus,
        "agent_key" agent_key: String,
        "proposed_at" proposed_at: Timestamp,
        #[serde(flatten)] "" subject: Subject,
        "decided_by" decided_by: Option<String>,
        "reject_reason" reject_reason: Option<String>,
        "assigned_code" assigned_code: Option<String>,
        "graph_version_applied" graph_version_applied: Option<i64>,
    }
    File as FileForm {
        "path" path: String,
        "type_key" type_key: Option<String>,
        "content" content: String,
    }
    Bundle as BundleForm {
        "epics" epics: Vec<Draft>,
    }
    Draft as DraftForm {
        #[serde(default)] "code" code: String,
        "title" title: Option<String>,
        "description" description: Option<String>,
        "layer" layer: Option<Layer>,
        "priority" priority: Option<i32>,
        "files_scope" files_scope: Option<Vec<String>>,
        "depends_on" depends_on: Option<Vec<String>>,
        "stories" stories: Option<Vec<StoryDraft>>,
        "gates" gates: Option<Vec<Gate>>,
        "release_line" release_line: Option<String>,
        "docs_ref" docs_ref: Option<String>,
        // Since version 2.
        "source" source: Option<String>,
    }
}

words! {
    Phase as PhaseForm {
        "dor" Dor, "change" Change, "red" Red, "green" Green, "refactor" Refactor, "smoke" Smoke,
        "api" Api, "data" Data, "dod" Dod, "pr" Pr, "archived" Archived,
    }
    Gate as GateForm {
        "dor" Dor, "coherence_link" CoherenceLink, "tdd" Tdd, "journey_smoke" JourneySmoke,
        "fidelity" Fidelity, "api" Api, "data" Data, "wiring_verified" WiringVerified, "dod" Dod,
    }
    ReleaseGate as ReleaseGateForm {
        "security" Security, "smell" Smell, "ux" Ux, "coherence" Coherence,
        "stack_arch" StackArch, "integration" Integration,
    }
    Layer as LayerForm { "FOUNDATIONAL" Foundational, "BUSINESS" Business }
    WiringStatus as WiringStatusForm { "passing" Passing, "failing" Failing }
    Decision as DecisionForm { "ACEPTADA" Accepted, "REPLANTEADA" Replanned, "NEGADA" Denied }
    Origin as OriginForm { "agent" Agent, "mirror" Mirror, "hub" Hub }
    FrontStatus as FrontStatusForm {
        "planned" Planned, "open" Open, "draining" Draining, "closed" Closed,
    }
    MergeStatus as MergeStatusForm { "pending" Pending, "merged" Merged, "conflict" Conflict }
    SmokeStatus as SmokeStatusForm { "" NotRun, "pass" Pass, "fail" Fail }
    ReleaseStatus as ReleaseStatusForm { "IN_PROGRESS" InProgress, "FAILED" Failed, "PASSED" Passed }
    Outcome as OutcomeForm { "pass" Pass, "fail" Fail, "na" Na }
    ProposalStatus as ProposalStatusForm {
        "PROPOSED" Proposed, "APPROVED" Approved, "REJECTED" Rejected,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind")]
pub enum SubjectForm {
    #[serde(rename = "asset")]
    Asset(FileForm),
    #[serde(rename = "epic")]
    Epic(Box<DraftForm>),
    #[serde(rename = "graph")]
    Graph(BundleForm),
}

impl Stored for Subject {
    type Form = SubjectForm;

    fn to_form(&self) -> SubjectForm {
        match self {
            Subject::Asset(file) => SubjectForm::Asset(file.to_form()),
            Subject::Epic(draft) => SubjectForm::Epic(draft.to_form().into()),
            Subject::Graph(bundle) => SubjectForm::Graph(bundle.to_form()),
        }
    }

    fn from_form(form: SubjectForm) -> Subject {
        match form {
            SubjectForm::Asset(file) => Subject::Asset(File::from_form(file)),
            SubjectForm::Epic(draft) => Subject::Epic(Draft::from_form(*draft)),
            SubjectForm::Graph(bundle) => Subject::Graph(Bundle::from_form(bundle)),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoryDraftForm {
    Code(String),
    Full(StoryForm),
}

impl Stored for StoryDraft {
    type Form = StoryDraftForm;

    fn to_form(&self) -> StoryDraftForm {
        match self {
            StoryDraft::Code(code) => StoryDraftForm::Code(code.clone()),
            StoryDraft::Full(story) => StoryDraftForm::Full(story.to_form()),
        }
    }

    fn from_form(form: StoryDraftForm) -> StoryDraft {
        match form {
            StoryDraftForm::Code(code) => StoryDraft::Code(code),
            StoryDraftForm::Full(story) => StoryDraft::Full(Story::from_form(story)),
        }
    }
}
