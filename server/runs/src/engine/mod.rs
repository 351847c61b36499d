//! The engine's public face: reading runs, and recording what people decide.

mod act;
mod create;
mod launch;
mod prune;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OnceCell, watch};
use trycore_base::process::Environment;

use crate::crew::Crew;
use crate::error::Result;
pub use crate::execution::Activity;
use crate::execution::{Execution, Site};
use crate::ports::{Hold, Host, Queue};
use crate::run::event::Entry;
use crate::run::launch::{Launch, Mode};
use crate::run::proof::Proof;
use crate::run::{Policy, Run, StageName, StageState, Status};
use crate::store::{self, Store, Unreadable};
use crate::topology::{AllFigures, Edit, Roster};
use crate::view::Listing;
pub use act::Act;
pub use create::{NewRun, Shape};
pub use launch::Progress;

/// One for each repository. `env` is always that of whoever asks, and is never stored.
pub struct Engine {
    site: Arc<Site>,
    state_dir: PathBuf,
    store: OnceCell<Store>,
    executions: Mutex<HashMap<String, Arc<Execution>>>,
    leases: Mutex<HashMap<String, Hold>>,
    /// Held from choosing a run's id until it is stored.
    creating: tokio::sync::Mutex<()>,
}

impl Engine {
    /// Opens nothing yet.
    pub fn new(
        host: Arc<dyn Host>,
        queue: Arc<dyn Queue>,
        state_dir: PathBuf,
        worktrees_dir: PathBuf,
    ) -> Arc<Engine> {
        Arc::new(Engine {
            site: Arc::new(Site { verifier: host.verifier(), host, queue, worktrees_dir }),
            state_dir,
            store: OnceCell::new(),
            executions: Mutex::default(),
            leases: Mutex::default(),
            creating: tokio::sync::Mutex::default(),
        })
    }

    pub(crate) async fn store(&self) -> Result<&Store> {
        let open = async || {
            let store = Store::open(&self.state_dir).await?;
            self.mark_orphans(&store).await?;
            Ok(store)
        };
        self.store.get_or_try_init(open).await
    }

    /// Whether this repository has ever had a team or a run.
    pub fn was_used(&self) -> bool {
        self.state_dir.join(store::FILE_NAME).exists()
    }

    pub async fn roster(&self, env: &Environment) -> Result<Roster> {
        let topology = self.store().await?.topology().await?;
        Ok(Roster { topology, providers: self.site.host.providers(env).await? })
    }

    pub async fn edit(&self, edit: Edit, env: &Environment) -> Result<()> {
        let providers = self.site.host.providers(env).await?;
        self.store().await?.edit_topology(move |topology| topology.edited(edit, &providers)).await
    }

    pub async fn figures(&self) -> Result<AllFigures> {
        self.store().await?.figures().await
    }

    /// Newest first.
    pub async fn list(&self) -> Result<Vec<Listing>> {
        self.store().await?.list().await
    }

    pub async fn run(&self, id: &str) -> Result<Arc<Run>> {
        self.store().await?.run(id).await
    }

    /// Reads every run, and names those that are damaged.
    pub async fn unreadable(&self) -> Result<Vec<Unreadable>> {
        if self.was_used() { self.store().await?.unreadable().await } else { Ok(Vec::new()) }
    }

    /// The entries of a run's log that come after number `after`.
    pub async fn log(&self, id: &str, after: u32) -> Result<Vec<Entry>> {
        self.store().await?.log(id, after).await
    }

    /// Fires whenever any run changes.
    pub async fn changes(&self) -> Result<watch::Receiver<()>> {
        Ok(self.store().await?.changes())
    }

    /// Records what the person called `by` has decided. A run that waits for it goes on at once.
    pub async fn act(
        self: &Arc<Self>,
        id: &str,
        act: Act,
        by: &str,
        env: &Environment,
    ) -> Result<Arc<Run>> {
        let crew = Arc::new(Crew { roster: self.roster(env).await?, env: env.clone() });
        self.site.at_home(self.store().await?, id).await?;
        let (staff, by) = (crew.clone(), by.to_owned());
        let may_complete = matches!(act, Act::Approve { .. });
        let run = self.store().await?.commit(id, move |run| act.decide(run, &by, &staff)).await?;
        if may_complete && !run.is_managed() {
            self.accept_findings(&run, env).await?;
        }
        if run.cancelled && !self.stop(id).await {
            self.tidy(&run, crew).await?;
        }
        if run.launch.is_none() {
            if may_complete && run.status() == Status::Completed {
                let settle = Launch { detached: true, ..Launch::new(Mode::Settle) };
                self.launch(id, settle, env).await?;
                self.ended(id).await;
            } else {
                self.site.tell_hub(self.store().await?, &run).await?;
            }
        }
        let run = self.run(id).await?;
        self.mind_lease(&run).await?;
        Ok(run)
    }

    /// A person who approves a build that only its findings kept from closing has accepted that
    /// tree, and need not say so again for it to land.
    async fn accept_findings(&self, run: &Run, env: &Environment) -> Result<()> {
        let was_held = run
            .stage(StageName::Build)
            .is_some_and(|build| build.state == StageState::Done && build.policy != Policy::Human);
        let held = |proof: &&Arc<Proof>| was_held && proof.findings.iter().any(|it| it.holds);
        let Some(proof) = run.proof.as_ref().filter(held) else { return Ok(()) };
        let verifier = &self.site.verifier;
        Ok(verifier.accept(&verifier.repository().tree(env, &proof.commit).await?)?)
    }

    /// A run from the queue keeps its lease while it executes or waits.
    async fn mind_lease(&self, run: &Run) -> Result<()> {
        let root = &run.charter.root;
        let wanted = match &run.charter.slice {
            Some(slice) if slice.managed => false,
            Some(slice) if run.launch.is_some() || Listing::of(run).is_open() => {
                self.site.queue.holds(root, &slice.id).await?
            }
            _ => false,
        };
        if wanted {
            let hold = self.site.queue.keep_lease(root).await?;
            self.leases.lock().insert(run.id().to_owned(), hold);
        } else {
            self.leases.lock().remove(run.id());
        }
        Ok(())
    }
}
