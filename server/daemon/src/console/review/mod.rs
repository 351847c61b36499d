//! A slice's work under a person's eye: what was asked, what the verifier found, and the change.

mod decide;
mod evidence;
mod receipt;
mod slices;

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Extension, Router};
use maud::{Markup, html};
use trycore_hub::console::inbox::{self, Item};
use trycore_hub::console::parts::{self, Tone};
use trycore_hub::console::{Answer, Page, Refusal, Tab, Visit};
use trycore_proto::backlog::{Entry, Proof, Status};

use self::evidence::Evidence;
pub use self::evidence::Known;
pub use self::receipt::finding;
use super::Console;
use super::inbox::Pending;

const UNEXPLAINED: &str =
    "It is finished, and has not landed. Landing it says what is in the way, if anything is.";

pub fn routes() -> Router<Arc<Console>> {
    Router::new().route("/review/{code}", get(show)).route("/review", post(decide::decide))
}

pub struct Reviewed {
    pub epic: Entry,
    evidence: Arc<Evidence>,
}

impl Console {
    /// The finished slices that no queue will land unasked: those that a finding holds, and those
    /// that were proved and met an obstacle. A pull request has its own reviewer.
    pub(super) async fn held(&self) -> Result<Vec<Reviewed>, Refusal> {
        let (mut held, unlanded) = (Vec::new(), self.unlanded().await?);
        for epic in &unlanded {
            let is_left = epic.proof == Some(Proof::Measured)
                && epic.waits.is_empty()
                && !self.work.is_under_way();
            if epic.commit_sha.is_some()
                && epic.pull_request.is_none()
                && let Ok(evidence) = self.evidence(epic, &unlanded).await
                && (evidence.holds() || is_left)
            {
                held.push(Reviewed { epic: epic.clone(), evidence });
            }
        }
        Ok(held)
    }

    async fn reviewed(&self, code: &str) -> Result<Reviewed, Refusal> {
        let (epic, unlanded) = (self.entry(code).await?, self.unlanded().await?);
        let evidence = self.evidence(&epic, &unlanded).await.map_err(Refusal::conflict)?;
        Ok(Reviewed { epic, evidence })
    }
}

impl Reviewed {
    fn waits_to_land(&self) -> bool {
        let Entry { status, landed, commit_sha, .. } = &self.epic;
        *status == Status::Archived && landed.is_none() && commit_sha.is_some()
    }

    async fn body(&self, console: &Console) -> Markup {
        let Evidence { base, commit, receipt } = &*self.evidence;
        let (story, diff) = (console.story(&self.epic).await, console.diff(base, commit).await);
        html! {
            (story.unwrap_or_default())
            @match receipt {
                Ok(receipt) => { (receipt::findings(receipt)) (receipt::checks(receipt)) }
                Err(why) => p.notice.warn { (parts::prose(&parts::sentence(&why.to_string()))) }
            }
            (diff)
        }
    }

    /// `obstacle` is why it did not land, if the work has noted that.
    pub async fn item(&self, console: &Console, visit: &Visit, obstacle: Option<&str>) -> Item {
        let (code, commit, holds) = (&self.epic.code, &self.evidence.commit, self.evidence.holds());
        let work = self.body(console).await;
        let controls = html! {
            (parts::text_box("note", "To send it back, tell the agent what to change"))
            div.actions {
                button.primary name="verdict" value="approve" data-doing="Checking and landing…" {
                    @if holds { "Accept and land" } @else { "Land" }
                }
                button name="verdict" value="reject" { "Send back" }
            }
        };
        let fields = [("code", code.as_str()), ("seen", &self.evidence.edition())];
        Item {
            id: format!("review-{code}-{}", self.evidence.edition()),
            kind: if holds { "Held" } else { "Not landed" },
            tone: if holds { Tone::Warn } else { Tone::Busy },
            source: html! { (console.epic_link(visit, code)) " · " (format!("{commit:.10}")) },
            since: None,
            title: self.epic.title.clone(),
            body: html! {
                @if !holds { div.notice.warn.group { (parts::reason(obstacle.unwrap_or(UNEXPLAINED))) } }
                (work)
                (visit.form("review", &fields, controls))
            },
        }
    }
}

async fn show(
    State(console): State<Arc<Console>>,
    Extension(visit): Extension<Visit>,
    Extension(pending): Extension<Arc<Pending>>,
    Path(code): Path<String>,
) -> Answer {
    let slice = console.reviewed(&code).await?;
    let body = if slice.waits_to_land() {
        inbox::list(&[slice.item(&console, &visit, pending.obstacle(&code)).await])
    } else {
        let work = slice.body(&console).await;
        let standing = match slice.epic.landed {
            Some(_) => parts::badge(Tone::Good, "landed"),
            None => parts::badge(Tone::Plain, slice.epic.status),
        };
        html! {
            (inbox::list(&[]))
            section.card #work {
                div.row { (console.epic_link(&visit, &code)) (standing) }
                h2 { (parts::prose(&slice.epic.title)) }
                (work)
            }
        }
    };
    let body = html! { h1.unseen { "Review of " (code) } div.stack.narrow { (body) } };
    visit
        .show(move |_| Ok(Page { tab: Tab::Board, title: format!("Review of {code}"), body }))
        .await
}
