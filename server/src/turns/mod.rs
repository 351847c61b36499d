//! Hosts single turns of agent CLIs.

use std::sync::Arc;

use axum::Router;

use crate::daemon::Daemon;

#[derive(Default)]
pub struct Turns {}

pub fn routes() -> Router<Arc<Daemon>> {
    Router::new()
}
