//! Hosts the engine of teams and runs.

pub mod api;
mod host;
mod queue;
pub mod settings;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use directories::ProjectDirs;
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_runs::Engine;
use trycore_runs::topology::{Access, Topology};

pub use self::api::routes;
use self::host::Hosting;
pub use self::settings::checks;
use crate::daemon::Daemon;

#[derive(Default)]
pub struct Runs(OnceLock<Arc<Engine>>);

pub fn engine(daemon: &Arc<Daemon>) -> Result<Arc<Engine>> {
    let folders = ProjectDirs::from("", "", "trycore").ok_or_else(|| {
        Error::new("runs keep their worktrees in a home folder").hint("Set HOME.")
    })?;
    let create = || {
        let hosting = Arc::new(Hosting::new(daemon.clone()));
        let worktrees = folders.data_local_dir().join("worktrees").join(daemon.endpoint.name());
        Engine::new(hosting.clone(), hosting, daemon.repo.state_dir(), worktrees)
    };
    Ok(daemon.runs.0.get_or_init(create).clone())
}

/// What a profile gives a CLI outside any run. With no `name`, the one that its workspace uses.
pub async fn access(
    daemon: &Arc<Daemon>,
    (provider, name): (&str, Option<&str>),
    root: &Path,
    env: &Environment,
) -> Result<Access> {
    let engine = engine(daemon)?;
    let topology =
        if engine.was_used() { engine.roster(env).await?.topology } else { Topology::default() };
    let access = topology.profile_or_default(provider, name)?.access(root, env).await;
    access.map_err(|why| Error::new(format!("the profile has no key: {why}")))
}

/// Picks up what the last daemon left, and stops every execution when this one leaves.
pub async fn on_start(daemon: Arc<Daemon>) {
    let Ok(engine) = engine(&daemon) else { return };
    let recover = async {
        if let Err(error) = engine.recover(&Environment::of_this_process()).await {
            tracing::error!("{error}");
        }
    };
    let stop = async {
        daemon.leaving.cancelled().await;
        engine.stop_all().await;
    };
    tokio::join!(recover, stop);
}
