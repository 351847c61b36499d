//! Each worktree of a repository as an agent of a hub.
//!
//! [`worktrees::Worktrees`] holds the agents. [`hooks`] and [`ops`] are what a session asks of one.

pub mod agent;
pub mod background;
pub mod context;
pub mod credentials;
pub mod guard_log;
pub mod harness;
pub mod hooks;
pub mod link;
mod mask;
pub mod ops;
pub mod outbox;
pub mod projection;
mod proof;
pub mod settings;
pub mod setup;
pub mod status;
pub mod store;
mod underway;
pub mod undo;
pub mod worktrees;
