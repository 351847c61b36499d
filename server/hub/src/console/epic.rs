//! One epic: what was asked for, where its slice stands, and how it got there.

use axum::Extension;
use axum::extract::{Path, State};
use maud::{Markup, html};
use serde::Deserialize;
use strum::VariantArray;
use trycore_proto::slice::Phase;

use super::parts::{self, filled};
use super::{Answer, Page, Tab, Visit, board, inbox, markdown, proof, timeline};
use crate::hub::Hub;
use crate::model::epic::{Spec, Story};
use crate::views::Card;

#[derive(Deserialize)]
pub(super) struct Named {
    code: String,
}

pub(super) async fn show(
    State(hub): State<Hub>,
    Extension(visit): Extension<Visit>,
    Path(Named { code }): Path<Named>,
) -> Answer {
    let page = move |visit: &Visit| {
        let card = hub.card(&visit.person, &code)?;
        let body = html! {
            div.heading {
                div.row { span.code { (code) } (board::status(&card)) }
                h1 { (parts::prose(&card.spec.title)) }
                @if let Some(waits) = board::waits(&card) { p.quiet #waits { (waits) } }
                // Only a clone has the commits.
                @if (card.commit_sha.is_some() || card.checkpoint.is_some()) && visit.tabs.contains(&Tab::Runs) {
                    p { a href=(visit.href(format_args!("review/{code}"))) { "Review its checks and changes" } }
                }
            }
            @if let Some(phase) = card.phase { (phases(phase)) }
            div.split {
                div.stack {
                    (inbox::list(inbox::escalation(visit, &card).as_slice()))
                    @if card.phase.is_some() {
                        section.card #gates { h2 { "Gates" } (proof::evidence(&card)) }
                    }
                    section.card #timeline {
                        h2 { "Timeline" } (timeline::of(&hub, &visit.person, &code)?)
                    }
                }
                div.stack {
                    @if card.phase.is_some() {
                        section.card #slice { h2 { "Slice" } (slice(&card)) }
                    }
                    section.card #epic { h2 { "Epic" } (spec(visit, &card.spec)) }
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
        ("Proof", card.proof.map(proof::explained)),
        ("Pull request", card.pull_request.as_deref().map(parts::link)),
        ("Landed as", parts::codes(card.landed.iter().map(|commit| format!("{commit:.10}")))),
        ("Holder", board::holder(card)),
        ("Branch", parts::codes(&card.branch)),
        ("Checkpoint", parts::codes(checkpoint)),
        ("Reopened", card.reopened.as_ref().map(|it| parts::reason(&it.reason))),
        ("Wiring", parts::bullets(wiring)),
        ("Cycles spent", Some(html! { (card.cycles_spent) })),
    ])
}

pub fn link(visit: &Visit, code: &str) -> Markup {
    html! { a href=(board::href(visit, code)) { (code) } }
}

/// What was asked for: the description and the stories.
pub fn brief(spec: &Spec) -> Markup {
    html! {
        @if let Some(description) = &spec.description { (markdown::render(description)) }
        @if let Some(stories) = parts::bullets(spec.stories.iter().map(story)) { (stories) }
    }
}

pub(super) fn spec(visit: &Visit, spec: &Spec) -> Markup {
    let needs = html! {
        @for code in &spec.depends_on { (link(visit, code)) " " }
    };
    html! {
        (brief(spec))
        (parts::facts([
            ("Depends on", filled(needs)),
            ("Scope", parts::codes(&spec.files_scope)),
            ("Gates", parts::codes(&spec.optional_gates)),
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
