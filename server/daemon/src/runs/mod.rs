//! Hosts the engine of teams and runs.

mod guards;
mod host;
mod queue;
mod routes;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use directories::ProjectDirs;
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_runs::Engine;
use trycore_runs::topology::{Access, Topology};

pub use self::guards::guards;
use self::host::Hosting;
pub use self::host::caller;
pub use self::queue::work_of;
pub use self::routes::routes;
use crate::daemon::Daemon;

pub struct Runs {
    pub daemon: Arc<Daemon>,
    engine: OnceLock<Arc<Engine>>,
}

impl Runs {
    pub fn new(daemon: &Arc<Daemon>) -> Arc<Runs> {
        Arc::new(Runs { daemon: daemon.clone(), engine: OnceLock::new() })
    }

    pub fn engine(&self) -> Result<Arc<Engine>> {
        let folders = ProjectDirs::from("", "", "trycore").ok_or_else(|| {
            Error::new("runs keep their worktrees in a home folder").hint("Set HOME.")
        })?;
        let verifier = self.daemon.worktrees.verifier()?;
        let create = || {
            let (hosting, all) =
                (Arc::new(Hosting::new(self.daemon.clone(), verifier)), &self.daemon.worktrees);
            let worktrees = folders.data_local_dir().join("worktrees").join(all.endpoint.name());
            Engine::new(hosting.clone(), hosting, all.repo.state_dir(), worktrees)
        };
        Ok(self.engine.get_or_init(create).clone())
    }

    /// What a profile gives a CLI outside any run. With no `name`, the one that its workspace uses.
    pub async fn access(
        &self,
        (provider, name): (&str, Option<&str>),
        root: &Path,
        env: &Environment,
    ) -> Result<Access> {
        let engine = self.engine()?;
        let topology = if engine.was_used() {
            engine.roster(env).await?.topology
        } else {
            Topology::default()
        };
        let access = topology.profile_or_default(provider, name)?.access(root, env).await;
        access.map_err(|why| Error::new(format!("the profile has no key: {why}")))
    }

    /// Picks up what the last daemon left, and stops every execution when this one leaves.
    pub async fn attend(self: Arc<Self>) {
        let Ok(engine) = self.engine() else { return };
        let recover = async {
            if let Err(error) = engine.recover(&Environment::of_this_process()).await {
                tracing::error!("{error}");
            }
        };
        let stop = async {
            self.daemon.leaving.cancelled().await;
            engine.stop_all().await;
        };
        tokio::join!(recover, stop);
    }
}
