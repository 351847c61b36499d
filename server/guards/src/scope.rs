//! How much of a checkout is meant.

/// Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Tracked,
    Untracked,
    Ignored,
}
