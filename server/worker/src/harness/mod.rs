//! The files of the bash harness: its state file and its outbox folder.

mod build_state;
pub mod edits;
pub mod old_outbox;
mod translate;

pub use self::build_state::{BuildState, discrepancies};
pub use self::translate::{escalation_cause, wiring_items};
