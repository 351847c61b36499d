//! A hub: it hands out slices of work under leases, and keeps the log of what was done to them.
//!
//! - [`model`] holds the rules, as pure functions of plain values.
//! - `format` says how those values are written down, and `store` keeps them in SQLite or PostgreSQL.
//! - `service` joins the two: each operation is one transaction and one method of [`Hub`].
//! - `http` puts those methods on routes.
//! - [`console`] shows them to a person in a browser.
//!
//! A hub keeps nothing that matters in memory and runs no background task. Its methods block.

pub mod console;
mod error;
mod format;
mod groups;
mod http;
mod hub;
pub mod model;
mod service;
mod store;

pub use error::{Error, Result};
pub use http::AdminAccess;
pub use hub::{DEFAULT_PROJECT, Hub, Options, Person};
pub use service::{requests, views};
pub use store::names_postgres;

/// Property tests try the same cases in every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
