//! The daemon: its lifecycle and its local API.

pub mod launch;
pub mod lock;
