//! Verifying, required gates and `ops done`, on a small project whose checks are shell scripts.

// The project needs `sh`, links and file modes.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod copies;
mod done;
mod findings;
mod gates;
mod mishaps;
mod receipts;
mod shop;
