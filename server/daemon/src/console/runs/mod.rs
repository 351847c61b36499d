//! Runs in the console: their pages, what they put in the inbox, and what a person decides.

mod chart;
mod decide;
mod page;
mod stalled;
mod steer;
mod waiting;
mod words;

use std::collections::HashSet;
use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use maud::Markup;
use trycore_hub::console::parts::{self, Tone};
use trycore_hub::console::{Refusal, Visit};
use trycore_runs::Error;
use trycore_runs::run::{Run, Status, TaskStatus};
use trycore_runs::view::Listing;

pub use self::waiting::{count, items};
use super::Console;
use crate::api::ParkedEpic;

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/runs", get(page::list))
        .route("/runs/{id}", get(page::show))
        .route("/answer", post(decide::answer))
        .route("/gate", post(decide::gate))
        .route("/steer", post(steer::steer))
}

/// The runs that may need a person, oldest first. That of a slice matters only while this clone
/// holds the slice and no later run has taken it up, or while it is among the `parked`.
pub async fn pending(console: &Console, parked: &[ParkedEpic]) -> Result<Vec<Arc<Run>>, Refusal> {
    let (mut runs, mut held) = (Vec::new(), held_slices(console));
    for listed in listings(console).await? {
        let may_be_stalled = match (&listed.slice, listed.status) {
            _ if parked.iter().any(|epic| epic.run.as_ref() == Some(&listed.id)) => false,
            (Some(slice), _) if !held.remove(slice) => continue,
            (_, Status::Cancelled) | (None, Status::Completed) => false,
            _ => !listed.executing,
        };
        if listed.waiting || may_be_stalled {
            // One that cannot be read says so on its own page, and hides no other.
            runs.extend(console.engine.run(&listed.id).await.ok().filter(|run| count(run) > 0));
        }
    }
    runs.reverse();
    Ok(runs)
}

fn held_slices(console: &Console) -> HashSet<String> {
    let records = console.daemon.worktrees.agents().into_iter().map(|agent| agent.view.record());
    records.filter_map(|it| Some(it.projection.active_slice.as_ref()?.slice_id.clone())).collect()
}

/// Looking creates no database.
pub async fn listings(console: &Console) -> Result<Vec<Listing>, Refusal> {
    if !console.engine.was_used() {
        return Ok(Vec::new());
    }
    console.engine.list().await.map_err(refusal)
}

fn refusal(error: Error) -> Refusal {
    match error {
        Error::Usage(_) => Refusal::invalid(error),
        Error::Refused(_) => Refusal::conflict(error),
        Error::System(_) => Refusal::failed(error),
    }
}

pub fn href(visit: &Visit, id: &str) -> String {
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
