//! How the three known states of the protocol differ in their routes and replies.

use serde_json::{Value, json};

use super::model::Outcome;
use super::{Model, PROJECT_ID, Response, Route, Slice};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// What harness 0.11 expects: flat errors, plain lists, the older ack.
    Early,
    /// What harness 0.20 expects: errors under `detail`, and the alternative key names.
    Later,
    /// What a deployed hub was seen to do. It alone counts an id once across routes.
    Live,
}

/// The causes of a 409 on a claim.
#[derive(Clone, Copy, Debug)]
pub enum Conflict {
    Drift,
    Contention,
    ContextUnresolvable,
    CrossProject,
}

impl Dialect {
    pub const ALL: [Dialect; 3] = [Dialect::Early, Dialect::Later, Dialect::Live];

    pub(super) fn prefix(self) -> &'static str {
        if self == Dialect::Live { "/api/orchestrator" } else { "" }
    }

    /// The route for a method and the decoded segments after the prefix, with its variable parts.
    pub(super) fn route<'a>(self, method: &str, path: &[&'a str]) -> (Route, Vec<&'a str>) {
        let only_if = |served: bool, route| if served { route } else { Route::Moved };
        let live = self == Dialect::Live;
        let route = match (method, path) {
            ("POST", ["agents", "register"]) => Route::Register,
            ("GET", ["agent", "context"]) => Route::Context,
            ("POST", ["tasks", "next"]) => Route::Claim,
            ("PUT", ["leases", "renew"]) => Route::Renew,
            ("POST", ["checkpoints"]) => Route::Checkpoint,
            ("POST", ["events"]) => Route::Events,
            ("GET", ["context", "files"]) => only_if(live, Route::File),
            ("POST", ["context", "synced"]) => only_if(!live, Route::Synced),
            (_, ["projects", PROJECT_ID, rest @ ..]) => match (method, rest) {
                ("GET", ["context", "manifest"]) => Route::Manifest,
                ("GET", ["context", "files"]) => only_if(!live, Route::File),
                ("POST", ["context", "synced"]) => only_if(live, Route::Synced),
                ("POST", ["context", "agent-proposals"]) => Route::AssetProposal,
                ("POST", ["agent", "epic-proposals"]) => Route::EpicProposal,
                ("POST", ["mirror", "transitions"]) => Route::Mirror,
                _ => Route::Unknown,
            },
            ("POST", ["slices", id, "verdicts"]) => return (Route::Verdict, vec![id]),
            ("POST", ["slices", id, "submit"]) => return (Route::Submit, vec![id]),
            ("POST", ["releases", line, "verdicts"]) => return (Route::ReleaseVerdict, vec![line]),
            ("POST", ["fronts", id, "members", agent, "integration"]) => {
                return (Route::FrontIntegration, vec![id, agent]);
            }
            _ => Route::Unknown,
        };
        (route, Vec::new())
    }

    pub fn error(self, status: u16, reason: &str) -> Response {
        let key = if self == Dialect::Early { "reason" } else { "detail" };
        Response::json(status, json!({ key: reason }))
    }

    pub fn conflict(self, conflict: Conflict, manifest_hash: &str) -> Response {
        let (literal, detail) = match conflict {
            Conflict::Drift => ("drift", json!({"manifest_hash": manifest_hash})),
            Conflict::Contention => ("contention", json!("Contención al reclamar; reintenta")),
            Conflict::ContextUnresolvable => {
                ("context_unresolvable", json!({"message": "No hay trabajo sin contexto vigente"}))
            }
            Conflict::CrossProject => ("cross_project", json!("El token es de otro proyecto")),
        };
        match self {
            Dialect::Early => self.error(409, literal),
            _ => Response::json(409, json!({"detail": detail})),
        }
    }

    /// An error with a code and further fields.
    pub fn coded_error(self, status: u16, body: Value) -> Response {
        Response::json(status, if self == Dialect::Early { body } else { json!({"detail": body}) })
    }

    pub(super) fn manifest(self, hash: String, entries: Vec<Value>) -> Value {
        let key = if self == Dialect::Live { "asset_versions" } else { "files" };
        json!({"manifest_hash": hash, key: entries})
    }

    pub(super) fn ack(self, outcomes: Vec<(Value, Outcome)>) -> Value {
        let mut ack = json!({"accepted": [], "duplicates": [], "rejected": []});
        let mut results = Vec::new();
        for (id, outcome) in outcomes {
            let (list, status, reason) = match outcome {
                Outcome::Accepted => ("accepted", "accepted", None),
                Outcome::Duplicate => ("duplicates", "duplicate", None),
                Outcome::Refused(_, reason) => ("rejected", "rejected", Some(reason)),
            };
            results.push(json!({"client_event_id": id, "status": status, "reason": reason}));
            let refused = reason.map(|reason| json!({"client_event_id": id, "reason": reason}));
            ack[list].as_array_mut().unwrap().push(refused.unwrap_or(id));
        }
        if self == Dialect::Early { json!({"results": results}) } else { ack }
    }
}

pub(super) fn claim(model: &Model, slice: &Slice) -> Value {
    let mut claim = json!({
        "slice_id": slice.id, "epic_code": slice.code, "epic_title": slice.title,
        "files_scope": ["src/pay/**"], "docs_ref": "docs/pay.md", "phase": slice.phase,
        "gates": slice.gates, "manifest_hash": model.manifest_hash(), "checkpoint": slice.checkpoint,
    });
    let rest = match model.dialect {
        Dialect::Live => json!({
            "stories": [{"code": "HU-001", "acceptance_ref": "docs/pay.md#card"}],
            "branch_base": "feature/pay-by-card", "openspec_change": null,
            "lease_expires_at": model.lease_expiry(), "ttl_s": model.lease_ttl_s,
        }),
        _ => json!({
            "stories": ["HU-001"], "branch_base": "main", "openspec_change": "pay-by-card",
            "lease": {"ttl_s": model.lease_ttl_s, "expires_at": model.lease_expiry()},
        }),
    };
    claim.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
    claim
}

pub(super) fn context(model: &Model, slice: Option<&Slice>) -> Value {
    let (hash, version) = (model.manifest_hash(), model.context_version);
    let (expiry, ttl) = (slice.map(|_| model.lease_expiry()), model.lease_ttl_s);
    let slice = slice.map(|slice| active_slice(model.dialect, slice));
    let facts = json!({
        "scaffold_confirmed": model.scaffold_confirmed, "project_kind": "brownfield",
        "design_source_applies": model.design_source_applies,
        "design_source_confirmed": model.design_source_confirmed, "foundation": null,
    });
    match model.dialect {
        Dialect::Early => json!({
            "project": facts, "active_slice": slice, "nudges": nudges(model),
            "context": {"manifest_hash": hash, "version": version, "graph_version": model.graph_version},
            "lease": {"expires_at": expiry, "ttl_s": ttl},
        }),
        Dialect::Later => json!({
            "project": {
                "scaffold": {"confirmed": model.scaffold_confirmed}, "foundation": {"done": false},
                "design_source": {
                    "applies": model.design_source_applies, "confirmed": model.design_source_confirmed,
                },
            },
            "project_kind": "brownfield", "slice": slice.unwrap_or(json!({})), "nudges": nudges(model),
            "manifest_hash": hash, "context_version": version, "graph_version": model.graph_version,
            "lease_expires_at": expiry, "lease_ttl_s": ttl,
        }),
        Dialect::Live => json!({
            "project_facts": facts, "active_slice": slice, "nudges": nudges(model),
            "manifest_hash": hash, "context_version": version, "graph_version": model.graph_version,
            "lease": {"expires_at": expiry, "ttl_s": ttl},
        }),
    }
}

fn active_slice(dialect: Dialect, slice: &Slice) -> Value {
    let Slice { id, code, title, phase, gates, checkpoint, wiring, resume_hint, .. } = slice;
    let failing = wiring.iter().filter(|item| item["status"] == "failing");
    let failing: Vec<_> = failing.map(|item| &item["item_id"]).collect();
    match dialect {
        Dialect::Early => json!({
            "slice_id": id, "epic_code": code, "epic_title": title, "hus": ["HU-001"],
            "phase": phase, "gates": gates, "resume_hint": resume_hint,
            "wiring_failing": failing.iter().map(|id| json!({"item_id": id})).collect::<Vec<_>>(),
        }),
        Dialect::Later => json!({
            "id": id, "epica": code, "epic_title": title, "stories": [{"id": "HU-001"}],
            "phase": phase, "gates": gates, "checkpoint": checkpoint, "wiring_checklist": wiring,
            "openspec_change": "pay-by-card", "session_continuity": {"resume_hint": resume_hint},
        }),
        Dialect::Live => json!({
            "slice_id": id, "epic_code": code, "stories": [{"code": "HU-001"}],
            "phase": phase, "gates": gates, "checkpoint": checkpoint, "wiring_failing": failing,
            "branch_base": "feature/pay-by-card", "resume_hint": resume_hint, "resolution": null,
        }),
    }
}

fn nudges(model: &Model) -> Value {
    let Model { unreflected, unreleased, .. } = model;
    if model.dialect == Dialect::Early {
        let lists =
            [("reflect", "to reflect on", unreflected), ("release_gate", "to release", unreleased)];
        let due = lists.into_iter().filter(|(_, _, codes)| !codes.is_empty());
        return due
            .map(
                |(kind, verb, codes)| json!({"kind": kind, "message": format!("{codes:?} {verb}")}),
            )
            .collect();
    }
    let list =
        |codes: &[String]| codes.iter().map(|code| json!({"epic_code": code})).collect::<Value>();
    json!({
        "slices_sin_reflexion": list(unreflected), "epicas_sin_release": list(unreleased),
        "gates_abiertos": [], "epicas_aprobadas_sin_reclamar": [],
        "total": unreflected.len() + unreleased.len(),
    })
}
