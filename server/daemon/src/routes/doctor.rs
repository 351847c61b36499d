//! The checks of `doctor` that only the daemon can make.

use std::sync::Arc;

use axum::Router;
use trycore_runs::Unreadable;
use trycore_setup::doctor::{self, Check};

use crate::api;
use crate::routing::Routes;
use crate::runs::Runs;

const STORED_RUNS: &str = "stored runs";

pub fn routes(runs: &Arc<Runs>) -> Router {
    Routes::of(runs)
        .serve(api::Doctor, |runs, call| async move {
            let mut checks = doctor::examine(&runs.daemon.worktrees, &call.caller()?).await?;
            checks.extend(stored_runs(&runs).await);
            Ok(checks)
        })
        .into_router()
}

/// A check for each run that is damaged.
async fn stored_runs(runs: &Runs) -> Vec<Check> {
    let Ok(engine) = runs.engine() else { return Vec::new() };
    let check = |Unreadable { why, mended, .. }| {
        let remedy = match mended {
            true => "It has now been written again, from the run's log.",
            false => "Begin a new run for what is left of its work.",
        };
        Check::fail(STORED_RUNS, why, remedy)
    };
    match engine.unreadable().await {
        Ok(damaged) => damaged.into_iter().map(check).collect(),
        Err(error) => vec![Check::fail(STORED_RUNS, error, "Until then no run can be used.")],
    }
}
