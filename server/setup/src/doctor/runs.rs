//! The checks of the settings of runs.

use trycore_base::layout::Layout;
use trycore_base::process::Environment;
use trycore_runs::CONFIG_FILE;

use super::Check;

pub fn run_settings(layout: &Layout) -> Vec<Check> {
    let correct = format!("Correct {CONFIG_FILE}.");
    let config = match crate::run_settings::read(layout) {
        Ok(config) => config,
        Err(error) => return vec![Check::fail("run settings", error, correct)],
    };
    let settings = match config.command("test") {
        Some(test) => format!("a run delivers only what passes `{test}`"),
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
