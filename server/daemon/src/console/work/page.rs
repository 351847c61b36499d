//! The morning page: what landed, what waits and why, and what each worker is doing.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use maud::{Markup, html};
use trycore_base::text;
use trycore_hub::console::parts::{self, Tone};
use trycore_hub::console::{Answer, Page, Refusal, Tab, Visit, inbox};
use trycore_runs::run::budget::dollars;

use super::items::{halt, unpriced};
use super::last;
use crate::api::{Digest, Flow, LandedEpic, WorkState, WorkerState};
use crate::console::inbox::Pending;
use crate::console::{Console, runs};
use crate::work::charge;

const SHOWN_WAITING: usize = 30;

pub async fn show(
    State(console): State<Arc<Console>>,
    Extension(visit): Extension<Visit>,
    Extension(pending): Extension<Arc<Pending>>,
) -> Answer {
    let digest = match &pending.digest {
        Some(digest) => digest.clone(),
        None => console.digest().await?,
    };
    let items = pending.items(&console, &visit).await?;
    let is_working = digest.state == WorkState::Working;
    let order = if is_working {
        ceilings(&visit, &digest)
    } else {
        start(&console, &visit, &digest).await?
    };
    let page = move |visit: &Visit| {
        let body = html! {
            (banner(visit, &digest, console.work.was_used()))
            (figures(&digest, items.len()))
            div.split {
                div.stack #decisions {
                    (inbox::list(&items))
                    @if items.is_empty() { section.card { p.quiet { "Nothing waits for your decision." } } }
                }
                div.stack {
                    @if is_working { (workers(&console, visit, &digest.workers)) }
                    (landed(&console, visit, &digest))
                    @if !digest.pending.is_empty() { (waiting(&console, visit, &digest)) }
                    (order)
                    @if console.hub.is_some() { (add(visit)) }
                }
            }
        };
        Ok(Page { tab: Tab::Work, title: "Work".to_owned(), body })
    };
    visit.show(page).await
}

fn banner(visit: &Visit, digest: &Digest, was_used: bool) -> Markup {
    let title = match (digest.state, halt(digest)) {
        (WorkState::Working, None) => "The work is under way".to_owned(),
        _ if !was_used => "No backlog has been worked here yet".to_owned(),
        (_, halt) => halt.unwrap_or_else(|| "The work has done all that it could".to_owned()),
    };
    let stop = html! { button #stop data-doing="Stopping the agents…" { "Stop" } };
    html! {
        div.banner {
            div.heading {
                h1 { (title) }
                @if let Some(trouble) = &digest.trouble { div.notice.warn.group { (parts::reason(trouble)) } }
            }
            @if digest.state == WorkState::Working { (visit.form("work/stop", &[], stop)) }
        }
    }
}

fn figures(digest: &Digest, decisions: usize) -> Markup {
    let figure = |tone: Tone, count: usize, label: &str, part: &str| {
        html! { a.card.(if count == 0 { Tone::Plain } else { tone }) href={ "#" (part) } { b { (count) } span.quiet { (label) } } }
    };
    html! {
        div.figures {
            (figure(Tone::Good, digest.landed.len(), "landed", "landed"))
            (figure(Tone::Warn, decisions, "for you", "decisions"))
            (figure(Tone::Plain, digest.waiting.len(), "waiting", "waiting"))
            div.card #spend {
                div { b { (dollars(digest.spent_usd)) } span.quiet { " of " (dollars(digest.budget_usd)) (unpriced(digest)) } }
                (parts::gauge(charge(digest.spent_usd, digest.unpriced_tokens) / digest.budget_usd))
            }
        }
    }
}

fn workers(console: &Console, visit: &Visit, workers: &[WorkerState]) -> Markup {
    html! {
        section.card #workers {
            h2 { "Workers" }
            ul.entries {
                @for WorkerState { epic, run, activity } in workers {
                    li {
                        div.row {
                            b { (activity.job) }
                            @if let Some(code) = epic { (console.epic_link(visit, code)) }
                            @if let Some(run) = run { a href=(runs::href(visit, run)) { "its run" } }
                            (parts::time(activity.since))
                        }
                        p.quiet { (parts::prose(&activity.action)) }
                    }
                }
            }
        }
    }
}

fn landed(console: &Console, visit: &Visit, digest: &Digest) -> Markup {
    html! {
        section.card #landed {
            h2 { "Landed" small { "on " (digest.branch) } }
            @if digest.landings.is_empty() { p.quiet { "Nothing yet." } }
            ul.entries {
                @for LandedEpic { code, title, diffstat, cost_usd, .. } in &digest.landings {
                    li {
                        div.row { (console.epic_link(visit, code)) b { (parts::prose(title)) } }
                        div.row.quiet {
                            a href=(visit.href(format_args!("review/{code}"))) { (diffstat) }
                            span.aside {
                                @if *cost_usd == 0.0 && digest.unpriced_tokens > 0 { "cost not known" }
                                @else { (dollars(*cost_usd)) }
                            }
                        }
                    }
                }
            }
            @if let Some(take) = &digest.take { p { "Take it into your branch: " code { (take) } } }
        }
    }
}

fn waiting(console: &Console, visit: &Visit, digest: &Digest) -> Markup {
    html! {
        section.card #waiting {
            h2 { "Waiting" }
            ul.entries {
                @for epic in digest.pending.iter().take(SHOWN_WAITING) {
                    li {
                        div.row { (console.epic_link(visit, &epic.code)) b { (parts::prose(&epic.title)) } }
                        p.quiet {
                            @if epic.waits.is_empty() { "Ready." } @else { (parts::sentence(&epic.waits.join(", "))) }
                        }
                    }
                }
            }
            @if digest.pending.len() > SHOWN_WAITING {
                p.quiet { "The board has " (digest.pending.len() - SHOWN_WAITING) " more." }
            }
        }
    }
}

fn amounts(digest: &Digest) -> Markup {
    html! {
        (parts::line_box("budget", "Dollars in all", &digest.budget_usd.to_string()))
        (parts::line_box("epic_budget", "For an epic", &digest.epic_budget_usd.to_string()))
    }
}

fn ceilings(visit: &Visit, digest: &Digest) -> Markup {
    let controls =
        html! { div.pair { (amounts(digest)) } div.actions { button { "Set the ceilings" } } };
    html! { section.card #ceilings { h2 { "Ceilings" } (visit.form("work/start", &[], controls)) } }
}

async fn start(console: &Console, visit: &Visit, digest: &Digest) -> Result<Markup, Refusal> {
    let (last, mut teams) = (last::order(&digest.resume), Vec::new());
    let parked = digest.parked.iter().map(|epic| &epic.code);
    let unfinished: Vec<_> = digest.waiting.iter().chain(&digest.working).chain(parked).collect();
    let codes = text::join(last.codes.iter().filter(|code| unfinished.contains(code)), " ");
    if console.engine.was_used() {
        let roster =
            console.engine.roster(&console.as_opener().1).await.map_err(Refusal::failed)?;
        teams.extend(roster.topology.teams.keys().cloned());
    }
    let controls = html! {
        div.pair { (parts::line_box("agents", "Workers", &last.agents.to_string())) (amounts(digest)) }
        div.pair {
            label.field {
                span { "Team" }
                select name="team" {
                    option value="" { "The first installed CLI" }
                    @for team in &teams { option value=(team) selected[last.team.as_ref() == Some(team)] { (team) } }
                }
            }
            label.field {
                span { "For each epic" }
                select name="flow" {
                    option value="quick" { "One task" }
                    option value="full" selected[last.flow == Flow::Full] { "All four stages" }
                }
            }
        }
        (parts::line_box("codes", "Only these epics. With none, every one that is ready", &codes))
        div.actions {
            button.primary data-doing="Running the checks on the base…" { "Start" }
            label { input type="checkbox" name="watch" value="true"; " Stay for new epics and answers" }
        }
    };
    Ok(html! {
        section.card #start {
            h2 { "Start the work" }
            (visit.form("work/start", &[], controls))
        }
    })
}

fn add(visit: &Visit) -> Markup {
    let controls = html! {
        (parts::line_box("title", "Title", ""))
        (parts::text_box("description", "What it should do"))
        div.actions { button { "Add" } }
    };
    html! { section.card #add { h2 { "Add an epic" } (visit.form("work/add", &[], controls)) } }
}
