//! Each CLI's dialect, as a state machine that does no I/O: messages in, effects out.

use serde_json::Value;

use crate::error::Fault;
use crate::{Decision, Environment, Request, SessionSpec, Stop, Update};

pub trait Driver: Send + Sync {
    /// Speaks first.
    fn begin(&mut self, effects: &mut Effects);

    /// An error ends the turn, after the effects so far.
    fn receive(&mut self, message: &Value, effects: &mut Effects) -> Result<(), Fault>;

    /// The reply to the permission request that came with `ticket`.
    fn answer(&self, ticket: &Value, decision: &Decision) -> Value;

    /// The reply to a permission request whose turn is being cancelled.
    fn withdraw(&self, ticket: &Value) -> Value;

    /// The message that cancels the turn; none if no turn has begun.
    fn interrupt(&mut self) -> Option<Value>;

    fn enforces_ceiling(&self) -> bool {
        false
    }
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(Value),
    /// The CLI's version. If it is too old, later effects are dropped.
    Version(String),
    Tell(Update),
    Ask {
        request: Request,
        ticket: Value,
    },
    /// The provider failed, and the CLI is about to try again.
    Retrying(Fault),
    Ended(Stop),
}

pub type Effects = Vec<Effect>;

/// How the CLI is started.
pub struct Launch {
    pub args: Vec<String>,
    pub environment: Environment,
}

pub fn prepare(spec: &SessionSpec, _prompt: &str) -> Result<(Launch, Box<dyn Driver>), Fault> {
    Err(Fault::unavailable(format!("there is no driver for {:?}", spec.agent.dialect)))
}
