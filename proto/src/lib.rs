//! What the shim, the daemon and the hub must agree on.

pub mod call;
pub mod endpoint;
pub mod event;
pub mod exchange;
pub mod local;
pub mod platform;
pub mod repo;
pub mod slice;
