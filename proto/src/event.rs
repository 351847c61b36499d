//! The catalogue of events that an agent reports to its hub.
//!
//! Hubs refuse unknown types, unknown keys and oversized text, so the types here do too.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString, IntoStaticStr};

use crate::backlog::Capability;
use crate::slice::{Gate, Phase};

/// The most characters that a hub takes in evidence, a note, a cause or a reason.
pub const MAX_TEXT_CHARS: usize = 2000;
/// The most characters that a hub takes in a checkpoint's summary.
pub const MAX_SUMMARY_CHARS: usize = 1000;

/// The most characters in the reason for reopening or parking, which may quote a check's output.
pub const MAX_REASON_CHARS: usize = 8000;

/// An event as it travels in `POST /events`. Its payload is not checked until [`Event::from_wire`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    pub client_event_id: String,
    pub event_type: String,
    pub payload: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slice_id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
#[serde(tag = "event_type", content = "payload", rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub enum Event {
    GateVerdict {
        gate: Gate,
        verdict: Verdict,
        evidence: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cause: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        details_ref: Option<String>,
    },
    CheckpointRecorded {
        branch: String,
        commit_sha: String,
        summary: String,
    },
    SliceSubmitted {},
    SliceArchived {},
    SliceEscalated {
        cause: String,
    },
    WiringChecklistSeeded {
        items: Vec<WiringItem>,
    },
    WiringItemUpdated {
        item_id: String,
        status: WiringStatus,
        kind: String,
        #[serde(rename = "ref")]
        reference: String,
        evidence: String,
    },
    ProgressNoted {
        note: String,
    },
    HandoffRecorded {
        note: String,
        resume_hint: String,
        stopped_at: String,
    },
    PhaseAdvanced {
        to: Phase,
    },
    ProjectFactUpdated {
        fact: String,
        value: Value,
        source: String,
    },
    TelemetryGap {
        dropped: u64,
        window_h: f64,
        reason: String,
    },
    /// What an epic cost, as the harness measures it. A hub only keeps it.
    AgentTokenUsage {
        epic: String,
        #[serde(default)]
        concurrent: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        tokens: Option<Box<Value>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        phases: Option<Box<Value>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        measure: Option<Box<Value>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        hu: Option<Box<Value>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        tramos: Option<Box<Value>>,
    },
    /// A receipt. `findings` are the kinds that it has.
    TreeVerified {
        tree: String,
        passed: bool,
        summary: String,
        findings: Vec<String>,
    },
    /// What is to be landed. It comes just before the archive.
    SliceDelivered {
        branch: String,
        commit_sha: String,
    },
    PullRequestLinked {
        url: String,
    },
    SliceLanded {
        /// The landing branch, and the commit on it.
        branch: String,
        commit_sha: String,
        /// The slice's commit that the queue judged.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        delivered: Option<String>,
    },
    SliceReopened {
        reason: String,
        /// The slice's commit that the queue judged.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        delivered: Option<String>,
    },
    /// Takes back what this run has escalated, since it went on or was cancelled.
    EscalationWithdrawn {
        run: String,
    },
    /// Sets the slice aside until a person acts.
    SliceParked {
        kind: String,
        reason: String,
        command: String,
    },
    /// Ends the lease on unfinished work, which the next claim takes up.
    SliceGivenBack {
        note: String,
    },
    /// A person has acted in a clone, so the parked slice goes on. The next claim has the note.
    SliceResumed {
        note: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    Fail,
}

/// One thing that must be seen working end to end: an acceptance scenario or a link between layers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WiringItem {
    pub item_id: String,
    pub kind: String,
    #[serde(rename = "ref")]
    pub reference: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum WiringStatus {
    Passing,
    Failing,
}

impl Event {
    /// Reads an event from the two fields that carry it.
    pub fn from_wire(event_type: &str, payload: &Value) -> serde_json::Result<Event> {
        serde_json::from_value(serde_json::json!({ "event_type": event_type, "payload": payload }))
    }

    pub fn event_type(&self) -> &'static str {
        self.into()
    }

    pub fn payload(&self) -> Value {
        serde_json::json!(self)["payload"].take()
    }

    /// Whether the event needs a `slice_id` beside its payload.
    pub fn is_slice_scoped(&self) -> bool {
        !matches!(
            self,
            Event::ProjectFactUpdated { .. }
                | Event::TelemetryGap { .. }
                | Event::AgentTokenUsage { .. }
        )
    }

    /// What a hub must announce to be sent the event. Every hub takes one that needs nothing.
    pub fn needs(&self) -> Option<Capability> {
        match self {
            Event::TreeVerified { .. }
            | Event::SliceDelivered { .. }
            | Event::PullRequestLinked { .. }
            | Event::SliceLanded { .. }
            | Event::SliceReopened { .. } => Some(Capability::Delivery),
            Event::EscalationWithdrawn { .. }
            | Event::SliceParked { .. }
            | Event::SliceGivenBack { .. }
            | Event::SliceResumed { .. } => Some(Capability::Backlog),
            _ => None,
        }
    }

    /// Whether a full outbox may drop the event. Every other event is protected.
    pub fn is_evictable(&self) -> bool {
        matches!(self, Event::ProgressNoted { .. })
    }
}

/// The run that raised an escalation. At every hub, a run's causes begin `run DATE-SLUG: `.
pub fn escalating_run(cause: &str) -> Option<&str> {
    let (id, _) = cause.strip_prefix("run ")?.split_once(": ")?;
    let (date, slug) = id.split_once('-')?;
    (date.parse::<u32>().is_ok() && !slug.contains(' ')).then_some(id)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_event_without_fields_has_an_empty_object_as_payload() {
        let event = Event::SliceArchived {};
        assert_eq!((event.event_type(), event.payload()), ("slice_archived", json!({})));
        assert_eq!(Event::from_wire("slice_archived", &json!({})).unwrap(), event);
    }

    #[test]
    fn unknown_types_and_keys_are_refused() {
        assert!(Event::from_wire("tool_use_recorded", &json!({})).is_err());
        assert!(Event::from_wire("progress_noted", &json!({"note": "x", "by": "me"})).is_err());
    }
}
