//! Governed context: files, and blocks of `CLAUDE.md`, whose content the hub decides.

mod blocks;
mod lock;
mod sync;
mod target;

pub use self::lock::Lock;
pub use self::sync::{Report, RouteForms, Sync, Thoroughness};
