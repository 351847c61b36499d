//! Bounds on the work that one call can cause. Past any of them, the person is asked.

use std::time::Duration;

/// The longest command, and the largest file that is read to judge an edit.
pub const MAX_BYTES: usize = 16 << 20;
/// How deep subshells, substitutions, compound commands, functions and wrappers may nest.
pub const MAX_DEPTH: usize = 64;
/// Words and commands, counted once when parsed and again each time they are followed.
pub const MAX_STEPS: usize = 1_000_000;
/// Words and commands that are parsed, each of which takes some hundred bytes.
pub const MAX_WORDS: usize = 100_000;
/// Commits, pushes, writes, removals and the hunks of a patch, each of which costs a look at the disk.
pub const MAX_ACTIONS: usize = 5_000;
/// Text produced by expansions, which can double with each assignment.
pub const MAX_EXPANDED_BYTES: usize = 4 * MAX_BYTES;

/// How long it may take to find what a call would lose, where no hook is waiting.
pub const PATIENCE: Duration = Duration::from_secs(10);

/// How far a command is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Only as far as takes about a millisecond.
    Glance,
    Full,
    /// In full, with a list of the commands that are reached.
    Traced,
}

impl Effort {
    pub fn steps(self) -> usize {
        if self == Effort::Glance { 2_000 } else { MAX_STEPS }
    }

    /// Beyond its words. Following one may take a look at the disk, as for git's settings.
    pub fn steps_of_a_command(self) -> usize {
        if self == Effort::Glance { 40 } else { 0 }
    }

    pub fn words(self) -> usize {
        self.steps().min(MAX_WORDS)
    }

    pub fn actions(self) -> usize {
        if self == Effort::Glance { 32 } else { MAX_ACTIONS }
    }

    pub fn bytes(self) -> usize {
        if self == Effort::Glance { 256 << 10 } else { MAX_EXPANDED_BYTES }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("it is over the limit of {} MB", MAX_BYTES >> 20)]
    Size,
    #[error("it nests deeper than the limit of {MAX_DEPTH} levels")]
    Depth,
    #[error("it has more than the limit of {MAX_WORDS} words")]
    Words,
    #[error("it takes more than the limit of {MAX_STEPS} steps to follow")]
    Steps,
    #[error("it changes more than the limit of {MAX_ACTIONS} things")]
    Actions,
    #[error("it expands to more than the limit of {} MB", MAX_EXPANDED_BYTES >> 20)]
    Expansion,
}
