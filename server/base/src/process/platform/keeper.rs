//! The keeper: the parent of a scope's command, which outlives its owner long enough to clean up.
//!
//! Linux hands it every orphan below it, so none can get away. Elsewhere an orphan goes to init,
//! and is found by the mark in its environment.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::process::{CommandExt, parent_id};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, io, thread};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use sysinfo::ProcessStatus;
use tokio::signal::unix::{SignalKind, signal};

use crate::process::scope::{MARK_VARIABLE, Mark, process_table};

const ADOPTS_ORPHANS: bool = cfg!(target_os = "linux");
const OWNER_POLL: Duration = Duration::from_millis(100);
const SWEEP_POLL: Duration = Duration::from_millis(20);
/// After SIGTERM, for a git or a database to remove its lock files.
const TIME_TO_TIDY: Duration = Duration::from_millis(500);
/// A process of another user, or one stuck in the kernel, cannot be killed.
const GIVE_UP_AFTER: Duration = Duration::from_secs(10);
const KILLED: u8 = 128 + Signal::SIGKILL as u8;

/// Runs `argv` until it exits, `owner` (our parent) dies or we get SIGTERM; then kills everything
/// below this process. Returns the command's exit code. It must be the process's only job.
pub async fn keep(owner: u32, argv: &[OsString]) -> io::Result<u8> {
    #[cfg(target_os = "linux")]
    {
        nix::sys::prctl::set_child_subreaper(true)?;
        nix::sys::prctl::set_name(c"trycore-keeper")?;
    }
    let mut brood = watch(owner, argv).await?;
    brood.sweep()?;
    Ok(brood.exit_code.unwrap_or(KILLED))
}

async fn watch(owner: u32, argv: &[OsString]) -> io::Result<Brood> {
    let (program, args) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut child_exited = signal(SignalKind::child())?;
    let mut terminated = signal(SignalKind::terminate())?;
    let mut hung_up = signal(SignalKind::hangup())?;
    // In a group of its own, so that its `kill 0` spares the keeper.
    let command = Command::new(program).args(args).process_group(0).spawn().map_err(explain)?.id();
    let mut brood = Brood { command: Pid::from_raw(command.cast_signed()), exit_code: None };
    while brood.exit_code.is_none() && parent_id() == owner {
        tokio::select! {
            _ = terminated.recv() => break,
            _ = hung_up.recv() => break,
            _ = child_exited.recv() => {}
            () = tokio::time::sleep(OWNER_POLL) => {}
        }
        brood.reap();
    }
    Ok(brood)
}

/// The owner has found the program, so what is missing is the one that its first line names.
fn explain(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::NotFound => io::Error::other(
            "the script's #! line names a missing program, or ends in CRLF. Save it with LF line ends",
        ),
        _ => error,
    }
}

struct Brood {
    command: Pid,
    exit_code: Option<u8>,
}

impl Brood {
    /// Collects the children that have exited, and tells whether any is left.
    fn reap(&mut self) -> bool {
        loop {
            let (pid, code) = match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::Exited(pid, code)) => (pid, code as u8),
                Ok(WaitStatus::Signaled(pid, signal, _)) => (pid, 128 + signal as u8),
                Ok(_) => return true,
                Err(_) => return false,
            };
            if pid == self.command {
                self.exit_code.get_or_insert(code);
            }
        }
    }

    fn sweep(&mut self) -> io::Result<()> {
        let started = Instant::now();
        let mut warned = HashSet::new();
        while started.elapsed() < GIVE_UP_AFTER {
            let has_children = self.reap();
            let living = if has_children || !ADOPTS_ORPHANS { members()? } else { Vec::new() };
            if !has_children && living.is_empty() {
                return Ok(());
            }
            for pid in living {
                if started.elapsed() > TIME_TO_TIDY {
                    let _ = kill(pid, Signal::SIGKILL);
                } else if warned.insert(pid) {
                    let _ = kill(pid, Signal::SIGTERM);
                }
            }
            thread::sleep(SWEEP_POLL);
        }
        Err(io::Error::other("a process that the command started cannot be killed"))
    }
}

/// The living processes that descend from this one, or from one that carries its mark.
fn members() -> io::Result<Vec<Pid>> {
    let table = process_table()?;
    let keeper = sysinfo::Pid::from_u32(std::process::id());
    let mut family = HashSet::from([keeper]);
    if let Ok(mark) = env::var(MARK_VARIABLE)
        && !ADOPTS_ORPHANS
    {
        family.extend(Mark(mark).bearers_in(&table));
    }
    let parent = |pid: &sysinfo::Pid| table.process(*pid)?.parent();
    let belongs = |pid| {
        // The table is not read in one instant, so it may hold a cycle.
        let mut line = std::iter::successors(Some(pid), parent).take(table.processes().len());
        line.any(|ancestor| family.contains(&ancestor))
    };
    let living = table.processes().values().filter(|found| found.status() != ProcessStatus::Zombie);
    Ok(living
        .map(sysinfo::Process::pid)
        .filter(|&pid| pid != keeper && belongs(pid))
        .map(|pid| Pid::from_raw(pid.as_u32().cast_signed()))
        .collect())
}
