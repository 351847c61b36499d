//! What the shim, the daemon and the hub must agree on.
//!
//! All that the shim uses builds without the standard library, and reaches the system through
//! [`platform`] alone.

#![cfg_attr(not(feature = "std"), no_std)]

extern crate alloc;

pub mod authority;
pub mod call;
pub mod endpoint;
pub mod exchange;
mod failure;
pub mod local;
pub mod platform;
pub mod repo;
mod response;

#[cfg(feature = "std")]
pub mod backlog;
#[cfg(feature = "std")]
pub mod event;
#[cfg(feature = "std")]
pub mod route;
#[cfg(feature = "std")]
pub mod ruling;
#[cfg(feature = "std")]
pub mod slice;
