//! One stored act.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trycore_proto::event::{Envelope, Event};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    #[serde(flatten)]
    pub envelope: Envelope,
    #[serde(flatten)]
    pub channel: Channel,
    #[serde(flatten)]
    pub owner: Owner,
    pub enqueued_at: Timestamp,
    #[serde(flatten)]
    pub state: State,
}

/// The route that carries a row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "channel", rename_all = "snake_case")]
pub enum Channel {
    /// `POST /events`, in batches.
    Events,
    /// A transition of dual mode, in batches.
    Mirror { epic_code: String },
    /// A request that the harness queued, sent alone.
    Direct(Direct),
    /// A file of the harness that no hub could take. It is only ever listed.
    Nowhere,
}

impl Channel {
    pub fn shares_route_with(&self, other: &Channel) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Direct {
    pub method: String,
    pub path: String,
    pub stamp_graph_version: bool,
    /// How often the hub has called the graph version stale, and at which version.
    pub graph_409: u32,
    pub graph_409_at_version: Option<i64>,
}

/// The hub, and the agent there, that a row was written for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub hub: String,
    /// Unknown until the first registration.
    pub agent_key: Option<String>,
}

impl Owner {
    /// Whether a row of this owner may be sent by `sender`.
    pub fn admits(&self, sender: &Owner) -> bool {
        self.hub == sender.hub && (self.agent_key.is_none() || self.agent_key == sender.agent_key)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum State {
    Pending,
    Delivered,
    Rejected { reason: String },
}

impl Row {
    /// A pending row for `POST /events`, under a new id.
    pub fn new(event: &Event, slice_id: Option<&str>, owner: Owner, now: Timestamp) -> Row {
        Row::raw(event.event_type(), event.payload(), slice_id, owner, now)
    }

    /// As [`Row::new`], for something that need not be in the catalogue.
    pub fn raw(
        event_type: &str,
        payload: Value,
        slice_id: Option<&str>,
        owner: Owner,
        now: Timestamp,
    ) -> Row {
        let envelope = Envelope {
            client_event_id: uuid::Uuid::new_v4().to_string(),
            event_type: event_type.to_owned(),
            payload,
            slice_id: slice_id.map(str::to_owned),
        };
        Row { envelope, channel: Channel::Events, owner, enqueued_at: now, state: State::Pending }
    }

    pub fn with_id(mut self, id: String) -> Row {
        self.envelope.client_event_id = id;
        self
    }

    /// The same event on another channel. Only `POST /events` has a place for the slice's id.
    pub fn on(mut self, channel: Channel) -> Row {
        self.envelope.slice_id = None;
        Row { channel, ..self }
    }

    pub fn into_state(self, state: State) -> Row {
        Row { state, ..self }
    }

    pub fn rejected(self, reason: String) -> Row {
        self.into_state(State::Rejected { reason })
    }

    /// Refused without a request, now and on any retry.
    pub fn unsendable(self, why: &str) -> Row {
        Row { channel: Channel::Nowhere, ..self }.rejected(format!("not sent: {why}"))
    }

    pub fn is_pending(&self) -> bool {
        self.state == State::Pending
    }

    pub fn is_evictable(&self) -> bool {
        !matches!(self.channel, Channel::Direct(_))
            && self.event().is_some_and(|event| event.is_evictable())
    }

    /// Whether the hub's account of the work may differ once it has judged this row.
    pub fn shapes_projection(&self) -> bool {
        !self.is_evictable()
    }

    /// Whether sending `earlier` after this row would put an older word over a newer.
    pub fn outdates(&self, earlier: &Row) -> bool {
        let subject = |row: &Row| match row.event()? {
            Event::GateVerdict { gate, .. } => Some(gate.to_string()),
            Event::WiringItemUpdated { item_id: name, .. }
            | Event::ProjectFactUpdated { fact: name, .. } => Some(name),
            Event::CheckpointRecorded { .. }
            | Event::HandoffRecorded { .. }
            | Event::WiringChecklistSeeded { .. }
            | Event::TreeVerified { .. }
            | Event::SliceDelivered { .. }
            | Event::PullRequestLinked { .. } => Some(String::new()),
            _ => None,
        };
        self.envelope.event_type == earlier.envelope.event_type
            && self.channel == earlier.channel
            && subject(self).is_some_and(|own| Some(own) == subject(earlier))
    }

    pub fn id(&self) -> &str {
        &self.envelope.client_event_id
    }

    /// The catalogue's event, if that is what the row holds.
    pub fn event(&self) -> Option<Event> {
        Event::from_wire(&self.envelope.event_type, &self.envelope.payload).ok()
    }

    /// The size on the wire, which is what the cap and the batches count.
    pub fn bytes(&self) -> usize {
        serde_json::json!(self.envelope).to_string().len()
    }
}
