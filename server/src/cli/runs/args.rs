//! Arguments that several commands share.

use std::str::FromStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use trycore_runs::run::{Policy, StageName};
use trycore_runs::topology::Autonomy;

use super::complete;

#[derive(Debug, clap::Args)]
pub struct Reporting<T: clap::Args> {
    #[command(flatten)]
    pub args: T,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Debug, clap::Args)]
pub struct Group<T: clap::Subcommand> {
    #[command(subcommand)]
    pub command: T,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Debug, clap::Args)]
pub struct InRun {
    /// The run; by default the only open one, or else the newest
    #[arg(long, value_name = "ID", add = complete::runs())]
    pub run: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct Which {
    /// The run, with or without its date; by default the only open one, or else the newest
    #[arg(add = complete::runs())]
    id: Option<String>,
    /// The same, as an option
    #[arg(long, value_name = "ID", conflicts_with = "id", add = complete::runs())]
    run: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct WhichTask {
    /// RUN.TASK, or the task alone
    #[arg(add = complete::tasks())]
    pub task: String,
    #[command(flatten)]
    within: InRun,
}

impl Which {
    pub fn name(&self) -> Option<&str> {
        self.id.as_deref().or(self.run.as_deref())
    }
}

impl WhichTask {
    pub fn run(&self) -> Option<&str> {
        self.task.split_once('.').map(|(run, _)| run).or(self.within.run.as_deref())
    }

    pub fn key(&self) -> String {
        self.task.split_once('.').map_or(&*self.task, |(_, key)| key).to_owned()
    }
}

/// A stage by its name, or as notices write it.
pub fn stage() -> impl TypedValueParser<Value = StageName> {
    let names = ["what", "design", "plan", "build"].into_iter().zip(StageName::ALL);
    PossibleValuesParser::new(
        names.map(|(name, stage)| PossibleValue::new(name).alias(stage.path())),
    )
    .try_map(|name| name.parse())
}

pub fn autonomy() -> impl TypedValueParser<Value = Autonomy> {
    PossibleValuesParser::new(<Autonomy as strum::VariantNames>::VARIANTS)
        .try_map(|name| name.parse())
}

pub fn gate(text: &str) -> Result<(StageName, Policy), &'static str> {
    let parts = text.split_once(':').map(|(stage, policy)| (stage.trim(), policy.trim()));
    parts
        .and_then(|(stage, policy)| stage.parse().ok().zip(Policy::from_str(policy).ok()))
        .ok_or("write STAGE:POLICY, of what, design, plan or build, and human, auto or agent")
}

/// None for `clear`.
pub fn unless_clear(text: String) -> Option<String> {
    (text != "clear").then_some(text)
}
