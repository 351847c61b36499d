//! Facts about other processes, from `/proc`. They need not be ours to signal.

use std::fs;

/// When a live process started, in clock ticks since boot.
pub fn start_time(pid: u32) -> Option<u64> {
    stat_field(pid, 22)
}

pub fn parent_of(pid: u32) -> Option<u32> {
    stat_field(pid, 4)
}

pub fn command_line(pid: u32) -> Option<Vec<String>> {
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect())
}

/// A field of a live process, by its number in proc_pid_stat(5).
fn stat_field<T: std::str::FromStr>(pid: u32, number: usize) -> Option<T> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The second field, the name in parentheses, may hold anything. The third is the state.
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
    fields.nth(number - 4)?.parse().ok()
}
