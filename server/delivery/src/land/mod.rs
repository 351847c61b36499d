//! The merge queue: finished work reaches a branch only as a tree that has passed its checks.
//!
//! [`Queue`] knows git and a [`Judge`], and serves runs as well as slices. [`Lander`] brings a
//! hub's slices to it, or to pull requests.

mod batch;
mod follow;
mod plan;
mod queue;
mod remote;
mod scribe;
mod settings;
mod slices;
mod target;

pub use self::queue::{Entry, Fate, Judge, Outcome, Queue, Trial};
pub use self::settings::{Settings, Via};
pub use self::slices::{Archive, Base, Cause, Hub, Lander, Report, Request, Setback};
pub use self::target::{Style, Target};

/// The trailers by which a landing commit names its epic, or its run.
const EPIC_TRAILER: &str = "Trycore-Epic";
const RUN_TRAILER: &str = "Trycore-Run";
