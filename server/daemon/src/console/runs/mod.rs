//! Runs in the console: their pages, what they put in the inbox, and what a person decides.

mod chart;
mod decide;
mod diff;
mod page;
mod waiting;

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::{get, post};
use maud::Markup;
use trycore_hub::console::inbox::Item;
use trycore_hub::console::parts::{self, Tone};
use trycore_hub::console::{Refusal, Visit};
use trycore_runs::Error;
use trycore_runs::run::{Run, TaskStatus};
use trycore_runs::view::Listing;

pub use self::diff::Diffs;
use super::Console;

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/runs", get(page::list))
        .route("/runs/{id}", get(page::show))
        .route("/answer", post(decide::answer))
        .route("/gate", post(decide::gate))
        .route("/steer", post(decide::steer))
}

/// How many [`items`] there are.
pub async fn waiting(console: &Console) -> Result<usize, Refusal> {
    Ok(waiting_runs(console).await?.iter().map(|run| waiting::count(run)).sum())
}

pub async fn items(console: &Console, visit: &Visit) -> Result<Vec<Item>, Refusal> {
    let mut items = Vec::new();
    for run in waiting_runs(console).await? {
        items.extend(waiting::items(console, visit, &run).await);
    }
    Ok(items)
}

/// Oldest first, so that a new one does not move what a person is reading.
async fn waiting_runs(console: &Console) -> Result<Vec<Arc<Run>>, Refusal> {
    let mut runs = Vec::new();
    for listed in listings(console).await?.iter().rev().filter(|listed| listed.waiting) {
        // One that cannot be read says so on its own page, and hides no other.
        runs.extend(console.engine.run(&listed.id).await.ok());
    }
    Ok(runs)
}

/// Looking creates no database.
async fn listings(console: &Console) -> Result<Vec<Listing>, Refusal> {
    if !console.engine.was_used() {
        return Ok(Vec::new());
    }
    console.engine.list().await.map_err(refusal)
}

fn refusal(error: Error) -> Refusal {
    match error {
        Error::Usage(_) => Refusal::invalid(error),
        Error::Refused(_) => Refusal::new(StatusCode::CONFLICT, error),
        Error::System(_) => Refusal::failed(error),
    }
}

fn href(visit: &Visit, id: &str) -> String {
    visit.href(format_args!("runs/{id}"))
}

fn task_tone(status: TaskStatus) -> Tone {
    match status {
        TaskStatus::Pending | TaskStatus::Ready => Tone::Plain,
        TaskStatus::InProgress => Tone::Busy,
        TaskStatus::Completed => Tone::Good,
        TaskStatus::Blocked => Tone::Warn,
        TaskStatus::Failed => Tone::Bad,
    }
}

fn task_badge(status: TaskStatus) -> Markup {
    parts::badge(task_tone(status), status)
}
