//! The embedded hub on the daemon's socket.

use std::sync::Arc;

use axum::Json;
use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use tower::ServiceExt;
use trycore_base::error::{Error, Result};
use trycore_proto::authority::CommandLine;
use trycore_proto::route::Nothing;

use crate::api;
use crate::daemon::Daemon;
use crate::routing::{self, Call, Routes};

pub fn routes(daemon: &Arc<Daemon>) -> Router {
    Routes::of(daemon).serve(api::PrepareHub, prepare).into_router()
}

pub fn mount(daemon: &Arc<Daemon>) -> Router {
    Router::new().route("/api/{*rest}", any(forward)).with_state(daemon.clone())
}

async fn prepare(daemon: Arc<Daemon>, _: Call<Nothing>) -> Result<()> {
    if !daemon.worktrees.setup.is_embedded() {
        return Err(Error::new("this repository does not use the embedded hub")
            .hint("Name its hub with --url, and set TRYCORE_ADMIN_TOKEN."));
    }
    daemon.hub.get().await?;
    daemon.worktrees.catch_up_with_hub().await;
    Ok(())
}

async fn forward(State(daemon): State<Arc<Daemon>>, request: Request) -> Response {
    let is_decision = request.uri().path().starts_with("/api/admin") && !request.method().is_safe();
    if is_decision {
        let authority = CommandLine::of("hub epic add").authority();
        if let Err(error) = routing::admit(authority, routing::run_of(request.headers()).as_deref())
        {
            let refusal = serde_json::json!({ "message": error.to_string() });
            return (StatusCode::UNPROCESSABLE_ENTITY, Json(refusal)).into_response();
        }
    }
    let router = match daemon.hub.router().await {
        Ok(router) => router,
        Err(error) => return (StatusCode::SERVICE_UNAVAILABLE, error.to_string()).into_response(),
    };
    // The path parameters of our own route would be mistaken for the hub's.
    let (mut parts, body) = request.into_parts();
    parts.extensions.clear();
    let Ok(response) = router.oneshot(Request::from_parts(parts, body)).await;
    if is_decision && response.status().is_success() {
        daemon.worktrees.catch_up_with_hub().await;
    }
    response
}
