//! The web console: what all its pages share, and the pages about a hub.
//!
//! Whoever serves it admits a request, and attaches the [`Visit`] that [`pages`] then read. A team's
//! hub does that in `served`. The daemon does it too, and adds pages and inbox items of its own.

pub mod access;
mod board;
pub mod epic;
mod graph;
pub mod inbox;
pub mod markdown;
mod page;
pub mod parts;
mod proof;
mod served;
pub mod timeline;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

pub use self::page::{Answer, Page, Refusal, Tab, Visit};
pub(crate) use self::served::router as served;
use crate::hub::Hub;

/// The routes below a visit's base, but for `/inbox` itself, which each host assembles.
pub fn pages(hub: Hub) -> Router {
    Router::new()
        .route("/board", get(board::show))
        .route("/graph", get(graph::show))
        .route("/epics/{code}", get(epic::show))
        .merge(inbox::routes())
        .with_state(hub)
}

/// The files that every page links to. They need no key.
pub fn assets() -> Router {
    const STYLE: &str = concat!(
        include_str!("assets/frame.css"),
        include_str!("assets/content.css"),
        include_str!("assets/review.css")
    );
    let file =
        |kind: &'static str, body: &'static str| get(async move || ([(CONTENT_TYPE, kind)], body));
    Router::new()
        .route("/console/style.css", file("text/css; charset=utf-8", STYLE))
        .route("/console/live.js", file("text/javascript", include_str!("assets/live.js")))
        .route("/console/icon.svg", file("image/svg+xml", include_str!("assets/icon.svg")))
}
