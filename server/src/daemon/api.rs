//! The route table of the local API, and what every request passes first.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use semver::Version;
use trycore_base::error::{Error, Result};
use trycore_proto::local::{self, HookEvent, OpsRequest, Reply, VERSION_HEADER};

use super::caller::{Body, MAX_BODY_BYTES};
use super::serve::Manner;
use super::{Calling, Daemon, Here, embedded, queue, status};
use crate::{console, doctor, hooks, ops, runs, turns};

pub fn router(daemon: Arc<Daemon>) -> Router {
    Router::new()
        .route("/v1/hook/{event}", post(hook))
        .route("/v1/statusline", post(statusline))
        .route("/v1/ops", post(op))
        .route("/v1/ping", get(async || ()))
        .route("/v1/status", get(status::get))
        .route("/v1/connect", post(connect))
        .route("/v1/doctor", post(doctor::examine))
        .route("/v1/outbox", get(queue::list))
        .route("/v1/outbox/flush", post(queue::flush))
        .route("/v1/outbox/retry", post(queue::retry))
        .route("/v1/outbox/drop", post(queue::drop))
        .route("/v1/outbox/hand-back", post(queue::hand_back))
        .route("/v1/hub/prepare", post(embedded::prepare))
        .route("/v1/console", post(console::open))
        .merge(turns::routes())
        .merge(runs::routes())
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(daemon.clone(), admit))
        // These serve any version, and go on while the daemon winds up.
        .route("/v1/stop", post(stop))
        .route("/v1/yield", post(make_way))
        .route("/api/{*rest}", any(embedded::forward))
        .with_state(daemon)
}

fn caller_version(headers: &HeaderMap) -> &str {
    headers.get(VERSION_HEADER).and_then(|version| version.to_str().ok()).unwrap_or_default()
}

/// Whether version `a` is later than `b`. One that does not parse is the oldest.
fn is_newer(a: &str, b: &str) -> bool {
    Version::parse(a).ok() > Version::parse(b).ok()
}

async fn admit(State(daemon): State<Arc<Daemon>>, request: Request, next: Next) -> Response {
    let refusal = if daemon.leaving.is_cancelled() || !daemon.lock.is_in_place() {
        daemon.wake.notify_one();
        Some(local::STATUS_LEAVING)
    } else {
        let outdated = is_newer(caller_version(request.headers()), local::version());
        (outdated && daemon.holds.is_empty()).then_some(local::STATUS_OUTDATED)
    };
    daemon.stay_awake();
    let mut response = match refusal.and_then(|status| StatusCode::from_u16(status).ok()) {
        Some(status) => {
            (status, "the daemon is making way for another; run this again").into_response()
        }
        None => next.run(request).await,
    };
    response.headers_mut().insert(VERSION_HEADER, HeaderValue::from_static(local::version()));
    response
}

/// An empty body stands for the commonest reply: exit 0 and nothing to print.
fn respond(reply: Reply) -> Response {
    if reply == Reply::default() { ().into_response() } else { Json(reply).into_response() }
}

async fn hook(
    State(daemon): State<Arc<Daemon>>,
    Path(event): Path<HookEvent>,
    Calling(caller): Calling,
    Body(payload): Body,
) -> Response {
    respond(hooks::handle(daemon, event, caller, payload).await)
}

async fn statusline(
    State(daemon): State<Arc<Daemon>>,
    Calling(caller): Calling,
    Body(payload): Body,
) -> Response {
    respond(hooks::status_line(&daemon, &caller, &payload).await)
}

async fn op(
    State(daemon): State<Arc<Daemon>>,
    Calling(caller): Calling,
    Body(body): Body,
) -> Result<Response> {
    let request: OpsRequest = serde_json::from_slice(&body).map_err(Error::new)?;
    if daemon.confiner(&caller.root).is_some() {
        return Ok(respond(ops::refuse_in_task()));
    }
    Ok(respond(ops::run(&daemon, caller, request).await))
}

async fn connect(
    State(daemon): State<Arc<Daemon>>,
    Here { caller, agent }: Here,
) -> Json<Vec<String>> {
    agent.follow(&caller);
    let connecting = agent.clone();
    let mut warnings = daemon
        .errand(ops::PATIENCE, async move { connecting.connect().await })
        .await
        .unwrap_or_default();
    warnings.extend(agent.situation(agent.settings()).warnings());
    Json(warnings)
}

async fn stop(State(daemon): State<Arc<Daemon>>) {
    daemon.leaving.cancel();
}

/// Exits for a newer version or a service unit, but never for an older version or during a run.
async fn make_way(State(daemon): State<Arc<Daemon>>, headers: HeaderMap) -> Result<()> {
    let (theirs, ours) = (caller_version(&headers), local::version());
    let outranked = match daemon.manner {
        Manner::Service => is_newer(theirs, ours),
        Manner::Detached | Manner::Foreground => !is_newer(ours, theirs),
    };
    if !outranked || !daemon.holds.is_empty() {
        return Err(Error::new("the daemon stays"));
    }
    daemon.leaving.cancel();
    Ok(())
}
