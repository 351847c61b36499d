//! Keeping the machine from idle sleep.

use std::env::consts::OS;
use std::path::Path;

use trycore_base::process::Environment;
use trycore_base::process::scope::{Keeper, Pipes, Scope};

/// The machine stays awake until this is dropped, or the daemon dies.
pub type Awake = (Scope, Pipes);

/// None where the system has no program for it.
pub fn stay_awake(folder: &Path, env: &Environment) -> Option<Awake> {
    let why = "--why=Agents are working a backlog";
    let argv = match OS {
        "linux" => vec!["systemd-inhibit", "--what=idle", "--who=trycore", why, "cat"],
        "macos" => vec!["caffeinate", "-i", "cat"],
        _ => return None,
    };
    Keeper::this_program().spawn(&argv, folder, env).ok()
}
