use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::process::Command;

pub use super::keeper::keep;
use crate::process::scope::{KEEPER_VERB, Keeper, Pipes};

pub fn variable_name(name: &str) -> String {
    name.to_owned()
}

pub fn this_program() -> PathBuf {
    // On Linux this path still works after an upgrade has replaced the binary.
    if cfg!(target_os = "linux") {
        "/proc/self/exe".into()
    } else {
        std::env::current_exe().unwrap_or_else(|_| "trycored".into())
    }
}

pub fn command(keeper: &Keeper, program: &Path) -> Command {
    let mut command = Command::new(&keeper.0);
    // Under its own name and in its own group, the keeper outlives what is aimed at the daemon.
    command.arg0("trycore-keeper").process_group(0);
    command.args([KEEPER_VERB, &std::process::id().to_string(), "--"]).arg(program);
    command
}

/// The keeper's process.
pub struct Child(tokio::process::Child);

impl Child {
    pub fn spawn(mut command: Command) -> io::Result<(Child, Pipes)> {
        let mut child = command.spawn()?;
        let pipes = Pipes::new(child.stdin.take(), child.stdout.take(), child.stderr.take())?;
        Ok((Child(child), pipes))
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.wait().await
    }

    pub fn start_kill(&mut self) {
        // There is no id once the keeper has been reaped, so a reused one is never signalled.
        if let Some(id) = self.0.id() {
            let _ = kill(Pid::from_raw(id.cast_signed()), Signal::SIGTERM);
        }
    }
}
