//! Drives agent CLIs behind one interface, and leaves no process behind.
//!
//! Pick an [`Agent`] from the [`Catalogue`], describe the session in a [`SessionSpec`], and give it
//! a [`Decider`]. [`run_turn`] then does one turn from launch to clean-up; [`Session`] is the same
//! step by step. [`scope`] runs any other command under the same guarantee.

mod catalogue;
pub mod conformance;
mod drivers;
mod environment;
mod error;
mod permission;
mod platform;
mod probe;
pub mod scope;
mod session;
mod spec;
mod update;
mod wire;

pub use catalogue::{Agent, Catalogue, Dialect, Versions};
pub use environment::{Environment, Secret};
pub use error::{AgentError, ErrorClass};
pub use permission::{Action, Authority, Change, Decider, Decision, Judge, Request, Ruling};
pub use session::{Session, run_turn};
pub use spec::{Ceiling, Deadlines, SessionSpec};
pub use tokio_util::sync::CancellationToken;
pub use update::{Opened, Stop, Turn, Update, Usage};
