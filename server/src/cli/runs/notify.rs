//! `notify test`.

use serde_json::json;
use trycore_base::layout::Layout;
use trycore_base::process::Environment;
use trycore_runs::notice::Notice;
use trycore_runs::run::event::Event;
use trycore_runs::{CONFIG_FILE, Config, Error, Result};
use trycore_setup::run_settings;

use crate::cli::daemon::current_worktree;
use crate::cli::output;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Give the notifier a sample status notice, whatever its `events`, and say how it went
    Test,
}

impl Command {
    /// Returns the exit code.
    pub async fn run(self, as_json: bool) -> Result<u8> {
        let layout = Layout::new(current_worktree()?);
        let notifier = run_settings::read(&layout)?.notifier()?.ok_or_else(|| {
            Error::Usage(format!(
                "no notifier is set. Add a `command` under [notify] in {CONFIG_FILE}."
            ))
        })?;
        let notice = Notice::sample(layout.root());
        let outcome = notice.deliver(&notifier, &Environment::of_this_process()).await;
        let failure = match &outcome {
            Event::NotifyFailed { reason, output, .. } => Some(format!("{reason}.\n{output}")),
            _ => None,
        };
        let taken = format!("`{}` took this notice:\n{}", notifier.command, json!(notice));
        let report = json!({ "ok": failure.is_none(), "notice": notice, "outcome": outcome });
        output::report(as_json, &report, failure.as_ref().unwrap_or(&taken));
        Ok(failure.is_some().into())
    }
}

pub fn warn_if_malformed(config: &Config) {
    if let Err(error) = config.notifier() {
        output::warn(format!("{error}. This run sends no notice."));
    }
}
