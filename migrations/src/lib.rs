//! The numbered SQL files of each database, in the order in which they apply.

mod hub;
mod runs;

pub use hub::*;
pub use runs::*;

/// The daemon's outbox, sessions and marks.
pub const DAEMON: &[&str] = &[
    include_str!("../daemon/0001_outbox_and_sessions.sql"),
    include_str!("../daemon/0002_marks.sql"),
];
