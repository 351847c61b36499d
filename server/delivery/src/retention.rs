//! How long, and how much of, what can be spared is kept. Undelivered work is never an [`Item`].

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

const MB: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The log of a run that is over.
    Run,
    Receipt,
    /// A clean copy, or a spare worktree.
    Copy,
    /// A temporary file of a daemon that was killed.
    Scratch,
    /// Those that `undo` took in about a day.
    Snapshots,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub kind: Kind,
    /// A run's id, or else a path.
    pub name: String,
    pub bytes: u64,
    pub used_at: Timestamp,
}

struct Limits {
    /// Whatever is unused for this long goes.
    days: i64,
    /// Past this total the least recently used go, but never the latest.
    bytes: u64,
    /// Nothing goes sooner.
    min_days: i64,
}

impl Kind {
    fn limits(self) -> Limits {
        match self {
            Kind::Run => Limits { days: 90, bytes: 250 * MB, min_days: 7 },
            Kind::Receipt => Limits { days: 30, bytes: 50 * MB, min_days: 1 },
            Kind::Copy => Limits { days: 30, bytes: 10_000 * MB, min_days: 1 },
            Kind::Scratch => Limits { days: 1, bytes: 0, min_days: 1 },
            Kind::Snapshots => Limits { days: 14, bytes: 1_000 * MB, min_days: 0 },
        }
    }
}

/// Those of `items` that should go now.
pub fn due(mut items: Vec<Item>, now: Timestamp) -> Vec<Item> {
    items.sort_by_key(|item| (item.kind, Reverse(item.used_at)));
    let mut due = Vec::new();
    for alike in items.chunk_by(|a, b| a.kind == b.kind) {
        let mut total = 0;
        for (newer, item) in alike.iter().enumerate() {
            total += item.bytes;
            let limits = item.kind.limits();
            let is_surplus = newer > 0 && total > limits.bytes;
            let days = if is_surplus { limits.min_days } else { limits.days };
            if now.duration_since(item.used_at) >= SignedDuration::from_hours(24 * days) {
                due.push(item.clone());
            }
        }
    }
    due
}
