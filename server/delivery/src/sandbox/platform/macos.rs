pub use std::env::current_exe as this_program;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::seatbelt;
use crate::sandbox::rules::Rules;
use crate::sandbox::{Mechanism, Unavailable};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

pub fn availability() -> Result<Mechanism, Unavailable> {
    match Path::new(SANDBOX_EXEC).exists() {
        true => Ok(Mechanism { name: "sandbox-exec".to_owned(), gaps: Vec::new() }),
        false => Err(Unavailable("/usr/bin/sandbox-exec is missing")),
    }
}

pub fn execute(rules: &Rules, argv: &[OsString], env: Vec<(OsString, OsString)>) -> io::Error {
    let mut command = Command::new(SANDBOX_EXEC);
    command.args(["-p", &seatbelt::profile(rules), "--"]).args(argv).env_clear().envs(env).exec()
}
