//! Commands for teams and runs.

mod agent;
mod args;
mod complete;
mod create;
mod decide;
mod execute;
mod money;
mod notify;
mod product;
mod progress;
mod remote;
mod show;
mod spellings;
mod team;
mod workspace;

use std::process::ExitCode;

use trycore_runs::Result;
use trycore_runs::run::launch::Mode;

use self::args::{Group, Reporting, Which};
pub use self::progress::Screen;
use self::remote::Remote;
pub use self::remote::person;
pub use self::spellings::respelled;
use super::output;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List, describe, enable and disable the providers that this repository uses
    Workspace(Group<workspace::Workspaces>),
    /// Name an account or an endpoint of a provider
    Profile(Group<workspace::Profiles>),
    /// Another way to write `profile use`, which adds the profile if need be
    #[command(hide = true)]
    Provider(Reporting<workspace::Choice>),
    /// Create and change agents: roles on a profile
    Agent(Group<agent::Command>),
    /// Create and change teams, and their domains
    Team(Group<team::Command>),
    /// Plan a run with a task for each domain of a team, and execute nothing
    Orchestrate(Reporting<create::ByDomain>),
    /// Create, execute, inspect and mend runs
    Run(Group<RunCommand>),
    /// Execute one stage of a run
    Next(Reporting<execute::Next>),
    /// Print the instructions with which your own session does an attended run's turns
    Drive(Reporting<Which>),
    /// Answer a question that a run has raised
    Answer(Reporting<decide::Answer>),
    /// Sign the gate at which a run waits
    Approve(Reporting<decide::Approve>),
    /// Send a stage back, with a note for its next attempt
    Reject(Reporting<decide::Reject>),
    /// Show and raise a run's ceilings
    Budget(Group<money::Budget>),
    /// Show what a run has cost, by stage and attempt
    Cost(Reporting<money::Costs>),
    /// Print a run's log
    Replay(Reporting<Which>),
    /// Print a run's branch and the body of its pull request; nothing is pushed
    Ship(Reporting<Which>),
    /// Try the notifier
    Notify(Group<notify::Command>),
}

#[derive(Debug, clap::Subcommand)]
pub enum RunCommand {
    /// Create a run of four stages: what, design, plan and build
    New(create::Staged),
    /// Plan a run with a task for each domain of a team, and execute it
    Start {
        #[command(flatten)]
        run: create::ByDomain,
        #[command(flatten)]
        how: execute::How,
    },
    /// Execute stage after stage, until the run ends or needs a person
    Auto(execute::Target),
    /// Go on with a run: skip finished tasks, restart interrupted ones, recheck blocked ones
    Resume {
        #[command(flatten)]
        target: execute::Target,
        /// Revive a cancelled run
        #[arg(long)]
        force: bool,
    },
    /// Follow a run that is executing; Ctrl-C leaves it running
    Watch(Which),
    /// Stop a run's agents, and leave it resumable
    Stop(Which),
    #[command(flatten)]
    Show(show::Command),
    #[command(flatten)]
    Mend(decide::Mend),
}

pub async fn run(command: Command) -> trycore_base::error::Result<ExitCode> {
    Ok(ExitCode::from(dispatch(command).await.unwrap_or_else(|error| {
        output::warn(&error);
        error.exit_code()
    })))
}

/// Returns the exit code.
async fn dispatch(command: Command) -> Result<u8> {
    let remote = Remote::here;
    match command {
        Command::Run(it) => return on_run(remote(it.json).await?, it.command).await,
        Command::Next(it) => return it.args.run(remote(it.json).await?).await,
        Command::Notify(it) => return it.command.run(it.json).await,
        Command::Workspace(it) => it.command.run(&remote(it.json).await?).await,
        Command::Profile(it) => it.command.run(&remote(it.json).await?).await,
        Command::Provider(it) => it.args.run(&remote(it.json).await?).await,
        Command::Agent(it) => it.command.run(&remote(it.json).await?).await,
        Command::Team(it) => it.command.run(&remote(it.json).await?).await,
        Command::Orchestrate(it) => it.args.run(&remote(it.json).await?).await,
        Command::Drive(it) => show::drive(&remote(it.json).await?, &it.args).await,
        Command::Answer(it) => it.args.run(&remote(it.json).await?).await,
        Command::Approve(it) => it.args.run(&remote(it.json).await?).await,
        Command::Reject(it) => it.args.run(&remote(it.json).await?).await,
        Command::Budget(it) => it.command.run(&remote(it.json).await?).await,
        Command::Cost(it) => it.args.run(&remote(it.json).await?).await,
        Command::Replay(it) => show::replay(&remote(it.json).await?, &it.args).await,
        Command::Ship(it) => show::ship(&remote(it.json).await?, &it.args).await,
    }
    .map(|()| 0)
}

async fn on_run(remote: Remote, command: RunCommand) -> Result<u8> {
    match command {
        RunCommand::Start { run, how } => {
            let id = run.create(&remote).await?;
            how.launch(remote, &id, Mode::Auto, false).await
        }
        RunCommand::Auto(target) => target.run(remote, Mode::Auto, false).await,
        RunCommand::Resume { target, force } => target.run(remote, Mode::Resume, force).await,
        RunCommand::Watch(which) => execute::watch(remote, &which).await,
        RunCommand::Stop(which) => execute::stop(&remote, &which).await.map(|()| 0),
        RunCommand::New(new) => new.run(&remote).await.map(|()| 0),
        RunCommand::Show(command) => command.run(&remote).await.map(|()| 0),
        RunCommand::Mend(command) => command.run(&remote).await.map(|()| 0),
    }
}
