//! An agent that calls the hub itself.

use std::ops::Deref;

use serde_json::{Value, json};

use super::{Caller, Reply};
use crate::sandbox::ServedHub;
use crate::sandbox::work::USUAL_GATES;

const LATER_PHASES: [&str; 9] =
    ["change", "red", "green", "refactor", "smoke", "api", "data", "dod", "pr"];

/// It dereferences to a caller of the agent API.
#[derive(Clone)]
pub struct Agent(Caller);

impl Agent {
    pub fn new(hub: &ServedHub, token: &str) -> Agent {
        Agent(Caller::new(hub.agent_url(), token))
    }

    /// The same agent, calling another hub.
    pub fn at(&self, hub: &ServedHub) -> Agent {
        Agent::new(hub, &self.token)
    }

    #[track_caller]
    pub fn ask_for_work(&self) -> Reply {
        self.post("/tasks/next", json!({ "context_hashes": {} }))
    }

    /// Claims, which must give this epic's slice.
    #[track_caller]
    pub fn claim(&self, code: &str) -> Value {
        let slice = self.ask_for_work().ok();
        assert_eq!(slice["epic_code"], code);
        slice
    }

    #[track_caller]
    pub fn context(&self) -> Value {
        self.get("/agent/context").ok()
    }

    #[track_caller]
    pub fn renew(&self, slice: &Value) -> Reply {
        let body = json!({ "slice_id": slice["slice_id"] });
        self.send("PUT", "/leases/renew", body.to_string()).unwrap()
    }

    #[track_caller]
    pub fn verdict(&self, slice: &Value, gate: &str, verdict: &str) -> Reply {
        let path = format!("/slices/{}/verdicts", slice["slice_id"].as_str().unwrap());
        self.post(&path, json!({ "gate": gate, "verdict": verdict, "evidence": "12 tests ran" }))
    }

    /// Sends a batch, and returns the ack.
    #[track_caller]
    pub fn report(&self, events: &[Value]) -> Value {
        self.post("/events", json!({ "events": events })).ok()
    }

    /// Sends a batch, all of which must be accepted.
    #[track_caller]
    pub fn deliver(&self, events: &[Value]) {
        let ack = self.report(events);
        assert!(ack["accepted"].as_array().unwrap().len() == events.len(), "{ack}");
    }

    #[track_caller]
    pub fn finish(&self, slice: &Value) {
        self.deliver(&finishing_events(slice));
    }
}

impl Deref for Agent {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.0
    }
}

/// An event with a new id. `slice` is the reply to a claim, or null.
pub fn event(slice: &Value, event_type: &str, payload: Value) -> Value {
    json!({
        "client_event_id": uuid::Uuid::new_v4(),
        "event_type": event_type,
        "payload": payload,
        "slice_id": slice["slice_id"],
    })
}

/// What takes a claimed slice from its phase to the archive.
pub fn finishing_events(slice: &Value) -> Vec<Value> {
    let reached = LATER_PHASES.iter().position(|phase| slice["phase"] == *phase);
    let phases = LATER_PHASES[reached.map_or(0, |at| at + 1)..].iter();
    let verdicts = USUAL_GATES.map(|gate| {
        ("gate_verdict", json!({ "gate": gate, "verdict": "PASS", "evidence": "12 tests pass" }))
    });
    (verdicts.into_iter())
        .chain(phases.map(|phase| ("phase_advanced", json!({ "to": phase }))))
        .chain([("slice_submitted", json!({})), ("slice_archived", json!({}))])
        .map(|(event_type, payload)| event(slice, event_type, payload))
        .collect()
}
