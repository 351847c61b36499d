//! What is kept about agent CLIs in the user's data folder, for all of their repositories.

use std::fs::{self, OpenOptions};
use std::io::Write;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use trycore_base::error::{Error, Result};
use trycore_base::files;
use trycore_daemon::fleet::path;

use crate::cli::output;

pub const RESULTS: &str = "conformance/results.jsonl";
pub const MARKS: &str = "conformance/marks.jsonl";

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
