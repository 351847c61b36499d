//! Freeing a parked epic from this clone, which needs no more than an agent's token.

use std::sync::Arc;

use trycore_base::error::{Error, Result};
use trycore_base::text;
use trycore_proto::backlog::Entry;
use trycore_proto::event::{Event, MAX_REASON_CHARS, MAX_TEXT_CHARS};
use trycore_runs::Act;
use trycore_runs::run::event::ENGINE;
use trycore_runs::run::{Run, Status};

use super::landing::awaits_landing;
use super::ledger::Epic;
use super::parking::Kind;
use super::site::{Site, find, send};
use crate::api::Retry;

impl Site {
    pub async fn retry(&self, Retry { code, note }: Retry) -> Result<()> {
        let note = text::printable(note.trim());
        if note.chars().count() > MAX_TEXT_CHARS {
            return Err(Error::new(format!("a note has at most {MAX_TEXT_CHARS} characters")));
        }
        let not_parked =
            || Error::new(format!("{code} is not parked")).hint("See `trycore work status`.");
        let listing = self.listing().await?;
        let entry = listing.as_deref().map(|listing| find(&code, listing)).transpose()?;
        let code = entry.map_or(&code, |entry| &entry.code);
        let epic = self.books.ledger().epics.get(code).cloned().unwrap_or_default();
        match entry {
            Some(entry) if awaits_landing(entry) => {
                let held = epic.parked.map(|parked| format!("It was held. {}", parked.reason));
                let said = format!("A person sent it back. {note}");
                let reason = text::join([said].into_iter().chain(held), "\n");
                let reason = text::cut(&text::printable(&reason), MAX_REASON_CHARS);
                let reopened = Event::SliceReopened { reason, delivered: entry.commit_sha.clone() };
                send(&self.agent, entry.slice_id.as_deref().unwrap_or_default(), &reopened).await
            }
            Some(entry) if entry.parked.is_some() => self.release(code, Some(entry), note).await,
            None if epic.parked.is_some() && !epic.is_archived => {
                self.release(code, None, note).await
            }
            None if epic.parked.is_some() => Err(Error::new("this hub reopens no epic")
                .hint("Mend its branch yourself, and run `trycore land`.")),
            _ => Err(not_parked()),
        }
    }

    /// Frees each epic that waits for nothing any more: its run was answered, or its ceiling raised.
    pub async fn free_the_settled(&self, listing: Option<&[Entry]>) -> Result<()> {
        let is_parked = |epic: &Epic| epic.parked.is_some() && epic.release.is_none();
        let parked: Vec<(String, Epic)> = (self.books.ledger().epics.iter())
            .filter(|(_, epic)| is_parked(epic))
            .map(|(code, epic)| (code.clone(), epic.clone()))
            .collect();
        for (code, epic) in parked {
            let Some(parking) = &epic.parked else { continue };
            if listing.is_some_and(|listing| listing.iter().all(|entry| entry.code != code)) {
                self.abandon(&code, &epic).await?;
                continue;
            }
            // Another clone may have taken it since, and parked it for a reason of its own.
            let is_it = |entry: &&Entry| {
                let command = entry.parked.as_ref().map(|parked| &parked.command);
                entry.code == code && command == Some(&parking.command)
            };
            let entry = listing.and_then(|listing| listing.iter().find(is_it));
            let is_settled = match parking.kind {
                _ if listing.is_some() && entry.is_none() => false,
                Kind::Ceiling => self.books.ledger().left_for(&epic) > 0.0,
                Kind::Question | Kind::Gate => (self.current_run(&epic).await?)
                    .is_some_and(|run| !run.cancelled && !run.is_waiting()),
                Kind::Finding | Kind::Failure | Kind::Review => false,
            };
            if is_settled {
                self.release(&code, entry, String::new()).await?;
            }
        }
        Ok(())
    }

    /// The epic has left the hub, as when its issue is closed, so its run has nothing to ask.
    async fn abandon(&self, code: &str, epic: &Epic) -> Result<()> {
        let is_open = |run: &Arc<Run>| !run.cancelled && run.status() != Status::Completed;
        if let Some(run) = self.current_run(epic).await?.filter(is_open) {
            self.engine.act(run.id(), Act::Cancel, ENGINE, &self.env).await?;
        }
        self.books.amend(|ledger| {
            let epic = ledger.epic(code);
            (epic.parked, epic.continues) = (None, false);
            epic.failures.clear();
        })
    }

    async fn release(&self, code: &str, entry: Option<&Entry>, note: String) -> Result<()> {
        self.books.amend(|ledger| {
            let epic = ledger.epics.get_mut(code).filter(|epic| epic.parked.is_some());
            epic.into_iter().for_each(|epic| epic.release = Some(note.clone()));
        })?;
        match entry.and_then(|entry| entry.slice_id.as_deref()) {
            Some(slice) => send(&self.agent, slice, &Event::SliceResumed { note }).await,
            None => Ok(()),
        }
    }
}
