//! `hub context …`.

use std::fs;
use std::path::{Path, PathBuf};

use reqwest::Method;
use trycore_base::error::{Error, Result};
use trycore_base::{files, text};
use trycore_hub::model::context::{BLOCK_PREFIX, FOLDERS, File, Manifest};
use trycore_hub::requests::Publication;
use trycore_hub::views::{DriftReport, Published};

use super::{Admin, cell, list, time};
use crate::cli::output;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Make a folder's files the governed context
    ///
    /// Takes the files under its config/, context/, docs/, docs-cache/ and rules/, and each block of
    /// its CLAUDE.md between `<!-- trycore:begin NAME -->` and `<!-- trycore:end NAME -->`.
    /// A file that was published before and is now gone leaves the context.
    Publish {
        /// The folder to publish
        dir: PathBuf,
    },
    /// List the governed files
    List,
    /// Take one file out of the context
    Remove {
        /// Its path, from `hub context list`
        path: String,
    },
    /// List the published versions
    Versions,
    /// Show which agents lack the current context
    Drift,
}

impl Command {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        let versions = || admin.get(&["context", "versions"]).send::<Vec<Manifest>>();
        match self {
            Command::Publish { dir } => {
                let call = admin
                    .request(Method::PUT, &["context"])
                    .body(&Publication { files: gather(&dir)? });
                admin.report(&call.send().await?, describe_publication)
            }
            Command::Remove { path } => {
                let call =
                    admin.request(Method::DELETE, &["context", "files"]).query(&[("path", path)]);
                admin.report(&call.send().await?, describe_publication)
            }
            Command::List => {
                let files =
                    versions().await?.pop().map(|manifest| manifest.files).unwrap_or_default();
                admin.report_list("files", &files, |files| {
                    let rows = files.iter().map(|it| {
                        [
                            it.path.clone(),
                            it.type_key.clone(),
                            it.version.to_string(),
                            short(&it.sha256),
                        ]
                    });
                    output::table(&["PATH", "TYPE", "VERSION", "SHA-256"], rows);
                })
            }
            Command::Versions => {
                admin.report_list("versions", &versions().await?, describe_versions)
            }
            Command::Drift => {
                admin.report(&admin.get(&["context", "drift"]).send().await?, describe_drift)
            }
        }
    }
}

fn short(hash: &str) -> String {
    format!("{hash:.12}")
}

fn describe_publication(Published { manifest, changed, removed }: &Published) {
    changed.iter().for_each(|path| output::print(format!("published {path}")));
    removed.iter().for_each(|path| output::print(format!("removed   {path}")));
    let (version, files) = (manifest.version, text::count(manifest.files.len(), "file"));
    let state = if changed.is_empty() && removed.is_empty() { "still" } else { "now" };
    output::print(format!("The context is {state} version {version}, with {files}."));
}

fn describe_versions(versions: &[Manifest]) {
    let rows = versions.iter().map(|it| {
        [
            it.version.to_string(),
            short(&it.manifest_hash),
            it.files.len().to_string(),
            cell(it.published_at.map(time)),
            cell(it.published_by.as_ref()),
        ]
    });
    output::table(&["VERSION", "HASH", "FILES", "PUBLISHED", "BY"], rows);
}

fn describe_drift(report: &DriftReport) {
    let rows = report.agents.iter().map(|it| {
        let state = match it.in_sync {
            true => "in sync",
            false if it.agent.drifted.is_empty() => "behind",
            false => "drifted",
        };
        [it.agent.agent_key.clone(), state.to_owned(), list(&it.agent.drifted)]
    });
    output::table(&["AGENT", "STATE", "FILES THAT DIFFER"], rows);
}

fn gather(dir: &Path) -> Result<Vec<File>> {
    let mut found = Vec::new();
    for (name, path) in visible_entries(dir)? {
        if name == "CLAUDE.md" {
            found.extend(
                blocks(&files::read_text(&path)?)
                    .map_err(|cause| Error::new(format!("{}: {cause}", path.display())))?,
            );
        } else if FOLDERS.contains(&name.as_str()) && path.is_dir() {
            gather_folder(&name, &path, &mut found)?;
        } else {
            output::warn(format!("left out {name}, which is not a folder that agents sync"));
        }
    }
    if found.is_empty() {
        let hint = format!("Put files under one of these folders in it: {}.", FOLDERS.join(", "));
        return Err(Error::new(format!("{} has nothing to publish", dir.display())).hint(hint));
    }
    Ok(found)
}

fn gather_folder(prefix: &str, folder: &Path, found: &mut Vec<File>) -> Result<()> {
    for (name, path) in visible_entries(folder)? {
        let name = format!("{prefix}/{name}");
        // A link could lead out of the folder, to a file that was never meant for every agent.
        let kind = fs::symlink_metadata(&path).map_err(Error::io("read", &path))?;
        if kind.is_dir() {
            gather_folder(&name, &path, found)?;
        } else if kind.is_file() {
            found.push(File { path: name, type_key: None, content: files::read_text(&path)? });
        } else {
            output::warn(format!("left out {name}, which is not a plain file"));
        }
    }
    Ok(())
}

/// A folder's entries by name, without those that start with a dot.
fn visible_entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let entries: Vec<_> =
        fs::read_dir(folder).and_then(Iterator::collect).map_err(Error::io("read", folder))?;
    let named = entries.iter().map(|entry: &fs::DirEntry| {
        (entry.file_name().to_string_lossy().into_owned(), entry.path())
    });
    let mut visible: Vec<_> = named.filter(|(name, _)| !name.starts_with('.')).collect();
    visible.sort();
    Ok(visible)
}

/// The marked blocks of a `CLAUDE.md`: the lines between each pair of markers, ending in LF.
fn blocks(document: &str) -> Result<Vec<File>, String> {
    let (mut found, mut open) = (Vec::new(), None::<(&str, String)>);
    for (number, line) in (1..).zip(document.lines()) {
        open = match (marker(line), open) {
            (None, None) => None,
            (None, Some((name, content))) => Some((name, content + line + "\n")),
            (Some((edge, name)), None) if edge.eq_ignore_ascii_case("trycore:begin") => {
                Some((name, String::new()))
            }
            (Some((edge, name)), Some((begun, content)))
                if edge.eq_ignore_ascii_case("trycore:end") && name.eq_ignore_ascii_case(begun) =>
            {
                found.push(File {
                    path: format!("{BLOCK_PREFIX}{begun}"),
                    type_key: None,
                    content,
                });
                None
            }
            (Some(_), _) => {
                return Err(format!(
                    "the marker on line {number} does not pair with the one before it"
                ));
            }
        };
    }
    open.map_or(Ok(found), |(name, _)| {
        Err(format!("block {name} has no `<!-- trycore:end {name} -->`"))
    })
}

/// The two words of a line such as `<!-- trycore:begin NAME -->`.
fn marker(line: &str) -> Option<(&str, &str)> {
    let (edge, name) =
        line.trim().strip_prefix("<!--")?.strip_suffix("-->")?.trim().split_once(' ')?;
    edge.to_lowercase().starts_with("trycore:").then(|| (edge, name.trim()))
}
