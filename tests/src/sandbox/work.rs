//! The steps of working a slice, and the files and lists in which their effects show.

use serde_json::Value;

use super::{Output, Repo, wait_until};

pub const STATE_DIR: &str = ".git/trycore";
pub const DATABASE: &str = ".git/trycore/daemon.db";
pub const CREDENTIALS: &str = ".claude/state/runtime.credentials";
pub const CONTEXT_LOCK: &str = ".claude/state/context.lock";
pub const PROJECTION: &str = ".claude/state/runtime-projection.json";
pub const HEARTBEAT_STATUS: &str = ".claude/state/heartbeat-status.json";
pub const BUILD_STATE: &str = ".claude/state/build-state.json";
pub const BUILD_CONFIG: &str = ".claude/config/build-config.json";
pub const POLICY: &str = ".claude/config/policy.json";
pub const ALLOWLIST: &str = ".claude/config/stack-allowlist.json";
pub const SETTINGS: &str = ".claude/settings.json";

/// The gates that a new slice has open, in the order of closing them.
pub const USUAL_GATES: [&str; 6] =
    ["dor", "coherence_link", "tdd", "journey_smoke", "wiring_verified", "dod"];

impl Repo {
    /// Adds an epic to the embedded hub.
    #[track_caller]
    pub fn add_epic(&self, code: &str) {
        self.trycore(["hub", "epic", "add", code, "--title", "Pay by card"]).success();
    }

    /// The embedded hub's row for an epic.
    #[track_caller]
    pub fn epic(&self, code: &str) -> Value {
        epic_on(&self.json("hub board"), code)
    }

    /// Every progress note at the embedded hub, in order.
    #[track_caller]
    pub fn hub_notes(&self) -> Vec<String> {
        notes_in(&self.json("hub events"))
    }

    /// Passes a gate, with evidence.
    #[track_caller]
    pub fn pass(&self, gate: &str) -> Output {
        self.ops(["gate", gate, "pass", "--evidence", "12 tests pass"])
    }

    /// Passes every usual gate.
    #[track_caller]
    pub fn close_gates(&self) {
        for gate in USUAL_GATES {
            self.pass(gate).success();
        }
    }

    /// Records a progress note, which must be acknowledged.
    #[track_caller]
    pub fn note(&self, text: &str) {
        self.ops(["progress", text]).success();
    }

    #[track_caller]
    pub fn pending(&self) -> Vec<Value> {
        self.json("outbox list")["pending"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn rejected(&self) -> Vec<Value> {
        self.json("outbox list")["rejected"].as_array().unwrap().clone()
    }

    /// The value on the line of `ops status` that has this label.
    #[track_caller]
    pub fn status_line(&self, label: &str) -> String {
        let status = self.ops("status").success();
        let value = |line: &str| Some(line.strip_prefix(label)?.strip_prefix(':')?.trim().into());
        match status.stdout.lines().find_map(value) {
            Some(value) => value,
            None => panic!("no line is labelled {label}\n{status}"),
        }
    }

    /// Has the daemon fetch the hub's state now.
    #[track_caller]
    pub fn refresh(&self) {
        self.ops("status").success();
    }

    #[track_caller]
    pub fn await_lost_lease(&self) {
        wait_until("the lease to be lost", || self.status()["lease"]["lost"] == true);
    }
}

/// An epic's row in `hub board --json`.
#[track_caller]
pub fn epic_on(board: &Value, code: &str) -> Value {
    let epics = board["epics"].as_array().unwrap();
    epics.iter().find(|epic| epic["code"] == code).expect("the epic on the board").clone()
}

/// The progress notes in `hub events --json`.
pub fn notes_in(log: &Value) -> Vec<String> {
    let events = log.as_array().unwrap().iter();
    let notes = events.filter(|event| event["event_type"] == "progress_noted");
    notes.map(|event| event["payload"]["note"].as_str().unwrap().to_owned()).collect()
}

/// One text field of each row.
#[track_caller]
pub fn column(rows: &[Value], key: &str) -> Vec<String> {
    rows.iter().map(|row| row[key].as_str().unwrap_or_default().to_owned()).collect()
}
