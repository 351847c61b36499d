//! What is asked of a worktree's agent: hooks, ops, its status and its outbox.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use trycore_base::error::{Error, Result};
use trycore_proto::local::{HookEvent, Reply};
use trycore_worker::status::Status;
use trycore_worker::worktrees::Worktrees;
use trycore_worker::{hooks, ops};

use crate::api;
use crate::routing::{Body, Routes, caller};

pub fn routes(worktrees: &Arc<Worktrees>) -> Router {
    let forwarded = Router::new()
        .route("/v1/hook/{event}", post(hook))
        .route("/v1/statusline", post(statusline))
        .route("/v1/ops", post(op))
        .with_state(worktrees.clone());
    Routes::of(worktrees)
        .serve(
            api::Status,
            |all, call| async move { Status::for_caller(&all, &call.caller()?).await },
        )
        .serve(api::Connect, |all, call| async move { all.connect(&call.caller()?).await })
        .serve(api::ListOutbox, |all, call| async move { all.list_outbox(&call.caller()?).await })
        .serve(api::FlushOutbox, |all, call| async move { all.flush(&call.caller()?).await })
        .serve(
            api::RetryEvents,
            |all, call| async move { all.retry(&call.caller()?, &call.body).await },
        )
        .serve(api::DropEvents, |all, call| async move {
            all.discard(&call.caller()?, &call.body).await
        })
        .into_router()
        .merge(forwarded)
}

/// An empty body stands for the commonest reply: exit 0 and nothing to print.
fn respond(reply: Reply) -> Response {
    if reply == Reply::default() { ().into_response() } else { Json(reply).into_response() }
}

async fn hook(
    State(worktrees): State<Arc<Worktrees>>,
    Path(event): Path<HookEvent>,
    headers: HeaderMap,
    Body(payload): Body,
) -> Result<Response> {
    const LARGE_BYTES: usize = 64 << 10;
    let is_large = payload.len() > LARGE_BYTES;
    let reply = hooks::handle(worktrees, event, caller(&headers)?, payload).await;
    if is_large {
        tokio::task::spawn_blocking(crate::platform::return_freed_memory);
    }
    Ok(respond(reply))
}

async fn statusline(
    State(worktrees): State<Arc<Worktrees>>,
    headers: HeaderMap,
    Body(payload): Body,
) -> Result<Response> {
    Ok(respond(hooks::status_line(&worktrees, &caller(&headers)?, &payload).await))
}

async fn op(
    State(worktrees): State<Arc<Worktrees>>,
    headers: HeaderMap,
    Body(body): Body,
) -> Result<Response> {
    let request = serde_json::from_slice(&body).map_err(Error::new)?;
    Ok(respond(ops::run(&worktrees, caller(&headers)?, request).await))
}
