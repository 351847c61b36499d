//! Starting and stopping the work, freeing a parked epic, and adding one.

use std::sync::Arc;

use axum::extract::State;
use serde::Deserialize;
use serde::de::IgnoredAny;
use trycore_hub::console::access::Posted;
use trycore_hub::console::{Answer, Refusal};
use trycore_hub::model::epic::Draft;
use trycore_runs::run::budget::Usd;
use trycore_runs::run::launch::{DEFAULT_PARALLEL, MAX_PARALLEL};

use super::{items, last};
use crate::api::{Flow, Retry, WorkOrder};
use crate::console::Console;

#[derive(Deserialize)]
pub struct Starting {
    budget: String,
    epic_budget: String,
    /// Without it, the form only sets the ceilings of work that is under way.
    agents: Option<String>,
    #[serde(default)]
    codes: String,
    #[serde(default)]
    team: String,
    flow: Option<Flow>,
    #[serde(default)]
    watch: bool,
}

impl Starting {
    fn order(self) -> Result<WorkOrder, Refusal> {
        let usd = |text: &str| text.trim().parse::<Usd>().map(Some).map_err(Refusal::invalid);
        let agents = self.agents.map_or(Some(DEFAULT_PARALLEL), |it| it.trim().parse().ok());
        let agents = agents.filter(|count| (1..=MAX_PARALLEL).contains(count));
        Ok(WorkOrder {
            codes: self.codes.replace(',', " ").split_whitespace().map(str::to_owned).collect(),
            agents: agents
                .ok_or_else(|| Refusal::invalid(format!("Give 1 to {MAX_PARALLEL} workers.")))?,
            budget: usd(&self.budget)?,
            epic_budget: usd(&self.epic_budget)?,
            team: Some(self.team).filter(|team| !team.is_empty()),
            flow: self.flow.unwrap_or(Flow::Quick),
            watch: self.watch,
        })
    }
}

pub async fn start(
    State(console): State<Arc<Console>>,
    Posted(visit, form): Posted<Starting>,
) -> Answer {
    if form.agents.is_some() == console.work.is_under_way() {
        return Err(Refusal::overtaken());
    }
    let (caller, env) = console.as_opener();
    let started = console.work.clone().start(caller, env, form.order()?).await;
    match started.map_err(Refusal::conflict)? {
        Some(forecast) => {
            visit.done(format_args!("The work has begun: {}", forecast.to_string().trim()))
        }
        None => visit.done("The ceilings are set."),
    }
}

pub async fn stop(
    State(console): State<Arc<Console>>,
    Posted(visit, _): Posted<IgnoredAny>,
) -> Answer {
    if !console.work.stop().await {
        return Err(Refusal::conflict("The work had already ended."));
    }
    visit.done("The work is stopped, and keeps what was done.")
}

#[derive(Deserialize)]
pub struct Retrying {
    code: String,
    seen: String,
    note: String,
}

pub async fn retry(
    State(console): State<Arc<Console>>,
    Posted(visit, Retrying { code, seen, note }): Posted<Retrying>,
) -> Answer {
    let parked = console.digest().await?.parked;
    if !parked.iter().any(|epic| epic.code == code && items::edition(epic) == seen) {
        return Err(Refusal::overtaken());
    }
    let (caller, env) = console.as_opener();
    let retry = Retry { code: code.clone(), note };
    console.work.retry(caller, env, retry).await.map_err(Refusal::conflict)?;
    visit.done(format_args!("{code} is back in the queue. {}", console.when_taken(&code).await))
}

#[derive(Deserialize)]
pub struct Adding {
    title: String,
    description: String,
}

pub async fn add(
    State(console): State<Arc<Console>>,
    Posted(visit, Adding { title, description }): Posted<Adding>,
) -> Answer {
    let description = Some(description.replace("\r\n", "\n"));
    let draft = Draft { title: Some(title), description, ..Draft::default() };
    let added = console.at_hub(move |hub, owner| hub.add_epic(owner, draft)).await?;
    let code = added.ok_or_else(Refusal::no_such_page)?.spec.code;
    visit.done(format_args!("{code} is added. {}", console.when_taken(&code).await))
}

impl Console {
    async fn when_taken(&self, code: &str) -> &'static str {
        let only = self.digest().await.map(|it| last::order(&it.resume).codes).unwrap_or_default();
        let is_covered = only.is_empty() || only.iter().any(|own| own == code);
        match (self.work.is_under_way(), is_covered) {
            (true, true) => "The work is under way.",
            (true, false) => "The work under way is limited to other epics.",
            (false, true) => "It waits for the work to be started.",
            (false, false) => {
                "The last work was limited to other epics, so name it when you start."
            }
        }
    }
}
