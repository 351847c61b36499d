//! Everything in the sandbox that differs between operating systems.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

pub use os::*;

/// What `/proc` tells of processes. Elsewhere than on Linux it tells nothing.
pub mod procfs;
