//! What the daemon's crates share. Nothing here knows of hubs, slices or runs.

pub mod clock;
pub mod error;
pub mod files;
pub mod git;
pub mod http;
pub mod layout;
pub mod loose;
pub mod paths;
pub mod period;
pub mod platform;
pub mod process;
pub mod sqlite;
pub mod stored;
pub mod text;
pub mod watched;
