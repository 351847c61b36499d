//! The repository's merge queue, with one of its agents as the way to the hub.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use tokio_util::task::AbortOnDropHandle;
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_delivery::land::{Archive, Hub, Report, Request};
use trycore_delivery::tracker::Tracker;
use trycore_guards::Policy;
use trycore_proto::backlog::Entry;
use trycore_proto::event::Event;

use super::Worktrees;
use crate::agent::{Agent, Start};
use crate::background;
use crate::outbox::{Row, Urgency};
use crate::projection::Slice;
use crate::settings::Mode;

/// How long a landing waits for the hub to hear of it. The outbox sends the rest later.
const DELIVERY_PATIENCE: Duration = Duration::from_secs(10);

/// A slice's finished work.
#[derive(Clone, Debug)]
pub struct Work {
    pub branch: String,
    pub commit: String,
    pub summary: String,
    /// Whether trycore made the branch, and so deletes it once it has landed.
    pub own_branch: bool,
}

struct Messenger {
    worktrees: Arc<Worktrees>,
    agent: Arc<Agent>,
}

impl Worktrees {
    pub fn tracker(&self) -> Result<Arc<Tracker>> {
        Ok(self.lander.clone()?.tracker().clone())
    }

    /// Comes before the events of an archive. Returns what a person should know.
    pub async fn keep_for_landing(
        &self,
        env: &Environment,
        slice: &Slice,
        work: Work,
    ) -> Result<Vec<String>> {
        let Work { branch, commit, summary, own_branch } = work;
        let archive = Archive {
            code: slice.epic_code.clone(),
            slice_id: slice.slice_id.clone(),
            title: slice.epic_title.clone().unwrap_or_default(),
            depends_on: slice.parents.iter().map(|parent| parent.code.clone()).collect(),
            scope: slice.files_scope.clone(),
            pull_request: slice.pull_request.clone(),
            summary,
            branch,
            commit,
            own_branch,
        };
        let (lander, env) = (self.lander.clone()?, env.clone());
        background::run(async move { lander.archive(&env, archive).await }).await
    }

    /// An error is a refusal. Dropping the future stops the checks, and what has landed stays.
    pub async fn land(
        self: &Arc<Self>,
        agent: &Arc<Agent>,
        env: &Environment,
        request: Request,
    ) -> Result<Report> {
        let policy = agent.view.settings.policy();
        let protected =
            policy.as_ref().as_ref().unwrap_or(&Policy::default()).protected_branches().to_vec();
        let (lander, env, request) =
            (self.lander.clone()?, env.clone(), Request { protected, ..request });
        let hub = Messenger { worktrees: self.clone(), agent: agent.clone() };
        let landing =
            background::handle()?.spawn(async move { lander.land(&env, &hub, &request).await });
        AbortOnDropHandle::new(landing).await.map_err(Error::new)?
    }

    /// Finds and remembers the commit at which the agent's slice begins; none before a first commit.
    pub async fn base(
        &self,
        agent: &Agent,
        env: &Environment,
        slice: &Slice,
        notes: &mut Vec<String>,
    ) -> Result<Option<String>> {
        let left_at =
            slice.reopened.as_ref().and(slice.checkpoint.as_ref()).map(|at| at.commit_sha.clone());
        let (lander, env, parents) = (self.lander.clone()?, env.clone(), slice.parents.clone());
        let base =
            background::run(async move { lander.base(&env, &parents, left_at.as_deref()).await });
        let Some(base) = base.await? else { return Ok(None) };
        notes.extend(base.notes);
        let start = Start {
            slice_id: slice.slice_id.clone(),
            base: base.commit.clone(),
            left_at: base.left_at,
        };
        agent.remember(|record| record.start = Some(start));
        Ok(Some(base.commit))
    }
}

#[async_trait]
impl Hub for Messenger {
    async fn epics(&self) -> Result<Option<Vec<Entry>>> {
        if self.agent.settings().mode == Mode::Legacy {
            return Ok(None);
        }
        if self.agent.lacks_own_identity() {
            return Err(Error::new("this worktree has no token for the hub")
                .hint("Land from the main clone."));
        }
        // Another worktree's archive may still be on its way.
        let behind =
            self.worktrees.agents().into_iter().filter(|agent| agent.outbox.summary().pending > 0);
        let drains = behind.map(async |agent| agent.drain(Urgency::Act).await.is_ok());
        self.worktrees.errand(DELIVERY_PATIENCE, join_all(drains.collect::<Vec<_>>())).await;
        let unheard = |fault| {
            Error::new(format!("the hub did not say what waits: {fault}")).hint("Land again later.")
        };
        self.agent.backlog().await.map_err(unheard)
    }

    async fn tell(&self, events: Vec<(String, Event)>) -> Result<()> {
        let (agent, owner, now) = (self.agent.clone(), self.agent.owner(), self.agent.now());
        let rows: Vec<Row> = events
            .iter()
            .map(|(slice_id, event)| Row::new(event, Some(slice_id), owner.clone(), now))
            .collect();
        let Some(last) = rows.last().map(|row| row.id().to_owned()) else { return Ok(()) };
        agent.enqueue(rows).await?;
        self.worktrees.errand(DELIVERY_PATIENCE, async move { agent.deliver(&last).await }).await;
        Ok(())
    }
}
