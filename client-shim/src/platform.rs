//! Everything in this crate that differs between operating systems.

use std::io;
use std::process::{Command, ExitCode};

/// Becomes `command`.
#[cfg(unix)]
pub fn exec(command: &mut Command) -> io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

/// Runs `command` and takes its exit code, since Windows cannot replace a process.
#[cfg(windows)]
pub fn exec(command: &mut Command) -> io::Result<ExitCode> {
    let code = command.status()?.code().and_then(|code| u8::try_from(code).ok());
    Ok(ExitCode::from(code.unwrap_or(1)))
}
