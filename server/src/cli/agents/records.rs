//! What is kept about agent CLIs in the user's data folder, for all of their repositories.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use directories::ProjectDirs;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use trycore_agents::{Catalogue, Cli};
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};

use crate::cli::output;

const ADDED: &str = "agents.json";
pub const RESULTS: &str = "conformance/results.jsonl";
pub const MARKS: &str = "conformance/marks.jsonl";

/// The argv of each ACP agent that the user added, by its id.
pub type Added = BTreeMap<String, Vec<String>>;

/// A check that a person made.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mark {
    pub agent_id: String,
    pub agent_version: Option<String>,
    pub scenario: String,
    pub note: String,
    pub marked_at: Timestamp,
}

/// The built-in agents and the user's own.
pub fn catalogue() -> Result<Catalogue> {
    let mut catalogue = Catalogue::built_in();
    for (id, argv) in added()? {
        let Some((program, args)) = argv.split_first() else {
            return Err(files::unparsable(&path(ADDED)?, format!("{id:?} has no command")));
        };
        catalogue.add(Cli::acp(&id, program, args));
    }
    Ok(catalogue)
}

pub fn added() -> Result<Added> {
    Ok(files::read_json(&path(ADDED)?)?.unwrap_or_default())
}

pub fn save_added(added: &Added) -> Result<()> {
    files::write(&path(ADDED)?, files::pretty(added), Kind::Document)
}

/// The lines of a log, oldest first. One that does not parse is named and left out.
pub fn read<T: DeserializeOwned>(log: &str) -> Result<Vec<T>> {
    let path = path(log)?;
    let text = files::read_optional_text(&path)?.unwrap_or_default();
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let parse = |(line, number)| {
        let warn = |error| output::warn(format!("skipped {}:{number}: {error}", path.display()));
        serde_json::from_str(line).map_err(warn).ok()
    };
    Ok(lines.filter_map(parse).collect())
}

pub fn append(log: &str, entry: &impl Serialize) -> Result<()> {
    let path = path(log)?;
    let is_cut = files::read(&path)?.is_some_and(|old| old.last().is_some_and(|end| *end != b'\n'));
    let line = format!("{}{}\n", if is_cut { "\n" } else { "" }, serde_json::json!(entry));
    let append = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        OpenOptions::new().create(true).append(true).open(&path)?.write_all(line.as_bytes())
    };
    append().map_err(Error::io("append to", &path))
}

pub fn path(name: &str) -> Result<PathBuf> {
    let folders = ProjectDirs::from("", "", "trycore");
    let folders = folders.ok_or_else(|| Error::new("you have no home folder").hint("Set HOME."))?;
    Ok(folders.data_dir().join(name))
}
