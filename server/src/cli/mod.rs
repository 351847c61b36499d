//! The command line. `trycore X` and `trycored X` both end here, except for forwarded calls.

pub mod agents;
mod bare_hook;
mod confine;
mod console;
pub mod daemon;
mod gc;
mod help;
pub mod hub;
mod inspect;
pub mod install;
mod land;
mod lifecycle;
mod mcp;
mod outbox;
pub mod output;
pub mod relay;
pub mod runs;
mod undo;
mod work;

use std::env;
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use clap::{CommandFactory, FromArgMatches, Parser};
use strum::VariantNames;
use tokio::runtime::Builder;
use trycore_base::error::{Error, Result};
use trycore_base::platform;
use trycore_proto::call::Route;
use trycore_proto::local::{self, HookEvent};
use trycore_worker::ops;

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
    #[command(flatten)]
    Lifecycle(lifecycle::Command),
    #[command(flatten)]
    Inspect(inspect::Command),
    /// Remove old runs, receipts, copies and snapshots
    Gc(gc::Args),
    /// See, send, retry or drop this worktree's queued events
    Outbox(outbox::Args),
    /// Claim, build, verify and land the backlog, unattended
    Work(work::Args),
    /// Merge finished slices into one branch, if they pass together
    Land(land::Args),
    /// Bring back what a command destroyed
    Undo(undo::Args),
    /// What an agent does with its slice
    Ops(ops::Line),
    /// Answer a hook of an agent CLI, with its payload on stdin
    Hook {
        /// The event's name in Claude Code, such as PreToolUse
        #[arg(value_parser = PossibleValuesParser::new(HookEvent::VARIANTS))]
        event: String,
    },
    /// Print the status line, with Claude Code's payload on stdin
    Statusline {
        /// Print the payload instead, for another status line to read
        #[arg(long)]
        tee: bool,
    },
    /// Exit 0 if `ops` has this command line, and 1 if only the harness does
    #[command(hide = true, disable_help_flag = true)]
    Serves {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<String>,
    },
    /// Add an epic to the backlog, and print its code
    Add(Box<hub::Add>),
    /// Add epics from a list, another tool's backlog or issues
    Import(hub::ImportAlone),
    /// See the board, and manage epics, facts, context and tokens
    Hub(hub::Args),
    /// Open the web console: the board, the runs, and what waits for you
    Console(console::Args),
    #[command(flatten)]
    Agents(agents::Command),
    #[command(flatten)]
    Runs(runs::Command),
}

pub fn main() -> ExitCode {
    if let Some(failure) = confine::if_asked() {
        return failure;
    }
    platform::restrict_new_files();
    // These come before clap, which a hook should not wait for.
    let args: Vec<String> =
        env::args_os().skip(1).map(|arg| arg.to_string_lossy().into()).collect();
    if let Some(route) = Route::parse(&args) {
        return relay::forward(route, &args).emit();
    }
    if args == ["relay"] {
        return relay::main();
    }
    clap_complete::CompleteEnv::with_factory(Cli::command).complete();
    if let Some(reply) = args.is_empty().then(bare_hook::answer).flatten() {
        return reply.emit();
    }
    let matches =
        help::grouped(Cli::command()).try_get_matches_from(runs::respelled(env::args_os()));
    match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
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
    if let Command::Lifecycle(lifecycle::Command::Serve(args)) = command {
        return lifecycle::serve(args).map(|()| ExitCode::SUCCESS);
    }
    let mut builder = match command {
        Command::Hub(_) => Builder::new_multi_thread(),
        _ => Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().build().map_err(Error::new)?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Install(command) => install::run(command).await,
            Command::Lifecycle(command) => lifecycle::run(command).await,
            Command::Inspect(command) => inspect::run(command).await,
            Command::Work(args) => work::run(args).await,
            Command::Land(args) => land::run(args).await,
            Command::Gc(args) => gc::run(args).await,
            Command::Outbox(args) => outbox::run(args).await,
            Command::Undo(args) => undo::run(args).await,
            Command::Serves { args } => {
                Ok(ExitCode::from(u8::from(!ops::is_served(&args, relay::hub_is_ours))))
            }
            // They are declared for `--help`. Written as it shows them, they never get this far.
            Command::Ops(_) | Command::Hook { .. } | Command::Statusline { .. } => {
                Err(Error::new("that command takes no such arguments")
                    .hint("See `trycore --help`."))
            }
            Command::Add(add) => add.run().await,
            Command::Import(import) => import.run().await,
            Command::Hub(args) => hub::run(args).await,
            Command::Console(args) => console::run(args).await,
            Command::Agents(command) => agents::run(command).await,
            Command::Runs(command) => runs::run(command).await,
        }
    });
    // A thread that is still reading stdin must not hold the exit up.
    runtime.shutdown_background();
    outcome
}
