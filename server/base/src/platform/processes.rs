//! Facts about other processes, on systems that have no `/proc`.

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

/// When a live process started, in seconds since 1970.
pub fn start_time(pid: u32) -> Option<u64> {
    inspect(pid, UpdateKind::Never, Process::start_time)
}

pub fn parent_of(pid: u32) -> Option<u32> {
    inspect(pid, UpdateKind::Never, Process::parent)?.map(Pid::as_u32)
}

pub fn command_line(pid: u32) -> Option<Vec<String>> {
    inspect(pid, UpdateKind::Always, |process| {
        process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect()
    })
}

fn inspect<T>(pid: u32, command_line: UpdateKind, read: fn(&Process) -> T) -> Option<T> {
    let (mut table, pid) = (System::new().ok()?, Pid::from_u32(pid));
    let detail = ProcessRefreshKind::nothing().with_cmd(command_line);
    table.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, detail);
    table.process(pid).filter(|process| process.status() != ProcessStatus::Zombie).map(read)
}
