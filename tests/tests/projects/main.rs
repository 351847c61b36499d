//! Checks on real projects and toolchains: what `init` finds, what the sandbox allows, and that no
//! usual way of faking green gets through.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod autonomy;
mod changes;
mod node;
mod python;
mod registry;
mod rust;
mod sandbox;
