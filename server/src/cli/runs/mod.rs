//! Commands for teams and runs.

use std::process::ExitCode;

use crate::error::Result;

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

pub async fn run(command: Command) -> Result<ExitCode> {
    match command {}
}
