//! Runs a command so that nothing it starts outlives it, or outlives this process.
//!
//! Agent CLIs start their commands in new Unix sessions, out of a process group's reach, and a
//! SIGKILLed daemon cleans up nothing. So on Unix a small process, the keeper, stands between the
//! daemon and the command. On Windows a kill-on-close job object does the same.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

pub use crate::process::platform::keep;
use crate::process::{Environment, platform};

/// The verb under which a [`Keeper`]'s program must call [`keep`]: `PROGRAM keep OWNER -- ARGV…`.
pub const KEEPER_VERB: &str = "keep";

/// Every process of a scope inherits this variable, which is how a stray one is recognised.
pub(crate) const MARK_VARIABLE: &str = "TRYCORE_SCOPE";

/// The program that keeps a scope on Unix.
#[derive(Clone, Debug)]
pub struct Keeper(pub PathBuf);

impl Keeper {
    pub fn this_program() -> Keeper {
        Keeper(platform::this_program())
    }

    /// Starts `argv` in `folder` with exactly `environment`, and with its three streams piped.
    /// A program that is not on that environment's `PATH` is [`io::ErrorKind::NotFound`].
    pub fn spawn(
        &self,
        argv: &[impl AsRef<OsStr>],
        folder: &Path,
        environment: &Environment,
    ) -> io::Result<(Scope, Pipes)> {
        let (name, args) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let name = name.as_ref();
        let missing = || {
            io::Error::new(io::ErrorKind::NotFound, format!("{} is not on PATH", name.display()))
        };
        let program = environment.find_program(name, folder).ok_or_else(missing)?;
        let mark = Mark(uuid::Uuid::new_v4().to_string());
        let mut command = platform::command(self, &program);
        command.args(args).current_dir(folder).env_clear().envs(environment.iter());
        // Some CLIs believe PWD rather than their working directory.
        command.env("PWD", folder).env(MARK_VARIABLE, &mark.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (child, pipes) = platform::Child::spawn(command)?;
        Ok((Scope { child, mark }, pipes))
    }
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Pipes {
    pub(crate) fn new(
        stdin: Option<ChildStdin>,
        stdout: Option<ChildStdout>,
        stderr: Option<ChildStderr>,
    ) -> io::Result<Pipes> {
        let pipes = || Some(Pipes { stdin: stdin?, stdout: stdout?, stderr: stderr? });
        pipes().ok_or_else(|| io::Error::other("the command's streams are not piped"))
    }
}

/// A running command and all that it has started. Dropping it kills them, without waiting.
pub struct Scope {
    child: platform::Child,
    mark: Mark,
}

impl Scope {
    /// Waits for the command to exit and for what it left running to be killed. Cancel safe.
    /// A command that a signal ended has the code that a shell would give it, 128 + the signal.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.child.wait().await?;
        if status.code().is_none() {
            // The keeper itself was killed, and has cleaned up nothing.
            let mark = self.mark.clone();
            tokio::task::spawn_blocking(move || mark.kill_bearers()).await??;
        }
        Ok(status)
    }

    /// Kills the command and all that it started, and waits until they are gone.
    pub async fn kill(&mut self) -> io::Result<ExitStatus> {
        self.child.start_kill();
        self.wait().await
    }

    pub fn mark(&self) -> &Mark {
        &self.mark
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.child.start_kill();
    }
}

/// The value of one scope's `TRYCORE_SCOPE`.
#[derive(Clone, Debug)]
pub struct Mark(pub(crate) String);

impl Mark {
    /// The living processes that carry the mark. This reads the whole process table.
    pub fn bearers(&self) -> io::Result<Vec<u32>> {
        Ok(self.bearers_in(&process_table()?).map(Pid::as_u32).collect())
    }

    pub(crate) fn bearers_in(&self, table: &System) -> impl Iterator<Item = Pid> {
        let entry = OsString::from(format!("{MARK_VARIABLE}={}", self.0));
        let bearers = table.processes().values().filter(move |process| {
            process.status() != ProcessStatus::Zombie && process.environ().contains(&entry)
        });
        bearers.map(sysinfo::Process::pid)
    }

    fn kill_bearers(&self) -> io::Result<()> {
        let table = process_table()?;
        for process in self.bearers_in(&table).filter_map(|pid| table.process(pid)) {
            process.kill();
        }
        Ok(())
    }
}

pub(crate) fn process_table() -> io::Result<System> {
    let mut table = System::new().map_err(|error| io::Error::other(error.to_string()))?;
    let detail = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    table.refresh_processes_specifics(ProcessesToUpdate::All, true, detail);
    Ok(table)
}
