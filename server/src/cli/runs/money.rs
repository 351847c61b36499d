//! `budget` and `cost`.

use std::num::NonZeroU64;

use trycore_runs::run::StageName;
use trycore_runs::run::budget::{Usd, dollars};
use trycore_runs::view::Cost;
use trycore_runs::{Act, Result};

use super::args::{self, InRun, Which};
use super::decide;
use super::remote::Remote;
use crate::cli::output;

#[derive(Debug, clap::Subcommand)]
pub enum Budget {
    /// Show each ceiling beside what was spent under it
    Show(Which),
    /// Raise the ceiling of the run, of a stage, or of each turn of a stage
    Raise {
        /// The new ceiling, in dollars
        #[arg(required_unless_present = "tokens")]
        usd: Option<Usd>,
        /// The new ceiling for turns whose CLI reports no cost
        #[arg(long, value_name = "N")]
        tokens: Option<NonZeroU64>,
        /// This stage's ceiling
        #[arg(long, value_parser = args::stage())]
        stage: Option<StageName>,
        /// The ceiling of each turn, in --stage or else the current stage
        #[arg(long)]
        turn: bool,
        #[command(flatten)]
        within: InRun,
    },
}

#[derive(Debug, clap::Args)]
pub struct Costs {
    #[command(flatten)]
    which: Which,
    /// By task
    #[arg(long)]
    stories: bool,
}

impl Budget {
    pub async fn run(self, remote: &Remote) -> Result<()> {
        match self {
            Budget::Show(which) => {
                print(remote, &Cost::ceilings(&remote.run(which.name()).await?));
                Ok(())
            }
            Budget::Raise { usd, tokens, stage, turn, within } => {
                let raise = Act::Raise { stage, turn, usd, tokens };
                decide::record(remote, within.run.as_deref(), raise).await
            }
        }
    }
}

impl Costs {
    pub async fn run(self, remote: &Remote) -> Result<()> {
        let run = remote.run(self.which.name()).await?;
        print(remote, &if self.stories { Cost::by_task(&run) } else { Cost::by_stage(&run) });
        Ok(())
    }
}

fn print(remote: &Remote, cost: &Cost) {
    if remote.json {
        output::json(cost)
    } else {
        output::table(&["", "SPENT", "CEILING"], rows(cost, 0))
    }
}

fn rows(cost: &Cost, depth: usize) -> Vec<[String; 3]> {
    let tokens = cost.ceiling_tokens.filter(|_| cost.unpriced_tokens > 0);
    let tokens = tokens.map(|tokens| format!(", {tokens} tokens")).unwrap_or_default();
    let ceiling = cost.ceiling_usd.map(|usd| dollars(usd) + &tokens).unwrap_or_default();
    let own = [format!("{}{}", "  ".repeat(depth), cost.name), cost.spend.to_string(), ceiling];
    [own].into_iter().chain(cost.parts.iter().flat_map(|part| rows(part, depth + 1))).collect()
}
