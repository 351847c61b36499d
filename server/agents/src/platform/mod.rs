//! Everything in this crate that differs between operating systems.

#[cfg(unix)]
mod keeper;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

pub use os::*;
