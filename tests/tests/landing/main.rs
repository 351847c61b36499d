//! Landing, through the real binaries and git: on one clone, in a team, and by pull request.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod faults;
mod following;
mod gitea;
mod github;
mod journey;
mod queue;
mod runs;
mod targets;
mod team;

use serde_json::Value;

/// Asserts that a text of a report holds `words`.
#[track_caller]
fn says(text: &Value, words: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(words)), "expected {words:?} in {text}");
}
