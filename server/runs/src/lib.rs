//! Teams of agents, and the runs in which they build a goal.
//!
//! A [`run::Run`] is the fold of an append-only log of [`run::event::Event`]s, and
//! [`run::step::next`] decides from it alone what happens next. The [`Engine`] is the way in: it
//! records what people decide, and executes steps through the [`ports`] that its host supplies.
//! Whoever has a run's log can fold it and show it through [`view`].

mod crew;
mod engine;
mod error;
mod execution;
mod git;
pub mod notice;
mod output;
pub mod ports;
mod prompts;
#[cfg(test)]
mod properties;
mod rules;
pub mod run;
mod store;
mod stored;
mod text;
pub mod topology;
pub mod view;

pub use engine::{Act, Activity, Engine, NewRun, Progress, Shape};
pub use error::{Error, Result};
pub use prompts::DRIVE_INSTRUCTIONS;
pub use run::config::{CONFIG_FILE, Config, STARTER_CONFIG};
pub use run::notifier::Notifier;
pub use store::Unreadable;
pub use trycore_base::paths::Paths;
pub use trycore_base::period::Period;
pub use trycore_base::process::Argv;
pub use trycore_base::text::line as one_line;
pub use trycore_proto::authority::INSIDE_RUN_VARIABLE;
