//! The entries of the event log and of the audit log.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::schema::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LoggedEvent {
    /// Counts from 1 in each project, with no gaps.
    pub seq: i64,
    #[schemars(with = "Time")]
    pub at: Timestamp,
    pub origin: Origin,
    pub client_event_id: String,
    pub event_type: String,
    pub payload: Value,
    pub agent_key: Option<String>,
    pub slice_id: Option<String>,
    pub epic_code: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Reported by an agent.
    Agent,
    /// Copied by an agent in dual mode from its own state file.
    Mirror,
    /// What the hub or a person did to a slice: a claim, a handover, a resolution.
    Hub,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    #[schemars(with = "Time")]
    pub at: Timestamp,
    pub actor: String,
    pub action: String,
    pub subject: String,
}
