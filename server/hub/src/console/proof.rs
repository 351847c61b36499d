//! What stands behind a slice: its gates with their evidence, its proof, and its way to landing.

use maud::{Markup, html};
use trycore_proto::backlog::Proof;
use trycore_proto::slice::Gate;

use super::parts::{self, Tone};
use crate::views::Card;

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum State {
    Open,
    Passed,
    Failed,
}

/// The gates that apply, each with the evidence of its latest verdict.
fn gates(card: &Card) -> impl Iterator<Item = (Gate, State, &str)> {
    card.gates.iter().filter_map(|(gate, passed)| {
        let verdict = card.verdicts.get(gate);
        let state = match ((*passed)?, verdict) {
            (true, _) => State::Passed,
            (false, Some(verdict)) if !verdict.passed => State::Failed,
            (false, _) => State::Open,
        };
        Some((*gate, state, verdict.map_or("", |it| it.evidence.as_str())))
    })
}

fn chip(gate: Gate, state: State, evidence: &str) -> Markup {
    let sign = match state {
        State::Open => "",
        State::Passed => "✓ ",
        State::Failed => "✗ ",
    };
    html! {
        span.gate.(state) title={ (state) @if !evidence.is_empty() { ": " (evidence) } } {
            (sign) (gate)
        }
    }
}

/// For a card. That of a finished slice has only the gates that did not pass.
pub fn chips(card: &Card, is_finished: bool) -> Markup {
    let shown: Vec<_> = gates(card).filter(|it| !is_finished || it.1 != State::Passed).collect();
    html! {
        @if !shown.is_empty() {
            div.gates {
                @if is_finished { span.quiet { "Left open" } }
                @for &(gate, state, evidence) in &shown { (chip(gate, state, evidence)) }
            }
        }
        @for (_, _, evidence) in shown.iter().filter(|it| it.1 == State::Failed) {
            p.failure { (parts::prose(evidence)) }
        }
    }
}

pub fn evidence(card: &Card) -> Markup {
    html! {
        dl.facts {
            @for (gate, state, evidence) in gates(card) {
                dt { (chip(gate, state, "")) }
                dd {
                    @if state == State::Open { span.quiet { "Not judged" } } @else { (parts::prose(evidence)) }
                }
            }
        }
    }
}

/// A tone, a word, and what the word means.
fn meaning(proof: Proof) -> (Tone, &'static str, &'static str) {
    match proof {
        Proof::Measured => (Tone::Good, "measured", "Its latest tree passed the checks."),
        Proof::Failed => (Tone::Bad, "checks failed", "Its latest tree failed a check."),
        Proof::Claimed => {
            (Tone::Warn, "claimed, not measured", "Only the agent says so: no check was run.")
        }
    }
}

pub fn explained(proof: Proof) -> Markup {
    let (tone, word, meaning) = meaning(proof);
    html! { (parts::badge(tone, word)) " " (meaning) }
}

/// The proof, the pull request and the landing, on one line of a card.
pub fn summary(card: &Card) -> Option<Markup> {
    parts::filled(html! {
        @if let Some((tone, word, _)) = card.proof.map(meaning) { (parts::badge(tone, word)) }
        @if let Some(url) = &card.pull_request {
            span.quiet { "pull request " (url.trim_end_matches('/').rsplit('/').next().unwrap_or_default()) }
        }
        @if let Some(commit) = &card.landed { span.code { (format!("{commit:.7}")) } }
    })
}
