//! Everything in this crate that differs between operating systems, or needs the standard library.

#[cfg_attr(feature = "std", path = "hosted.rs")]
#[cfg_attr(not(feature = "std"), path = "bare/mod.rs")]
mod system;

pub use self::system::{args, become_trycored, relay, unless_it_panics};
