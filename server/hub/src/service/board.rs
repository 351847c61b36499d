//! What a person reads: the board, the graph, timelines and the inbox.

use super::requests::EventQuery;
use super::views::{Board, Card, EventPage, Inbox};
use crate::error::Result;
use crate::hub::{DEFAULT_PROJECT, Hub, Person};
use crate::model::epic::Status;
use crate::model::graph::Edges;
use crate::model::log::{LoggedEvent, Origin};
use crate::model::proposal::ProposalStatus;

const PAGE_EVENTS: u32 = 1000;

/// The board, with only the front of the queue and the end of the archive.
pub(crate) struct Overview {
    pub cards: Vec<Card>,
    /// How many there are in all. Only a count below [`Overview::MOST_COUNTED`] is exact.
    pub queued: usize,
    pub archived: usize,
}

impl Overview {
    pub const MOST_COUNTED: usize = 10_000;
}

impl Hub {
    pub fn board(&self, person: &Person) -> Result<Board> {
        self.read(&person.project, |work| {
            let epics = work.tx.epics(&person.project)?;
            Ok(Board { project: work.project.clone(), epics: work.cards(epics)? })
        })
    }

    /// Reads up to `limit` each of the ready, the blocked and the archived, and all the others.
    pub(crate) fn overview(&self, person: &Person, limit: usize) -> Result<Overview> {
        let (id, limit) = (&person.project, i64::try_from(limit).unwrap_or(i64::MAX));
        let most = Overview::MOST_COUNTED as i64;
        self.read(id, |work| {
            let (mut epics, mut queued) = (work.tx.begun(id)?, 0);
            for status in [Status::Ready, Status::Blocked] {
                epics.extend(work.tx.queue(id, status, None, limit)?);
                queued += work.tx.count(id, status, most)?;
            }
            epics.extend(work.tx.archive(id, limit)?);
            let archived = work.tx.count(id, Status::Archived, most)?;
            Ok(Overview { cards: work.cards(epics)?, queued, archived })
        })
    }

    pub fn card(&self, person: &Person, code: &str) -> Result<Card> {
        self.read(&person.project, |work| work.card(code))
    }

    /// The archived epics that have not landed.
    pub fn unlanded(&self, person: &Person) -> Result<Vec<Card>> {
        self.read(&person.project, |work| {
            let epics = work.tx.unlanded(&person.project)?;
            work.cards(epics)
        })
    }

    /// The epic of a slice.
    pub fn card_of_slice(&self, person: &Person, id: &str) -> Result<Option<Card>> {
        self.read(&person.project, |work| {
            let epic = work.tx.epic_of_slice(&person.project, id)?;
            epic.map(|epic| work.card(&epic.spec.code)).transpose()
        })
    }

    /// Every dependency. An epic that has none is left out.
    pub fn graph(&self, person: &Person) -> Result<Edges> {
        self.read(&person.project, |work| work.tx.edges(&person.project))
    }

    /// A page of the log, in order, with the hub's own acts. For one epic, that is its timeline.
    pub fn timeline(&self, person: &Person, query: &EventQuery) -> Result<EventPage> {
        let limit = query.limit.unwrap_or(PAGE_EVENTS).clamp(1, PAGE_EVENTS);
        self.read(&person.project, |work| {
            let (epic, after) = (query.epic.as_deref(), query.after.unwrap_or(0));
            epic.map(|code| work.epic(code)).transpose()?;
            let events = work.tx.events(&person.project, epic, after, limit.into())?;
            let next = events.get(limit as usize - 1).map(|last| last.seq);
            Ok(EventPage { events, next })
        })
    }

    /// All that agents have reported to the default project, in order.
    pub fn events(&self) -> Result<Vec<LoggedEvent>> {
        let mut events =
            self.read(DEFAULT_PROJECT, |work| work.tx.events(DEFAULT_PROJECT, None, 0, i64::MAX))?;
        events.retain(|event| event.origin != Origin::Hub);
        Ok(events)
    }

    pub fn inbox(&self, person: &Person) -> Result<Inbox> {
        self.read(&person.project, |work| {
            let escalated = work.tx.escalated(&person.project)?;
            let escalations = work.cards(escalated)?;
            let mut proposals = work.proposals()?;
            proposals.retain(|proposal| proposal.status == ProposalStatus::Proposed);
            Ok(Inbox { escalations, proposals })
        })
    }
}
