//! `orchestrate` and `run new`.

use trycore_daemon::api;
use trycore_runs::run::budget::Usd;
use trycore_runs::run::{Policy, StageName};
use trycore_runs::{CONFIG_FILE, NewRun, Result, Shape};

use super::remote::Remote;
use super::{args, complete, show, team};
use crate::cli::output;

#[derive(Debug, clap::Args)]
struct Terms {
    /// The run's ceiling, in place of the settings'
    #[arg(long, value_name = "USD")]
    budget: Option<Usd>,
    /// Who closes each gate, in place of the settings', as in what:auto,plan:agent
    #[arg(long, value_name = "STAGE:POLICY", value_delimiter = ',', value_parser = args::gate)]
    gates: Vec<(StageName, Policy)>,
}

#[derive(Debug, clap::Args)]
pub struct ByDomain {
    #[command(flatten)]
    named: team::Named,
    /// What is to be built
    goal: String,
    /// The rest of a goal that is not in quotes
    #[arg(hide = true)]
    words: Vec<String>,
    #[command(flatten)]
    terms: Terms,
}

#[derive(Debug, clap::Args)]
pub struct Staged {
    /// A short name; the run's id is the date and this
    slug: String,
    /// What is to be built
    #[arg(long, required_unless_present = "from_queue")]
    goal: Option<String>,
    /// By default the first installed CLI does everything
    #[arg(long, add = complete::teams())]
    team: Option<String>,
    /// Claim a slice from the hub as the goal, hold its lease, and report to the hub
    #[arg(long)]
    from_queue: bool,
    #[command(flatten)]
    terms: Terms,
}

impl Terms {
    /// Returns the run's id.
    async fn create(
        self,
        remote: &Remote,
        shape: Shape,
        team: Option<String>,
        goal: Option<String>,
    ) -> Result<String> {
        let (Terms { budget, gates }, config) = (self, remote.settings()?);
        super::notify::warn_if_malformed(&config);
        let (root, lacks_test) = (remote.worktree.root.clone(), config.command("test").is_none());
        let new = NewRun { root, shape, goal, team, gates, budget, config };
        let id: String = remote.ask(api::CreateRun, new).await?;
        if lacks_test {
            output::warn(format!(
                "this run cannot build yet. Declare `test` under [commands] in {CONFIG_FILE}, then \
                 run `trycore run reload {id}`."
            ));
        }
        Ok(id)
    }
}

impl ByDomain {
    pub async fn create(self, remote: &Remote) -> Result<String> {
        let goal = [vec![self.goal], self.words].concat().join(" ");
        self.terms.create(remote, Shape::ByDomain, Some(self.named.team), Some(goal)).await
    }

    pub async fn run(self, remote: &Remote) -> Result<()> {
        show::status(remote, &remote.history(&self.create(remote).await?).await?.0);
        Ok(())
    }
}

impl Staged {
    pub async fn run(self, remote: &Remote) -> Result<()> {
        let shape = Shape::Staged { slug: self.slug, from_queue: self.from_queue };
        let id = self.terms.create(remote, shape, self.team, self.goal).await?;
        show::status(remote, &remote.history(&id).await?.0);
        Ok(())
    }
}
