//! What the shim, the daemon and the hub must agree on.

pub mod event;
pub mod repo;
pub mod slice;
