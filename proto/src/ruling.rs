//! The answer to a tool call, from the guards or from a run's rules.

use serde::Serialize;

/// The reason reaches the log, and the model if it can.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "verdict", content = "reason", rename_all = "snake_case")]
pub enum Ruling {
    Allow,
    Ask(String),
    Deny(String),
}

impl Ruling {
    /// `allow`, `ask` or `deny`.
    pub fn name(&self) -> &'static str {
        match self {
            Ruling::Allow => "allow",
            Ruling::Ask(_) => "ask",
            Ruling::Deny(_) => "deny",
        }
    }
}
