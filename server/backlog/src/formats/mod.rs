//! Telling which tool a file or a folder is from, and reading it.

mod backlog_md;
mod beads;
mod build_state;
mod bundle;
mod markdown;
mod openspec;
mod task_master;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::value::RawValue;
use trycore_base::error::{Error, Result};

pub use self::build_state::Past;
use crate::item::Backlog;
use crate::source::Source;

#[derive(Debug)]
pub enum Reading {
    Backlog(Backlog),
    Past(Past),
}

/// Reads the backlog at `path`, where `-` is stdin. Its epics remember the path from `root` on, so
/// that they are known again in any clone and from any folder.
pub fn read(path: &Path, root: &Path) -> Result<Reading> {
    if !path.is_dir() {
        return read_file(path, root);
    }
    let files = ["issues.jsonl", "tasks.json", "tasks/tasks.json"].map(|name| path.join(name));
    if let Some(file) = files.iter().find(|file| file.is_file()) {
        return read_file(file, root);
    }
    let whole = dunce::canonicalize(path).map_err(Error::io("read", path))?;
    let is_named = |name| whole.file_name().is_some_and(|it| it.eq_ignore_ascii_case(name));
    let folder = |name| match path.join(name) {
        within if within.is_dir() => Some(within),
        _ => is_named(name).then(|| path.to_owned()),
    };
    if let Some(changes) = folder("changes") {
        return openspec::read(&changes, &within(&changes, root)).map(Reading::Backlog);
    }
    if let Some(tasks) = folder("tasks") {
        return backlog_md::read(&tasks, &within(&tasks, root)).map(Reading::Backlog);
    }
    if is_named(".beads") {
        return Err(Error::new(format!("{} has no issues.jsonl", path.display()))
            .hint("Run `bd export | trycore import -`."));
    }
    Err(Error::new(format!("{} is not a folder that holds a backlog", path.display()))
        .hint("Name `backlog`, `openspec`, `.taskmaster` or `.beads`, or a file."))
}

fn read_file(path: &Path, root: &Path) -> Result<Reading> {
    let (source, name) = (Source::read(path)?, within(path, root));
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    // Markdown may begin with a link.
    let opening: Vec<char> = source.text.chars().filter(|c| !c.is_whitespace()).take(2).collect();
    let mut backlog = match (extension.as_str(), &opening[..]) {
        ("md" | "markdown", _) => markdown::read(&source, &name),
        // These two go by their names too, so that a damaged one is not called a bad bundle.
        _ if path.ends_with("build-state.json") => {
            return build_state::read(&source).map(Reading::Past);
        }
        (_, [] | ['{', ..]) if path.ends_with("tasks.json") && first_object(&source).is_empty() => {
            task_master::read(&source, &name)
        }
        ("jsonl", _) => beads::read(&source),
        ("json", _) | (_, ['{', ..] | ['[', '{' | ']']) => match first_object(&source) {
            first if build_state::is_one(&first) && !first.contains_key("epics") => {
                return build_state::read(&source).map(Reading::Past);
            }
            first => read_json(&source, &name, &first),
        },
        _ => markdown::read(&source, &name),
    }?;
    // What comes through a pipe today need not be the list that came yesterday.
    backlog.is_whole &= path.is_file();
    Ok(Reading::Backlog(backlog))
}

type Object<'a> = BTreeMap<String, &'a RawValue>;

/// Empty if the text begins with anything else.
fn first_object(source: &Source) -> Object<'_> {
    let mut values = serde_json::Deserializer::from_str(&source.text).into_iter();
    values.next().and_then(Result::ok).unwrap_or_default()
}

fn read_json(source: &Source, name: &str, first: &Object) -> Result<Backlog> {
    let has = |key| first.contains_key(key);
    if has("epics") || has("bundle") {
        bundle::read(source, name)
    } else if has("id") && has("title") || has("_type") {
        beads::read(source)
    } else if has("tasks") || first.values().any(|tag| task_master::is_tag(tag)) {
        task_master::read(source, name)
    } else {
        bundle::read(source, name)
    }
}

/// `path` from `root` on, if it is below that, with the same separator on every system.
fn within(path: &Path, root: &Path) -> String {
    let [path, root] = [path, root].map(|it| dunce::canonicalize(it).unwrap_or_else(|_| it.into()));
    path.strip_prefix(root).unwrap_or(&path).to_string_lossy().replace('\\', "/")
}

/// What a folder holds that is not hidden, with `task-2` before `task-10`. It may be missing.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let listed = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut names: Vec<_> =
        listed.map_err(Error::io("read", folder))?.iter().map(fs::DirEntry::file_name).collect();
    names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
    names.sort_by_cached_key(|name| {
        let name = name.to_string_lossy();
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec()))
            .collect::<Vec<_>>()
    });
    Ok(names.into_iter().map(|name| folder.join(name)).collect())
}

/// The scale is that of beads, whose numbers are taken as they are.
fn priority(word: &str) -> Option<i32> {
    let at = ["critical", "high", "medium", "low"]
        .iter()
        .position(|it| word.trim().eq_ignore_ascii_case(it));
    at.and_then(|at| at.try_into().ok())
}
