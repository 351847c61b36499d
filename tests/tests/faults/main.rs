//! Nothing lost, nothing doubled and no agent blocked, when processes, disks and networks fail.
//!
//! The faults are made with signals, `/proc`, namespaces and `strace`, so these run on Linux.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod access;
mod context;
mod crashes;
mod delivery;
mod hooks;
mod identity;
mod limits;
mod queue;
mod sessions;
mod socket;
mod storage;
mod support;
mod upgrade;
