//! The merge queue: finished work reaches a branch only as a tree that has passed its checks.
//!
//! [`Queue`] knows git and a [`Judge`], and serves runs as well as slices.

mod batch;
mod follow;
pub mod merge;
mod plan;
mod queue;
pub(crate) mod refs;
mod remote;
mod scribe;
mod settings;
mod target;

pub use self::queue::{Entry, Fate, Judge, Landing, Outcome, Queue, Trial};
pub use self::settings::{LANDING_BRANCH, Settings, Via};
pub use self::target::{Style, Target};

/// The trailer by which a landing commit names its epic.
const EPIC_TRAILER: &str = "Trycore-Epic";
