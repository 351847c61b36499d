//! The inbox's events that a hub refused, and those that a removed worktree left unsent.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use maud::{Markup, html};
use serde::Deserialize;
use trycore_hub::console::access::Posted;
use trycore_hub::console::inbox::Item;
use trycore_hub::console::parts::{self, Happening, Tone};
use trycore_hub::console::{Answer, Refusal, Visit, timeline};
use trycore_hub::model::epic::Status;
use trycore_worker::agent::Agent;
use trycore_worker::outbox::{self, Channel, Row, Urgency};

use super::Console;

/// Of one worktree. Settling those brings the next into view.
const SHOWN: usize = 50;
const SHOWN_SINCE: usize = 5;
const RETRY_PATIENCE: Duration = Duration::from_secs(15);

/// A row, with what has become of the thing that it is about.
struct Refused<'a> {
    row: &'a Row,
    epic: Option<String>,
    /// What its agent has said of the slice since, oldest first.
    since: Vec<Row>,
    /// Why it cannot be sent again.
    obstacle: Option<&'static str>,
}

fn present(console: &Console) -> Vec<Arc<Agent>> {
    console.daemon.worktrees.agents().into_iter().filter(|agent| !agent.is_gone()).collect()
}

pub async fn count(console: &Console) -> Result<usize, Refusal> {
    let stranded = console.daemon.worktrees.stranded().await?;
    let refused = present(console).into_iter().map(|it| it.outbox.summary().rejected as usize);
    Ok(refused.chain(stranded.iter().map(|queue| queue.events.len())).sum())
}

pub async fn items(console: &Console, visit: &Visit) -> Result<Vec<Item>, Refusal> {
    let mut items = Vec::new();
    for agent in present(console).iter().filter(|agent| agent.outbox.summary().rejected > 0) {
        for row in agent.outbox.rejected().await?.iter().take(SHOWN) {
            let refused = Refused::of(console, Some(agent), row).await?;
            items.push(refused.item(visit, &agent.id, &super::worktrees::name(agent)));
        }
    }
    for queue in console.daemon.worktrees.stranded().await? {
        for row in queue.events.iter().take(SHOWN) {
            let refused = Refused::of(console, None, row).await?;
            items.push(refused.item(visit, &queue.agent, &queue.agent));
        }
    }
    Ok(items)
}

impl<'a> Refused<'a> {
    /// `agent` is none if its worktree is gone.
    async fn of(
        console: &Console,
        agent: Option<&Arc<Agent>>,
        row: &'a Row,
    ) -> Result<Refused<'a>, Refusal> {
        let slice = row.envelope.slice_id.clone().unwrap_or_default();
        let record = agent.map(|agent| agent.view.record());
        let own = (record.iter().flat_map(|it| it.projection.active_slice.iter().chain(&it.lost)))
            .find(|own| own.slice_id == slice)
            .map(|own| own.epic_code.clone());
        let card =
            console.at_hub(move |hub, owner| hub.card_of_slice(owner, &slice)).await?.flatten();
        let since = match agent {
            Some(agent) => agent.outbox.later_than(row.id()).await?,
            None => Vec::new(),
        };
        let obstacle = if agent.is_none() {
            Some("Its worktree is gone. To send it, add a worktree of that name again.")
        } else if row.channel == Channel::Nowhere {
            Some("No hub can take it.")
        } else if card.as_ref().is_some_and(|card| card.status == Status::Archived) {
            Some("Its slice has been archived since, so it no longer matters.")
        } else if since.iter().any(|later| later.outdates(row)) {
            Some(
                "The agent has since said something newer of the same thing, which this would undo.",
            )
        } else {
            None
        };
        let epic = match &row.channel {
            Channel::Mirror { epic_code } => Some(epic_code.clone()),
            _ => card.map(|card| card.spec.code).or(own),
        };
        Ok(Refused { row, epic, since, obstacle })
    }

    fn item(&self, visit: &Visit, agent: &str, worktree: &str) -> Item {
        let (kind, title) = match &self.row.state {
            outbox::State::Rejected { reason } => {
                let words =
                    reason.rsplit_once(" (HTTP ").map_or(reason.as_str(), |(words, _)| words);
                ("Refused event", parts::sentence(words))
            }
            _ => ("Unsent event", "The hub has not heard this.".to_owned()),
        };
        let controls = html! {
            div.actions {
                button name="action" value="retry" disabled[self.obstacle.is_some()] { "Send again" }
                button name="action" value="drop" { "Drop for good" }
            }
        };
        Item {
            id: format!("refused-{agent}-{}", self.row.id()),
            kind,
            tone: Tone::Bad,
            source: html! { (worktree) @if let Some(epic) = &self.epic { " · " (epic) } },
            since: Some(self.row.enqueued_at),
            title,
            body: html! {
                (parts::facts([("It said", Some(told([self.row]))), ("Since then", self.latest())]))
                @if let Some(obstacle) = self.obstacle { p.notice.warn { (obstacle) } }
                (visit.form("refused", &[("agent", agent), ("event", self.row.id())], controls))
            },
        }
    }

    fn latest(&self) -> Option<Markup> {
        (!self.since.is_empty()).then(|| told(self.since.iter().rev().take(SHOWN_SINCE)))
    }
}

fn told<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Markup {
    parts::log(rows.into_iter().map(happening))
}

fn happening(row: &Row) -> Happening {
    timeline::happening(row.enqueued_at, &row.envelope.event_type, &row.envelope.payload)
}

#[derive(PartialEq, Deserialize)]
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
    let worktrees = &console.daemon.worktrees;
    let dropped = |row: &Row| visit.done(format_args!("“{}” is dropped.", happening(row).what));
    let Some(agent) = present(&console).into_iter().find(|known| known.id == agent) else {
        let queue = worktrees.stranded().await?.into_iter().find(|queue| queue.agent == agent);
        let queue = queue.filter(|_| action == Action::Drop).ok_or_else(Refusal::overtaken)?;
        let row =
            queue.events.iter().find(|row| row.id() == event).ok_or_else(Refusal::overtaken)?;
        worktrees.discard_stranded(&queue, vec![event]).await?;
        return dropped(row);
    };
    let is_refused = |row: &Row| matches!(row.state, outbox::State::Rejected { .. });
    let row = agent.outbox.find(&event).await?.filter(is_refused).ok_or_else(Refusal::overtaken)?;
    if action == Action::Drop {
        agent.discard(vec![event]).await?;
        return dropped(&row);
    }
    if let Some(obstacle) = Refused::of(&console, Some(&agent), &row).await?.obstacle {
        return Err(Refusal::conflict(obstacle));
    }
    agent.outbox.retry(vec![event.clone()]).await?;
    let sender = agent.clone();
    worktrees.errand(RETRY_PATIENCE, async move { sender.drain(Urgency::Flush).await }).await;
    match agent.outbox.find(&event).await?.map(|row| row.state) {
        Some(outbox::State::Rejected { reason }) => {
            Err(Refusal::invalid(format!("The hub refused it again: {reason}")))
        }
        Some(outbox::State::Pending) => visit.done("The event is queued until the hub answers."),
        Some(outbox::State::Delivered) | None => {
            visit.done(format_args!("The hub has taken the event “{}”.", happening(&row).what))
        }
    }
}
