//! Teams and runs, through the real binaries: with the fake agent, and with the real CLIs.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod attended;
mod budgets;
mod building;
mod delivery;
mod fallback;
mod faults;
mod gates;
mod hold;
mod lifecycle;
mod notices;
mod notifier;
mod proof;
mod pruning;
mod queue;
mod real;
mod refusals;
mod shell;
mod stages;
mod topology;

use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::runs::script;

/// A script with one rule, for `job`.
fn on(job: &str, acts: impl IntoIterator<Item = Act>) -> Fake {
    Fake::new().when(&script::job(job), acts)
}
