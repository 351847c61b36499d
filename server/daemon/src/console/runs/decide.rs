//! A person's answers and verdicts on a run.

use std::sync::Arc;

use axum::extract::State;
use serde::Deserialize;
use trycore_hub::console::access::Posted;
use trycore_hub::console::inbox::Review;
use trycore_hub::console::{Answer, Refusal};
use trycore_runs::Act;

use super::{refusal, waiting, words};
use crate::console::Console;

#[derive(Deserialize)]
pub struct Answering {
    run: String,
    question: String,
    /// A letter, or nothing.
    #[serde(default)]
    option: String,
    words: String,
    #[serde(default)]
    go_on: bool,
}

pub async fn answer(
    State(console): State<Arc<Console>>,
    Posted(visit, Answering { run, question, option, words, go_on }): Posted<Answering>,
) -> Answer {
    let run = console.engine.run(&run).await.map_err(refusal)?;
    let asked = run.open_questions().find(|it| it.id == question).ok_or_else(Refusal::overtaken)?;
    let choice = option.parse().ok().and_then(|letter| asked.option(letter));
    let text = match (choice, words.trim()) {
        (None, "") => return Err(Refusal::invalid("Choose an option, or answer in words.")),
        (None, words) => words.to_owned(),
        (Some(choice), "") => choice.letter.to_string(),
        (Some(choice), words) => format!("{}) {}\n{words}", choice.letter, choice.text),
    };
    let done = format!("{}: {question} is answered.", run.id());
    let sequel = console.record(&run, Act::Answer { question, text }, go_on).await?;
    visit.done(format_args!("{done} {sequel}"))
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
    let seen = waiting::at_gate(&run).filter(|stage| waiting::edition(&run, stage) == edition);
    let name = seen.ok_or_else(Refusal::overtaken)?.name;
    let (stage, note) = (Some(name), Some(note).filter(|note| !note.trim().is_empty()));
    let (act, done) = match (verdict, note) {
        (Review::Approve, note) => (Act::Approve { stage, as_agent: false, note }, "approved"),
        (Review::Reject, Some(note)) => (Act::Reject { stage, note, domain: None }, "rejected"),
        (Review::Reject, None) => {
            return Err(Refusal::invalid("To reject, say in the note what to change."));
        }
    };
    let sequel = console.record(&run, act, go_on).await?;
    visit.done(format_args!("{}: the {} is {done}. {sequel}", run.id(), words::stage(name)))
}
