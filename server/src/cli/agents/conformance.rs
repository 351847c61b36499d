//! `trycore conformance`: tests the installed agent CLIs, and records a person's own checks.

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser as NonEmpty;
use jiff::Timestamp;
use trycore_agents::conformance::{self, Record, Report};
use trycore_agents::{Cli, Usage};
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_daemon::fleet;

use super::records::{self, Mark};
use super::{INTERRUPTED, find};
use crate::cli::output;

const CONSENT_VARIABLE: &str = "TRYCORE_CONFORMANCE_REAL";

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Test sessions, streaming, permissions and cancellation, at two turns of your account each
    Run(RunArgs),
    /// Record a check that you made yourself
    Mark(MarkArgs),
}

#[derive(Debug, clap::Args)]
pub struct RunArgs {
    /// Test only this agent, not every installed one
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Use this model, not the CLI's default
    #[arg(long, requires = "agent")]
    model: Option<String>,
    /// Spend the turns. TRYCORE_CONFORMANCE_REAL=1 is needed too
    #[arg(long)]
    real: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, clap::Args)]
pub struct MarkArgs {
    /// The agent that you checked
    #[arg(long, value_name = "ID")]
    agent: String,
    /// What you checked, such as windows-cmd, local-model or opencode-questions
    #[arg(long, value_parser = NonEmpty::new())]
    scenario: String,
    /// What you saw
    #[arg(long, value_parser = NonEmpty::new())]
    note: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(command: Command) -> Result<ExitCode> {
    let done = async {
        match command {
            Command::Run(args) => test(args).await,
            Command::Mark(args) => mark(args).await,
        }
    };
    tokio::select! {
        done = done => done.map(|()| ExitCode::SUCCESS),
        // Dropping the check ends the agent and removes its repository.
        _ = tokio::signal::ctrl_c() => Ok(ExitCode::from(INTERRUPTED)),
    }
}

async fn test(args: RunArgs) -> Result<()> {
    let (catalogue, environment) = (super::catalogue()?, Environment::of_this_process());
    let agents: Vec<&Cli> = match &args.agent {
        Some(id) => vec![find(&catalogue, id)?],
        None => catalogue.installed(&environment).collect(),
    };
    if !(args.real && environment.get(CONSENT_VARIABLE) == Some("1")) {
        return Err(price_of(&agents));
    }
    if agents.is_empty() {
        return Err(Error::new("no agent CLI is installed").hint("`trycore fleet` lists them."));
    }
    let mut all = Vec::new();
    for agent in agents {
        agent.require(&environment).map_err(Error::new)?;
        output::warn(format!("testing {}", agent.name));
        let report = conformance::run(agent, &environment, args.model.as_deref()).await;
        let report =
            report.map_err(|error| Error::new(format!("cannot test {}: {error}", agent.id)))?;
        if !args.json {
            show(&report);
        }
        records::append(records::RESULTS, &report.record)?;
        all.push(report.record);
    }
    match args.json {
        true => output::json(&all),
        false => output::print(format!("Recorded in {}", fleet::path(records::RESULTS)?.display())),
    }
    Ok(())
}

fn price_of(agents: &[&Cli]) -> Error {
    let ids = agents.iter().map(|agent| agent.id.as_str()).collect::<Vec<_>>().join(", ");
    let ids = if ids.is_empty() { "none is installed" } else { &ids };
    Error::new(format!(
        "nothing was launched: this would cost two full turns of your account for each agent ({ids})"
    ))
    .hint(format!("To spend them, set {CONSENT_VARIABLE}=1 and add --real."))
}

fn show(report: &Report) {
    let Record { agent_id, agent_version, verified_level, criteria, endpoint, .. } = &report.record;
    let version = agent_version.as_deref().unwrap_or("(version unknown)");
    let against = endpoint.as_ref().map(|url| format!(", against {url}")).unwrap_or_default();
    output::print(format!("{agent_id} {version}: verified level {verified_level}{against}"));
    for criterion in criteria {
        output::print(match &criterion.detail {
            None => format!("  pass  {}", criterion.name),
            Some(why) => format!("  FAIL  {}: {why}", criterion.name),
        });
    }
    if let Some(opened) = report.turns.iter().find_map(|turn| turn.opened.as_ref()) {
        let spent = report.turns.iter().fold(Usage::default(), |sum, turn| sum + turn.usage);
        output::print(format!("  {spent}; {}", super::payer(opened)));
    }
}

async fn mark(args: MarkArgs) -> Result<()> {
    let (catalogue, environment) = (super::catalogue()?, Environment::of_this_process());
    let agent = find(&catalogue, &args.agent)?;
    agent.require(&environment).map_err(Error::new)?;
    let mark = Mark {
        agent_version: agent.installed_version(&environment).await,
        agent_id: agent.id.clone(),
        scenario: args.scenario,
        note: args.note,
        marked_at: Timestamp::now(),
    };
    records::append(records::MARKS, &mark)?;
    let version = mark.agent_version.as_deref().unwrap_or("(version unknown)");
    match args.json {
        true => output::json(&mark),
        false => output::print(format!("Marked {} for {} {version}.", mark.scenario, agent.id)),
    }
    Ok(())
}
