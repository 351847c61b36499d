//! Commands that connect trycore to a repository, an agent CLI or a service manager.

mod advice;
mod generate;
mod init;
mod listing;
mod service;
mod uninstall;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use trycore_base::error::Result;
use trycore_proto::call::Route;
use trycore_proto::local::{HookEvent, Reply};

use super::relay;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Set this repository up: hooks, skills, settings and a hub
    Init(init::Args),
    /// Undo `init`, restoring what it replaced. The data stays
    Uninstall(uninstall::Args),
    /// Keep this repository's daemon running under systemd or launchd
    #[command(subcommand)]
    Service(service::Command),
    /// Serve the agent's ops as MCP tools on stdin and stdout
    Mcp,
    /// Write the files that packages ship
    #[command(hide = true)]
    Generate(generate::Args),
    /// The plugin's hook, which does nothing where the settings have the same one
    #[command(hide = true)]
    PluginHook { event: HookEvent },
}

pub async fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Init(args) => init::run(args).await?,
        Command::Uninstall(args) => uninstall::run(args).await?,
        Command::Service(command) => service::run(command)?,
        Command::Mcp => super::mcp::serve().await?,
        Command::Generate(args) => generate::run(args)?,
        Command::PluginHook { event } => return Ok(plugin_hook(event).emit()),
    }
    Ok(ExitCode::SUCCESS)
}

fn plugin_hook(event: HookEvent) -> Reply {
    let project = env::var_os("CLAUDE_PROJECT_DIR").map_or_else(|| ".".into(), PathBuf::from);
    if trycore_setup::init::plugin::is_redundant(&project, event) {
        return Reply::default();
    }
    relay::forward(Route::Hook(event), &[])
}
