//! The admin API. `?project=` picks the project on every route.

use axum::Json;
use axum::extract::Query;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use trycore_proto::event::MAX_TEXT_CHARS;

use super::route::{self, Route, route};
use crate::hub::Person;
use crate::model::epic::Draft;
use crate::model::front::FrontStatus;
use crate::model::proposal::Overwrite;
use crate::model::schema::Name;

type Call = route::Call<Person>;

const AUDIT_ENTRIES: u32 = 100;

#[derive(Deserialize, JsonSchema)]
struct NewProject {
    #[schemars(with = "Name")]
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct FactValue {
    value: Value,
}

#[derive(Deserialize, JsonSchema)]
struct Latest {
    #[schemars(range(max = u32::MAX))]
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct FilePath {
    path: String,
}

#[derive(Deserialize, JsonSchema)]
struct Approval {
    /// The code for a proposed epic.
    code: Option<String>,
    /// Approve it although what it replaces has changed since it was made.
    #[serde(default)]
    force: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Rejection {
    #[schemars(length(min = 1, max = MAX_TEXT_CHARS))]
    reason: String,
}

#[derive(Deserialize, JsonSchema)]
struct Note {
    /// For the agent that claims the epic next.
    #[serde(default)]
    note: String,
}

#[derive(Deserialize, JsonSchema)]
struct FrontMove {
    status: FrontStatus,
    /// Close it although members are not merged.
    #[serde(default)]
    force: bool,
}

pub fn routes() -> Vec<Route> {
    [projects(), access(), epics(), context(), decisions()].into_iter().flatten().collect()
}

fn projects() -> Vec<Route> {
    vec![
        route("GET /projects", "List the projects", |call: Call, ()| call.hub.projects().map(Json)),
        route("POST /projects", "Create a project", |call: Call, Json(NewProject { id })| {
            call.hub.create_project(&call.by, &id).map(Json)
        }),
        route("GET /project", "Read the facts and settings", |call: Call, ()| {
            call.hub.project(&call.by).map(Json)
        }),
        route("PATCH /project", "Change the settings", |call: Call, Json(body)| {
            call.hub.configure(&call.by, body).map(Json)
        }),
        route("GET /facts", "Read the facts", |call: Call, ()| {
            Ok(Json(call.hub.project(&call.by)?.facts))
        }),
        route("PUT /facts/{name}", "State a fact", |call: Call, Json(FactValue { value })| {
            call.hub.set_fact(&call.by, call.param("name"), &value).map(Json)
        }),
        route("POST /carryover", "Take finished epics and facts", |call: Call, Json(body)| {
            call.hub.carry_over(&call.by, body).map(Json)
        }),
        route("POST /cutover", "End dual mode", |call: Call, ()| {
            call.hub.cutover(&call.by).map(Json)
        }),
        route("DELETE /cutover", "Take mirrors again", |call: Call, ()| {
            call.hub.undo_cutover(&call.by).map(Json)
        }),
    ]
}

fn access() -> Vec<Route> {
    vec![
        route("GET /tokens", "List the tokens", |call: Call, ()| {
            call.hub.tokens(&call.by).map(Json)
        }),
        route("POST /tokens", "Create a token", |call: Call, Json(body)| {
            call.hub.create_token(&call.by, body).map(Json)
        }),
        route("DELETE /tokens/{id}", "Revoke a token, by id or name", |call: Call, ()| {
            call.hub.revoke_token(&call.by, call.param("id")).map(Json)
        }),
        route(
            "GET /audit",
            "Read the latest of the audit log",
            |call: Call, Query(Latest { limit })| {
                call.hub.audit_log(&call.by, limit.unwrap_or(AUDIT_ENTRIES)).map(Json)
            },
        ),
    ]
}

fn epics() -> Vec<Route> {
    vec![
        route("GET /board", "Read every epic with its slice", |call: Call, ()| {
            call.hub.board(&call.by).map(Json)
        }),
        route("GET /events", "Read a page of the event log", |call: Call, Query(query)| {
            call.hub.timeline(&call.by, &query).map(Json)
        }),
        route("POST /import", "Add and change many epics", |call: Call, Json(body)| {
            call.hub.import(&call.by, body).map(Json)
        }),
        route("POST /revisions", "Add, change and remove many epics", |call: Call, Json(body)| {
            call.hub.revise(&call.by, body).map(Json)
        }),
        route("POST /epics", "Add an epic", |call: Call, Json(body)| {
            call.hub.add_epic(&call.by, body).map(Json)
        }),
        route("GET /epics/{code}", "Read an epic", |call: Call, ()| {
            call.hub.card(&call.by, call.param("code")).map(Json)
        }),
        route("PATCH /epics/{code}", "Change an epic", |call: Call, Json(body)| {
            call.hub
                .edit_epic(&call.by, Draft { code: call.param("code").to_owned(), ..body })
                .map(Json)
        }),
        route("DELETE /epics/{code}", "Remove an epic", |call: Call, ()| {
            call.hub.remove_epic(&call.by, call.param("code")).map(Json)
        }),
        route(
            "POST /epics/{code}/release",
            "Take a slice from its holder, or let a parked one go on",
            |call: Call, Json(Note { note })| {
                call.hub.release_with_note(&call.by, call.param("code"), note).map(Json)
            },
        ),
        route(
            "POST /epics/{code}/reopen",
            "Make an archived or parked epic ready again",
            |call: Call, Json(Note { note })| {
                call.hub.reopen(&call.by, call.param("code"), &note).map(Json)
            },
        ),
    ]
}

fn context() -> Vec<Route> {
    vec![
        route("PUT /context", "Publish the governed context", |call: Call, Json(body)| {
            call.hub.publish(&call.by, body).map(Json)
        }),
        route(
            "DELETE /context/files",
            "Remove a governed file",
            |call: Call, Query(FilePath { path })| call.hub.unpublish(&call.by, &path).map(Json),
        ),
        route("GET /context/versions", "List the context's versions", |call: Call, ()| {
            call.hub.context_versions(&call.by).map(Json)
        }),
        route("GET /context/drift", "Read which agents lack the context", |call: Call, ()| {
            call.hub.drift(&call.by).map(Json)
        }),
    ]
}

fn decisions() -> Vec<Route> {
    vec![
        route("GET /inbox", "Read what waits for a person", |call: Call, ()| {
            call.hub.inbox(&call.by).map(Json)
        }),
        route("POST /epics/{code}/resolution", "Answer an escalation", |call: Call, Json(body)| {
            call.hub.resolve(&call.by, call.param("code"), body).map(Json)
        }),
        route("GET /proposals", "List the proposals", |call: Call, ()| {
            call.hub.proposals(&call.by).map(Json)
        }),
        route("GET /proposals/{id}", "Read a proposal", |call: Call, ()| {
            call.hub.proposal(&call.by.project, call.param("id")).map(Json)
        }),
        route(
            "POST /proposals/{id}/approve",
            "Approve a proposal",
            |call: Call, Json(Approval { code, force })| {
                let may = if force { Overwrite::Anything } else { Overwrite::Basis };
                call.hub.approve_over(&call.by, call.param("id"), code, &may).map(Json)
            },
        ),
        route(
            "POST /proposals/{id}/reject",
            "Reject a proposal",
            |call: Call, Json(Rejection { reason })| {
                call.hub.reject(&call.by, call.param("id"), reason).map(Json)
            },
        ),
        route("GET /releases", "List the release lines", |call: Call, ()| {
            call.hub.releases(&call.by).map(Json)
        }),
        route("GET /releases/{line}", "Read a release line", |call: Call, ()| {
            call.hub.release(&call.by, call.param("line")).map(Json)
        }),
        route("POST /releases/{line}/close", "Close a release line", |call: Call, ()| {
            call.hub.close_release(&call.by, call.param("line")).map(Json)
        }),
        route("GET /fronts", "List the fronts", |call: Call, ()| {
            call.hub.fronts(&call.by).map(Json)
        }),
        route("POST /fronts", "Plan a front", |call: Call, Json(body)| {
            call.hub.plan_front(&call.by, body).map(Json)
        }),
        route(
            "PATCH /fronts/{id}",
            "Open, drain or close a front",
            |call: Call, Json(FrontMove { status, force })| {
                call.hub.move_front(&call.by, call.param("id"), status, force).map(Json)
            },
        ),
    ]
}
