//! All that will not move without a person, from the hub, the runs, the work and the outboxes.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use trycore_hub::console::inbox::{self, Item};
use trycore_hub::console::{Answer, Refusal, Visit};
use trycore_hub::model::slice::Escalation;
use trycore_hub::views::{Card, Inbox};
use trycore_runs::run::Run;

use super::review::Reviewed;
use super::{Console, refused, runs, work};
use crate::api::{Digest, ParkedEpic};

/// A team's hub that does not answer keeps no page waiting for longer.
const DIGEST_PATIENCE: Duration = Duration::from_secs(10);

/// Gathered once for each page. One thing is in one list: the first that can tell of it.
pub struct Pending {
    /// None if no backlog was ever worked here.
    pub digest: Option<Digest>,
    pub runs: Vec<Arc<Run>>,
    held: Vec<Reviewed>,
    parked: Vec<ParkedEpic>,
    at_hub: Inbox,
    refused: usize,
}

impl Pending {
    pub async fn gather(console: &Console) -> Result<Pending, Refusal> {
        let mut digest = None;
        if console.work.was_used() {
            let asked = tokio::time::timeout(DIGEST_PATIENCE, console.digest()).await;
            digest = asked.ok().and_then(Result::ok);
        }
        let mut parked = digest.as_ref().map(|it| it.parked.clone()).unwrap_or_default();
        let (runs, held) = (runs::pending(console, &parked).await?, console.held().await?);
        let nothing = || Inbox { escalations: Vec::new(), proposals: Vec::new() };
        let mut at_hub =
            console.at_hub(|hub, owner| hub.inbox(owner)).await?.unwrap_or_else(nothing);

        let has_run = |id: Option<&str>| runs.iter().any(|run| Some(run.id()) == id);
        let is_held = |code: &str| held.iter().any(|it| it.epic.code == code);
        at_hub.escalations.retain(
            |Card { spec, escalation, earlier_escalations, parked: own, .. }| {
                let is_of_a_run = |it: &Escalation| has_run(it.run());
                let is_known = is_held(&spec.code) || parked.iter().any(|it| it.code == spec.code);
                let is_told = escalation.iter().all(is_of_a_run) || (own.is_some() && is_known);
                !(is_told && earlier_escalations.iter().all(is_of_a_run))
            },
        );
        parked.retain(|epic| {
            let is_escalated = at_hub.escalations.iter().any(|card| card.spec.code == epic.code);
            !(has_run(epic.run.as_deref()) || is_held(&epic.code) || is_escalated)
        });
        let refused = refused::count(console).await?;
        Ok(Pending { digest, runs, held, parked, at_hub, refused })
    }

    pub fn count(&self) -> usize {
        let of_runs: usize = self.runs.iter().map(|run| runs::count(run)).sum();
        let halt = usize::from(self.digest.as_ref().and_then(work::halt).is_some());
        let at_hub = self.at_hub.escalations.len() + self.at_hub.proposals.len();
        of_runs + self.held.len() + self.parked.len() + halt + at_hub + self.refused
    }

    /// What the work met when it tried to land a slice.
    pub fn obstacle(&self, code: &str) -> Option<&str> {
        let digest = self.digest.as_ref()?;
        let own = digest.parked.iter().find(|it| it.code == code && it.kind == "failure");
        own.map(|it| it.reason.as_str()).or(digest.trouble.as_deref())
    }

    /// All but the halt of the work itself.
    pub async fn items(&self, console: &Console, visit: &Visit) -> Result<Vec<Item>, Refusal> {
        let mut items = Vec::new();
        for run in &self.runs {
            items.extend(runs::items(console, visit, run).await);
        }
        for slice in &self.held {
            items.push(slice.item(console, visit, self.obstacle(&slice.epic.code)).await);
        }
        items.extend(self.parked.iter().map(|epic| work::parked(console, visit, epic)));
        let (viewer, at_hub) = (visit.clone(), self.at_hub.clone());
        let of_hub = console.at_hub(move |hub, _| inbox::items_of(hub, &viewer, &at_hub)).await?;
        items.extend(of_hub.into_iter().flatten());
        items.extend(refused::items(console, visit).await?);
        Ok(items)
    }
}

pub async fn show(
    State(console): State<Arc<Console>>,
    Extension(visit): Extension<Visit>,
    Extension(pending): Extension<Arc<Pending>>,
) -> Answer {
    let mut items = pending.items(&console, &visit).await?;
    items.extend(pending.digest.as_ref().and_then(|digest| work::halted(&visit, digest)));
    visit.show(move |_| Ok(inbox::page(&items))).await
}
