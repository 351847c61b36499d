//! `trycore undo` and `trycore guard log`.

use std::sync::Arc;

use axum::Router;
use trycore_base::error::{Error, Result};
use trycore_delivery::undo::{Listed, Order, Restored};
use trycore_proto::authority::{Authority, INSIDE_RUN_VARIABLE};
use trycore_worker::worktrees::Worktrees;
use trycore_worker::{background, undo};

use crate::api::{self, Asking};
use crate::routing::{Call, Routes, admit};

pub fn routes(worktrees: &Arc<Worktrees>) -> Router {
    Routes::of(worktrees)
        .serve(api::ListSnapshots, |all, call| background::run(list(all, call)))
        .serve(api::Undo, |all, call| background::run(restore(all, call)))
        .serve(api::ReadGuardLog, |all, _| async move {
            tokio::task::spawn_blocking(move || all.guard_log.read()).await.map_err(Error::new)?
        })
        .into_router()
}

async fn list(worktrees: Arc<Worktrees>, call: Call<Option<usize>>) -> Result<Vec<Listed>> {
    let caller = call.caller()?;
    let (worktree, env) = (undo::worktree_at(&caller.root)?, undo::environment(&caller));
    worktrees.undo.snapshots().list(&worktree, &env, call.body).await
}

async fn restore(worktrees: Arc<Worktrees>, call: Call<Asking<Order>>) -> Result<Restored> {
    let caller = call.caller()?;
    // A run's agent may mend its own worktree, and no other.
    if worktrees.confiner(&caller.root).is_none() {
        admit(Authority::OutsideRuns, caller.var(INSIDE_RUN_VARIABLE))?;
    }
    let (_busy, Asking { env, what: order }) = (worktrees.errands.token(), call.body);
    worktrees.undo.snapshots().restore(&undo::worktree_at(&caller.root)?, &env, &order).await
}
