//! Every handler of the local API in one router, and what each request passes first.

mod agents;
mod doctor;
mod hub;
mod land;
mod lifecycle;
mod undo;
mod work;

use std::sync::Arc;

use axum::Router;
use axum::middleware;

use crate::daemon::Daemon;
use crate::runs::{self, Runs};
use crate::work::Work;
use crate::{console, gc, turns};

pub fn router(daemon: &Arc<Daemon>, runs: &Arc<Runs>) -> Router {
    let work = Work::new(runs);
    agents::routes(&daemon.worktrees)
        .merge(undo::routes(&daemon.worktrees))
        .merge(lifecycle::routes(daemon))
        .merge(hub::routes(daemon))
        .merge(gc::routes(runs))
        .merge(doctor::routes(runs))
        .merge(land::routes(runs))
        .merge(work::routes(&work))
        .merge(console::routes(&work))
        .merge(turns::routes(runs))
        .merge(runs::routes(runs))
        .layer(middleware::from_fn_with_state(daemon.clone(), lifecycle::admit))
        // These serve any version, and go on while the daemon winds up.
        .merge(lifecycle::exits(daemon))
        .merge(hub::mount(daemon))
}
