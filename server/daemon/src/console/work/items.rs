//! A parked epic, and work that has halted, as things in the inbox.

use maud::html;
use trycore_base::text;
use trycore_hub::console::Visit;
use trycore_hub::console::inbox::Item;
use trycore_hub::console::parts::{self, Tone};
use trycore_runs::run::budget::dollars;

use crate::api::{Digest, ParkedEpic, WorkState};
use crate::console::{Console, runs};

/// Tells one parking of an epic from the next.
pub(super) fn edition(ParkedEpic { kind, reason, run, .. }: &ParkedEpic) -> String {
    format!("{:.12}", text::sha256(format!("{kind} {run:?} {reason}")))
}

pub fn parked(console: &Console, visit: &Visit, epic: &ParkedEpic) -> Item {
    let (code, edition) = (&epic.code, edition(epic));
    // What the note means to a retry, and whether one is the usual way on.
    let (kind, button, is_usual) = match epic.kind.as_str() {
        "failure" => ("Failed", "Try again", true),
        "ceiling" => ("At its ceiling", "Give it as much again", true),
        "question" => ("Question", "Answer with the note", true),
        _ => ("Parked", "Send back", false),
    };
    let controls = html! {
        (parts::text_box("note", "A note for the agent"))
        div.actions { button.primary[is_usual] { (button) } }
    };
    Item {
        id: format!("parked-{code}-{edition}"),
        kind,
        tone: if epic.kind == "failure" { Tone::Bad } else { Tone::Warn },
        source: html! {
            (console.epic_link(visit, code))
            @if let Some(run) = &epic.run { " · " a href=(runs::href(visit, run)) { "its run" } }
        },
        since: None,
        title: epic.title.clone(),
        body: html! {
            (parts::reason(&epic.reason))
            @if !is_usual { (parts::facts([("To go on", parts::codes([&epic.command]))])) }
            (visit.form("work/retry", &[("code", code), ("seen", &edition)], controls))
        },
    }
}

/// Why the work does not go on, if there is something that it could do.
pub fn halt(digest: &Digest) -> Option<String> {
    let ready = digest.pending.iter().filter(|epic| epic.waits.is_empty()).count();
    match digest.state {
        // Work that watches tries for ever, also where only a person can mend the cause.
        WorkState::Working => {
            digest.trouble.as_ref().map(|_| "The work is paused, and keeps trying".to_owned())
        }
        _ if digest.trouble.is_some() => {
            Some("The work stopped, and no epic is to blame".to_owned())
        }
        WorkState::Stopped if ready + digest.working.len() > 0 => {
            Some("The work is stopped".to_owned())
        }
        _ if ready == 0 => None,
        WorkState::OverBudget => {
            Some(format!("The work stopped at its budget of {}", dollars(digest.budget_usd)))
        }
        WorkState::Stopped | WorkState::Idle => {
            Some(format!("No work is under way, with {} ready", text::count(ready, "epic")))
        }
    }
}

/// Reads after an amount in dollars.
pub(super) fn unpriced(digest: &Digest) -> String {
    match digest.unpriced_tokens {
        0 => String::new(),
        tokens => format!(", and {} whose cost is not known", text::count(tokens, "token")),
    }
}

pub fn halted(visit: &Visit, digest: &Digest) -> Option<Item> {
    let title = halt(digest)?;
    Some(Item {
        id: "halted-work".to_owned(),
        kind: "Work",
        tone: Tone::Warn,
        source: html! { (dollars(digest.spent_usd)) " spent" (unpriced(digest)) },
        since: None,
        title,
        body: html! {
            @if let Some(trouble) = &digest.trouble { (parts::reason(trouble)) }
            @if digest.state == WorkState::Working {
                p { "It goes on by itself once that has passed or is mended." }
            } @else {
                p { a href=(visit.href("work#start")) { "Start it again" } }
            }
        },
    })
}
