//! The backlog's work in the console: its digest, what it puts in the inbox, and a person's orders.

mod items;
mod last;
mod orders;
mod page;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use trycore_base::error::Result;

pub use self::items::{halt, halted, parked};
use super::Console;
use crate::api::Digest;

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/work", get(page::show))
        .route("/work/start", post(orders::start))
        .route("/work/stop", post(orders::stop))
        .route("/work/retry", post(orders::retry))
        .route("/work/add", post(orders::add))
}

impl Console {
    pub(super) async fn digest(&self) -> Result<Digest> {
        let (caller, env) = self.as_opener();
        self.work.status(caller, env).await
    }
}
