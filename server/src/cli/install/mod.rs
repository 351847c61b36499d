//! Commands that connect trycore to a repository, an agent CLI or a service manager.

use std::process::ExitCode;

use crate::error::Result;

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

pub async fn run(command: Command) -> Result<ExitCode> {
    match command {}
}
