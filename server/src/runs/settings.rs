//! Reading the run settings, and what `doctor` says of them.

use trycore_base::files;
use trycore_base::layout::Layout;
use trycore_base::process::Environment;
use trycore_runs::{CONFIG_FILE, Config, Result};

use crate::doctor::Check;

/// The worktree's settings, or else the main clone's, or else the defaults.
pub fn read(layout: &Layout) -> Result<Config> {
    match layout.first_existing(CONFIG_FILE) {
        Some(path) => Config::parse(&files::read_text(&path)?),
        None => Ok(Config::default()),
    }
}

pub fn checks(layout: &Layout) -> Vec<Check> {
    let correct = format!("Correct {CONFIG_FILE}.");
    let config = match read(layout) {
        Ok(config) => config,
        Err(error) => return vec![Check::fail("run settings", error, correct)],
    };
    let settings = match config.command("test") {
        Some(test) => format!("`{test}` decides what is delivered"),
        None => format!("a run will need a `test` command in {CONFIG_FILE}"),
    };
    let notify = match config.notifier() {
        Ok(None) => Check::pass("notify", "no notifier is set"),
        Ok(Some(notifier)) => {
            let program = notifier.command.program();
            match Environment::of_this_process().find_program(program, layout.root()) {
                Some(_) => Check::pass("notify", format!("notices go to `{}`", notifier.command)),
                None => Check::fail(
                    "notify",
                    format!("{program} is missing, or is not executable"),
                    "Mend that, and try it with `trycore notify test`.",
                ),
            }
        }
        Err(error) => {
            Check::fail("notify", error, format!("{correct} Until then nothing is sent."))
        }
    };
    vec![Check::pass("run settings", settings), notify]
}
