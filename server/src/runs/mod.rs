//! Hosts the engine of teams and runs.

use std::sync::Arc;

use axum::Router;

use crate::daemon::Daemon;
use crate::doctor::Check;
use crate::layout::Layout;

#[derive(Default)]
pub struct Runs {}

pub fn routes() -> Router<Arc<Daemon>> {
    Router::new()
}

/// Runs once, when the daemon has begun to listen.
pub async fn on_start(_: Arc<Daemon>) {}

/// What `doctor` says of the run settings.
pub fn checks(_: &Layout) -> Vec<Check> {
    Vec::new()
}
