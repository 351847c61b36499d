//! Teams of agents, and the runs in which they build a goal.
//!
//! A [`run::Run`] is the fold of an append-only log of [`run::event::Event`]s, and
//! [`run::step::next`] decides from it alone what happens next. The [`Engine`] is the way in: it
//! records what people decide, and executes steps through the [`ports`] that its host supplies.
//! Whoever has a run's log can fold it and show it through [`view`].

mod argv;
mod command;
mod config;
mod engine;
mod error;
mod execution;
mod git;
pub mod notice;
mod output;
mod paths;
mod period;
pub mod ports;
mod prompts;
mod rules;
pub mod run;
mod store;
mod text;
pub mod topology;
pub mod view;

pub use argv::Argv;
pub use config::{CONFIG_FILE, Config, Notifier, STARTER_CONFIG};
pub use engine::{Act, Activity, Engine, NewRun, Progress, Shape};
pub use error::{Error, Result};
pub use paths::Paths;
pub use period::Period;
pub use prompts::DRIVE_INSTRUCTIONS;
pub use text::line as one_line;

/// Set, to the run's id, for its agents and their commands. Whatever has it may not decide for a
/// person.
pub const INSIDE_RUN_VARIABLE: &str = "TRYCORE_RUN";
