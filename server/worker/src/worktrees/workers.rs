//! The workers of a backlog. Each is an agent with a lease of its own. It has no checkout, only a
//! folder in the git directory for its token and the files that the hub governs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_base::{layout, platform};
use trycore_proto::backlog::worker_token;
use trycore_proto::repo::Worktree;

use super::Worktrees;
use crate::agent::Agent;
use crate::background;
use crate::credentials::{Credentials, Token};
use crate::setup::EMBEDDED;

impl Worktrees {
    /// Worker `number`, at the hub of `employer` and on its token. That hub announces `backlog`.
    pub async fn worker(&self, number: u8, employer: &Agent) -> Result<Arc<Agent>> {
        let name = format!("trycore-worker-{number}");
        let folder = self.workers_folder().join(&name);
        let state = folder.join(layout::STATE_DIR);
        platform::create_private_folder(&state).map_err(Error::io("create", &state))?;
        let agent = self.agent_at(&folder).ok_or_else(|| Error::new(format!("{name} is gone")))?;
        agent.load().await?;
        let shared =
            employer.credentials()?.ok_or_else(|| Error::new("this clone has no token"))?;
        let is_minted = agent.credentials()?.is_some_and(|own| own.url == EMBEDDED);
        if shared.url != EMBEDDED || !self.setup.is_embedded() {
            let token = Token::parse(&worker_token(shared.token.reveal(), &name))?;
            Credentials::store(&agent.credentials_file(), &shared.url, &token)?;
        } else if !is_minted {
            trycore_base::files::remove(&agent.credentials_file())?;
            agent.provision().await?;
        }
        Ok(agent)
    }

    pub fn workers(&self) -> Vec<Arc<Agent>> {
        let mut agents = self.agents();
        agents.retain(|agent| self.worker_at(agent.layout().root()).is_some());
        agents
    }

    /// The commit from which an epic whose parents have landed starts today.
    pub async fn ground(&self, env: &Environment) -> Result<String> {
        let (lander, env) = (self.lander.clone()?, env.clone());
        let base = background::run(async move { lander.base(&env, &[], None).await }).await?;
        let none = || Error::new("there is no branch to build on").hint("Commit on main first.");
        base.map(|base| base.commit).ok_or_else(none)
    }

    /// A worker's folder stands in for a linked worktree, and so inherits the main clone's settings.
    pub(super) fn worker_at(&self, dir: &Path) -> Option<Worktree> {
        (dir.parent() == Some(&self.workers_folder())).then(|| Worktree {
            root: dir.to_owned(),
            git_dir: dir.to_owned(),
            common_dir: self.repo.common_dir.clone(),
        })
    }

    fn workers_folder(&self) -> PathBuf {
        self.repo.state_dir().join("workers")
    }
}
