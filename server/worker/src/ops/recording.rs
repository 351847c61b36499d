//! Where an act's events go in each mode: the outbox, the state file, or both.

use std::time::Duration;

use trycore_proto::event::Event;
use trycore_proto::slice::Phase;

use super::acts::steps;
use super::{Code, Done, Invocation, Stop};
use crate::agent::Fate;
use crate::harness::edits;
use crate::link::delivery;
use crate::outbox::{Channel, Row, Setback};
use crate::projection::Slice;
use crate::settings::Mode;

/// How long a verdict, a checkpoint or a submit waits for the hub before it is called queued.
pub(super) const DELIVERY_PATIENCE: Duration = Duration::from_secs(25);
/// Local work waits no longer than this for its mirror.
const MIRROR_PATIENCE: Duration = Duration::from_secs(2);

impl Invocation {
    /// The slice that decides in this mode.
    pub(super) fn slice(&self) -> Result<Slice, Stop> {
        let situation = self.situation();
        situation.slice().cloned().ok_or_else(|| {
            Code::NoSlice.because(match (self.mode(), &situation.lost) {
                (Mode::Runtime, None) => "no slice is claimed. Run `trycore ops claim`.".to_owned(),
                (Mode::Runtime, Some(lost)) => format!(
                    "the lease on {} is lost. Run `trycore ops checkpoint`, and then `trycore ops claim`.",
                    lost.epic_code
                ),
                _ => format!("build-state.json has no active slice. {}", situation.problems.join(" ")),
            })
        })
    }

    /// The result of an act that an earlier daemon stored and did not live to acknowledge.
    pub(super) async fn already_stored(&self) -> Result<Option<Done>, Stop> {
        if !self.caller.resent {
            return Ok(None);
        }
        let unknown = |error| Code::Failed.because(format!("the outcome is unknown: {error}"));
        let Some(row) = self.agent.outbox.find(&self.request.id).await.map_err(unknown)? else {
            return Ok(None);
        };
        let awaited =
            if delivery::own_route(&row).is_some() { self.await_delivery().await } else { Ok(()) };
        Ok(Some(awaited.map(|()| format!("Recorded: {}.", row.envelope.event_type))))
    }

    /// The last row takes the request's id, so that a request sent again is recognised.
    fn rows(&self, events: &[Event], slice_id: Option<&str>) -> Vec<Row> {
        let (owner, now) = (self.agent.owner(), self.agent.now());
        let mut rows: Vec<_> =
            events.iter().map(|event| Row::new(event, slice_id, owner.clone(), now)).collect();
        if let Some(last) = rows.last_mut() {
            last.envelope.client_event_id.clone_from(&self.request.id);
        }
        rows
    }

    /// Stores events, and does not wait for the hub.
    pub(super) async fn queue(
        &self,
        events: Vec<Event>,
        slice: Option<&Slice>,
    ) -> Result<(), Stop> {
        Ok(self.agent.enqueue(self.rows(&events, slice.map(|slice| &*slice.slice_id))).await?)
    }

    /// Stores an event, and waits for the hub's word on it.
    pub(super) async fn send(&self, event: Event, slice: &Slice) -> Result<(), Stop> {
        for row in self.rows(&[event], Some(&slice.slice_id)) {
            self.agent.enqueue_awaited(row).await?;
        }
        self.await_delivery().await
    }

    async fn fate(&self, patience: Duration) -> Fate {
        self.fate_of(self.request.id.clone(), patience).await
    }

    pub(super) async fn fate_of(&self, id: String, patience: Duration) -> Fate {
        let agent = self.agent.clone();
        let fate = self.worktrees.errand(patience, async move { agent.deliver(&id).await }).await;
        fate.unwrap_or_else(|| Fate::Queued(Setback::transient("the hub is slow to answer")))
    }

    async fn await_delivery(&self) -> Result<(), Stop> {
        match self.fate(DELIVERY_PATIENCE).await {
            Fate::Delivered => Ok(()),
            Fate::Rejected(reason) => Err(Code::Refused.because(format!(
                "the hub refused it: {reason}. It is listed in `trycore outbox list`."
            ))),
            Fate::Queued(setback) => Err(Code::Offline.because(format!(
                "queued, not yet delivered: {}. It is stored and will be sent: do not repeat it.",
                setback.cause()
            ))),
        }
    }

    /// Records wiring, progress or a checkpoint, which every mode has a place for.
    pub(super) async fn record_work(&mut self, event: Event) -> Result<(), Stop> {
        if self.mode() != Mode::Legacy {
            self.prepare_for_hub().await?;
        }
        if self.mode() == Mode::Runtime {
            return self.queue(vec![event], Some(&self.slice()?)).await;
        }
        // An earlier daemon may have written the note; in dual mode, so may the skill.
        let may_be_there = self.caller.resent || self.mode() == Mode::Dual;
        let (written, now) = (event.clone(), self.agent.now());
        let write = move |slice: &mut _| {
            if !(may_be_there && edits::is_last_note(slice, &written)) {
                edits::record(slice, &written, now);
            }
        };
        if edits::edit_slice(self.agent.layout(), write).await?.is_none() {
            return Err(Code::NoSlice.because("build-state.json has no active slice"));
        }
        if self.mode() == Mode::Dual {
            self.mirror(vec![event], None).await;
        }
        Ok(())
    }

    /// Mirrors the phases up to `to` that the hub has not been told of.
    pub(super) async fn mirror_phases(&mut self, epic: String, to: Phase) {
        let record = self.agent.view.record();
        let at_hub = record
            .projection
            .active_slice
            .as_ref()
            .filter(|slice| slice.epic_code == epic)
            .map(Slice::phase);
        let sent = record
            .mirrored
            .as_ref()
            .filter(|(mirrored, _)| *mirrored == epic)
            .map(|(_, phase)| *phase);
        // What was sent counts only until the hub's own account has caught up with the queue.
        let is_caught_up = at_hub.is_some()
            && self.agent.outbox.summary().is_settled()
            && self.situation().trouble.is_none();
        let from = at_hub.max(sent.filter(|_| !is_caught_up)).unwrap_or_default();
        if from < to {
            self.mirror(steps(from, to), Some(epic.clone())).await;
            self.agent.remember(|record| record.mirrored = Some((epic, to)));
        }
    }

    /// Tells the hub of transitions of `epic`, or of the file's slice. A failure only warns.
    pub(super) async fn mirror(&mut self, events: Vec<Event>, epic: Option<String>) {
        let Some(epic_code) = epic.or_else(|| Some(self.slice().ok()?.epic_code)) else {
            return self
                .notes
                .push("not mirrored: build-state.json has no active slice".to_owned());
        };
        let rows = self.rows(&events, None).into_iter();
        let rows =
            rows.map(|row| row.on(Channel::Mirror { epic_code: epic_code.clone() })).collect();
        if let Err(error) = self.agent.enqueue(rows).await {
            return self.notes.push(format!("not mirrored: {error}"));
        }
        match self.fate(MIRROR_PATIENCE).await {
            Fate::Delivered => {}
            Fate::Queued(setback) => {
                self.notes.push(format!("the mirror is queued: {}", setback.cause()))
            }
            Fate::Rejected(reason) => {
                self.notes.push(format!("the hub refused the mirror: {reason}. That is a discrepancy; local work goes on"));
            }
        }
    }
}
