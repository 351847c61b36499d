//! What the shim, the daemon and the hub must agree on.

pub mod authority;
pub mod backlog;
pub mod call;
pub mod endpoint;
pub mod event;
pub mod exchange;
pub mod local;
pub mod platform;
mod reftable;
pub mod repo;
pub mod route;
pub mod ruling;
pub mod slice;
