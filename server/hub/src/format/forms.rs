//! Every stored key and word.

use jiff::Timestamp;
use serde_json::Value;
use trycore_base::stored::{Mirror, mirror};
use trycore_proto as proto;

use super::collections::{Keyed, Set};
use crate::model::{access, context, epic, front, log, project, proposal, release, slice};

mirror! {
    struct Project = project::Project {
        id: String,
        facts: Facts,
        cycle_budget: u32,
        min_version: Option<String>,
        cut_over: bool,
        front: Option<String>,
        graph_version: i64,
        context_version: i64,
        manifest_hash: String,
        epics_added: i64,
        last_seq: i64,
    };
    struct Facts = project::Facts {
        scaffold_confirmed: bool,
        design_source_applies: bool,
        design_source_confirmed: bool,
        project_kind: Option<String>,
        harness_phase: Option<String>,
        foundation: Option<bool>,
    };
    struct Epic = epic::Epic {
        spec: Spec,
        position: i64,
        blocked: bool,
        released: bool,
        slice: Option<Slice>,
    };
    struct Spec = epic::Spec {
        code: String,
        title: String,
        description: Option<String>,
        layer: Layer,
        priority: Option<i32>,
        files_scope: Vec<String>,
        depends_on: Vec<String>,
        stories: Vec<Story>,
        optional_gates: Set<Gate>,
        release_line: Option<String>,
        docs_ref: Option<String>,
        // Since version 2.
        source: Option<String>,
    };
    struct Story = epic::Story {
        code: String,
        title: Option<String>,
        acceptance_ref: Option<String>,
    };
    struct Slice = slice::Slice {
        id: String,
        branch: String,
        openspec_change: Option<String>,
        phase: Phase,
        gates: Keyed<Gate, Option<bool>>,
        wiring: Vec<Wiring>,
        checkpoint: Option<Checkpoint>,
        resume_hint: Option<String>,
        submitted: bool,
        lease: Option<Lease>,
        former_holders: Set<String>,
        mirrored: bool,
        cycles_spent: u32,
        escalation: Option<Escalation>,
        resolution: Option<Resolution>,
        // Since version 2.
        #[serde(default)] queued: bool,
        #[serde(default)] delivery: Delivery,
        #[serde(default)] earlier: Vec<Escalation>,
        #[serde(default)] verdicts: Keyed<Gate, Judged>,
    };
    struct Judged = slice::Judged {
        passed: bool,
        evidence: String,
    };
    struct Wiring = slice::Wiring {
        item_id: String,
        kind: String,
        status: WiringStatus,
    };
    struct Checkpoint = slice::Checkpoint {
        branch: String,
        commit_sha: String,
    };
    struct Lease = slice::Lease {
        holder: String,
        expires_at: Timestamp,
    };
    struct Escalation = slice::Escalation {
        cause: String,
        raised_by: Option<String>,
        raised_at: Timestamp,
        // Since version 2.
        parking: Option<Parking>,
    };
    struct Parking = slice::Parking {
        kind: String,
        command: String,
    };
    struct Resolution = slice::Resolution {
        decision: Decision,
        note: String,
    };
    #[derive(Default)]
    struct Delivery = slice::Delivery {
        verified: Option<bool>,
        commit: Option<String>,
        pull_request: Option<String>,
        landed: Option<String>,
        reopened: Option<Reopened>,
    };
    struct Reopened = proto::backlog::Reopened {
        reason: String,
        times: u32,
    };
    struct LoggedEvent = log::LoggedEvent {
        seq: i64,
        at: Timestamp,
        origin: Origin,
        client_event_id: String,
        event_type: String,
        payload: Value,
        agent_key: Option<String>,
        slice_id: Option<String>,
        epic_code: Option<String>,
    };
    struct AuditEntry = log::AuditEntry {
        at: Timestamp,
        actor: String,
        action: String,
        subject: String,
    };
    struct Token = access::Token {
        sha256: String,
        info: TokenInfo,
    };
    struct TokenInfo = access::TokenInfo {
        id: String,
        name: String,
        project: Option<String>,
        created_at: Timestamp,
        revoked_at: Option<Timestamp>,
    };
    struct AgentRecord = access::AgentRecord {
        agent_key: String,
        harness_version: Option<String>,
        manifest_hash: Option<String>,
        drifted: Vec<String>,
        // Since version 2.
        #[serde(default)] answers: Vec<Answer>,
    };
    struct Answer = access::Answer {
        id: String,
        text: String,
    };
    struct AssetType = context::AssetType {
        type_key: String,
        frontmatter_schema: Option<Value>,
    };
    struct Blob = context::Blob {
        sha256: String,
        content: String,
    };
    struct Manifest = context::Manifest {
        version: i64,
        manifest_hash: String,
        files: Vec<Asset>,
        published_by: Option<String>,
        published_at: Option<Timestamp>,
    };
    struct Asset = context::Asset {
        path: String,
        sha256: String,
        type_key: String,
        version: i64,
        proposed: bool,
    };
    struct Front = front::Front {
        id: String,
        status: FrontStatus,
        members: Vec<Member>,
    };
    struct Member = front::Member {
        epic_code: String,
        agent_key: Option<String>,
        #[serde(flatten)] integration: Integration,
    };
    struct Integration = front::Integration {
        merge_status: MergeStatus,
        re_smoke: Smoke,
    };
    struct Smoke = front::Smoke {
        status: SmokeStatus,
        evidence: String,
    };
    struct Release = release::Release {
        line: String,
        release_status: ReleaseStatus,
        gates: Keyed<ReleaseGate, ReleaseVerdict>,
        closed_by: Option<String>,
        epics: Vec<String>,
    };
    struct ReleaseVerdict = release::ReleaseVerdict {
        status: Outcome,
        evidence: String,
        agent_key: String,
        at: Timestamp,
    };
    struct Proposal = proposal::Proposal {
        id: String,
        status: ProposalStatus,
        agent_key: String,
        proposed_at: Timestamp,
        #[serde(flatten)] subject: Subject,
        decided_by: Option<String>,
        reject_reason: Option<String>,
        assigned_code: Option<String>,
        graph_version_applied: Option<i64>,
        // Since version 2.
        basis: Option<String>,
    };
    struct File = context::File {
        path: String,
        type_key: Option<String>,
        content: String,
    };
    struct Bundle = epic::Bundle {
        epics: Vec<Draft>,
    };
    struct Draft = epic::Draft {
        #[serde(default)] code: String,
        title: Option<String>,
        description: Option<String>,
        layer: Option<Layer>,
        priority: Option<i32>,
        files_scope: Option<Vec<String>>,
        depends_on: Option<Vec<String>>,
        stories: Option<Vec<StoryDraft>>,
        gates: Option<Vec<Gate>>,
        release_line: Option<String>,
        docs_ref: Option<String>,
        // Since version 2.
        source: Option<String>,
    };
}

mirror! {
    #[serde(tag = "kind", rename_all = "snake_case")]
    enum Subject = proposal::Subject { Asset(file: File), Epic(draft: Draft), Graph(bundle: Bundle), };
    #[serde(untagged)]
    enum StoryDraft = epic::StoryDraft { Code(code: String), Full(story: Story), };
    #[serde(rename_all = "snake_case")]
    enum Phase = proto::slice::Phase {
        Dor, Change, Red, Green, Refactor, Smoke, Api, Data, Dod, Pr, Archived,
    };
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    enum Gate = proto::slice::Gate {
        Dor, CoherenceLink, Tdd, JourneySmoke, Fidelity, Api, Data, WiringVerified, Dod,
    };
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    enum ReleaseGate = proto::slice::ReleaseGate {
        Security, Smell, Ux, Coherence, StackArch, Integration,
    };
    #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
    enum Layer = epic::Layer {
        Foundational, Business,
    };
    #[serde(rename_all = "snake_case")]
    enum WiringStatus = proto::event::WiringStatus {
        Passing, Failing,
    };
    #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
    enum Decision = slice::Decision {
        #[serde(rename = "ACEPTADA")] Accepted, #[serde(rename = "REPLANTEADA")] Replanned,
        #[serde(rename = "NEGADA")] Denied,
    };
    #[serde(rename_all = "snake_case")]
    enum Origin = log::Origin {
        Agent, Mirror, Hub,
    };
    #[serde(rename_all = "snake_case")]
    enum FrontStatus = front::FrontStatus {
        Planned, Open, Draining, Closed,
    };
    #[serde(rename_all = "snake_case")]
    enum MergeStatus = front::MergeStatus {
        Pending, Merged, Conflict,
    };
    #[serde(rename_all = "snake_case")]
    enum SmokeStatus = front::SmokeStatus {
        #[serde(rename = "")] NotRun, Pass, Fail,
    };
    #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
    enum ReleaseStatus = release::ReleaseStatus {
        InProgress, Failed, Passed,
    };
    #[serde(rename_all = "snake_case")]
    enum Outcome = release::Outcome {
        Pass, Fail, Na,
    };
    #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
    enum ProposalStatus = proposal::ProposalStatus {
        Proposed, Approved, Rejected,
    };
}
