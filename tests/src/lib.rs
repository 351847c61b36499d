//! What the black-box tests and benchmarks stand on: throwaway repos, fake hubs, scripted models.

// A test's helper reports a failure by panicking.
#![allow(clippy::unwrap_used)]

pub mod agent_clis;
pub mod bench;
pub mod fake_hub;
#[cfg(unix)]
pub mod forges;
pub mod landing;
pub mod models;
pub mod runs;
pub mod sandbox;
pub mod served;
