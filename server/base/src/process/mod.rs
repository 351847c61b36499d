//! Running other programs, so that none of them outlives the one who asked.

pub mod argv;
mod command;
mod environment;
mod platform;
pub mod scope;

pub use self::argv::Argv;
pub use self::command::{Command, End, Output};
pub use self::environment::{Environment, Secret};
