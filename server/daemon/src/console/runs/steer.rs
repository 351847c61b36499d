//! Stopping and continuing a run, and seeing what really came of it.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use serde::Deserialize;
use trycore_hub::console::access::Posted;
use trycore_hub::console::{Answer, Refusal};
use trycore_runs::Act;
use trycore_runs::run::budget::{Scope, Usd};
use trycore_runs::run::launch::Launch;
use trycore_runs::run::stall::Stall;
use trycore_runs::run::step::{self, Step};
use trycore_runs::run::{Run, Status};

use super::{refusal, stalled, words};
use crate::console::Console;

/// How long an answer waits to see whether an agent begins. The checks on the base may take longer.
const START_PATIENCE: Duration = Duration::from_secs(15);

pub fn can_go_on(run: &Run) -> bool {
    match run.stall() {
        Some(stall) => !matches!(stall, Stall::AtCeiling(..)),
        None => run.is_idle() && run.status() == Status::Planned,
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Continue,
    Stop,
    Cancel,
    Raise,
}

#[derive(Deserialize)]
pub struct Steering {
    run: String,
    action: Action,
    /// The edition of the stop that the form was about, if it was about one.
    seen: Option<String>,
    /// Which ceiling to raise, as [`Scope`] displays it.
    #[serde(default)]
    scope: String,
    #[serde(default)]
    usd: String,
    #[serde(default)]
    tokens: String,
    #[serde(default)]
    go_on: bool,
}

/// The ceilings that a run keeps.
pub fn scopes(run: &Run) -> impl Iterator<Item = Scope> {
    let of_stages = run.stages.iter().flat_map(|it| [Scope::Stage(it.name), Scope::Turn(it.name)]);
    [Scope::Run].into_iter().chain(of_stages)
}

pub async fn steer(
    State(console): State<Arc<Console>>,
    Posted(visit, steering): Posted<Steering>,
) -> Answer {
    let (engine, id) = (&console.engine, &steering.run);
    let run = engine.run(id).await.map_err(refusal)?;
    let too_late = |run: &Run| {
        Refusal::conflict(format!("Nothing was done to {id}. {}", words::standing(run)))
    };
    if steering.seen.is_some() && steering.seen != run.stall().map(|it| stalled::edition(&run, &it))
    {
        return Err(too_late(&run));
    }
    let said = match steering.action {
        Action::Continue if can_go_on(&run) => console.go_on(&run, run.relaunch()).await,
        Action::Cancel if run.is_idle() => console.record(&run, Act::Cancel, false).await?,
        Action::Stop | Action::Raise if run.is_managed() => return Err(too_late(&run)),
        Action::Continue | Action::Cancel => return Err(too_late(&run)),
        Action::Raise => console.raise(&run, &steering).await?,
        Action::Stop => {
            let was_executing = engine.stop(id).await;
            let run = engine.run(id).await.map_err(refusal)?;
            if !was_executing {
                return Err(too_late(&run));
            }
            words::standing(&run)
        }
    };
    visit.done(format_args!("{id}: {said}"))
}

impl Console {
    /// Records a decision, and says what the run then did.
    pub(super) async fn record(&self, run: &Run, act: Act, go_on: bool) -> Result<String, Refusal> {
        let (engine, by, id) =
            (self.engine.clone(), self.opener.lock().clone(), run.id().to_owned());
        // In a task of its own, so that closing the tab cannot leave the decision half carried out.
        let decide = async move { engine.act(&id, act, &by.name, &by.env).await };
        tokio::spawn(decide).await.map_err(Refusal::failed)?.map_err(refusal)?;
        // An execution that waited for this goes on or ends by itself.
        let now = self.settled(run).await.map_err(refusal)?;
        let has_had_its_try =
            run.launch.is_some() && !matches!(now.stall(), Some(Stall::Rejected(..)));
        Ok(if go_on && can_go_on(&now) && !has_had_its_try {
            self.go_on(&now, now.relaunch()).await
        } else {
            sequel(run, &now)
        })
    }

    async fn raise(&self, run: &Run, form: &Steering) -> Result<String, Refusal> {
        let (usd, tokens) = (form.usd.trim(), form.tokens.trim());
        let usd =
            (!usd.is_empty()).then(|| usd.parse::<Usd>()).transpose().map_err(Refusal::invalid)?;
        let tokens = (!tokens.is_empty()).then(|| tokens.parse()).transpose();
        let tokens = tokens.map_err(|_| Refusal::invalid("Give the tokens as a whole number."))?;
        if usd.is_none() && tokens.is_none() {
            return Err(Refusal::invalid("Give the new, higher ceiling."));
        }
        let scope = scopes(run).chain([Scope::Launch]).find(|it| it.to_string() == form.scope);
        let (stage, turn) = match scope.ok_or_else(Refusal::overtaken)? {
            Scope::Run => (None, false),
            Scope::Stage(stage) => (Some(stage), false),
            Scope::Turn(stage) => (Some(stage), true),
            Scope::Launch if !matches!(run.stall(), Some(Stall::AtCeiling(Scope::Launch, ..))) => {
                return Err(Refusal::overtaken());
            }
            Scope::Launch if usd.is_none_or(|usd| f64::from(usd) <= run.spend(Scope::Run).usd) => {
                return Err(Refusal::invalid("Give a ceiling above what the run has spent."));
            }
            Scope::Launch => {
                return Ok(self.go_on(run, Launch { max_usd: usd, ..run.relaunch() }).await);
            }
        };
        let sequel = self.record(run, Act::Raise { stage, turn, usd, tokens }, form.go_on).await?;
        Ok(format!("The ceiling is raised. {sequel}"))
    }

    async fn go_on(&self, run: &Run, launch: Launch) -> String {
        let env = self.opener.lock().env.clone();
        let launched = async {
            self.engine.launch(run.id(), launch, &env).await?;
            self.settled(run).await
        };
        match launched.await {
            Ok(now) => sequel(run, &now),
            Err(error) => format!("It cannot go on: {error}"),
        }
    }

    /// The run once an agent works in it, it waits for a person, or its execution has ended.
    async fn settled(&self, before: &Run) -> trycore_runs::Result<Arc<Run>> {
        let mut changes = self.engine.changes().await?;
        let deadline = tokio::time::Instant::now() + START_PATIENCE;
        loop {
            let now = self.engine.run(before.id()).await?;
            let is_settled = now.launch.is_none() || has_worked(before, &now) || is_waiting(&now);
            if is_settled
                || !matches!(tokio::time::timeout_at(deadline, changes.changed()).await, Ok(Ok(())))
            {
                return Ok(now);
            }
        }
    }
}

fn has_worked(before: &Run, now: &Run) -> bool {
    now.turns.len() > before.turns.len() || now.turns.iter().any(|turn| turn.ended_at.is_none())
}

fn is_waiting(run: &Run) -> bool {
    matches!(step::next(run), Step::Wait(_))
}

fn sequel(before: &Run, now: &Run) -> String {
    if now.stall().is_none() && has_worked(before, now) {
        "The run goes on.".to_owned()
    } else {
        words::standing(now)
    }
}
