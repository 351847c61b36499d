//! Pruning: for `trycore gc`, and unasked once a day.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use tokio::sync::Mutex;
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};
use trycore_base::process::Environment;
use trycore_delivery::retention::Item;
use trycore_worker::background;

use crate::api::{self, Asking, Pruning};
use crate::routing::Routes;
use crate::runs::Runs;

const INTERVAL: Duration = Duration::from_hours(24);
/// Its age is the time since the last pruning that nobody asked for.
const STAMP: &str = "pruned";

static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());

pub fn routes(runs: &Arc<Runs>) -> Router {
    Routes::of(runs)
        .serve(api::Prune, |runs, call| {
            let Asking { env, what: Pruning { dry_run } } = call.body;
            background::run(async move { prune(&runs, &env, dry_run).await })
        })
        .into_router()
}

pub async fn daily(runs: Arc<Runs>) {
    let stamp = runs.daemon.worktrees.repo.state_dir().join(STAMP);
    loop {
        let stamped = stamp.metadata().and_then(|found| found.modified()).ok();
        if stamped.and_then(|at| at.elapsed().ok()).is_none_or(|age| age >= INTERVAL) {
            // On a full disk it cannot be written, and pruning matters most.
            files::write(&stamp, "", Kind::Cache).ok();
            match prune(&runs, &Environment::of_this_process(), false).await {
                Ok(gone) if gone.is_empty() => {}
                Ok(gone) => tracing::info!("pruned {} things that were old", gone.len()),
                Err(error) => tracing::warn!("cannot prune: {error}"),
            }
        }
        tokio::time::sleep(INTERVAL / 24).await;
    }
}

async fn prune(runs: &Runs, env: &Environment, dry_run: bool) -> Result<Vec<Item>> {
    let _alone = ONE_AT_A_TIME.lock().await;
    let mut gone = runs.engine()?.prune(env, dry_run).await.map_err(Error::new)?;
    gone.extend(runs.daemon.worktrees.undo.snapshots().prune(dry_run).await?);
    Ok(gone)
}
