//! `trycored confine RULES -- ARGV…`: how the daemon starts a command in the sandbox.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use trycore_delivery::sandbox::{self, CONFINE_VERB};

use super::output;

/// What a shell exits with when it cannot run a command.
const NOT_RUN: u8 = 126;

/// If that is what was asked, becomes the command, or else returns the code of a failure.
pub fn if_asked() -> Option<ExitCode> {
    let args: Vec<OsString> = env::args_os().skip(1).collect();
    let [verb, rules, dashes, argv @ ..] = &args[..] else { return None };
    let program = argv.first().filter(|_| verb == CONFINE_VERB && dashes == "--")?;
    let error = sandbox::confine(&rules.to_string_lossy(), argv);
    output::warn(format!("cannot run {} in the sandbox: {error}", program.display()));
    Some(NOT_RUN.into())
}
