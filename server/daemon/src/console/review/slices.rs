//! The slices that there are to review, at the embedded hub or a team's.

use std::sync::Arc;
use std::time::Duration;

use maud::Markup;
use tokio::time::timeout;
use trycore_base::error::{Error, Result};
use trycore_hub::console::{Refusal, epic, markdown};
use trycore_proto::backlog::{Capability, Entry};
use trycore_worker::agent::Agent;
use trycore_worker::settings::Mode;

use crate::api::Retry;
use crate::console::{Console, runs};

/// Every page counts what waits, and a team's hub that is away must not hold them up.
const HUB_PATIENCE: Duration = Duration::from_secs(5);

impl Console {
    pub(super) async fn own_agent(&self) -> Result<Arc<Agent>> {
        let worktrees = &self.daemon.worktrees;
        let agent = worktrees.agent_at(&worktrees.repo.root);
        let agent = agent.ok_or_else(|| Error::new("the repository is gone"))?;
        agent.load().await?;
        Ok(agent)
    }

    /// Empty if a team's hub keeps no landings, or does not answer.
    pub(super) async fn unlanded(&self) -> Result<Vec<Entry>, Refusal> {
        if let Some(cards) = self.at_hub(|hub, owner| hub.unlanded(owner)).await? {
            return Ok(cards.into_iter().map(Entry::from).collect());
        }
        let agent = self.own_agent().await?;
        if agent.settings().mode == Mode::Legacy || !agent.understands(Capability::Delivery) {
            return Ok(Vec::new());
        }
        match timeout(HUB_PATIENCE, agent.landings()).await {
            Ok(Ok(Some(epics))) => Ok(epics),
            _ => Ok(Vec::new()),
        }
    }

    pub(super) async fn entry(&self, code: &str) -> Result<Entry, Refusal> {
        let asked = code.to_owned();
        if let Some(card) = self.at_hub(move |hub, owner| hub.card(owner, &asked)).await? {
            return Ok(card.into());
        }
        let epics = self.own_agent().await?.backlog().await.map_err(Refusal::failed)?;
        epics.into_iter().flatten().find(|it| it.code == code).ok_or_else(Refusal::no_such_page)
    }

    /// A team's hub tells it only to the slice's holder, so there it is the goal of the slice's run.
    pub(super) async fn story(&self, entry: &Entry) -> Option<Markup> {
        let code = entry.code.clone();
        if let Some(card) = self.at_hub(move |hub, owner| hub.card(owner, &code)).await.ok()? {
            return Some(epic::brief(&card.spec));
        }
        let runs = runs::listings(self).await.ok()?;
        let id = runs.into_iter().find(|run| run.slice == entry.slice_id)?.id;
        let run = self.engine.run(&id).await.ok()?;
        Some(markdown::render(&run.charter.slice.as_ref()?.goal))
    }

    /// At a team's hub only an admin reopens an epic by hand, so there the merge queue says it.
    pub(super) async fn send_back(&self, code: String, note: String) -> Result<(), Refusal> {
        if self.hub.is_none() {
            let (caller, env) = self.as_opener();
            return self
                .work
                .retry(caller, env, Retry { code, note })
                .await
                .map_err(Refusal::conflict);
        }
        self.at_hub(move |hub, owner| hub.reopen(owner, &code, &note)).await?;
        self.catch_up().await;
        Ok(())
    }
}
