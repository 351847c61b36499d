//! Each operating system's way to confine a process.

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(all(unix, not(target_os = "linux")), path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
#[cfg(any(test, all(unix, not(target_os = "linux"))))]
mod seatbelt;
#[cfg(unix)]
mod unix;

pub use os::*;
#[cfg(unix)]
pub use unix::*;
