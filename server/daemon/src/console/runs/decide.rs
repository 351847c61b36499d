//! What a person does to a run from the console.

use std::sync::Arc;

use axum::extract::State;
use serde::Deserialize;
use trycore_hub::console::access::Posted;
use trycore_hub::console::inbox::Review;
use trycore_hub::console::{Answer, Refusal, Visit};
use trycore_runs::Act;
use trycore_runs::run::Run;
use trycore_runs::run::event::{Entry, Event};
use trycore_runs::run::launch::{Launch, Mode};
use trycore_runs::run::step::{self, Step};

use super::{refusal, waiting};
use crate::console::Console;

/// Whether nobody is moving the run on: neither the engine nor a person's own session.
pub fn is_idle(run: &Run) -> bool {
    run.launch.is_none() && !run.attended
}

pub fn can_go_on(run: &Run) -> bool {
    let is_stuck = matches!(
        step::next(run),
        Step::Finished | Step::Cancelled | Step::Wait(_) | Step::OverBudget(_)
    );
    is_idle(run) && !is_stuck
}

#[derive(Deserialize)]
pub struct Answering {
    run: String,
    question: String,
    option: Option<char>,
    words: String,
    #[serde(default)]
    go_on: bool,
}

pub async fn answer(
    State(console): State<Arc<Console>>,
    Posted(visit, Answering { run, question, option, words, go_on }): Posted<Answering>,
) -> Answer {
    let run = console.engine.run(&run).await.map_err(refusal)?;
    let asked = run.questions.iter().find(|asked| asked.id == question);
    let choice = asked.zip(option).and_then(|(asked, letter)| asked.option(letter));
    let text = match (choice, words.trim()) {
        (None, "") => return Err(Refusal::invalid("Choose an option, or answer in words.")),
        (None, words) => words.to_owned(),
        (Some(choice), "") => choice.letter.to_string(),
        (Some(choice), words) => format!("{}) {}\n{words}", choice.letter, choice.text),
    };
    let done = format!("{question} is answered.");
    console.record(&visit, run.id(), Act::Answer { question, text }, go_on, done).await
}

#[derive(Deserialize)]
pub struct Judging {
    run: String,
    edition: String,
    verdict: Review,
    note: String,
    #[serde(default)]
    go_on: bool,
}

pub async fn gate(
    State(console): State<Arc<Console>>,
    Posted(visit, Judging { run, edition, verdict, note, go_on }): Posted<Judging>,
) -> Answer {
    let run = console.engine.run(&run).await.map_err(refusal)?;
    let seen = run.current().filter(|stage| waiting::edition(&run, stage) == edition);
    let name = seen.ok_or_else(Refusal::overtaken)?.name;
    let (stage, note) = (Some(name), Some(note).filter(|note| !note.trim().is_empty()));
    let (act, done) = match (verdict, note) {
        (Review::Approve, note) => (Act::Approve { stage, as_agent: false, note }, "approved"),
        (Review::Reject, Some(note)) => (Act::Reject { stage, note, domain: None }, "rejected"),
        (Review::Reject, None) => {
            return Err(Refusal::invalid("To reject, say in the note what to change."));
        }
    };
    console.record(&visit, run.id(), act, go_on, format!("The {name} gate is {done}.")).await
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Continue,
    Stop,
}

#[derive(Deserialize)]
pub struct Steering {
    run: String,
    action: Action,
}

pub async fn steer(
    State(console): State<Arc<Console>>,
    Posted(visit, Steering { run, action }): Posted<Steering>,
) -> Answer {
    match action {
        Action::Continue => {
            console.go_on(&run).await.map_err(refusal)?;
            visit.done("The run goes on.")
        }
        Action::Stop => {
            console.engine.stop(&run).await;
            visit.done("The run is stopped, and can be continued.")
        }
    }
}

impl Console {
    async fn record(&self, visit: &Visit, id: &str, act: Act, go_on: bool, done: String) -> Answer {
        let (engine, by, run) = (self.engine.clone(), self.opener.lock().clone(), id.to_owned());
        // In a task of its own, so that closing the tab cannot leave the decision half carried out.
        let decide = async move { engine.act(&run, act, &by.name, &by.env).await };
        let run = tokio::spawn(decide).await.map_err(Refusal::failed)?.map_err(refusal)?;
        if !(go_on && can_go_on(&run)) {
            return visit.done(done);
        }
        match self.go_on(id).await {
            Ok(()) => visit.done(format_args!("{done} The run goes on.")),
            Err(error) => visit.done(format_args!("{done} The run cannot go on: {error}")),
        }
    }

    /// Launches the run as it was last launched, with the same `--max-usd`, but detached.
    async fn go_on(&self, id: &str) -> trycore_runs::Result<()> {
        let by_engine = |entry: Entry| match entry.event {
            Event::Launched(
                launch @ Launch { mode: Mode::Auto | Mode::Resume | Mode::Next, .. },
            ) => Some(launch),
            _ => None,
        };
        let last = self.engine.log(id, 0).await?.into_iter().rev().find_map(by_engine);
        let last = last.unwrap_or_else(|| Launch::new(Mode::Auto));
        let launch = Launch { detached: true, force: false, reattached: false, ..last };
        let env = self.opener.lock().env.clone();
        self.engine.launch(id, launch, &env).await.map(drop)
    }
}
