//! Whether the daemon serves a request, and the routes that end it.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use semver::Version;
use trycore_base::error::{Error, Result};
use trycore_proto::local::{self, VERSION_HEADER};
use trycore_proto::route::Nothing;

use crate::api;
use crate::daemon::{Daemon, Manner};
use crate::routing::{Call, Routes};

pub fn routes(daemon: &Arc<Daemon>) -> Router {
    Routes::of(daemon)
        .serve(api::Ping, |_, _| async { Ok(()) })
        .serve(api::HandBack, hand_back)
        .into_router()
}

pub fn exits(daemon: &Arc<Daemon>) -> Router {
    Routes::of(daemon).serve(api::Stop, stop).serve(api::Yield, make_way).into_router()
}

pub async fn admit(State(daemon): State<Arc<Daemon>>, request: Request, next: Next) -> Response {
    let refusal = if daemon.leaving.is_cancelled() || !daemon.lock.is_in_place() {
        daemon.worktrees.wake.notify_one();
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

fn caller_version(headers: &HeaderMap) -> &str {
    headers.get(VERSION_HEADER).and_then(|version| version.to_str().ok()).unwrap_or_default()
}

/// Whether version `a` is later than `b`. One that does not parse is the oldest.
fn is_newer(a: &str, b: &str) -> bool {
    Version::parse(a).ok() > Version::parse(b).ok()
}

async fn stop(daemon: Arc<Daemon>, _: Call<Nothing>) -> Result<()> {
    daemon.leaving.cancel();
    Ok(())
}

async fn make_way(daemon: Arc<Daemon>, call: Call<Nothing>) -> Result<()> {
    let (theirs, ours) = (caller_version(&call.headers), local::version());
    let outranked = match daemon.manner {
        Manner::Service => is_newer(theirs, ours),
        Manner::Detached | Manner::Foreground => !is_newer(ours, theirs),
    };
    if !outranked || !daemon.holds.is_empty() {
        return Err(Error::new("the daemon stays"));
    }
    stop(daemon, call).await
}

async fn hand_back(daemon: Arc<Daemon>, _: Call<Nothing>) -> Result<usize> {
    // From here on no chore runs, so nothing adopts the files again.
    let _hold = daemon.hold();
    daemon.leaving.cancel();
    let mut count = 0;
    for agent in daemon.worktrees.agents().into_iter().filter(|agent| !agent.is_gone()) {
        count += agent.hand_back().await?;
    }
    Ok(count)
}
