//! The list of runs, and the page of one.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Path, State};
use jiff::Timestamp;
use maud::{Markup, html};
use trycore_hub::console::parts::{self, Tone};
use trycore_hub::console::{Answer, Page, Tab, Visit, inbox, markdown};
use trycore_runs::run::budget::dollars;
use trycore_runs::run::{Job, Run, Status};
use trycore_runs::view::Listing;

use super::{chart, href, listings, refusal, steer, task_badge, waiting, words};
use crate::console::inbox::Pending;
use crate::console::{Console, review};

const LISTED_RUNS: usize = 100;
/// How far back in the log the page looks, and how many entries it then shows.
const RECENT_EVENTS: u32 = 300;
const SHOWN_EVENTS: usize = 12;

pub async fn list(
    State(console): State<Arc<Console>>,
    Extension(visit): Extension<Visit>,
    Extension(pending): Extension<Arc<Pending>>,
) -> Answer {
    let runs = listings(&console).await?;
    let page = move |visit: &Visit| {
        let body = html! {
            h1.unseen { "Runs" }
            div.stack.narrow {
                @for run in runs.iter().take(LISTED_RUNS) {
                    @let waiting = pending.runs.iter().find(|it| it.id() == run.id);
                    @let standing = waiting.map_or_else(|| parts::sentence(&run.outcome), |it| words::standing(it));
                    a.card id={ "run-" (run.id) } href=(href(visit, &run.id)) {
                        (heading(run, waiting.is_some()))
                        h2 { (parts::prose(&run.goal)) }
                        p.quiet { (parts::prose(&standing)) }
                    }
                }
                @if runs.len() > LISTED_RUNS {
                    p.quiet { (parts::prose("`trycore run list` has the older ones.")) }
                }
                @if runs.is_empty() {
                    (parts::empty(
                        "No runs yet",
                        "Begin one with `trycore run new SLUG --goal GOAL`.",
                    ))
                }
            }
        };
        Ok(Page { tab: Tab::Runs, title: "Runs".to_owned(), body })
    };
    visit.show(page).await
}

fn heading(run: &Listing, needs_a_person: bool) -> Markup {
    let status = match run.status {
        Status::Completed => parts::badge(Tone::Good, run.status),
        Status::Failed => parts::badge(Tone::Bad, run.status),
        _ if needs_a_person => parts::badge(Tone::Warn, "waits for you"),
        Status::InProgress if run.executing => parts::badge(Tone::Busy, "executing"),
        Status::InProgress | Status::Planned | Status::Cancelled => {
            parts::badge(Tone::Plain, run.status)
        }
    };
    html! { div.row { span.code { (run.id) } (status) (parts::time(run.created_at)) } }
}

pub async fn show(
    State(console): State<Arc<Console>>,
    Extension(visit): Extension<Visit>,
    Path(id): Path<String>,
) -> Answer {
    let run = console.engine.run(&id).await.map_err(refusal)?;
    let log =
        console.engine.log(&id, run.seq.saturating_sub(RECENT_EVENTS)).await.map_err(refusal)?;
    let items = waiting::items(&console, &visit, &run).await;
    // At the build's gate, the gate has the tasks and the changes.
    let shows_work = !run.tasks.is_empty() && waiting::at_gate(&run).is_none();
    let changes = if shows_work { parts::filled(changes(&console, &run).await) } else { None };
    let page = move |visit: &Visit| {
        let listing = Listing::of(&run);
        let latest =
            log.iter().rev().filter_map(|it| words::happening(&run, it)).take(SHOWN_EVENTS);
        let body = html! {
            div.heading {
                (heading(&listing, !items.is_empty()))
                h1 { (parts::prose(&listing.goal)) }
                (situation(visit, &run))
            }
            div.split {
                div.stack {
                    (inbox::list(&items))
                    section.card #timeline { (chart::timeline(&run, Timestamp::now())) }
                    @if shows_work { section.card #tasks { h2 { "Tasks" } (tasks(&run)) } }
                    @if let Some(changes) = &changes { section.card #changes { h2 { "Changes" } (changes) } }
                    @if run.report.is_some() || !run.domain_reports.is_empty() {
                        section.card #reports { h2 { "Reports" } (reports(&run)) }
                    }
                    section.card #record { h2 { "Goal and decisions" } (record(&run)) }
                }
                div.stack {
                    section.card #cost { h2 { "Cost" } (chart::costs(&run)) (raise(visit, &run)) }
                    section.card #team { (team(&run)) }
                    section.card #latest {
                        h2 {
                            "Latest" small { code { "trycore replay " (id) } " has the whole log." }
                        }
                        (parts::log(latest))
                    }
                }
            }
        };
        Ok(Page { tab: Tab::Runs, title: id, body })
    };
    visit.show(page).await
}

fn situation(visit: &Visit, run: &Run) -> Markup {
    let button = if run.launch.is_some() && !run.is_managed() {
        Some(
            html! { button #stop name="action" value="stop" data-doing="Stopping its agents…" { "Stop" } },
        )
    } else {
        steer::can_go_on(run).then(|| html! {
            button.primary #continue name="action" value="continue" data-doing="Launching…" { "Continue" }
        })
    };
    let command = run.situation().1.filter(|_| button.is_none() && waiting::count(run) == 0);
    html! {
        p #status {
            (parts::prose(&words::standing(run)))
            @if let Some(command) = command { " " code { (command) } }
        }
        @if let Some(button) = button {
            (visit.form("steer", &[("run", run.id())], html! { div.actions { (button) } }))
        }
    }
}

fn raise(visit: &Visit, run: &Run) -> Markup {
    let controls = html! {
        label.field {
            span { "The ceiling of" }
            select name="scope" {
                @for scope in steer::scopes(run) {
                    option value=(scope) { (words::scope(scope)) ": " (dollars(run.ceiling(scope).usd)) }
                }
            }
        }
        div.pair { (parts::line_box("usd", "To dollars", "")) (parts::line_box("tokens", "Or to tokens", "")) }
        div.actions { button name="action" value="raise" { "Raise" } }
    };
    html! {
        @if !matches!(run.status(), Status::Completed | Status::Cancelled) && !run.is_managed() {
            details.fold #raise {
                summary { "Raise a ceiling" } (visit.form("steer", &[("run", run.id())], controls))
            }
        }
    }
}

/// What the verifier found in the run's branch, and its diff. Nothing before a task is delivered.
pub async fn changes(console: &Console, run: &Run) -> Markup {
    let (Some(base), Some(head)) = (&run.base, &run.head) else { return Markup::default() };
    let diff = console.diff(base, head).await;
    html! {
        @for found in run.findings() {
            @if let Ok(kind) = found.kind.parse() {
                (review::finding(kind, &found.paths, &found.detail, found.holds))
            }
        }
        (diff)
    }
}

pub fn tasks(run: &Run) -> Markup {
    html! {
        ul.entries {
            @for task in &run.tasks {
                @let spend =
                    run.spend_where(|turn| matches!(&turn.job, Job::Task(id) if *id == task.plan.id));
                li {
                    div.row {
                        span.code { (task.plan.id) } b { (parts::prose(&task.plan.title)) }
                        (task_badge(task.status()))
                    }
                    @if let Some(built) = &task.built { (markdown::render(&built.summary)) }
                    @if let Some(blocker) = task.blocker() { div.group.lapsed { (parts::reason(blocker)) } }
                    p.quiet {
                        (task.plan.domain) " · " (task.agent) @if task.attempts > 0 {
                            " · " (spend)
                        }
                    }
                }
            }
        }
    }
}

fn reports(run: &Run) -> Markup {
    html! {
        ul.entries {
            @if let Some(report) = &run.report {
                li {
                    (markdown::render(&report.summary))
                    (parts::facts([
                        ("Risks", parts::bullets(&report.risks)),
                        ("Findings", parts::bullets(&report.findings)),
                        ("Recommendation", Some(html! { (report.recommendation) })),
                    ]))
                }
            }
            @for report in run.domain_reports.values() {
                li {
                    div.row {
                        b { (report.domain) } span.quiet { (report.lead) }
                        (task_badge(report.status))
                    }
                    (markdown::render(&report.summary))
                    (parts::facts([
                        ("Files", parts::codes(&report.artifacts)),
                        ("Blockers", parts::bullets(&report.blockers)),
                        ("Next", Some(parts::prose(&report.next_action))),
                    ]))
                }
            }
        }
    }
}

fn record(run: &Run) -> Markup {
    let answers =
        run.questions.iter().filter_map(|it| Some(format!("{} {}", it.title, it.answer.as_ref()?)));
    let approvals = run.stages.iter().filter_map(|stage| {
        let signed = stage.signature.as_ref()?;
        let note = signed.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        Some(format!("{} by {}, {}{note}", words::stage(stage.name), signed.by, signed.authority))
    });
    html! {
        (markdown::render(&run.charter.goal))
        (parts::facts([
            ("Branch", parts::codes([&run.charter.branch])),
            ("Epic", parts::codes(run.charter.slice.iter().map(|slice| &slice.epic))),
            ("Answers", parts::bullets(answers)),
            ("Approved", parts::bullets(approvals)),
        ]))
        @for stage in &run.stages {
            @if let Some(product) = &stage.product {
                details.fold {
                    summary { "The " (words::stage(stage.name)) }
                    (markdown::render(&product.document))
                }
            }
        }
    }
}

fn team(run: &Run) -> Markup {
    html! {
        h2 { "Team " span.quiet { (run.charter.team.as_deref().unwrap_or_default()) } }
        dl.facts {
            @if let Some(orchestrator) = &run.team.orchestrator {
                dt { "orchestrator" } dd { (orchestrator) }
            }
            @for domain in &run.team.domains {
                dt { (domain.name) @if domain.optional { " (optional)" } }
                dd {
                    div { (domain.lead) " " span.quiet { "leads" } }
                    @for member in &domain.members {
                        div {
                            (member.agent) " " span.quiet {
                                (member.duty.as_deref().unwrap_or_default())
                            }
                        }
                    }
                }
            }
        }
    }
}
