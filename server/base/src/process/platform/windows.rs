use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::process::Command;

use crate::process::scope::{Keeper, Pipes};

/// The daemon has no console, so each console program that it starts would open a window.
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

/// Names ignore case: `Path` is `PATH`.
pub fn variable_name(name: &str) -> String {
    name.to_uppercase()
}

pub fn this_program() -> PathBuf {
    std::env::current_exe().unwrap_or_default()
}

/// A job object needs no keeper: the system closes it when its owner dies.
pub fn command(_: &Keeper, program: &Path) -> Command {
    Command::new(program)
}

pub async fn keep(_owner: u32, _argv: &[OsString]) -> io::Result<u8> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "Windows has no keeper"))
}

/// The command, in a job of its own.
pub struct Child(Box<dyn ChildWrapper>);

impl Child {
    pub fn spawn(command: Command) -> io::Result<(Child, Pipes)> {
        let mut command = CommandWrap::from(command);
        command.wrap(CreationFlags(CREATE_NO_WINDOW)).wrap(KillOnDrop).wrap(JobObject);
        let mut child = command.spawn()?;
        let pipes = Pipes::new(child.stdin().take(), child.stdout().take(), child.stderr().take())?;
        Ok((Child(child), pipes))
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        // Waiting on the job alone would wait for whatever the command left running.
        self.0.inner_mut().wait().await?;
        self.start_kill();
        self.0.wait().await
    }

    pub fn start_kill(&mut self) {
        let _ = self.0.start_kill();
    }
}
