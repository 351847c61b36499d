//! The hub's operations. Each is one transaction: load, apply a rule of the model, save.

mod access;
mod acts;
mod answers;
mod backlog;
mod board;
mod briefing;
mod carryover;
mod claim;
mod context;
mod decisions;
mod epics;
mod fronts;
mod intake;
mod mirror;
pub(crate) mod outlook;
mod projects;
#[cfg(test)]
mod properties;
mod proposals;
mod releases;
pub(crate) mod replies;
pub mod requests;
mod transfer;
pub mod views;

use serde_json::Value;
use uuid::Uuid;

pub(crate) use self::board::Overview;
use crate::error::{Error, Result};
use crate::hub::{Hub, Work};
use crate::model::context::Manifest;
use crate::model::epic::Epic;
use crate::model::log::{AuditEntry, LoggedEvent, Origin};
use crate::store::{Access, Document, Tx};

impl Hub {
    fn read<T>(&self, project: &str, work: impl FnOnce(&mut Work) -> Result<T>) -> Result<T> {
        self.work(Access::Read, project, work)
    }

    /// No other write to the project, on any replica, runs meanwhile.
    fn write<T>(&self, project: &str, work: impl FnOnce(&mut Work) -> Result<T>) -> Result<T> {
        self.work(Access::Write, project, work)
    }

    fn work<T>(
        &self,
        access: Access,
        id: &str,
        run: impl FnOnce(&mut Work) -> Result<T>,
    ) -> Result<T> {
        self.transact(access, |tx| {
            let before = tx.project(id, access)?;
            let lease_end = tx.now.checked_add(self.options.lease_ttl).map_err(Error::invalid)?;
            let mut work = Work { tx, project: before.clone(), lease_end, new_events: Vec::new() };
            let value = run(&mut work)?;
            if access == Access::Share && !work.new_events.is_empty() {
                work.take_place_in_log()?;
            }
            work.tx.append_events(id, &work.new_events)?;
            if work.project != before {
                work.tx.save_project(&work.project)?;
            }
            Ok(value)
        })
    }

    fn lease_ttl_s(&self) -> u64 {
        self.options.lease_ttl.as_secs().max(1)
    }
}

impl Work<'_, '_> {
    fn epic(&mut self, code: &str) -> Result<Epic> {
        self.tx.epic(&self.project.id, code)
    }

    fn save(&mut self, epic: &Epic) -> Result<()> {
        self.tx.save_epic(&self.project.id, epic)
    }

    fn live_epics(&mut self) -> Result<Vec<Epic>> {
        self.tx.live_epics(&self.project.id)
    }

    fn find<D: Document>(&mut self, key: &str) -> Result<Option<D>> {
        self.tx.find(&self.project.id, key)
    }

    fn get<D: Document>(&mut self, key: &str) -> Result<D> {
        self.tx.get(&self.project.id, key)
    }

    fn list<D: Document>(&mut self) -> Result<Vec<D>> {
        self.tx.list(&self.project.id)
    }

    fn put(&mut self, document: &impl Document) -> Result<()> {
        self.tx.put(&self.project.id, document)
    }

    fn manifest(&mut self) -> Result<Manifest> {
        match self.project.context_version {
            0 => Ok(Manifest::empty()),
            version => self.get(&version.to_string()),
        }
    }

    fn log(&mut self, origin: Origin, agent: Option<&str>, epic: Option<&Epic>, entry: Entry) {
        self.project.last_seq += 1;
        self.new_events.push(LoggedEvent {
            seq: self.project.last_seq,
            at: self.tx.now,
            origin,
            client_event_id: entry.id,
            event_type: entry.event_type,
            payload: entry.payload,
            agent_key: agent.map(str::to_owned),
            slice_id: epic.and_then(|epic| epic.slice.as_ref()).map(|slice| slice.id.clone()),
            epic_code: epic.map(|epic| epic.spec.code.clone()),
        });
    }

    /// Other replicas may have logged since the project was read. From here to the commit they
    /// wait, so that the log has no gap and nobody reads an event before an earlier one.
    fn take_place_in_log(&mut self) -> Result<()> {
        self.project = self.tx.project_locking(&self.project.id)?;
        for event in &mut self.new_events {
            self.project.last_seq += 1;
            event.seq = self.project.last_seq;
        }
        Ok(())
    }

    /// Puts an act of the hub's own on an epic's timeline.
    fn note(&mut self, epic: &Epic, agent: Option<&str>, event_type: &str, payload: Value) {
        let entry = Entry { id: new_id(), event_type: event_type.to_owned(), payload };
        self.log(Origin::Hub, agent, Some(epic), entry);
    }

    fn audit(&mut self, actor: &str, action: &str, subject: impl ToString) -> Result<()> {
        audit(self.tx, Some(&self.project.id), actor, action, subject)
    }
}

/// The part of a log entry that says what happened.
struct Entry {
    id: String,
    event_type: String,
    payload: Value,
}

fn audit(
    tx: &mut Tx,
    project: Option<&str>,
    actor: &str,
    action: &str,
    subject: impl ToString,
) -> Result<()> {
    let (actor, action) = (actor.to_owned(), action.to_owned());
    tx.append_audit(
        project,
        &AuditEntry { at: tx.now, actor, action, subject: subject.to_string() },
    )
}

fn new_id() -> String {
    Uuid::new_v4().to_string()
}
