//! The inbox, and the hub's part of it: escalations and proposals.

mod escalation;
mod proposal;

use axum::Router;
use axum::routing::post;
use jiff::Timestamp;
use maud::{Markup, Render, html};
use serde::Deserialize;

pub use self::escalation::item as escalation;
use super::parts::{self, Tone};
use super::{Page, Tab, Visit};
use crate::error::Result;
use crate::hub::{Hub, Person};
use crate::views::Inbox;

/// Something that waits for a person.
pub struct Item {
    /// Never that of anything else, and another as soon as what is to be decided changes. So
    /// neither a click nor words that were meant for one thing can land in another.
    pub id: String,
    pub kind: &'static str,
    pub tone: Tone,
    /// The run, epic or agent that it comes from.
    pub source: Markup,
    pub since: Option<Timestamp>,
    pub title: String,
    /// What to know, then the form.
    pub body: Markup,
}

impl Render for Item {
    fn render(&self) -> Markup {
        html! {
            article.card.item.(self.tone) id=(self.id) {
                div.row {
                    (parts::badge(self.tone, self.kind))
                    span.quiet { (self.source) }
                    @if let Some(since) = self.since { (parts::time(since)) }
                }
                h2 { (parts::prose(&self.title)) }
                (self.body)
            }
        }
    }
}

/// A page has one such list. Live updates only add to its end, and leave what is settled in place.
pub fn list(items: &[Item]) -> Markup {
    html! { div.stack #items { @for item in items { (item) } } }
}

pub fn page(items: &[Item]) -> Page {
    let body = html! {
        h1.unseen { "Inbox" }
        div.narrow #inbox {
            (list(items))
            @if items.is_empty() {
                (parts::empty(
                    "Nothing waits for you",
                    "Whatever needs a decision appears here as it happens.",
                ))
            }
        }
    };
    Page { tab: Tab::Inbox, title: "Inbox".to_owned(), body }
}

/// How many [`items`] there are. It blocks.
pub fn count(hub: &Hub, person: &Person) -> Result<usize> {
    hub.inbox(person).map(|inbox| inbox.escalations.len() + inbox.proposals.len())
}

/// It blocks.
pub fn items(hub: &Hub, visit: &Visit) -> Result<Vec<Item>> {
    items_of(hub, visit, &hub.inbox(&visit.person)?)
}

/// It blocks.
pub fn items_of(hub: &Hub, visit: &Visit, inbox: &Inbox) -> Result<Vec<Item>> {
    let escalations = inbox.escalations.iter().filter_map(|card| escalation(visit, card)).map(Ok);
    escalations.chain(inbox.proposals.iter().map(|it| proposal::item(hub, visit, it))).collect()
}

pub(super) fn routes() -> Router<Hub> {
    Router::new()
        .route("/resolve", post(escalation::resolve))
        .route("/send-back", post(escalation::send_back))
        .route("/decide", post(proposal::decide))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Review {
    Approve,
    Reject,
}

#[deprecated = "it is called `Review`"]
pub type Verdict = Review;
