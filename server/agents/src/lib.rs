//! Drives agent CLIs behind one interface, and leaves no process behind.
//!
//! Pick a [`Cli`] from the [`Catalogue`], describe the session in a [`SessionSpec`], and give it
//! a [`Decider`]. [`run_turn`] then does one turn from launch to clean-up; [`Session`] is the same
//! step by step. [`scope`] runs any other command under the same guarantee.

mod catalogue;
pub mod conformance;
mod drivers;
mod error;
mod permission;
mod probe;
mod session;
mod spec;
mod update;
mod wire;

pub use catalogue::{Catalogue, Cli, Dialect, Versions};
pub use error::{AgentError, ErrorClass};
pub use permission::{Action, Authority, Change, Decider, Decision, Judge, Request};
pub use session::{Session, run_turn};
pub use spec::{Ceiling, Deadlines, SessionSpec};
pub use tokio_util::sync::CancellationToken;
pub use trycore_base::process::{Environment, Secret, scope};
pub use trycore_proto::ruling::Ruling;
pub use update::{Opened, Stop, Turn, Update, Usage};

#[deprecated = "it is called `Cli`"]
pub type Agent = Cli;
