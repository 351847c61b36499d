//! The board of a repository whose hub is elsewhere: the slice that each worktree is on.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use maud::{Markup, html};
use trycore_hub::console::parts::{self, Tone};
use trycore_hub::console::{Answer, Page, Tab, Visit};
use trycore_worker::agent::Agent;

use super::Console;

pub async fn show(
    State(console): State<Arc<Console>>,
    Extension(visit): Extension<Visit>,
) -> Answer {
    let page = move |_: &Visit| {
        let body = html! {
            h1.unseen { "Board" }
            div.stack.narrow {
                p.quiet {
                    "These are this clone's worktrees."
                    @if let Some(hub) = &console.daemon.worktrees.setup.hub {
                        " The whole board is at the hub, " code { (hub) }
                        ". A trycore hub shows it to admins at "
                        code { "/console" } "."
                    }
                }
                @for agent in console.daemon.worktrees.agents() { (card(&agent)) }
            }
        };
        Ok(Page { tab: Tab::Board, title: "Board".to_owned(), body })
    };
    visit.show(page).await
}

pub fn name(agent: &Agent) -> String {
    agent.layout().root().file_name().unwrap_or_default().display().to_string()
}

fn card(agent: &Agent) -> Markup {
    let situation = agent.situation(agent.settings());
    let lease_end = situation.work.lease.expires_at.as_ref().and_then(|at| at.parse().ok());
    html! {
        section.card id={ "worktree-" (agent.id) } {
            div.row {
                b { (name(agent)) }
                @if let Some(phase) = situation.slice().and_then(|it| it.phase.as_ref()) {
                    (parts::badge(Tone::Busy, phase))
                }
                @if situation.lost.is_some() { (parts::badge(Tone::Bad, "lease lost")) }
            }
            @if let Some(slice) = situation.slice() {
                h2 {
                    span.code { (slice.epic_code) } " "
                    (parts::prose(slice.epic_title.as_deref().unwrap_or_default()))
                }
                (parts::facts([
                    ("Gates", Some(parts::gates(slice.gates.clone()))),
                    ("Branch", parts::codes(&slice.branch)),
                    ("Lease ends", lease_end.map(parts::time)),
                ]))
            } @else {
                p.quiet { "It has no slice." }
            }
        }
    }
}
