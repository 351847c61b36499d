//! The requests and replies that exist only to cross the local socket.

use serde::{Deserialize, Serialize};
use trycore_agents::{Cli, Turn, Update};
use trycore_base::process::Environment;
use trycore_runs::Act;
use trycore_runs::run::launch::Launch;
use uuid::Uuid;

#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub port: Option<u16>,
    pub opener: Opener,
}

/// Whoever last ran `trycore console`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Opener {
    /// It signs what is decided about runs.
    pub name: String,
    /// A run that is continued here inherits it.
    pub env: Environment,
}

#[derive(Serialize, Deserialize)]
pub struct Opened {
    pub url: String,
    /// Works once. It is for a browser's command line, which other users of the machine can read.
    pub launch_url: String,
}

/// One turn, in the caller's folder. It holds secrets, and is never stored.
#[derive(Serialize, Deserialize)]
pub struct TurnOrder {
    /// Names the turn in [`super::SteerTurn`].
    pub id: Uuid,
    pub agent: Cli,
    pub prompt: String,
    pub profile: Option<String>,
    pub model: Option<String>,
    pub resume: Option<String>,
    pub environment: Environment,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnEvent {
    Update(Update),
    /// The last. No process of the turn is left.
    Ended(Turn),
}

/// What the person does during a turn.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnInput {
    Answer { question: u64, allow: bool },
    Cancel,
}

/// A request, with the environment of whoever asks.
#[derive(Serialize, Deserialize)]
pub struct Asking<T> {
    pub env: Environment,
    pub what: T,
}

#[derive(Serialize, Deserialize)]
pub struct Decision {
    pub run: String,
    pub act: Act,
    pub by: String,
}

#[derive(Serialize, Deserialize)]
pub struct RunOrder {
    pub run: String,
    pub launch: Launch,
}

#[derive(Serialize, Deserialize)]
pub struct Pruning {
    pub dry_run: bool,
}

/// A place in a run's log.
#[derive(Serialize, Deserialize)]
pub struct Cursor {
    pub run: String,
    pub after: u32,
}

#[derive(Serialize, Deserialize)]
pub struct LandOrder {
    /// Epics' codes and runs' ids.
    pub names: Vec<String>,
    pub into: Option<String>,
    pub accept: bool,
    pub dry_run: bool,
}
