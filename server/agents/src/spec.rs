//! What a caller decides about a session.

use std::path::PathBuf;
use std::time::Duration;

use trycore_base::process::scope::Keeper;
use trycore_base::process::{Environment, Secret};

use crate::{Cli, Usage};

/// Start from [`SessionSpec::new`] and set what differs.
#[derive(Clone, Debug)]
pub struct SessionSpec {
    pub agent: Cli,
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
    /// What that session has cost so far. ACP agents report only a session's total, so without
    /// this the cost of their resumed turn is unknown.
    pub resumed_cost_usd: Option<f64>,
    /// A program that stands in for `bash`, and must run every command of the agent. Only a CLI
    /// that [takes a shell](Cli::takes_a_shell) is launched with one.
    pub shell: Option<PathBuf>,
    pub ceiling: Ceiling,
    pub deadlines: Deadlines,
    pub keeper: Keeper,
}

impl SessionSpec {
    pub fn new(agent: Cli, folder: PathBuf, environment: Environment) -> SessionSpec {
        SessionSpec {
            deadlines: Deadlines::set_in(&environment),
            agent,
            folder,
            environment,
            model: None,
            effort: None,
            base_url: None,
            key: None,
            resume: None,
            resumed_cost_usd: None,
            shell: None,
            ceiling: Ceiling::default(),
            keeper: Keeper::this_program(),
        }
    }

    /// What the session had cost before this turn, if that is known.
    pub(crate) fn cost_before_usd(&self) -> Option<f64> {
        if self.resume.is_some() { self.resumed_cost_usd } else { Some(0.0) }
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

impl Deadlines {
    /// The defaults, but for those that `TRYCORE_AGENT_…_S` variables set, in seconds.
    pub fn set_in(environment: &Environment) -> Deadlines {
        let seconds = |name: &str, default: u64| {
            let set = environment.get(&format!("TRYCORE_AGENT_{name}_S"));
            let set = set.and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
            set.unwrap_or(Duration::from_secs(default))
        };
        Deadlines {
            handshake: seconds("HANDSHAKE", 60),
            silence: seconds("SILENCE", 15 * 60),
            retrying: seconds("RETRYING", 60),
            turn: seconds("TURN", 60 * 60),
            grace: seconds("GRACE", 5),
        }
    }
}
