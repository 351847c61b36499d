//! A run in a person's words, with none of the engine's own names.

use trycore_base::text;
use trycore_hub::console::parts::{self, Happening, Tone};
use trycore_runs::run::budget::{Scope, dollars};
use trycore_runs::run::event::{Entry, Event};
use trycore_runs::run::stall::Stall;
use trycore_runs::run::step::{self, Step};
use trycore_runs::run::{Job, Run, StageName};

pub fn stage(name: StageName) -> &'static str {
    match name {
        StageName::What => "scope",
        StageName::Design => "design",
        StageName::Plan => "plan",
        StageName::Build => "build",
    }
}

/// Reads after "the ceiling of".
pub fn scope(scope: Scope) -> String {
    match scope {
        Scope::Run => "the run".to_owned(),
        Scope::Stage(name) => format!("the {} stage", stage(name)),
        Scope::Turn(name) => format!("one turn of the {} stage", stage(name)),
        Scope::Launch => "its launch (`--max-usd`)".to_owned(),
    }
}

pub fn delivered(run: &Run) -> String {
    format!("{} of {} delivered", run.delivered(), text::count(run.tasks.len(), "task"))
}

/// A headline, and the reason if that says more.
pub fn stall(stall: &Stall) -> (String, &str) {
    match stall {
        Stall::AtCeiling(of, ceiling, spend) => {
            let amounts = if spend.usd >= ceiling.usd {
                format!("{} of {}", dollars(spend.usd), dollars(ceiling.usd))
            } else {
                format!("{} of {} tokens", spend.unpriced_tokens, ceiling.tokens)
            };
            (format!("It stopped at the ceiling of {}: {amounts} spent", scope(*of)), "")
        }
        Stall::Failed(name, why) => (format!("The {} failed", stage(*name)), why),
        Stall::Rejected(name, note) => {
            (format!("It stopped when the {} was rejected", stage(*name)), note)
        }
        Stall::Stopped(why) => ("It had to stop".to_owned(), why),
        Stall::Paused => ("It is stopped, and can be continued".to_owned(), ""),
        Stall::SliceOpen(why) => ("It is built, and its slice is still open".to_owned(), why),
    }
}

/// Where the run stands, in a sentence or two.
pub fn standing(run: &Run) -> String {
    let current = run.current().map_or("", |it| stage(it.name));
    let words = match (run.stall().as_ref().map(stall), step::next(run)) {
        (Some((headline, "")), _) => headline,
        (Some((headline, why)), _) => format!("{headline}: {}", text::line(why, 300)),
        (None, Step::Finished | Step::Failed(..)) if run.is_managed() => run.situation().0,
        (None, Step::Finished) => format!("It is completed. {}", run.situation().0),
        (None, Step::Cancelled) => "It is cancelled".to_owned(),
        (None, Step::Wait(waiting)) if waiting.questions.is_empty() => {
            format!("It waits for your approval of the {current}")
        }
        (None, Step::Wait(waiting)) => {
            format!("It waits for your answer to {}", waiting.questions.join(", "))
        }
        _ if run.attended => format!("A person's own session works on the {current}"),
        _ if run.launch.is_some() => format!("It is working on the {current}"),
        _ if run.is_managed() => run.situation().0,
        _ => "It has not begun".to_owned(),
    };
    text::sentence(&words)
}

fn job(job: &Job) -> String {
    match job {
        Job::Author(name) => format!("the {}", stage(*name)),
        Job::Task(key) => format!("task {key}"),
        Job::DomainReport(domain) => format!("the report on {domain}"),
        Job::Summary => "the summary".to_owned(),
        Job::Sign(name) => format!("a review of the {}", stage(*name)),
    }
}

/// None for the engine's bookkeeping, which `replay` has.
pub fn happening(run: &Run, Entry { at, event, .. }: &Entry) -> Option<Happening> {
    let plain = |tone, what: &str| (tone, what.to_owned(), event.describe(run));
    let of = |tone, name: &StageName, what: &str, detail: &str| {
        (tone, format!("The {} {what}", stage(*name)), text::line(detail, 600))
    };
    let (tone, what, detail) = match event {
        Event::Created { .. } => plain(Tone::Plain, "Created"),
        Event::Launched(_) => (Tone::Plain, "Launched".to_owned(), String::new()),
        Event::Exited(ending) => {
            let why =
                if ending.unforeseen { ending.message.as_str() } else { ending.exit.family() };
            (Tone::Plain, "Execution ended".to_owned(), parts::sentence(&text::line(why, 600)))
        }
        Event::Cancelled {} => (Tone::Warn, "Cancelled".to_owned(), String::new()),
        Event::Noted { .. } => plain(Tone::Plain, "Note"),
        Event::StageStarted { stage, attempt } => {
            of(Tone::Plain, stage, "begins", &format!("Attempt {attempt}"))
        }
        Event::StageFailed { stage, reason } => of(Tone::Bad, stage, "failed", reason),
        Event::GateRequested { stage, .. } => of(Tone::Warn, stage, "waits at its gate", ""),
        Event::GateReviewed { stage, note } => {
            of(Tone::Plain, stage, "was reviewed", &note.to_string())
        }
        Event::GateApproved { stage, signature: it } => {
            of(Tone::Good, stage, "is approved", &format!("By {}, {}", it.by, it.authority))
        }
        Event::GateRejected { stage, by, note } => {
            of(Tone::Warn, stage, "is rejected", &format!("By {by}: {note}"))
        }
        Event::QuestionRaised(_) => plain(Tone::Warn, "Question"),
        Event::QuestionAnswered { .. } => plain(Tone::Good, "Answer"),
        Event::Checked { check, .. } if !check.passed() => plain(Tone::Bad, "Check failed"),
        Event::Verified(_) => plain(Tone::Good, "Verified"),
        Event::TaskBuilt { .. } => plain(Tone::Plain, "Task built"),
        Event::TaskDelivered { .. } => plain(Tone::Good, "Task delivered"),
        Event::TaskFailed { .. } => plain(Tone::Bad, "Task failed"),
        Event::TaskBlocked { .. } => plain(Tone::Warn, "Task blocked"),
        Event::WorkKept { .. } => plain(Tone::Warn, "Work kept"),
        Event::DomainReported { .. } => plain(Tone::Plain, "A lead's report"),
        Event::Consolidated { .. } => plain(Tone::Plain, "Summary"),
        Event::TurnStarted { job: own, agent } => {
            (Tone::Plain, format!("{agent} begins {}", job(own)), String::new())
        }
        Event::PermissionDecided { action, denied: Some(why), .. } => {
            (Tone::Warn, "Denied".to_owned(), text::line(&format!("{action}: {why}"), 600))
        }
        Event::AgentRefused { .. } => plain(Tone::Bad, "Turned away by its provider"),
        Event::QuotaAwaited { .. } => plain(Tone::Warn, "Usage limit"),
        Event::BudgetWarned { scope: of, spent_usd, ceiling_usd } => {
            let amounts = format!("{} of {}", dollars(*spent_usd), dollars(*ceiling_usd));
            (Tone::Warn, format!("Near the ceiling of {}", scope(*of)), amounts)
        }
        Event::BudgetRaised { scope: of, ceiling, by } => {
            let raised = format!("To {}, by {by}", dollars(ceiling.usd));
            (Tone::Plain, format!("The ceiling of {} is raised", scope(*of)), raised)
        }
        Event::NotifyFailed { .. } => plain(Tone::Warn, "A notice failed"),
        Event::SliceClosed(_) => plain(Tone::Plain, "Handed in"),
        Event::LeaseLost { .. } => plain(Tone::Bad, "Lease lost"),
        _ => return None,
    };
    Some(Happening { at: *at, tone, what, by: None, detail })
}
