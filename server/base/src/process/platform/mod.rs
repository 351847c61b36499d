//! What differs about starting and ending processes between operating systems.

#[cfg(unix)]
mod keeper;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

pub use os::*;
