//! A run that has stopped, as a thing in the inbox: the reason, and the remedy.

use maud::{Markup, html};
use trycore_base::text;
use trycore_hub::console::Visit;
use trycore_hub::console::inbox::Item;
use trycore_hub::console::parts::{self, Tone};
use trycore_runs::run::budget::Scope;
use trycore_runs::run::stall::Stall;
use trycore_runs::run::{Run, StageName, Status};

use super::{page, waiting, words};

/// Tells one stop of a run from the next.
pub fn edition(run: &Run, stall: &Stall) -> String {
    let (title, why) = words::stall(stall);
    format!("{:.8}", text::sha256(format!("{title} {why} {}", run.turns.len())))
}

pub fn item(visit: &Visit, run: &Run, stall: &Stall) -> Item {
    let (title, why) = words::stall(stall);
    let (kind, tone, go_on) = match stall {
        Stall::Failed(..) => ("Failed run", Tone::Bad, "Try again"),
        Stall::SliceOpen(_) => ("Stopped run", Tone::Warn, "Hand it in again"),
        _ => ("Stopped run", Tone::Warn, "Continue"),
    };
    let controls = html! {
        @if let Stall::AtCeiling(scope, ceiling, spend) = stall {
            input type="hidden" name="scope" value=(scope);
            input type="hidden" name="go_on" value="true";
            @if spend.usd >= ceiling.usd {
                (parts::line_box("usd", "The new ceiling, in dollars", ""))
            } @else {
                (parts::line_box("tokens", "The new ceiling, in tokens", ""))
            }
        }
        div.actions {
            @if matches!(stall, Stall::AtCeiling(..)) {
                button.primary name="action" value="raise" data-doing="Launching…" { "Raise it and continue" }
            } @else {
                button.primary name="action" value="continue" data-doing="Launching…" { (go_on) }
            }
            @if run.status() != Status::Completed {
                button name="action" value="cancel" { "Cancel the run" }
            }
        }
    };
    let edition = edition(run, stall);
    Item {
        id: format!("stopped-{}-{edition}", run.id()),
        kind,
        tone,
        source: waiting::source(visit, run),
        since: run.turns.last().and_then(|turn| turn.ended_at),
        body: html! {
            (waiting::goal(run))
            (reason(run, stall, why))
            p.quiet { (run.spend(Scope::Run)) " spent in all." }
            (visit.form("steer", &[("run", run.id()), ("seen", &edition)], controls))
        },
        title,
    }
}

fn reason(run: &Run, stall: &Stall, why: &str) -> Markup {
    match stall {
        Stall::Failed(StageName::Build, _) if !run.tasks.is_empty() => page::tasks(run),
        _ if why.is_empty() => Markup::default(),
        _ => parts::reason(why),
    }
}
