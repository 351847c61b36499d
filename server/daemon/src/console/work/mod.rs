//! The backlog's work in the console: its digest, what it puts in the inbox, and a person's orders.

mod items;
mod orders;
mod page;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use maud::{Markup, html};
use trycore_base::error::Result;
use trycore_base::process::Environment;
use trycore_hub::console::{Visit, epic};
use trycore_proto::local::Caller;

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

    fn as_opener(&self) -> (Caller, Environment) {
        let (root, env) = (&self.daemon.worktrees.repo.root, self.opener.lock().env.clone());
        (crate::runs::caller(root, root, &env), env)
    }

    /// An epic has a page only with the embedded hub.
    fn epic_link(&self, visit: &Visit, code: &str) -> Markup {
        html! { @if self.hub.is_some() { (epic::link(visit, code)) } @else { (code) } }
    }
}
