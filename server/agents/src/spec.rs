//! What a caller decides about a session.

use std::path::PathBuf;
use std::time::Duration;

use crate::scope::Keeper;
use crate::{Agent, Environment, Secret, Usage};

/// Start from [`SessionSpec::new`] and set what differs.
#[derive(Clone, Debug)]
pub struct SessionSpec {
    pub agent: Agent,
    /// Absolute.
    pub folder: PathBuf,
    pub environment: Environment,
    /// With none, the CLI's default.
    pub model: Option<String>,
    /// Reasoning effort, in the CLI's own words: `low`, `medium`, `high`…
    pub effort: Option<String>,
    /// Another endpoint than the provider's own.
    pub base_url: Option<String>,
    /// With none, the CLI's own login or variables.
    pub key: Option<Secret>,
    /// The id of an earlier session to go on with.
    pub resume: Option<String>,
    pub ceiling: Ceiling,
    pub deadlines: Deadlines,
    pub keeper: Keeper,
}

impl SessionSpec {
    pub fn new(agent: Agent, folder: PathBuf, environment: Environment) -> SessionSpec {
        SessionSpec {
            agent,
            folder,
            environment,
            model: None,
            effort: None,
            base_url: None,
            key: None,
            resume: None,
            ceiling: Ceiling::default(),
            deadlines: Deadlines::default(),
            keeper: Keeper::this_program(),
        }
    }
}

/// What a turn may spend. CLIs report spend after each reply, so a turn overshoots by one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ceiling {
    pub usd: Option<f64>,
    /// Stands in for `usd` when the CLI reports no cost.
    pub tokens: Option<u64>,
}

impl Ceiling {
    pub fn is_passed_by(self, usage: Usage) -> bool {
        match (self.usd, usage.cost_usd) {
            (Some(ceiling), Some(cost)) => cost > ceiling,
            _ => self.tokens.is_some_and(|ceiling| usage.tokens() > ceiling),
        }
    }
}

/// Time spent waiting for a person's answer counts towards none of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deadlines {
    /// From launch until the session is open.
    pub handshake: Duration,
    /// Between two messages of the CLI. A long command is silent, so this must outlast one.
    pub silence: Duration,
    /// For a provider that the CLI keeps retrying.
    pub retrying: Duration,
    pub turn: Duration,
    /// For the CLI to confirm a cancel and exit, before everything that it started is killed.
    pub grace: Duration,
}

impl Default for Deadlines {
    fn default() -> Deadlines {
        Deadlines {
            handshake: Duration::from_secs(90),
            silence: Duration::from_mins(15),
            retrying: Duration::from_secs(90),
            turn: Duration::from_hours(1),
            grace: Duration::from_secs(5),
        }
    }
}
