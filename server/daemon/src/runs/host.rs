//! What the daemon does for the engine: the fleet, the guards, and staying alive.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use trycore_agents::{Decider, SessionSpec, Turn, run_turn};
use trycore_base::process::Environment;
use trycore_delivery::Verifier;
use trycore_proto::local::{Caller, FORWARDED_VARIABLES};
use trycore_runs::ports::{Hold, Host, Provider, TurnRequest};
use trycore_runs::{Error, Result};
use trycore_worker::agent::Agent;
use trycore_worker::background;
use trycore_worker::worktrees::Confinement;

use super::guards;
use crate::daemon::Daemon;
use crate::fleet::catalogue;

pub struct Hosting {
    /// It holds the engine in turn, and both last as long as the process.
    pub(super) daemon: Arc<Daemon>,
    verifier: Arc<Verifier>,
    adopted: Mutex<HashMap<PathBuf, Confinement>>,
}

impl Hosting {
    pub fn new(daemon: Arc<Daemon>, verifier: Arc<Verifier>) -> Hosting {
        Hosting { daemon, verifier, adopted: Mutex::default() }
    }

    /// The agent of the checkout in which a run was created.
    pub(super) async fn owner(&self, root: &Path) -> Result<Arc<Agent>> {
        let agent = self.daemon.worktrees.agent_at(root).ok_or_else(|| {
            let root = root.display();
            Error::Refused(format!("the run's checkout, {root}, is gone. Begin a new run."))
        })?;
        agent.load().await?;
        Ok(agent)
    }
}

/// A run as a caller. It has no process, so it is no session of the checkout's agent.
pub fn caller(root: &Path, cwd: &Path, env: &Environment) -> Caller {
    let forwarded = env.iter().filter(|(name, _)| FORWARDED_VARIABLES.contains(name));
    Caller {
        root: root.to_owned(),
        cwd: cwd.to_owned(),
        parent_pid: None,
        terminal_pid: None,
        env: forwarded.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        resent: false,
    }
}

#[async_trait]
impl Host for Hosting {
    async fn providers(&self, env: &Environment) -> Result<Vec<Provider>> {
        let env = env.clone();
        let survey = move || {
            let provider = |agent: &trycore_agents::Cli| Provider {
                id: agent.id.clone(),
                name: agent.name.clone(),
                takes_a_shell: agent.takes_a_shell(),
                installed: agent.locate(&env).is_some(),
            };
            Ok(catalogue()?.iter().map(provider).collect())
        };
        tokio::task::spawn_blocking(survey).await.map_err(trycore_base::error::Error::new)?
    }

    async fn perform(&self, request: TurnRequest) -> Result<Turn> {
        let TurnRequest { provider, access, root, folder, mut env, updates, .. } = request;
        self.daemon.worktrees.verifier()?.repository().withhold_forge_token(&mut env);
        let catalogue = catalogue()?;
        let ids = catalogue.iter().map(|agent| &agent.id);
        let cli = catalogue.get(&provider).ok_or_else(|| Error::unknown("CLI", &provider, ids))?;
        let (owner, caller) = (self.owner(&root).await?, caller(&root, &folder, &env));
        let guards = guards(self.daemon.worktrees.clone(), owner, caller, folder.clone());
        let mut spec = SessionSpec::new(cli.clone(), folder, env);
        (spec.base_url, spec.model, spec.key) = (access.base_url, access.model, access.key);
        (spec.effort, spec.ceiling) = (request.effort, request.ceiling);
        (spec.deadlines.turn, spec.shell) = (request.timeout, request.shell);
        if let Some(session) = request.resume {
            (spec.resume, spec.resumed_cost_usd) = (Some(session.id), session.cost_usd);
        }
        let decider = Decider::unattended(guards, request.rules);
        let pass_on = move |update| drop(updates.send(update));
        Ok(run_turn(&spec, decider, &request.prompt, request.cancel, pass_on).await)
    }

    async fn branch_prefix(&self, root: &Path) -> Result<String> {
        let starts = self.owner(root).await?.view.settings.branch_starts();
        Ok(starts.into_iter().next().unwrap_or_default())
    }

    async fn adopt(&self, root: &Path, worktree: &Path) -> Result<()> {
        let owner = self.owner(root).await?;
        let worktree = dunce::canonicalize(worktree)
            .map_err(trycore_base::error::Error::io("find", worktree))?;
        let mut adopted = self.adopted.lock();
        adopted.retain(|folder, _| folder.exists());
        adopted
            .entry(worktree)
            .or_insert_with_key(|folder| self.daemon.worktrees.confine(folder, owner));
        Ok(())
    }

    /// Executions start processes and read agents all the time, so they keep off the hooks' thread.
    async fn runtime(&self) -> Result<Handle> {
        Ok(background::handle()?)
    }

    fn verifier(&self) -> Arc<Verifier> {
        self.verifier.clone()
    }

    fn stay(&self) -> Hold {
        Box::new(self.daemon.hold())
    }
}
