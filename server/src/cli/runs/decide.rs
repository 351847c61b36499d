//! What a person decides about a run.

use trycore_runs::run::StageName;
use trycore_runs::run::event::Event;
use trycore_runs::{Act, Error, Result};

use super::args::{self, InRun, Which, WhichTask};
use super::remote::Remote;
use super::{agent, complete, show};

#[derive(Debug, clap::Args)]
pub struct Answer {
    /// The question's id, such as Q1
    #[arg(value_name = "QID")]
    question: String,
    /// An option's letter, or the answer in words
    #[arg(required = true)]
    text: Vec<String>,
    #[command(flatten)]
    within: InRun,
}

#[derive(Debug, clap::Args)]
struct Gate {
    #[command(flatten)]
    which: Which,
    /// Only if this stage is the one at its gate
    #[arg(long, value_parser = args::stage())]
    stage: Option<StageName>,
}

#[derive(Debug, clap::Args)]
pub struct Approve {
    #[command(flatten)]
    gate: Gate,
    /// Sign as an agent: only an `agent` gate whose conditions all hold
    #[arg(long)]
    as_agent: bool,
    /// Kept with the signature
    #[arg(long)]
    note: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct Reject {
    #[command(flatten)]
    gate: Gate,
    /// What the next attempt must do otherwise
    #[arg(long)]
    note: String,
    /// For a build: the domain that does the rework; by default that of the first delivered task
    #[arg(long, add = complete::domains())]
    domain: Option<String>,
}

#[derive(Debug, clap::Subcommand)]
pub enum Mend {
    /// Kill a run's agents and block its open tasks; only `resume --force` revives it
    Cancel(Which),
    /// Make failed and blocked tasks ready again, or open a failed stage
    Retry {
        #[command(flatten)]
        which: Which,
        /// Only this task
        #[arg(add = complete::tasks())]
        task: Option<String>,
    },
    /// Block a task, and stop its agent
    CancelTask(WhichTask),
    /// Give a task to another agent, and make it ready
    Reassign {
        #[command(flatten)]
        task: WhichTask,
        #[command(flatten)]
        to: agent::WhichAgent,
    },
    /// Lock a run, so that your own session does its turns; or release it
    #[command(
        override_usage = "trycore run attend host [ID]\n       trycore run attend --none [ID]"
    )]
    Attend {
        /// `host` and the run, or with --none the run alone
        #[arg(value_name = "WORDS", num_args = 0..=2, add = complete::runs())]
        words: Vec<String>,
        /// Let the engine launch the turns again
        #[arg(long)]
        none: bool,
        #[command(flatten)]
        within: InRun,
    },
    /// Give a run the current settings, in place of those that it was created with
    Reload(Which),
}

impl Answer {
    pub async fn run(self, remote: &Remote) -> Result<()> {
        let act = Act::Answer { question: self.question, text: self.text.join(" ") };
        record(remote, self.within.run.as_deref(), act).await
    }
}

impl Approve {
    pub async fn run(self, remote: &Remote) -> Result<()> {
        let Approve { gate: Gate { which, stage }, as_agent, note } = self;
        record(remote, which.name(), Act::Approve { stage, as_agent, note }).await
    }
}

impl Reject {
    pub async fn run(self, remote: &Remote) -> Result<()> {
        let Reject { gate: Gate { which, stage }, note, domain } = self;
        record(remote, which.name(), Act::Reject { stage, note, domain }).await
    }
}

impl Mend {
    pub async fn run(self, remote: &Remote) -> Result<()> {
        let (name, act) = match &self {
            Mend::Cancel(which) => (which.name(), Act::Cancel),
            Mend::Retry { which, task } => match which.name().and_then(|id| id.split_once('.')) {
                Some((run, key)) => (Some(run), Act::Retry { task: Some(key.to_owned()) }),
                None => (which.name(), Act::Retry { task: task.clone() }),
            },
            Mend::CancelTask(task) => (task.run(), Act::CancelTask { task: task.key() }),
            Mend::Reassign { task, to } => {
                (task.run(), Act::Reassign { task: task.key(), agent: to.agent.clone() })
            }
            Mend::Attend { words, none, within } => {
                let id = match (words.as_slice(), none) {
                    ([host, id @ ..], false) if host == "host" => id.first(),
                    (id @ ([] | [_]), true) => id.first(),
                    _ => {
                        let forms = "write `trycore run attend host ID` or `… attend --none ID`.";
                        return Err(Error::Usage(forms.to_owned()));
                    }
                };
                (id.or(within.run.as_ref()).map(String::as_str), Act::Attend { by_host: !none })
            }
            Mend::Reload(which) => (which.name(), Act::Reload(Box::new(remote.settings()?))),
        };
        record(remote, name, act).await
    }
}

/// Records `act`, and says what came of it and what moves the run on.
pub async fn record(remote: &Remote, name: Option<&str>, act: Act) -> Result<()> {
    let (run, news) = remote.act(name, act).await?;
    let decided = news.iter().map(|entry| &entry.event).filter(|event| is_decision(event));
    let lines: Vec<String> = decided.map(|event| event.describe(&run)).collect();
    let said = lines.iter().map(|line| format!("Run {}: {line}", run.id()));
    show::situation(remote, &run, &said.collect::<Vec<_>>().join("\n"));
    Ok(())
}

/// A run that is executing logs its own events in between.
fn is_decision(event: &Event) -> bool {
    matches!(
        event,
        Event::QuestionAnswered { .. }
            | Event::GateApproved { .. }
            | Event::GateRejected { .. }
            | Event::BudgetRaised { .. }
            | Event::Cancelled {}
            | Event::Attended { .. }
            | Event::Reloaded(_)
            | Event::StageReopened { .. }
            | Event::TaskAssigned { .. }
            | Event::TaskReady { .. }
            | Event::TaskBlocked { .. }
    )
}
