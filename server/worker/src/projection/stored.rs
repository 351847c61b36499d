//! The format of `runtime-projection.json`, which the harness's scripts read and write too.

use indexmap::IndexMap;
use serde_json::{Number, Value};
use trycore_base::stored::{Document, Mirror, mirror};
use trycore_proto::backlog;

mirror! {
    #[derive(Default)]
    #[serde(default)]
    struct Projection = super::Projection {
        fetched_at: Option<String>,
        source: Option<String>,
        project: Project,
        active_slice: Option<Slice>,
        nudges: Vec<Nudge>,
        context: Context,
        lease: Lease,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        capabilities: Vec<Capability>,
        #[serde(skip_serializing_if = "IndexMap::is_empty")]
        answers: IndexMap<String, String>,
    };

    #[serde(rename_all = "snake_case")]
    enum Capability = backlog::Capability { Delivery, Backlog, };

    #[derive(Default)]
    #[serde(default)]
    struct Project = super::Project {
        scaffold_confirmed: bool,
        design_source_applies: bool,
        design_source_confirmed: bool,
        project_kind: Option<String>,
        harness_phase: Option<String>,
        foundation_done: bool,
    };

    #[derive(Default)]
    #[serde(default)]
    struct Slice = super::Slice {
        slice_id: String,
        epic_code: String,
        epic_title: Option<String>,
        description: Option<String>,
        hus: Vec<String>,
        phase: Option<String>,
        gates: IndexMap<String, Option<bool>>,
        branch: Option<String>,
        openspec_change: Option<String>,
        docs_ref: Option<String>,
        files_scope: Vec<String>,
        checkpoint: Option<Checkpoint>,
        wiring_failing: Vec<Wiring>,
        sub_slices_pending: Vec<String>,
        resume_hint: Option<String>,
        resolution: Option<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        parents: Vec<Parent>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        asked_gates: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reopened: Option<Reopened>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pull_request: Option<String>,
    };

    struct Parent = backlog::Parent {
        code: String,
        branch: Option<String>,
        commit_sha: Option<String>,
        landed: Option<String>,
    };

    struct Reopened = backlog::Reopened { reason: String, times: u32, };

    struct Checkpoint = super::Checkpoint { branch: String, commit_sha: String, };

    struct Wiring = super::Wiring { item_id: String, kind: Option<String>, };

    struct Nudge = super::Nudge { kind: String, message: String, };

    #[derive(Default)]
    #[serde(default)]
    struct Context = super::Context {
        manifest_hash: Option<String>,
        version: Value,
        graph_version: Option<i64>,
    };

    #[derive(Default)]
    #[serde(default)]
    struct Lease = super::Lease { expires_at: Option<String>, ttl_s: Option<Number>, };
}

impl Document for super::Projection {
    type Stored = Projection;
}
