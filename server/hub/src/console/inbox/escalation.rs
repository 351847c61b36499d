//! A slice's escalations and its parking, and a person's answer.

use axum::extract::State;
use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;

use super::Item;
use crate::console::access::Posted;
use crate::console::parts::{self, Tone};
use crate::console::{Answer, Refusal, Visit, epic};
use crate::hub::Hub;
use crate::model::epic::Status;
use crate::model::slice::{Decision, Escalation, Resolution};
use crate::views::Card;

/// One item for all that waits on the slice, since one answer settles it all.
pub fn item(visit: &Visit, card: &Card) -> Option<Item> {
    let (code, latest) = (&card.spec.code, card.escalation.as_ref()?);
    let (path, buttons) = match (&card.parked, card.status) {
        (Some(_), Status::Archived) => ("send-back", html! { button { "Send back" } }),
        (Some(_), _) => {
            // What a worker makes of the note.
            let label = match kind_of_parking(card) {
                Some("question") => "Answer with the note",
                Some("gate") => "Reject with the note",
                _ => "Let it go on",
            };
            ("resolve", html! { button.primary name="decision" value="accepted" { (label) } })
        }
        (None, _) => (
            "resolve",
            html! {
                button.primary name="decision" value="accepted" { "Accept" }
                button name="decision" value="replanned" { "Replan by the note" }
                button name="decision" value="denied" { "Deny: go on as specified" }
            },
        ),
    };
    let controls = html! {
        (parts::text_box("note", "A note for the agent")) div.actions { (buttons) }
    };
    let fields = [("code", code.as_str()), ("raised_at", &latest.raised_at.to_string())];
    let command = card.parked.iter().map(|it| &it.command).filter(|it| !it.is_empty());
    Some(Item {
        id: format!("escalation-{code}-{}", latest.raised_at.as_millisecond()),
        kind: if card.parked.is_some() { "Parked" } else { "Escalation" },
        tone: Tone::Bad,
        source: html! { (epic::link(visit, code)) " · " (author(latest)) },
        since: Some(latest.raised_at),
        title: card.spec.title.clone(),
        body: html! {
            @if card.earlier_escalations.is_empty() {
                (parts::reason(&latest.cause))
            } @else {
                ul.entries {
                    @for it in card.earlier_escalations.iter().chain([latest]) { (cause(it)) }
                }
            }
            (parts::facts([("In its clone", parts::codes(command))]))
            (visit.form(path, &fields, controls))
        },
    })
}

fn kind_of_parking(card: &Card) -> Option<&str> {
    card.parked.as_ref().map(|parked| parked.kind.as_str())
}

fn author(escalation: &Escalation) -> &str {
    escalation.raised_by.as_deref().unwrap_or("the hub")
}

fn cause(escalation: &Escalation) -> Markup {
    html! {
        li {
            div.row { span.quiet { (author(escalation)) } (parts::time(escalation.raised_at)) }
            (parts::reason(&escalation.cause))
        }
    }
}

#[derive(Deserialize)]
pub struct Resolving {
    code: String,
    raised_at: Timestamp,
    decision: Decision,
    note: String,
}

pub async fn resolve(
    State(hub): State<Hub>,
    Posted(visit, Resolving { code, raised_at, decision, note }): Posted<Resolving>,
) -> Answer {
    let resolve = move || {
        if decision == Decision::Replanned && note.trim().is_empty() {
            return Err(Refusal::invalid("To replan, say in the note how to go on."));
        }
        let card = hub.card(&visit.person, &code)?;
        if kind_of_parking(&card) == Some("gate") && note.trim().is_empty() {
            return Err(Refusal::invalid("To reject, say in the note what to change."));
        }
        hub.resolve_up_to(&visit.person, &code, raised_at, Resolution { decision, note })?;
        if card.parked.is_some() {
            return visit.done(format_args!("{code} is back in the queue."));
        }
        visit.done(format_args!("The escalation of {code} is {decision}."))
    };
    tokio::task::spawn_blocking(resolve).await.map_err(Refusal::failed)?
}

#[derive(Deserialize)]
pub struct Returning {
    code: String,
    raised_at: Timestamp,
    note: String,
}

pub async fn send_back(
    State(hub): State<Hub>,
    Posted(visit, Returning { code, raised_at, note }): Posted<Returning>,
) -> Answer {
    let reopen = move || {
        let standing = hub.card(&visit.person, &code)?.escalation;
        if standing.is_none_or(|standing| standing.raised_at != raised_at) {
            return Err(Refusal::overtaken());
        }
        hub.reopen(&visit.person, &code, &note)?;
        visit.done(format_args!("{code} is sent back. Its next agent reads your note."))
    };
    tokio::task::spawn_blocking(reopen).await.map_err(Refusal::failed)?
}
