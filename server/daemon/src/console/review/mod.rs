//! A slice's work under a person's eye: what was asked, what the verifier found, and the change.

mod decide;
mod evidence;
mod receipt;

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Extension, Router};
use maud::{Markup, html};
use trycore_hub::console::inbox::{self, Item};
use trycore_hub::console::parts::{self, Tone};
use trycore_hub::console::{Answer, Page, Refusal, Tab, Visit, epic};
use trycore_hub::model::epic::Status;
use trycore_hub::views::Card;

use self::evidence::Evidence;
pub use self::evidence::Known;
pub use self::receipt::finding;
use super::Console;

pub fn routes() -> Router<Arc<Console>> {
    Router::new().route("/review/{code}", get(show)).route("/review", post(decide::decide))
}

pub struct Reviewed {
    pub card: Card,
    evidence: Arc<Evidence>,
}

impl Console {
    /// The finished slices that land only if a person accepts their findings.
    pub(super) async fn held(&self) -> Result<Vec<Reviewed>, Refusal> {
        let mut held = Vec::new();
        for card in self.at_hub(|hub, owner| hub.unlanded(owner)).await?.unwrap_or_default() {
            // A pull request has its own reviewer.
            if card.commit_sha.is_some()
                && card.pull_request.is_none()
                && let Ok(evidence) = self.evidence(&card).await
                && evidence.holds()
            {
                held.push(Reviewed { card, evidence });
            }
        }
        Ok(held)
    }

    async fn reviewed(&self, code: String) -> Result<Reviewed, Refusal> {
        let card = self.at_hub(move |hub, owner| hub.card(owner, &code)).await?;
        let card = card.ok_or_else(Refusal::no_such_page)?;
        let evidence = self.evidence(&card).await.map_err(Refusal::conflict)?;
        Ok(Reviewed { card, evidence })
    }
}

impl Reviewed {
    fn waits_to_land(&self) -> bool {
        let Card { status, landed, commit_sha, .. } = &self.card;
        *status == Status::Archived && landed.is_none() && commit_sha.is_some()
    }

    async fn body(&self, console: &Console) -> Markup {
        let Evidence { base, commit, receipt } = &*self.evidence;
        let diff = console.diff(base, commit).await;
        html! {
            (epic::brief(&self.card.spec))
            @match receipt {
                Ok(receipt) => { (receipt::findings(receipt)) (receipt::checks(receipt)) }
                Err(why) => p.notice.warn { (parts::prose(&parts::sentence(&why.to_string()))) }
            }
            (diff)
        }
    }

    pub async fn item(&self, console: &Console, visit: &Visit) -> Item {
        let (code, commit, holds) =
            (&self.card.spec.code, &self.evidence.commit, self.evidence.holds());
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
            source: html! { (epic::link(visit, code)) " · " (format!("{commit:.10}")) },
            since: None,
            title: self.card.spec.title.clone(),
            body: html! { (work) (visit.form("review", &fields, controls)) },
        }
    }
}

async fn show(
    State(console): State<Arc<Console>>,
    Extension(visit): Extension<Visit>,
    Path(code): Path<String>,
) -> Answer {
    let slice = console.reviewed(code.clone()).await?;
    let body = if slice.waits_to_land() {
        inbox::list(&[slice.item(&console, &visit).await])
    } else {
        let work = slice.body(&console).await;
        html! {
            (inbox::list(&[]))
            section.card #work {
                div.row { (epic::link(&visit, &code)) (epic::status(&slice.card)) }
                h2 { (slice.card.spec.title) }
                (work)
            }
        }
    };
    let body = html! { h1.unseen { "Review of " (code) } div.stack.narrow { (body) } };
    visit
        .show(move |_| Ok(Page { tab: Tab::Board, title: format!("Review of {code}"), body }))
        .await
}
