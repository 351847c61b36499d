//! Taking in what agents report. Every route ends here, so an id counts once on all of them.

use schemars::JsonSchema;
use serde::Serialize;
use trycore_proto::event::Event;

use super::requests::{Batch, GateVerdict, NewCheckpoint, Reported, Submission};
use super::{Entry, Work, new_id};
use crate::error::{Error, Result};
use crate::hub::{Bearer, Hub};
use crate::model::epic::{Epic, Status};
use crate::model::limits;
use crate::model::log::Origin;
use crate::model::sizes::check_sizes;

/// The answer to a batch. `results` says the same as the three lists, for older clients.
#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Ack {
    accepted: Vec<String>,
    duplicates: Vec<String>,
    rejected: Vec<Receipt>,
    results: Vec<Receipt>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Receipt {
    client_event_id: String,
    status: Fate,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Fate {
    Accepted,
    Duplicate,
    Rejected,
}

impl Hub {
    /// Judges each event on its own, in order, and commits the batch once.
    pub(crate) fn report(&self, agent: &Bearer, batch: Batch) -> Result<Ack> {
        limits::batch(batch.events.len())?;
        let key = agent.key.clone();
        self.write_in_group(&agent.project, move |work| {
            let mut current = Current::default();
            let ack = work.judge_each(batch.events, |work, reported| {
                let slice_id = reported.slice_id.as_str().map(str::to_owned);
                let entry = Entry::from(reported);
                work.take(&mut current, &key, slice_id.as_deref(), &entry.event()?, entry)
            })?;
            current.save(work).map(|()| ack)
        })
    }

    pub(crate) fn verdict(
        &self,
        agent: &Bearer,
        slice_id: &str,
        request: GateVerdict,
    ) -> Result<Receipt> {
        let GateVerdict { client_event_id, gate, verdict, evidence, cause, details_ref } = request;
        let evidence = evidence.unwrap_or_default();
        let event = Event::GateVerdict { gate, verdict, evidence, cause, details_ref };
        self.report_one(agent, client_event_id, Some(slice_id), &event)
    }

    pub(crate) fn checkpoint(&self, agent: &Bearer, request: NewCheckpoint) -> Result<Receipt> {
        let NewCheckpoint { client_event_id, slice_id, branch, commit_sha, summary } = request;
        let event =
            Event::CheckpointRecorded { branch, commit_sha, summary: summary.unwrap_or_default() };
        self.report_one(agent, client_event_id, slice_id.as_deref(), &event)
    }

    pub(crate) fn submit(
        &self,
        agent: &Bearer,
        slice_id: &str,
        request: Submission,
    ) -> Result<Receipt> {
        self.report_one(agent, request.client_event_id, Some(slice_id), &Event::SliceSubmitted {})
    }

    /// With no `slice_id`, the event is about the slice that the agent holds.
    fn report_one(
        &self,
        agent: &Bearer,
        id: Option<String>,
        slice_id: Option<&str>,
        event: &Event,
    ) -> Result<Receipt> {
        let id = id.unwrap_or_else(new_id);
        limits::line("client_event_id", &id)?;
        self.write(&agent.project, |work| {
            if work.tx.logged_ids(&agent.project, &[&id])?.contains(&id) {
                return Ok(Receipt { client_event_id: id, status: Fate::Duplicate, reason: None });
            }
            let slice_id = match slice_id {
                Some(id) => Some(id.to_owned()),
                None => work
                    .tx
                    .epic_held_by(&agent.project, &agent.key)?
                    .and_then(|epic| Some(epic.slice?.id)),
            };
            let entry = Entry {
                id: id.clone(),
                event_type: event.event_type().to_owned(),
                payload: event.payload(),
            };
            let mut current = Current::default();
            work.take(&mut current, &agent.key, slice_id.as_deref(), event, entry)?;
            current.save(work)?;
            Ok(Receipt { client_event_id: id, status: Fate::Accepted, reason: None })
        })
    }
}

impl Work<'_, '_> {
    /// Gives each new element to `take`, which must change nothing when it refuses. A refused id
    /// is not remembered, so it may be sent again.
    pub(super) fn judge_each(
        &mut self,
        batch: Vec<Reported>,
        mut take: impl FnMut(&mut Self, Reported) -> Result<()>,
    ) -> Result<Ack> {
        let check_id = |id: &str| limits::line("client_event_id", id);
        let ids: Vec<_> = batch
            .iter()
            .map(|it| it.client_event_id.as_str())
            .filter(|id| check_id(id).is_ok())
            .collect();
        let mut logged = self.tx.logged_ids(&self.project.id, &ids)?;
        // A retry may share the transaction with the attempt that it repeats.
        logged.extend(self.new_events.iter().map(|event| event.client_event_id.clone()));
        let mut ack = Ack::default();
        for reported in batch {
            let id = reported.client_event_id.clone();
            if logged.contains(&id) {
                ack.add(id, Fate::Duplicate, None);
                continue;
            }
            match check_id(&id).and_then(|()| take(self, reported)) {
                Ok(()) => {
                    logged.insert(id.clone());
                    ack.add(id, Fate::Accepted, None);
                }
                Err(failure @ Error::Storage(_)) => return Err(failure),
                Err(refusal) => ack.add(id, Fate::Rejected, Some(refusal.to_string())),
            }
        }
        Ok(ack)
    }

    fn take(
        &mut self,
        current: &mut Current,
        agent: &str,
        slice_id: Option<&str>,
        event: &Event,
        entry: Entry,
    ) -> Result<()> {
        if let Event::ProjectFactUpdated { fact, value, source } = event {
            self.project.facts.set_by_agent(fact, value, source)?;
        }
        check_sizes(event)?;
        if !event.is_slice_scoped() {
            self.log(Origin::Agent, Some(agent), None, entry);
            return Ok(());
        }
        let missing = || Error::invalid(format!("{} needs a slice_id", event.event_type()));
        let epic = current.load(self, slice_id.ok_or_else(missing)?)?;
        epic.slice.iter_mut().try_for_each(|slice| slice.apply(agent, event, self.tx.now))?;
        self.log(Origin::Agent, Some(agent), Some(epic), entry);
        self.enforce_budget(epic);
        Ok(())
    }
}

/// The epic that a run of events is about. It is read and written once for the whole run.
#[derive(Default)]
struct Current(Option<Loaded>);

struct Loaded {
    stored: Epic,
    epic: Epic,
}

impl Current {
    fn load(&mut self, work: &mut Work, slice_id: &str) -> Result<&mut Epic> {
        let is_meant = |loaded: &mut Loaded| {
            loaded.epic.slice.as_ref().is_some_and(|slice| slice.id == slice_id)
        };
        let loaded = match self.0.take_if(is_meant) {
            Some(loaded) => loaded,
            None => {
                self.save(work)?;
                let unknown = || Error::invalid("the slice_id is unknown in this project");
                let epic =
                    work.tx.epic_of_slice(&work.project.id, slice_id)?.ok_or_else(unknown)?;
                Loaded { stored: epic.clone(), epic }
            }
        };
        Ok(&mut self.0.insert(loaded).epic)
    }

    fn save(&mut self, work: &mut Work) -> Result<()> {
        let Some(Loaded { stored, mut epic }) = self.0.take() else { return Ok(()) };
        let is_archived = |epic: &Epic| epic.status() == Status::Archived;
        if is_archived(&epic) != is_archived(&stored) {
            work.save_with_dependents(&mut epic)
        } else if epic != stored {
            work.save(&epic)
        } else {
            Ok(())
        }
    }
}

impl Ack {
    fn add(&mut self, client_event_id: String, status: Fate, reason: Option<String>) {
        let receipt = Receipt { client_event_id, status, reason };
        match status {
            Fate::Accepted => self.accepted.push(receipt.client_event_id.clone()),
            Fate::Duplicate => self.duplicates.push(receipt.client_event_id.clone()),
            Fate::Rejected => self.rejected.push(receipt.clone()),
        }
        self.results.push(receipt);
    }
}

impl From<Reported> for Entry {
    fn from(reported: Reported) -> Entry {
        let event_type = reported.event_type.as_str().unwrap_or_default().to_owned();
        Entry { id: reported.client_event_id, event_type, payload: reported.payload }
    }
}

impl Entry {
    pub(super) fn event(&self) -> Result<Event> {
        Event::from_wire(&self.event_type, &self.payload)
            .map_err(|error| Error::invalid(format!("not an event of the catalogue: {error}")))
    }
}
