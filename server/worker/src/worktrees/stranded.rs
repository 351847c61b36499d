//! Events that were left in the queue of a worktree that is gone.

use serde::{Deserialize, Serialize};
use trycore_base::error::Result;

use super::Worktrees;
use crate::outbox::{self, Outbox, Row};

pub const REMEDY: &str = "Add a worktree of that name again, with the same agent's token, and \
    they are sent. Or delete them with `trycore outbox drop ID`.";

#[derive(Debug, Serialize, Deserialize)]
pub struct Stranded {
    pub agent: String,
    pub events: Vec<Row>,
}

impl Worktrees {
    pub async fn stranded(&self) -> Result<Vec<Stranded>> {
        let present: Vec<_> = self.agents().into_iter().filter(|agent| !agent.is_gone()).collect();
        let mut found = Vec::new();
        for agent in outbox::agents_with_unsent(&self.store).await? {
            if !present.iter().any(|known| known.id == agent) {
                let outbox = Outbox::new(self.store.clone(), &agent);
                let events = [outbox.rejected().await?, outbox.pending().await?].concat();
                found.push(Stranded { agent, events });
            }
        }
        Ok(found)
    }

    /// Deletes those of `ids` that are in this queue.
    pub async fn discard_stranded(&self, queue: &Stranded, ids: Vec<String>) -> Result<()> {
        match self.agents().into_iter().find(|agent| agent.id == queue.agent) {
            Some(still_sending) => still_sending.discard(ids).await,
            None => Outbox::new(self.store.clone(), &queue.agent).delete(ids).await,
        }
    }
}
