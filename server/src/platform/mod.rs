//! Everything in this crate that differs between operating systems.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

pub use os::*;
use serde::{Deserialize, Serialize};

/// One life of a process id. The start time tells it from a later process with the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    started: u64,
}

impl Process {
    /// The process that has this id now.
    pub fn find(pid: u32) -> Option<Process> {
        start_time(pid).map(|started| Process { pid, started })
    }

    pub fn is_alive(self) -> bool {
        Process::find(self.pid) == Some(self)
    }
}
