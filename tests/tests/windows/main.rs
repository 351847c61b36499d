//! What is particular to Windows. `.ci/cross` runs it under wine, where there is no git.

#![cfg(windows)]
#![allow(clippy::unwrap_used)]

mod daemon;
mod scope;
