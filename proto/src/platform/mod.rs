//! Everything in this crate that differs between operating systems, or needs the standard library.

#[cfg(not(feature = "std"))]
mod bare;
#[cfg(feature = "std")]
mod hosted;
#[cfg(feature = "std")]
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod os;
#[cfg(unix)]
mod socket_folder;

#[cfg(not(feature = "std"))]
pub use self::bare::*;
#[cfg(feature = "std")]
pub(crate) use self::hosted::*;
#[cfg(feature = "std")]
pub use self::os::*;
#[cfg(unix)]
pub use self::socket_folder::address;
