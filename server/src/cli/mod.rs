//! The command line. `trycore X` and `trycored X` both end here, except for forwarded calls.

pub mod agents;
pub mod daemon;
pub mod hub;
pub mod install;
pub mod output;
pub mod runs;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use tokio::runtime::Builder;
use trycore_proto::local;

use crate::error::{Error, Result};

/// Guards, leases and gates for coding agents
#[derive(Debug, Parser)]
#[command(name = "trycore", bin_name = "trycore", version = local::version(), max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Install(install::Command),
    /// What a person does at the hub: epics, facts, context, tokens, decisions
    Hub(hub::Args),
    #[command(flatten)]
    Agents(agents::Command),
    #[command(flatten)]
    Runs(runs::Command),
}

pub fn main() -> ExitCode {
    clap_complete::CompleteEnv::with_factory(Cli::command).complete();
    match Cli::try_parse() {
        Ok(cli) => run(cli.command).unwrap_or_else(|error| {
            output::warn(error);
            ExitCode::FAILURE
        }),
        // clap would exit 2, which Claude Code takes from a hook as "block".
        Err(usage) => {
            let _ = usage.print();
            ExitCode::from(u8::from(usage.use_stderr()))
        }
    }
}

fn run(command: Command) -> Result<ExitCode> {
    let mut builder = match command {
        Command::Hub(_) => Builder::new_multi_thread(),
        _ => Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().build().map_err(Error::new)?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Install(command) => install::run(command).await,
            Command::Hub(args) => hub::run(args).await,
            Command::Agents(command) => agents::run(command).await,
            Command::Runs(command) => runs::run(command).await,
        }
    });
    // A thread that is still reading stdin must not hold the exit up.
    runtime.shutdown_background();
    outcome
}
