//! `trycore fleet`: the agent CLIs, and those that the user adds.

use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use jiff::Timestamp;
use serde::Serialize;
use trycore_agents::conformance::Record;
use trycore_agents::{Catalogue, Cli};
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_daemon::fleet;

use super::records::{self, Mark};
use crate::cli::output;

const MAX_ID_CHARS: usize = 40;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    change: Option<Change>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Change {
    /// Add an agent that speaks ACP on its stdin and stdout, for all your repositories
    Add {
        /// What `--agent` will call it
        id: String,
        /// The command that starts it
        #[arg(last = true, required = true)]
        argv: Vec<String>,
    },
    /// Remove an agent that you added
    Remove {
        /// Its id, from `trycore fleet`
        id: String,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    id: String,
    name: String,
    installed: bool,
    path: Option<PathBuf>,
    version: Option<String>,
    declared_level: u8,
    /// These four are of the latest conformance run.
    verified_level: Option<u8>,
    verified_version: Option<String>,
    verified_at: Option<Timestamp>,
    endpoint: Option<String>,
    marks: Vec<Mark>,
}

pub async fn run(args: Args) -> Result<()> {
    let done = match args.change {
        None => return list(args.json).await,
        Some(Change::Add { id, argv }) => add(id, argv)?,
        Some(Change::Remove { id }) => remove(&id)?,
    };
    output::report(args.json, &serde_json::json!({ "done": done }), &done);
    Ok(())
}

async fn list(json: bool) -> Result<()> {
    let (catalogue, environment) = (super::catalogue()?, Environment::of_this_process());
    let (results, marks) = (records::read(records::RESULTS)?, records::read(records::MARKS)?);
    let entries = catalogue.iter().map(|agent| Entry::of(agent, &environment, &results, &marks));
    let entries = join_all(entries).await;
    if json {
        output::json(&entries);
        return Ok(());
    }
    output::table(
        &["AGENT", "VERSION", "LEVEL", "VERIFIED", "PATH"],
        entries.iter().map(Entry::row),
    );
    for mark in entries.iter().flat_map(|entry| &entry.marks) {
        let Mark { agent_id, scenario, note, .. } = mark;
        let when = version_and_date(mark.agent_version.as_deref(), mark.marked_at);
        output::print(format!("{agent_id}: {scenario} checked by a person ({when}): {note}"));
    }
    Ok(())
}

impl Entry {
    async fn of(agent: &Cli, environment: &Environment, runs: &[Record], marks: &[Mark]) -> Entry {
        let path = agent.locate(environment);
        let latest = runs.iter().rfind(|run| run.agent_id == agent.id);
        Entry {
            id: agent.id.clone(),
            name: agent.name.clone(),
            installed: path.is_some(),
            path,
            version: agent.installed_version(environment).await,
            declared_level: agent.level(),
            verified_level: latest.map(|run| run.verified_level),
            verified_version: latest.and_then(|run| run.agent_version.clone()),
            verified_at: latest.map(|run| run.run_at),
            endpoint: latest.and_then(|run| run.endpoint.clone()),
            marks: marks.iter().filter(|mark| mark.agent_id == agent.id).cloned().collect(),
        }
    }

    fn row(&self) -> [String; 5] {
        let verified = self.verified_level.zip(self.verified_at).map(|(level, at)| {
            let when = version_and_date(self.verified_version.as_deref(), at);
            let against = self.endpoint.as_ref().map(|url| format!(", against {url}"));
            format!("{level} ({when}{})", against.unwrap_or_default())
        });
        [
            self.id.clone(),
            self.version.clone().unwrap_or_else(|| "-".to_owned()),
            self.declared_level.to_string(),
            verified.unwrap_or_else(|| "never".to_owned()),
            self.path.as_ref().map_or("not installed".into(), |path| path.display().to_string()),
        ]
    }
}

fn version_and_date(version: Option<&str>, at: Timestamp) -> String {
    format!("{}, {}", version.unwrap_or("version unknown"), at.strftime("%F"))
}

fn add(id: String, mut argv: Vec<String>) -> Result<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if id.is_empty() || id.len() > MAX_ID_CHARS || !id.chars().all(is_plain) {
        return Err(Error::new(format!("{id:?} cannot be an agent's id")).hint(format!(
            "Use up to {MAX_ID_CHARS} letters, digits, dots, dashes or underscores."
        )));
    }
    if Catalogue::built_in().get(&id).is_some() {
        return Err(Error::new(format!("{id} is built in")).hint("Choose another id."));
    }
    let program = &mut argv[0];
    let found = Environment::of_this_process().find_program(&program, &current_folder()?);
    let found = found.ok_or_else(|| {
        Error::new(format!("there is no program {program:?}")).hint("Install it, or give its path.")
    })?;
    // A path must go on working from any folder. A bare name follows PATH.
    if Path::new(program).components().count() > 1 {
        *program = found.display().to_string();
    }
    let mut added = fleet::added()?;
    let verb = if added.insert(id.clone(), argv).is_some() { "Replaced" } else { "Added" };
    fleet::save_added(&added)?;
    Ok(format!("{verb} {id}. Try it: trycore session hello --agent {id}"))
}

fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().map_err(Error::io("read", Path::new(".")))
}

fn remove(id: &str) -> Result<String> {
    let mut added = fleet::added()?;
    added.remove(id).ok_or_else(|| {
        Error::new(format!("you have added no agent {id:?}")).hint("Built-in ones stay.")
    })?;
    fleet::save_added(&added)?;
    Ok(format!("Removed {id}."))
}
