//! `doctor` and `guard`.

use std::process::ExitCode;

use trycore_base::error::{Error, Result};
use trycore_base::text;
use trycore_daemon::api;
use trycore_daemon::client::Client;
use trycore_guards::ToolCall;
use trycore_proto::local::Caller;
use trycore_proto::repo::Worktree;
use trycore_setup::doctor::{self, Check};
use trycore_worker::hooks::{Payload, Scene};
use trycore_worker::settings::Overrides;

use super::daemon::{current_worktree, here, set_up_worktree};
use super::{output, relay};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Check the set-up, and say how to mend what fails
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Ask the guards
    #[command(subcommand)]
    Guard(Guard),
}

#[derive(Debug, clap::Subcommand)]
pub enum Guard {
    /// Show the verdict on a shell command, and how it was reached; the command is not run
    Explain {
        /// The command line, as one argument
        command: String,
        /// Read it as PowerShell, not bash
        #[arg(long)]
        powershell: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show the calls that were stopped or asked about, and why
    Log {
        /// How many of the latest to show
        #[arg(long, short = 'n', default_value_t = 20)]
        limit: usize,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub async fn run(command: Command) -> Result<ExitCode> {
    let worktree = match command {
        Command::Doctor { .. } => set_up_worktree()?,
        Command::Guard(_) => current_worktree()?,
    };
    let caller = Caller::here(worktree.root.clone(), std::env::current_dir().map_err(Error::new)?);
    let (view, no_payload) = (relay::view_of(worktree), Payload::default());
    let scene = Scene::new(&view, &caller, &no_payload);
    match command {
        Command::Doctor { json } => Ok(report(&examine(&scene).await, json)),
        Command::Guard(Guard::Log { limit, json }) => log(limit, json).await,
        Command::Guard(Guard::Explain { command, powershell, json }) => {
            let call = if powershell { ToolCall::powershell } else { ToolCall::shell }(&command);
            let call = scene.informed(call);
            let explanation = scene.with_context(|context| trycore_guards::explain(&call, context));
            output::report(json, &explanation, &explanation);
            Ok(ExitCode::SUCCESS)
        }
    }
}

async fn log(limit: usize, json: bool) -> Result<ExitCode> {
    let all = here().await?.get(api::ReadGuardLog).await?;
    let latest = &all[all.len().saturating_sub(limit)..];
    let text = match latest {
        [] => "The guards have stopped nothing.".to_owned(),
        _ => text::join(latest, "\n"),
    };
    output::report(json, &latest, text);
    Ok(ExitCode::SUCCESS)
}

async fn examine(scene: &Scene<'_>) -> Vec<Check> {
    let view = scene.view;
    // Before the daemon starts, since it makes private what it finds open.
    let mut checks =
        doctor::files_and_settings(view, &view.settings.current(&Overrides::of(scene.caller)));
    checks.extend(doctor::run_settings(&view.layout));
    checks.extend(ask_daemon(&view.layout.worktree).await.unwrap_or_else(|error| {
        vec![Check::fail("daemon", error, "Mend that, and run `trycore doctor` again.")]
    }));
    checks.extend(doctor::installed_hooks(scene).await);
    checks.extend(doctor::proof(&view.layout).await);
    checks
}

async fn ask_daemon(worktree: &Worktree) -> Result<Vec<Check>> {
    let client = Client::start(worktree).await?;
    let status = client.get(api::Status).await?;
    let mut checks = vec![doctor::versions(&status.version)];
    checks.extend(client.get(api::Doctor).await?);
    Ok(checks)
}

fn report(checks: &[Check], json: bool) -> ExitCode {
    let ok = checks.iter().all(|check| check.ok);
    let line = |check: &Check| {
        let mark = match (check.ok, &check.remedy) {
            (true, None) => "ok",
            (true, Some(_)) => "note",
            (false, _) => "FAIL",
        };
        let lines: Vec<&str> = check.detail.lines().chain(check.remedy.as_deref()).collect();
        format!("{mark:<6}{:<16}{}\n", check.name, lines.join(&format!("\n{:22}", "")))
    };
    output::report(
        json,
        &serde_json::json!({ "ok": ok, "checks": checks }),
        checks.iter().map(line).collect::<String>(),
    );
    if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
