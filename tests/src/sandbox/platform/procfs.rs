use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

/// What a process holds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Footprint {
    pub resident_kb: u64,
    pub descriptors: usize,
    /// Running or not yet reaped.
    pub children: usize,
}

impl Footprint {
    pub fn of(pid: u32) -> Option<Footprint> {
        let is_child = |other: &u32| status_number(&folder(*other), "PPid") == Some(pid.into());
        Some(Footprint {
            resident_kb: status_number(&folder(pid), "VmRSS")?,
            descriptors: open_files(pid).len(),
            children: pids().filter(is_child).count(),
        })
    }
}

/// How often each of its threads has gone to sleep, which is once for each wake-up, in total.
pub fn wake_ups(pid: u32) -> Option<u64> {
    let threads = fs::read_dir(folder(pid).join("task")).ok()?.flatten();
    Some(threads.filter_map(|task| status_number(&task.path(), "voluntary_ctxt_switches")).sum())
}

/// Its memory, with each shared page divided among those who share it.
pub fn proportional_kb(pid: u32) -> Option<u64> {
    number(&read(pid, "smaps_rollup"), "Pss")
}

pub fn open_files(pid: u32) -> Vec<PathBuf> {
    let descriptors = fs::read_dir(folder(pid).join("fd")).into_iter().flatten().flatten();
    descriptors.filter_map(|descriptor| fs::read_link(descriptor.path()).ok()).collect()
}

/// The TCP ports on which it listens over IPv4.
pub fn listening_ports(pid: u32) -> Vec<u16> {
    const LISTENING: &str = "0A";
    let files = open_files(pid);
    let port = |row: &str| {
        let columns: Vec<_> = row.split_whitespace().collect();
        let [_, address, _, LISTENING, _, _, _, _, _, inode, ..] = columns[..] else { return None };
        let port = u16::from_str_radix(address.split_once(':')?.1, 16).ok()?;
        files.contains(&format!("socket:[{inode}]").into()).then_some(port)
    };
    read(pid, "net/tcp").lines().filter_map(port).collect()
}

/// One of its files, such as `environ` or `maps`; empty if it is gone.
pub fn read(pid: u32, name: &str) -> String {
    String::from_utf8_lossy(&fs::read(folder(pid).join(name)).unwrap_or_default()).into_owned()
}

/// The daemons that were started for a repository under `top`.
pub fn daemons_under(top: &Path) -> Vec<u32> {
    let serves_here = |pid: &u32| {
        let line = read(*pid, "cmdline");
        line.contains("trycored\0serve\0") && line.contains(top.to_str().unwrap())
    };
    pids().filter(serves_here).collect()
}

pub fn folder(pid: u32) -> PathBuf {
    format!("/proc/{pid}").into()
}

fn pids() -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn status_number(folder: &Path, key: &str) -> Option<u64> {
    number(&fs::read_to_string(folder.join("status")).ok()?, key)
}

fn number(table: &str, key: &str) -> Option<u64> {
    let value = table.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    value.split_whitespace().next()?.parse().ok()
}
