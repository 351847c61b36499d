//! The inbox, and the hub's part of it: escalations and proposals.

use std::time::Duration;

use axum::extract::State;
use jiff::Timestamp;
use maud::{Markup, Render, html};
use serde::Deserialize;
use similar::TextDiff;

use super::access::Posted;
use super::parts::{self, Tone};
use super::{Answer, Page, Refusal, Tab, Visit, board, epic};
use crate::error::Result;
use crate::hub::{Hub, Person};
use crate::model::epic::{Draft, Story};
use crate::model::proposal::{Proposal, Subject};
use crate::model::slice::{Decision, Resolution};
use crate::views::Card;

const DIFF_TIME: Duration = Duration::from_millis(200);

/// Something that waits for a person.
pub struct Item {
    /// Never that of anything else, so that words typed for one thing cannot land in another.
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
                h2 { (self.title) }
                (self.body)
            }
        }
    }
}

pub fn page(items: &[Item]) -> Page {
    let body = html! {
        h1.unseen { "Inbox" }
        div.stack.narrow #items {
            @for item in items { (item) }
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
    let inbox = hub.inbox(&visit.person)?;
    let escalations = inbox.escalations.iter().filter_map(|card| escalation(visit, card)).map(Ok);
    escalations.chain(inbox.proposals.iter().map(|it| proposal(hub, visit, it))).collect()
}

pub(super) fn escalation(visit: &Visit, card: &Card) -> Option<Item> {
    let (code, raised) = (&card.spec.code, card.escalation.as_ref()?);
    let controls = html! {
        (parts::text_box("note", "A note for the agent"))
        div.actions {
            button.primary name="decision" value="accepted" { "Accept" }
            button name="decision" value="replanned" { "Replan by the note" }
            button name="decision" value="denied" { "Deny: go on as specified" }
        }
    };
    let fields = [("code", code.as_str()), ("raised_at", &raised.raised_at.to_string())];
    Some(Item {
        id: format!("escalation-{code}-{}", raised.raised_at.as_millisecond()),
        kind: if card.parked.is_some() { "Parked" } else { "Escalation" },
        tone: Tone::Bad,
        source: html! {
            a href=(board::href(visit, code)) { (code) }
            " · " (raised.raised_by.as_deref().unwrap_or("the hub"))
        },
        since: Some(raised.raised_at),
        title: card.spec.title.clone(),
        body: html! { p.text { (raised.cause) } (visit.form("resolve", &fields, controls)) },
    })
}

fn proposal(hub: &Hub, visit: &Visit, proposal: &Proposal) -> Result<Item> {
    let (title, content) = match &proposal.subject {
        Subject::Asset(file) => {
            let present = hub.governed_file(&visit.person, &file.path)?;
            let verb = if present.is_some() { "Change" } else { "Publish" };
            (format!("{verb} {}", file.path), change(&present.unwrap_or_default(), &file.content))
        }
        Subject::Epic(new) => {
            (format!("Add the epic “{}”", proposal.subject.summary()), draft(new))
        }
        Subject::Graph(bundle) => {
            let drafts = html! {
                @for it in &bundle.epics {
                    h3 { span.code { (it.code) } " " (it.title.as_deref().unwrap_or_default()) }
                    (draft(it))
                }
            };
            ("Change the graph of epics".to_owned(), drafts)
        }
    };
    let controls = html! {
        (parts::text_box("reason", "If you reject it, why"))
        div.actions {
            button.primary name="verdict" value="approve" { "Approve" }
            button name="verdict" value="reject" { "Reject" }
        }
    };
    Ok(Item {
        id: format!("proposal-{}", proposal.id),
        kind: "Proposal",
        tone: Tone::Busy,
        source: html! { (proposal.agent_key) },
        since: Some(proposal.proposed_at),
        title,
        body: html! { (content) (visit.form("decide", &[("id", &proposal.id)], controls)) },
    })
}

fn change(before: &str, after: &str) -> Markup {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after);
    match diff.unified_diff().to_string().as_str() {
        "" => html! { p.quiet { "The context already has this content." } },
        hunks => parts::hunks(hunks.lines()),
    }
}

/// Every field that a draft sets. A list that it empties is shown too.
fn draft(draft: &Draft) -> Markup {
    let or_none = |list: Option<Markup>| list.unwrap_or_else(|| html! { "none" });
    let stories = draft.stories.clone().map(|stories| {
        or_none(parts::bullets(stories.into_iter().map(|it| epic::story(&Story::from(it)))))
    });
    html! {
        @if let Some(description) = &draft.description { p.text { (description) } }
        (parts::facts([
            ("Stories", stories),
            ("Depends on", draft.depends_on.as_ref().map(parts::codes).map(or_none)),
            ("Scope", draft.files_scope.as_ref().map(parts::codes).map(or_none)),
            ("Gates", draft.gates.as_ref().map(parts::codes).map(or_none)),
            ("Layer", draft.layer.map(|layer| html! { (format!("{layer:?}")) })),
            ("Priority", draft.priority.map(|priority| html! { (priority) })),
            ("Release line", parts::codes(&draft.release_line)),
            ("Documents", parts::codes(&draft.docs_ref)),
        ]))
    }
}

#[derive(Deserialize)]
pub(super) struct Resolving {
    code: String,
    raised_at: Timestamp,
    decision: Decision,
    note: String,
}

pub(super) async fn resolve(
    State(hub): State<Hub>,
    Posted(visit, Resolving { code, raised_at, decision, note }): Posted<Resolving>,
) -> Answer {
    let resolve = move || {
        if decision == Decision::Replanned && note.trim().is_empty() {
            return Err(Refusal::invalid("To replan, say in the note how to go on."));
        }
        let standing = hub.card(&visit.person, &code)?.escalation;
        if standing.is_some_and(|standing| standing.raised_at != raised_at) {
            return Err(Refusal::overtaken());
        }
        hub.resolve(&visit.person, &code, Resolution { decision, note })?;
        visit.done(format_args!("The escalation of {code} is {decision}."))
    };
    tokio::task::spawn_blocking(resolve).await.map_err(Refusal::failed)?
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Review {
    Approve,
    Reject,
}

#[deprecated = "it is called `Review`"]
pub type Verdict = Review;

#[derive(Deserialize)]
pub(super) struct Deciding {
    id: String,
    verdict: Review,
    reason: String,
}

pub(super) async fn decide(
    State(hub): State<Hub>,
    Posted(visit, Deciding { id, verdict, reason }): Posted<Deciding>,
) -> Answer {
    let decide = move || {
        let decided = match verdict {
            Review::Approve => hub.approve(&visit.person, &id, None)?,
            Review::Reject => hub.reject(&visit.person, &id, reason)?,
        };
        let code = decided.assigned_code.map(|code| format!(", as epic {code}"));
        visit.done(format_args!("The proposal is {}{}.", decided.status, code.unwrap_or_default()))
    };
    tokio::task::spawn_blocking(decide).await.map_err(Refusal::failed)?
}
