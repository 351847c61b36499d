//! The inbox's events that a hub refused, from every worktree.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use maud::html;
use serde::Deserialize;
use trycore_base::error::Result;
use trycore_hub::console::access::Posted;
use trycore_hub::console::inbox::Item;
use trycore_hub::console::parts::{self, Tone};
use trycore_hub::console::{Answer, Refusal, Visit};
use trycore_worker::agent::Agent;
use trycore_worker::outbox::{self, Row, Urgency};

use super::Console;
use crate::daemon::Daemon;

/// Of one worktree. Settling those brings the next into view.
const SHOWN: usize = 50;
const RETRY_PATIENCE: Duration = Duration::from_secs(15);

pub fn count(daemon: &Daemon) -> usize {
    daemon.worktrees.agents().iter().map(|agent| agent.outbox.summary().rejected as usize).sum()
}

pub async fn items(daemon: &Daemon, visit: &Visit) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for agent in
        daemon.worktrees.agents().iter().filter(|agent| agent.outbox.summary().rejected > 0)
    {
        let rows = agent.outbox.rejected().await?;
        items.extend(rows.iter().take(SHOWN).filter_map(|row| item(visit, agent, row)));
    }
    Ok(items)
}

fn item(visit: &Visit, agent: &Agent, row: &Row) -> Option<Item> {
    let outbox::State::Rejected { reason } = &row.state else { return None };
    let controls = html! {
        div.actions {
            button name="action" value="retry" { "Send again" }
            button name="action" value="drop" { "Drop for good" }
        }
    };
    Some(Item {
        id: format!("refused-{}-{}", agent.id, row.id()),
        kind: "Refused event",
        tone: Tone::Bad,
        source: html! { (super::worktrees::name(agent)) " · " (row.envelope.event_type) },
        since: Some(row.enqueued_at),
        title: parts::sentence(reason),
        body: html! {
            pre.document tabindex="0" { (format!("{:#}", row.envelope.payload)) }
            (visit.form("refused", &[("agent", &agent.id), ("event", row.id())], controls))
        },
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Retry,
    Drop,
}

#[derive(Deserialize)]
pub struct Decision {
    agent: String,
    event: String,
    action: Action,
}

pub async fn decide(
    State(console): State<Arc<Console>>,
    Posted(visit, Decision { agent, event, action }): Posted<Decision>,
) -> Answer {
    let agent = console.daemon.worktrees.agents().into_iter().find(|known| known.id == agent);
    let agent = agent.ok_or_else(Refusal::overtaken)?;
    let state = async || Ok::<_, Refusal>(agent.outbox.find(&event).await?.map(|row| row.state));
    if !matches!(state().await?, Some(outbox::State::Rejected { .. })) {
        return Err(Refusal::overtaken());
    }
    if let Action::Drop = action {
        agent.discard(vec![event.clone()]).await?;
        return visit.done("The event is dropped.");
    }
    agent.outbox.retry(vec![event.clone()]).await?;
    let sender = agent.clone();
    console
        .daemon
        .worktrees
        .errand(RETRY_PATIENCE, async move { sender.drain(Urgency::Flush).await })
        .await;
    match state().await? {
        Some(outbox::State::Rejected { reason }) => {
            Err(Refusal::invalid(format!("The hub refused it again: {reason}")))
        }
        Some(outbox::State::Pending) => visit.done("The event is queued until the hub answers."),
        Some(outbox::State::Delivered) | None => visit.done("The hub has taken the event."),
    }
}
