//! The board: every epic, in the column of its slice's phase.

use axum::Extension;
use axum::extract::{RawQuery, State};
use maud::{Markup, html};
use strum::{Display, VariantArray};
use trycore_base::text;
use trycore_proto::slice::Phase;

use super::parts::{self, Tone, badge};
use super::{Answer, Page, Tab, Visit, proof};
use crate::hub::Hub;
use crate::model::epic::Status;
use crate::service::Overview;
use crate::views::Card;

/// How many cards a column shows until a person asks for all.
const COLUMN_CARDS: usize = 30;

/// Eleven phases would not fit a screen, so neighbours share a column.
#[derive(Clone, Copy, PartialEq, Eq, Display, VariantArray)]
enum Column {
    Queued,
    Define,
    Build,
    Verify,
    Deliver,
    Archived,
}

impl Column {
    fn of(phase: Option<Phase>) -> Column {
        match phase {
            None => Column::Queued,
            Some(Phase::Dor | Phase::Change) => Column::Define,
            Some(Phase::Red | Phase::Green | Phase::Refactor) => Column::Build,
            Some(Phase::Smoke | Phase::Api | Phase::Data) => Column::Verify,
            Some(Phase::Dod | Phase::Pr) => Column::Deliver,
            Some(Phase::Archived) => Column::Archived,
        }
    }

    fn caption(self) -> String {
        let phases = Phase::VARIANTS.iter().filter(|phase| Column::of(Some(**phase)) == self);
        match self {
            Column::Queued => "not begun".to_owned(),
            Column::Archived => "finished".to_owned(),
            _ => phases.map(Phase::to_string).collect::<Vec<_>>().join(" · "),
        }
    }

    /// The queue is in the order of handing out, and the archive has the latest first.
    fn cards(self, epics: &[Card]) -> Vec<&Card> {
        let mut cards: Vec<_> =
            epics.iter().filter(|it| Column::of(phase_in_work(it)) == self).collect();
        if self != Column::Archived {
            let is_later = |it: &Card| it.status == Status::Blocked || !it.waits.is_empty();
            cards.sort_by_key(|it| (phase_in_work(it), is_later(it)));
        }
        cards
    }
}

pub async fn show(
    State(hub): State<Hub>,
    Extension(visit): Extension<Visit>,
    RawQuery(query): RawQuery,
) -> Answer {
    let limit = if query.as_deref() == Some("all") { usize::MAX } else { COLUMN_CARDS };
    let page = move |visit: &Visit| {
        let board = hub.overview(&visit.person, limit)?;
        let body = html! {
            h1.unseen { "Board" }
            @if board.cards.is_empty() {
                (parts::empty(
                    "No epics yet",
                    "Add one with `trycore add TITLE`.",
                ))
            } @else {
                div.board {
                    @for &it in Column::VARIANTS { (column(visit, it, &board, limit)) }
                }
            }
        };
        Ok(Page { tab: Tab::Board, title: "Board".to_owned(), body })
    };
    visit.show(page).await
}

fn column(visit: &Visit, column: Column, board: &Overview, limit: usize) -> Markup {
    let cards = column.cards(&board.cards);
    let count = match column {
        Column::Queued => board.queued,
        Column::Archived => board.archived,
        _ => cards.len(),
    };
    let or_more = if count >= Overview::MOST_COUNTED { "+" } else { "" };
    html! {
        section.column.vacant[cards.is_empty()] id=(column.to_string().to_lowercase()) {
            h2 { (column) " " span.quiet { (count) (or_more) } small { (column.caption()) } }
            @for it in cards.iter().take(limit) { (card(visit, it)) }
            @if count > limit { a href="?all" { "Show " (count - limit) (or_more) " more" } }
        }
    }
}

/// A slice that was reopened or released from parking is in the queue again, whatever its phase.
fn phase_in_work(card: &Card) -> Option<Phase> {
    card.phase.filter(|_| !matches!(card.status, Status::Ready | Status::Blocked))
}

fn card(visit: &Visit, card: &Card) -> Markup {
    let code = &card.spec.code;
    let phase = phase_in_work(card).filter(|phase| *phase != Phase::Archived);
    html! {
        a.card.epic id={ "epic-" (code) } href=(href(visit, code)) {
            div.row {
                span.code { (code) }
                @if let Some(phase) = phase { (badge(Tone::Busy, phase)) }
                @if card.status != Status::Active { (status(card)) }
            }
            h3 { (parts::prose(&card.spec.title)) }
            @if phase_in_work(card).is_some() { (proof::chips(card, phase.is_none())) }
            @if let Some(summary) = proof::summary(card) { div.row { (summary) } }
            @if let Some(waits) = waits(card) { p.quiet { (waits) } }
            @if let Some(holder) = holder(card) { p.holder { (holder) } }
        }
    }
}

pub(super) fn waits(card: &Card) -> Option<String> {
    (!card.waits.is_empty()).then(|| parts::sentence(&text::join(&card.waits, ", ")))
}

pub(super) fn href(visit: &Visit, code: &str) -> String {
    visit.href(format_args!("epics/{code}"))
}

/// Where an epic stands, in a word.
pub(super) fn standing(card: &Card) -> (Tone, &'static str) {
    let tone = match card.status {
        _ if card.parked.is_some() => return (Tone::Bad, "parked"),
        _ if card.released => return (Tone::Good, "released"),
        _ if card.landed.is_some() => return (Tone::Good, "landed"),
        Status::Ready if !card.waits.is_empty() => return (Tone::Plain, "waiting"),
        Status::Blocked | Status::Ready => Tone::Plain,
        Status::Active => Tone::Busy,
        Status::Paused => Tone::Warn,
        Status::Escalated => Tone::Bad,
        Status::Archived => Tone::Good,
    };
    (tone, card.status.into())
}

pub(super) fn status(card: &Card) -> Markup {
    let (tone, word) = standing(card);
    badge(tone, word)
}

pub(super) fn holder(card: &Card) -> Option<Markup> {
    let holder = card.holder.as_ref()?;
    Some(html! {
        span { (holder) } " "
        @match &card.lease {
            _ if card.mirrored => span.quiet { "mirrored" },
            Some(lease) if lease.expired => span.lapsed {
                "lease ended " (parts::time(lease.expires_at))
            },
            Some(lease) => span.quiet { "lease ends " (parts::time(lease.expires_at)) },
            None => {}
        }
    })
}
