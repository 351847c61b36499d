//! The routes behind `trycore outbox`.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use trycore_base::error::{Error, Result};
use trycore_proto::local::Caller;

use super::stranded::Stranded;
use super::{Daemon, Here};
use crate::agent::Agent;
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

pub async fn list(
    State(daemon): State<Arc<Daemon>>,
    Here { agent, .. }: Here,
) -> Result<Json<Listing>> {
    agent.adopt_old_outbox().await?;
    Ok(Json(Listing {
        pending: agent.outbox.pending().await?,
        rejected: agent.outbox.rejected().await?,
        stranded: daemon.stranded().await?,
    }))
}

pub async fn flush(
    State(daemon): State<Arc<Daemon>>,
    Here { caller, agent }: Here,
) -> Result<Json<Flushed>> {
    pass(&daemon, &caller, agent).await.map(Json)
}

/// One pass through the queue, whatever the backoff.
pub async fn pass(daemon: &Daemon, caller: &Caller, agent: Arc<Agent>) -> Result<Flushed> {
    agent.follow(caller);
    agent.adopt_old_outbox().await?;
    let cause = if agent.settings().mode == Mode::Legacy {
        Some("legacy mode uses no network".to_owned())
    } else {
        agent.provision().await?;
        let sender = agent.clone();
        let outcome =
            daemon.errand(FLUSH_PATIENCE, async move { sender.drain(Urgency::Flush).await }).await;
        outcome.and_then(Result::err).map(|setback| setback.cause().to_owned())
    };
    let queue = agent.outbox.summary();
    Ok(Flushed {
        pending: queue.pending,
        rejected: queue.rejected,
        cause: cause.filter(|_| queue.pending > 0),
    })
}

pub async fn retry(
    State(daemon): State<Arc<Daemon>>,
    Here { caller, agent }: Here,
    Json(selection): Json<Selection>,
) -> Result<Json<Flushed>> {
    let mut rows = agent.outbox.rejected().await?;
    rows.retain(|row| row.channel != Channel::Nowhere);
    agent.outbox.retry(selection.among(&rows)?).await?;
    pass(&daemon, &caller, agent).await.map(Json)
}

pub async fn drop(
    State(daemon): State<Arc<Daemon>>,
    Here { agent, .. }: Here,
    Json(selection): Json<Selection>,
) -> Result<Json<Vec<String>>> {
    let (mut rows, stranded) = (agent.outbox.rejected().await?, daemon.stranded().await?);
    if !selection.ids.is_empty() {
        rows.extend(agent.outbox.pending().await?);
        rows.extend(stranded.iter().flat_map(|queue| queue.events.clone()));
    }
    let ids = selection.among(&rows)?;
    agent.discard(ids.clone()).await?;
    for queue in &stranded {
        daemon.discard_stranded(queue, ids.clone()).await?;
    }
    Ok(Json(ids))
}

pub async fn hand_back(State(daemon): State<Arc<Daemon>>) -> Result<Json<usize>> {
    // From here on no chore runs, so nothing adopts the files again.
    let _hold = daemon.hold();
    daemon.leaving.cancel();
    let mut count = 0;
    for agent in daemon.agents().into_iter().filter(|agent| !agent.is_gone()) {
        count += agent.hand_back().await?;
    }
    Ok(Json(count))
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
