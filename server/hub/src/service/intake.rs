//! Taking in what agents report. Every route ends here, so an id counts once on all of them.

use schemars::JsonSchema;
use serde::Serialize;
use trycore_proto::event::Event;

use super::acts::Reach;
use super::requests::{Batch, GateVerdict, NewCheckpoint, Reported, Submission};
use super::{Entry, Work, new_id};
use crate::error::{Error, Result};
use crate::hub::{Bearer, Current, Hub, Logged};
use crate::model::limits;
use crate::model::log::Origin;
use crate::model::sizes::check_sizes;
use crate::model::slice::keeps_to_its_slice;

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
        self.act(&agent.project, batch.reach(), move |work, current, logged| {
            work.judge_each(batch.events, logged, |work, reported| {
                let slice_id = reported.slice_id.as_str().map(str::to_owned);
                let entry = Entry::from(reported);
                work.take(current, &key, slice_id.as_deref(), &entry.event()?, entry)
            })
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
        self.report_one(agent, client_event_id, Some(slice_id), event)
    }

    pub(crate) fn checkpoint(&self, agent: &Bearer, request: NewCheckpoint) -> Result<Receipt> {
        let NewCheckpoint { client_event_id, slice_id, branch, commit_sha, summary } = request;
        let event =
            Event::CheckpointRecorded { branch, commit_sha, summary: summary.unwrap_or_default() };
        self.report_one(agent, client_event_id, slice_id.as_deref(), event)
    }

    pub(crate) fn submit(
        &self,
        agent: &Bearer,
        slice_id: &str,
        request: Submission,
    ) -> Result<Receipt> {
        self.report_one(agent, request.client_event_id, Some(slice_id), Event::SliceSubmitted {})
    }

    fn report_one(
        &self,
        agent: &Bearer,
        id: Option<String>,
        slice_id: Option<&str>,
        event: Event,
    ) -> Result<Receipt> {
        let id = id.unwrap_or_else(new_id);
        limits::line("client_event_id", &id)?;
        let (key, named) = (agent.key.clone(), slice_id.map(str::to_owned));
        let slice = named.clone().filter(|_| keeps_to_its_slice(&event));
        let reach = Reach { slice, ids: vec![id.clone()] };
        self.act(&agent.project, reach, move |work, current, logged| {
            let receipt = |status| Receipt { client_event_id: id.clone(), status, reason: None };
            if logged.contains(&id) {
                return Ok(Ok(receipt(Fate::Duplicate)));
            }
            let slice_id = work.meant_slice(&key, named)?;
            let (event_type, payload) = (event.event_type().to_owned(), event.payload());
            let entry = Entry { id: id.clone(), event_type, payload };
            match work.take(current, &key, slice_id.as_deref(), &event, entry) {
                Err(failure @ Error::Storage(_)) => Err(failure),
                Err(refusal) => Ok(Err(refusal)),
                Ok(()) => {
                    logged.insert(id.clone());
                    Ok(Ok(receipt(Fate::Accepted)))
                }
            }
        })?
    }
}

impl Batch {
    fn reach(&self) -> Reach {
        let first = self.events.first().and_then(|it| it.slice_id.as_str());
        let keeps_to_first = |it: &Reported| {
            let event = Event::from_wire(it.event_type.as_str().unwrap_or_default(), &it.payload);
            it.slice_id.as_str() == first && event.is_ok_and(|event| keeps_to_its_slice(&event))
        };
        Reach {
            slice: first.filter(|_| self.events.iter().all(keeps_to_first)).map(str::to_owned),
            ids: self.events.iter().map(|it| it.client_event_id.clone()).collect(),
        }
    }
}

impl Work<'_, '_> {
    /// Gives each new element to `take`, which must change nothing when it refuses. A refused id
    /// is not remembered, so it may be sent again.
    pub(super) fn judge_each(
        &mut self,
        batch: Vec<Reported>,
        logged: &mut Logged,
        mut take: impl FnMut(&mut Self, Reported) -> Result<()>,
    ) -> Result<Ack> {
        let mut ack = Ack::default();
        for reported in batch {
            let id = reported.client_event_id.clone();
            if logged.contains(&id) {
                ack.add(id, Fate::Duplicate, None);
                continue;
            }
            match limits::line("client_event_id", &id).and_then(|()| take(self, reported)) {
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

    /// A request that names no slice is about the one that the agent holds.
    pub(super) fn meant_slice(
        &mut self,
        agent: &str,
        named: Option<String>,
    ) -> Result<Option<String>> {
        if named.is_some() {
            return Ok(named);
        }
        Ok(self.tx.epic_held_by(&self.project.id, agent)?.and_then(|epic| Some(epic.slice?.id)))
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
        let unknown = || Error::invalid("the slice_id is unknown in this project");
        let epic = current.load(self, slice_id.ok_or_else(missing)?)?.ok_or_else(unknown)?;
        epic.slice.iter_mut().try_for_each(|slice| slice.apply(agent, event, self.tx.now))?;
        self.log(Origin::Agent, Some(agent), Some(epic), entry);
        self.enforce_budget(epic);
        Ok(())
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
