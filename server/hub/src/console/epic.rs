//! One epic: what was asked for, where its slice stands, and how it got there.

use axum::Extension;
use axum::extract::{Path, State};
use maud::{Markup, html};
use serde::Deserialize;
use strum::VariantArray;
use trycore_proto::slice::Phase;

use super::parts::{self, filled};
use super::{Answer, Page, Tab, Visit, board, inbox, timeline};
use crate::hub::Hub;
use crate::model::epic::Story;
use crate::views::Card;

#[derive(Deserialize)]
pub struct Named {
    code: String,
}

pub async fn show(
    State(hub): State<Hub>,
    Extension(visit): Extension<Visit>,
    Path(Named { code }): Path<Named>,
) -> Answer {
    let page = move |visit: &Visit| {
        let card = hub.card(&visit.person, &code)?;
        let body = html! {
            div.heading {
                div.row { span.code { (code) } (board::status(&card)) }
                h1 { (card.spec.title) }
            }
            @if let Some(phase) = card.phase { (phases(phase)) }
            div.split {
                div.stack {
                    @if let Some(item) = inbox::escalation(visit, &card) { (item) }
                    section.card #timeline {
                        h2 { "Timeline" } (timeline::of(&hub, &visit.person, &code)?)
                    }
                }
                div.stack {
                    @if card.phase.is_some() {
                        section.card #slice { h2 { "Slice" } (slice(&card)) }
                    }
                    section.card #epic { h2 { "Epic" } (spec(visit, &card)) }
                }
            }
        };
        Ok(Page { tab: Tab::Board, title: code, body })
    };
    visit.show(page).await
}

fn phases(current: Phase) -> Markup {
    html! {
        ol.steps aria-label="Phases" {
            @for &phase in Phase::VARIANTS {
                li.good[phase < current].busy[phase == current] aria-current=[(phase == current).then_some("step")] {
                    (phase)
                }
            }
        }
    }
}

fn slice(card: &Card) -> Markup {
    let checkpoint = card.checkpoint.iter().map(|it| format!("{:.10}", it.commit_sha));
    let wiring = card.wiring.iter().map(|it| format!("{}: {}", it.item_id, it.status));
    parts::facts([
        ("Gates", Some(parts::gates(card.gates.clone()))),
        ("Holder", board::holder(card)),
        ("Branch", parts::codes(&card.branch)),
        ("Checkpoint", parts::codes(checkpoint)),
        ("Proof", card.proof.map(|proof| html! { (proof) })),
        ("Pull request", parts::codes(&card.pull_request)),
        ("Landed", parts::codes(card.landed.iter().map(|commit| format!("{commit:.10}")))),
        ("Reopened", card.reopened.as_ref().map(|it| html! { p.text { (it.reason) } })),
        ("Wiring", parts::bullets(wiring)),
        ("Cycles spent", Some(html! { (card.cycles_spent) })),
    ])
}

fn spec(visit: &Visit, card: &Card) -> Markup {
    let spec = &card.spec;
    let needs = html! {
        @for code in &spec.depends_on { a href=(board::href(visit, code)) { (code) } " " }
    };
    html! {
        @if let Some(description) = &spec.description { p.text { (description) } }
        (parts::facts([
            ("Stories", parts::bullets(spec.stories.iter().map(story))),
            ("Depends on", filled(needs)),
            ("Scope", parts::codes(&spec.files_scope)),
            ("Layer", Some(html! { (format!("{:?}", spec.layer)) })),
            ("Priority", spec.priority.map(|priority| html! { (priority) })),
            ("Release line", parts::codes(&spec.release_line)),
            ("Documents", parts::codes(&spec.docs_ref)),
        ]))
    }
}

pub(super) fn story(Story { code, title, .. }: &Story) -> String {
    title.as_ref().map_or_else(|| code.clone(), |title| format!("{code}: {title}"))
}
