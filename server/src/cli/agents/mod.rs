//! Commands that drive one agent CLI.

mod conformance;
mod fleet;
mod records;
mod session;

use std::ffi::OsString;
use std::process::ExitCode;

use trycore_agents::{Catalogue, Cli, Opened};
use trycore_base::error::{Error, Result};
use trycore_base::process::scope;
use trycore_daemon::fleet::catalogue;

/// The exit code after Ctrl-C.
const INTERRUPTED: u8 = 13;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Have an agent CLI do one turn here, asking you about each permission
    Session(session::Args),
    /// List the agent CLIs, with their versions and what conformance has verified
    Fleet(fleet::Args),
    /// Check that the installed agent CLIs still work with trycore
    #[command(subcommand)]
    Conformance(conformance::Command),
    /// Run a command, and kill all that it started when it exits or OWNER dies
    #[command(name = scope::KEEPER_VERB, hide = true)]
    Keep {
        owner: u32,
        #[arg(last = true, required = true)]
        argv: Vec<OsString>,
    },
}

pub async fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Session(args) => session::run(args).await,
        Command::Fleet(args) => fleet::run(args).await.map(|()| ExitCode::SUCCESS),
        Command::Conformance(command) => conformance::run(command).await,
        Command::Keep { owner, argv } => {
            scope::keep(owner, &argv).await.map(ExitCode::from).map_err(Error::new)
        }
    }
}

/// The agent with this id, or an error that names the nearest.
fn find<'a>(catalogue: &'a Catalogue, id: &str) -> Result<&'a Cli> {
    catalogue.called(id).ok_or_else(|| {
        let likeness = |agent: &Cli| strsim::jaro_winkler(&agent.id, &id.to_lowercase());
        let nearest = catalogue.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let guess = nearest.filter(|agent| likeness(agent) > 0.7);
        let guess = guess.map(|agent| format!("Did you mean {}? ", agent.id)).unwrap_or_default();
        Error::new(format!("there is no agent {id:?}"))
            .hint(format!("{guess}`trycore fleet` lists them."))
    })
}

fn payer(opened: &Opened) -> String {
    match opened.api_key_source.as_deref() {
        Some("login") => "paid by your login".to_owned(),
        Some(source) => format!("paid by an API key (apiKeySource: {source})"),
        None => "the CLI does not say which account pays".to_owned(),
    }
}
