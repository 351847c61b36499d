//! What a person does at the hub. Every command but `serve` is a call to the admin API.

mod access;
mod admin;
mod board;
mod carryover;
mod context;
mod decisions;
mod epics;
mod fronts;
mod import;
mod project;
mod serve;
mod tls;
mod transfer;

use std::process::ExitCode;

use trycore_base::error::Result;

use self::admin::{Admin, Target};
pub use self::epics::Add;
pub use self::import::ImportAlone;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Admin(AdminCommand),
    /// Run a team's hub over TCP
    Serve(serve::Args),
}

#[derive(Debug, clap::Subcommand)]
enum AdminCommand {
    /// Show every epic with its phase, gates, holder, proof and landing
    Board,
    /// Add, change, remove, release or reopen an epic
    #[command(subcommand)]
    Epic(epics::Command),
    /// Add and change many epics from a list, another tool's backlog or issues
    Import(import::Import),
    /// Show what agents have reported, in order
    Events(board::Events),
    /// State a fact about the project, or list the facts
    Fact(project::Fact),
    /// Publish the files that every agent must have
    #[command(subcommand)]
    Context(context::Command),
    /// Show the escalations and proposals that wait for a person
    Inbox,
    /// Answer an escalation
    Resolve(decisions::Resolve),
    /// Review what agents propose
    #[command(subcommand)]
    Proposal(decisions::Proposal),
    /// Show and close release lines
    #[command(subcommand)]
    Release(decisions::Release),
    /// Plan, open, drain and close parallel fronts
    #[command(subcommand)]
    Front(fronts::Command),
    /// End dual mode: refuse mirrors, and hand out work from here
    Cutover(project::Cutover),
    /// List, create and configure projects
    #[command(subcommand)]
    Project(project::Command),
    /// Create, list and revoke tokens
    #[command(subcommand)]
    Token(access::Command),
    /// Show who decided what
    Audit(access::Audit),
    /// Write the whole project to a file
    Export(transfer::Export),
    /// Load an export into an unused project
    Restore(transfer::Restore),
}

pub async fn run(args: Args) -> Result<ExitCode> {
    match args.command {
        Command::Serve(serve) => serve.run(args.target.json).await?,
        Command::Admin(command) => command.run(&Admin::reach(args.target).await?).await?,
    }
    Ok(ExitCode::SUCCESS)
}

impl AdminCommand {
    async fn run(self, admin: &Admin) -> Result<()> {
        match self {
            Self::Board => board::show(admin).await,
            Self::Epic(command) => command.run(admin).await,
            Self::Import(command) => command.run(admin).await,
            Self::Events(command) => command.run(admin).await,
            Self::Fact(command) => command.run(admin).await,
            Self::Context(command) => command.run(admin).await,
            Self::Inbox => decisions::inbox(admin).await,
            Self::Resolve(command) => command.run(admin).await,
            Self::Proposal(command) => command.run(admin).await,
            Self::Release(command) => command.run(admin).await,
            Self::Front(command) => command.run(admin).await,
            Self::Cutover(command) => command.run(admin).await,
            Self::Project(command) => command.run(admin).await,
            Self::Token(command) => command.run(admin).await,
            Self::Audit(command) => command.run(admin).await,
            Self::Export(command) => command.run(admin).await,
            Self::Restore(command) => command.run(admin).await,
        }
    }
}

/// A table's cell for a value that may be absent.
fn cell(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

/// A table's cell for a list.
fn list(items: impl IntoIterator<Item: ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    cell((!items.is_empty()).then(|| items.join(", ")))
}

fn time(at: jiff::Timestamp) -> String {
    format!("{at:.0}")
}
