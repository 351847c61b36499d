//! The hub's two APIs. `agent` and `admin` list the routes; `route` serves and describes them.

mod admin;
mod agent;
mod caller;
mod exchange;
mod listen;
mod monitor;
mod openapi;
mod rate;
mod route;
mod strangers;
mod transfer;

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router, middleware};

use self::monitor::{Health, Metrics};
use self::rate::RateLimiter;
use self::route::Route;
use self::strangers::Strangers;
use crate::error::Error;
use crate::hub::Hub;

/// Who may use the admin routes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdminAccess {
    /// The bearer of an admin's token.
    Token,
    /// Also whoever brings no token. For a socket that only its owner can reach.
    Owner,
}

/// What the routes of one router share.
struct Api {
    hub: Hub,
    admin_access: AdminAccess,
    limiter: RateLimiter,
}

impl Hub {
    /// The agent API under `/api/orchestrator`, and the admin API under `/api/admin`.
    pub fn router(&self, admin_access: AdminAccess) -> Router {
        let limiter = RateLimiter::new(self.options.rate_limit);
        let api = Arc::new(Api { hub: self.clone(), admin_access, limiter });
        let mount = |router: Router<_>, route: Route| router.route(&route.path, route.handler);
        routes().fold(Router::new(), mount).with_state(api)
    }

    /// All that a team's hub serves: both APIs, `/console`, `/healthz`, `/metrics` and `/openapi.json`.
    /// Callers without a token are told apart by their `ConnectInfo<SocketAddr>`.
    pub fn served_router(&self) -> Router {
        let metrics = Metrics::default();
        let strangers = Arc::new(Strangers::new(self.options.rate_limit));
        self.router(AdminAccess::Token)
            .route("/openapi.json", get(async || Json(openapi::document())))
            .merge(crate::console::served(self.clone()))
            .fallback(async || {
                Error::NotFound("the hub has no such route; see /openapi.json".into())
            })
            .layer(middleware::from_fn_with_state(strangers, strangers::limit))
            // Monitors may ask from the address of a proxy that is passing a flood on.
            .route("/metrics", get(monitor::metrics).with_state(metrics.clone()))
            .route("/healthz", get(monitor::health).with_state(Health::of(self.clone())))
            .layer(middleware::from_fn_with_state(metrics, monitor::measure))
    }
}

fn routes() -> impl Iterator<Item = Route> {
    agent::routes().into_iter().chain(admin::routes()).chain(transfer::routes())
}
