//! `console`: has the daemon serve its web console.

use std::process::ExitCode;

use serde_json::json;
use trycore_base::error::Result;
use trycore_base::process::Environment;
use trycore_daemon::api::{self, Opened, Opener, Opening};

use super::{daemon, output, runs};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "The URL holds a key: whoever has it can decide as you, until the daemon exits."
)]
pub struct Args {
    /// Only print the URL
    #[arg(long)]
    no_open: bool,
    /// The loopback port to listen on [default: a free one]
    #[arg(long)]
    port: Option<u16>,
    /// Print JSON, and open no browser
    #[arg(long)]
    json: bool,
}

pub async fn run(Args { no_open, port, json }: Args) -> Result<ExitCode> {
    let opener = Opener { name: runs::person().await, env: Environment::of_this_process() };
    let opening = Opening { port, opener };
    let Opened { url, launch_url } = daemon::here().await?.call(api::OpenConsole, &opening).await?;
    output::report(json, &json!({ "url": url }), &url);
    if !(no_open || json) && open::that_detached(launch_url).is_err() {
        output::warn("no browser could be started. Open the URL yourself.");
    }
    Ok(ExitCode::SUCCESS)
}
