//! What differs about files, sockets and other processes between operating systems.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod os;

#[cfg_attr(target_os = "linux", path = "processes_linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "processes.rs")]
mod processes;

pub use os::*;
pub use processes::command_line;
use processes::{parent_of, start_time};
use serde::{Deserialize, Serialize};
pub use trycore_proto::platform::create_private_folder;

/// One life of a process id. The start time tells it from a later process with the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub started: u64,
}

impl Process {
    /// The process that has this id now.
    pub fn find(pid: u32) -> Option<Process> {
        start_time(pid).map(|started| Process { pid, started })
    }

    /// The process that started a hook, given its parent, which may be a throwaway `sh -c`.
    pub fn behind_shell(parent: u32) -> Option<Process> {
        let is_throwaway =
            |args: Vec<String>| args.get(1).is_some_and(|flag| matches!(&**flag, "-c" | "-lc"));
        let behind =
            command_line(parent).is_some_and(is_throwaway).then(|| parent_of(parent)).flatten();
        Process::find(behind.unwrap_or(parent))
    }

    /// Whether this is the process `pid`, or started it through any number of others.
    pub fn is_behind(self, pid: u32) -> bool {
        // Where ids are reused, a line of parents can come back to itself.
        let mut line = std::iter::successors(Some(pid), |pid| parent_of(*pid)).take(64);
        line.any(|pid| pid == self.pid)
    }

    pub fn is_alive(self) -> bool {
        Process::find(self.pid) == Some(self)
    }
}
