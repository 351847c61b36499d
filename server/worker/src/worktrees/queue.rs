//! What a person does with a worktree's outbox.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use trycore_base::error::{Error, Result};
use trycore_proto::local::Caller;

use super::Worktrees;
use super::stranded::Stranded;
use crate::outbox::{Channel, Row, Urgency};
use crate::settings::Mode;

const FLUSH_PATIENCE: Duration = Duration::from_secs(600);

#[derive(Debug, Serialize, Deserialize)]
pub struct Listing {
    pub pending: Vec<Row>,
    pub rejected: Vec<Row>,
    /// What removed worktrees left unsent. Every worktree lists it.
    pub stranded: Vec<Stranded>,
}

/// The queue after a pass through it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Flushed {
    pub pending: u32,
    pub rejected: u32,
    /// Why something is left.
    pub cause: Option<String>,
}

/// Rows by the start of their ids; with no id, every refused row.
#[derive(Debug, Serialize, Deserialize)]
pub struct Selection {
    pub ids: Vec<String>,
}

impl Worktrees {
    pub async fn list_outbox(&self, caller: &Caller) -> Result<Listing> {
        let agent = self.agent_of(caller).await?;
        agent.adopt_old_outbox().await?;
        Ok(Listing {
            pending: agent.outbox.pending().await?,
            rejected: agent.outbox.rejected().await?,
            stranded: self.stranded().await?,
        })
    }

    /// One pass through the queue, whatever the backoff.
    pub async fn flush(&self, caller: &Caller) -> Result<Flushed> {
        let agent = self.agent_of(caller).await?;
        agent.follow(caller);
        agent.adopt_old_outbox().await?;
        let cause = if agent.settings().mode == Mode::Legacy {
            Some("legacy mode uses no network".to_owned())
        } else {
            agent.provision().await?;
            let sender = agent.clone();
            let drain = async move { sender.drain(Urgency::Flush).await };
            let outcome = self.errand(FLUSH_PATIENCE, drain).await;
            outcome.and_then(Result::err).map(|setback| setback.cause().to_owned())
        };
        let queue = agent.outbox.summary();
        Ok(Flushed {
            pending: queue.pending,
            rejected: queue.rejected,
            cause: cause.filter(|_| queue.pending > 0),
        })
    }

    pub async fn retry(&self, caller: &Caller, selection: &Selection) -> Result<Flushed> {
        let agent = self.agent_of(caller).await?;
        let mut rows = agent.outbox.rejected().await?;
        rows.retain(|row| row.channel != Channel::Nowhere);
        agent.outbox.retry(selection.among(&rows)?).await?;
        self.flush(caller).await
    }

    /// Deletes events for good, and returns their ids.
    pub async fn discard(&self, caller: &Caller, selection: &Selection) -> Result<Vec<String>> {
        let agent = self.agent_of(caller).await?;
        let (mut rows, stranded) = (agent.outbox.rejected().await?, self.stranded().await?);
        if !selection.ids.is_empty() {
            rows.extend(agent.outbox.pending().await?);
            rows.extend(stranded.iter().flat_map(|queue| queue.events.clone()));
        }
        let ids = selection.among(&rows)?;
        agent.discard(ids.clone()).await?;
        for queue in &stranded {
            self.discard_stranded(queue, ids.clone()).await?;
        }
        Ok(ids)
    }
}

impl Selection {
    fn among(&self, rows: &[Row]) -> Result<Vec<String>> {
        if self.ids.is_empty() {
            return Ok(rows.iter().map(|row| row.id().to_owned()).collect());
        }
        let one = |start: &String| {
            let exact = rows.iter().find(|row| row.id() == start);
            let matching: Vec<_> = rows.iter().filter(|row| row.id().starts_with(start)).collect();
            match (exact, &matching[..]) {
                (Some(row), _) | (None, &[row]) => Ok(row.id().to_owned()),
                (None, []) => {
                    Err(Error::new(format!("no event that this applies to has the id {start}")))
                }
                (None, _) => Err(Error::new(format!("several events' ids start with {start}"))),
            }
        };
        self.ids
            .iter()
            .map(one)
            .collect::<Result<_>>()
            .map_err(|error| error.hint("See `trycore outbox list`."))
    }
}
