//! Proves what an agent made, and lands it.
//!
//! A [`snapshot`] turns a worktree into a tree. The [`Verifier`] puts that tree in one of its
//! [`copies`], runs the checks that the base's [`settings`] declare, and gives a [`Receipt`].
//! [`undo`] keeps snapshots, and brings files back from them.

mod checkout;
mod command;
mod conventions;
pub mod copies;
pub mod detect;
mod disk;
mod findings;
pub mod forge;
pub mod land;
pub mod merge;
mod platform;
pub mod receipt;
mod refs;
pub mod repository;
pub mod retention;
pub mod sandbox;
pub mod settings;
pub mod snapshot;
mod soundness;
pub mod tracker;
mod tree;
pub mod undo;
pub mod verifier;
pub mod workspace;

pub use self::receipt::{Check, Finding, Kind, Receipt};
pub use self::repository::Repository;
pub use self::settings::Settings;
pub use self::verifier::{Request, Verifier};
