//! What trycore does when all goes well or goes wrong in ordinary ways, seen from outside.
//!
//! `lifecycle` and `journey` need no program but ours, so they also run where there is no git.

#![allow(clippy::unwrap_used)]

mod adoption;
mod claim;
mod claude_code;
mod doctor;
mod dual;
mod for_real;
mod guard_log;
mod guards;
mod journey;
mod lease;
mod legacy;
mod lifecycle;
mod monitor;
mod nudges;
mod ops;
mod outbox;
mod release;
mod reports;
mod session_start;
mod sync;
mod undo;
mod worktrees;
