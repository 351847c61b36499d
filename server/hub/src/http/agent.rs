//! The agent API.

use axum::Json;
use axum::extract::Query;

use super::route::{self, Route, route};
use crate::hub::Bearer;
use crate::service::replies::Standing;

type Call = route::Call<Bearer>;

pub fn routes() -> Vec<Route> {
    [work(), context(), beyond_the_slice()].into_iter().flatten().collect()
}

fn work() -> Vec<Route> {
    vec![
        route("POST /agents/register", "Begin a session", |call: Call, Json(body)| {
            call.hub.register(&call.by, body).map(Json)
        }),
        route(
            "GET /agent/context",
            "Read the facts, the held slice and the nudges",
            |call: Call, ()| call.hub.briefing(&call.by).map(Json),
        ),
        route(
            "POST /tasks/next",
            "Claim a slice; 204 if there is no work",
            |call: Call, Json(body)| Ok(call.hub.claim(&call.by, body)?.map(Json)),
        ),
        route(
            "PUT /leases/renew",
            "Renew the lease; 409 if it is lost",
            |call: Call, Json(body)| call.hub.renew(&call.by, body).map(Json),
        ),
        route("POST /slices/{id}/verdicts", "Pass or fail a gate", |call: Call, Json(body)| {
            call.hub.verdict(&call.by, call.param("id"), body).map(Json)
        }),
        route("POST /checkpoints", "Record a commit to resume from", |call: Call, Json(body)| {
            call.hub.checkpoint(&call.by, body).map(Json)
        }),
        route("POST /slices/{id}/submit", "Submit a slice", |call: Call, Json(body)| {
            call.hub.submit(&call.by, call.param("id"), body).map(Json)
        }),
        route("GET /backlog", "List every epic, and why it waits", |call: Call, ()| {
            call.hub.backlog(&call.by).map(Json)
        }),
        route(
            "GET /landings",
            "List the archived slices that have not landed",
            |call: Call, ()| call.hub.landings(&call.by).map(Json),
        ),
        route("POST /events", "Report a batch of events", |call: Call, Json(body)| {
            call.hub.report(&call.by, body).map(Json)
        }),
        route(
            "POST /projects/{project}/mirror/transitions",
            "Mirror a state file",
            |call: Call, Json(body)| call.hub.mirror(&call.by, body).map(Json),
        ),
    ]
}

fn context() -> Vec<Route> {
    let file = |line| {
        route(line, "Read a governed file", |call: Call, Query(query)| {
            call.hub.context_file(&call.by, query).map(Json)
        })
    };
    let synced = |line| {
        route(line, "Report a finished sync", |call: Call, Json(body)| {
            call.hub.synced(&call.by, body).map(Json)
        })
    };
    vec![
        route(
            "GET /projects/{project}/context/manifest",
            "List the governed files",
            |call: Call, ()| call.hub.manifest(&call.by).map(Json),
        ),
        file("GET /projects/{project}/context/files"),
        file("GET /context/files"),
        synced("POST /projects/{project}/context/synced"),
        synced("POST /context/synced"),
    ]
}

fn beyond_the_slice() -> Vec<Route> {
    let proposal = |line| {
        route(line, "Read a proposal and its decision", |call: Call, ()| {
            call.hub.proposal(&call.by.project, call.param("id")).map(Standing::from).map(Json)
        })
    };
    vec![
        route(
            "POST /projects/{project}/context/agent-proposals",
            "Propose a governed file",
            |call: Call, Json(body)| call.hub.propose_asset(&call.by, body).map(Json),
        ),
        route(
            "POST /projects/{project}/agent/epic-proposals",
            "Propose an epic",
            |call: Call, Json(body)| call.hub.propose_epic(&call.by, body).map(Json),
        ),
        route(
            "POST /projects/{project}/agent/graph-sync-proposals",
            "Propose changes to the graph",
            |call: Call, Json(body)| call.hub.propose_graph(&call.by, body).map(Json),
        ),
        proposal("GET /projects/{project}/context/agent-proposals/{id}"),
        proposal("GET /projects/{project}/agent/epic-proposals/{id}"),
        proposal("GET /projects/{project}/agent/graph-sync-proposals/{id}"),
        route(
            "POST /releases/{line}/verdicts",
            "Judge a release gate",
            |call: Call, Json(body)| {
                call.hub.judge_release(&call.by, call.param("line"), body).map(Json)
            },
        ),
        route(
            "POST /fronts/{id}/members/{agent_key}/integration",
            "Report a merge",
            |call: Call, Json(body)| {
                call.hub.report_integration(&call.by, call.param("id"), body).map(Json)
            },
        ),
    ]
}
