//! `land`: finished work, onto one branch or into pull requests.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use trycore_base::error::Result;
use trycore_base::process::Environment;
use trycore_daemon::api::{self, Asking, LandOrder};

use super::{daemon, output};

const REFUSED: u8 = 2;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exits 0 if all landed, 4 if something is held or reopened, and 2 for a refusal."
)]
pub struct Args {
    /// An epic's code or a run's id; without one, every archived slice that has not landed
    #[arg(value_name = "CODE")]
    names: Vec<String>,
    /// Land on this branch, which may be a protected one
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Accept the findings of the named slices, as they now stand
    #[arg(long)]
    accept: bool,
    /// Merge and check, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(Args { names, into, accept, dry_run, json }: Args) -> Result<ExitCode> {
    if !json && io::stderr().is_terminal() {
        output::warn("merging and checking…");
    }
    let what = LandOrder { names, into, accept, dry_run };
    let asking = Asking { env: Environment::of_this_process(), what };
    Ok(ExitCode::from(match daemon::here().await?.call(api::Land, &asking).await? {
        Ok(report) => {
            output::report(json, &report, &report);
            report.exit_code()
        }
        Err(refusal) => {
            output::warn(refusal);
            REFUSED
        }
    }))
}
