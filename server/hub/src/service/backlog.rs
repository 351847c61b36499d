//! The epics as agents see those that they do not hold, and why each waits.

use std::collections::HashMap;

use trycore_proto::backlog::{Entry, Listing};

use super::Work;
use super::views::Card;
use crate::error::Result;
use crate::hub::{Bearer, Hub};
use crate::model::epic::Epic;
use crate::model::waits::Underway;

impl Hub {
    /// Every epic: the begun ones, and then the others, each in the order of handing out.
    pub(crate) fn backlog(&self, agent: &Bearer) -> Result<Listing> {
        self.read(&agent.project, |work| {
            let mut epics = work.tx.epics(&agent.project)?;
            epics.sort_by_key(|epic| (!epic.is_live(), epic.rank()));
            work.listing(epics)
        })
    }

    /// The archived slices that have not landed.
    pub(crate) fn landings(&self, agent: &Bearer) -> Result<Listing> {
        self.read(&agent.project, |work| {
            let epics = work.tx.unlanded(&agent.project)?;
            work.listing(epics)
        })
    }
}

impl Work<'_, '_> {
    pub(super) fn underway(&mut self) -> Result<Underway> {
        Ok(Underway { live: self.live_epics()?, front: self.active_front()? })
    }

    pub(super) fn parents(&mut self, epic: &Epic) -> Result<Vec<Epic>> {
        epic.spec.depends_on.iter().map(|code| self.epic(code)).collect()
    }

    pub(super) fn card(&mut self, code: &str) -> Result<Card> {
        let epic = self.epic(code)?;
        let waits = self.underway()?.waits(&epic, &self.parents(&epic)?);
        Ok(Card::of(epic, waits, self.tx.now))
    }

    pub(super) fn cards(&mut self, epics: Vec<Epic>) -> Result<Vec<Card>> {
        let underway = self.underway()?;
        let at_hand: HashMap<_, _> = epics.iter().map(|epic| (&epic.spec.code, epic)).collect();
        let mut waits = Vec::new();
        for epic in &epics {
            let parent = |code: &String| {
                at_hand.get(code).map_or_else(|| self.epic(code), |it| Ok((*it).clone()))
            };
            let parents = epic.spec.depends_on.iter().map(parent).collect::<Result<Vec<_>>>()?;
            waits.push(underway.waits(epic, &parents));
        }
        let now = self.tx.now;
        Ok(epics.into_iter().zip(waits).map(|(epic, waits)| Card::of(epic, waits, now)).collect())
    }

    fn listing(&mut self, epics: Vec<Epic>) -> Result<Listing> {
        Ok(Listing { epics: self.cards(epics)?.into_iter().map(Entry::from).collect() })
    }
}

impl From<Card> for Entry {
    fn from(card: Card) -> Entry {
        Entry {
            code: card.spec.code,
            title: card.spec.title,
            status: card.status,
            slice_id: card.slice_id,
            holder: card.holder,
            branch: card.branch,
            commit_sha: card.commit_sha,
            checkpoint: card.checkpoint.map(|checkpoint| checkpoint.commit_sha),
            files_scope: card.spec.files_scope,
            depends_on: card.spec.depends_on,
            pull_request: card.pull_request,
            proof: card.proof,
            landed: card.landed,
            parked: card.parked,
            reopened: card.reopened,
            waits: card.waits,
            source: card.spec.source,
        }
    }
}
