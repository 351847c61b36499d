//! What a person does at the hub.

use std::process::ExitCode;

use crate::error::Result;

#[derive(Debug, clap::Args)]
pub struct Args {}

pub async fn run(_: Args) -> Result<ExitCode> {
    Ok(ExitCode::FAILURE)
}
