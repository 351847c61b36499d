//! The project's commands in `.trycore/config.toml`: those that `init` finds, and where they go.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use toml::{Table, Value};
use trycore_base::error::Result;
use trycore_base::files;
use trycore_base::layout::Layout;
use trycore_delivery::detect::Detected;
use trycore_runs::{CONFIG_FILE, STARTER_CONFIG};

use super::changes::{Changes, Share};
use super::{Scope, git};
use crate::detection;

const TABLE: &str = "commands";
const VERIFY: &str = include_str!("verify.toml");

/// What `init` makes of the project.
#[derive(Debug, Default)]
pub struct Chosen {
    /// Those that it writes.
    pub commands: Vec<Command>,
    /// What it left out, and why.
    pub doubts: Vec<String>,
    /// Whether it writes `required` and `sandbox`.
    pub requires_proof: bool,
    /// Whether the settings end up with a `test`.
    pub has_test: bool,
}

#[derive(Debug, Serialize)]
pub struct Command {
    pub name: String,
    pub command: String,
    pub source: String,
}

/// A repository that was set up before keeps its commands as they are, if it has any: one that is
/// missing may have been taken out on purpose.
pub fn plan(
    layout: &Layout,
    scope: Scope,
    is_first: bool,
    changes: &mut Changes,
) -> Result<Chosen> {
    let Some(path) = layout.first_existing(CONFIG_FILE) else {
        let chosen = Chosen { requires_proof: is_first, ..choose(layout.root(), &Table::new()) };
        let share = (Share::WholeFile, "the project's checks, and settings for runs");
        changes.edit(layout.own(CONFIG_FILE), share, |_| Ok(Some(starter(&chosen).into())))?;
        return Ok(chosen);
    };
    let bytes = files::read(&path)?.unwrap_or_default();
    let declared = match declared(&path, &bytes) {
        Ok(declared) => declared,
        Err(error) => return Ok(Chosen::nothing(true, vec![error.to_string()])),
    };
    let is_others = scope == Scope::Clone && git::is_tracked(layout.root(), CONFIG_FILE);
    if is_others || !(is_first || declared.is_empty()) {
        return Ok(Chosen::nothing(declared.contains_key("test"), Vec::new()));
    }
    let chosen = choose(layout.root(), &declared);
    if chosen.commands.is_empty() {
        return Ok(chosen);
    }
    let edited = with_commands(&String::from_utf8_lossy(&bytes), &chosen.commands).into_bytes();
    let wanted = declared.len() + chosen.commands.len();
    if !self::declared(&path, &edited).is_ok_and(|all| all.len() == wanted) {
        let doubt = format!("{CONFIG_FILE} has no line [{TABLE}] to add to: see `trycore doctor`.");
        return Ok(Chosen::nothing(declared.contains_key("test"), vec![doubt]));
    }
    changes.edit(path, (Share::WholeFile, "the project's checks"), |_| Ok(Some(edited)))?;
    Ok(chosen)
}

impl Chosen {
    pub fn nothing(has_test: bool, doubts: Vec<String>) -> Chosen {
        Chosen { has_test, doubts, ..Chosen::default() }
    }
}

fn declared(path: &Path, bytes: &[u8]) -> Result<Table> {
    let tables = toml::from_str(&files::decode(path, bytes)?);
    let mut tables: BTreeMap<String, Value> =
        tables.map_err(|error| files::unparsable(path, error))?;
    let commands = tables.remove(TABLE).map(Value::try_into).transpose();
    Ok(commands.map_err(|error| files::unparsable(path, error))?.unwrap_or_default())
}

fn choose(root: &Path, declared: &Table) -> Chosen {
    let Detected { commands, doubts } = detection::commands_in(root);
    let commands = commands.into_iter().map(|(name, found)| Command {
        name: name.to_string(),
        command: found.command.to_string(),
        source: found.source,
    });
    let commands: Vec<Command> = commands.filter(|new| !declared.contains_key(&new.name)).collect();
    let has_test = declared.contains_key("test") || commands.iter().any(|new| new.name == "test");
    Chosen { commands, doubts, requires_proof: false, has_test }
}

/// `[verify]` comes first, so that a line added at the end of the file is still a command.
fn starter(chosen: &Chosen) -> String {
    let is_replaced = |line: &&str| {
        chosen.commands.iter().any(|found| line.starts_with(&format!("# {} = ", found.name)))
    };
    let rest: String = STARTER_CONFIG.split_inclusive('\n').filter(|l| !is_replaced(l)).collect();
    let mut text = with_commands(&rest, &chosen.commands);
    if chosen.requires_proof {
        text.insert_str(text.find("\n\n").map_or(0, |heading| heading + 2), VERIFY);
    }
    text
}

/// Adds lines below `[commands]`, or that table at the end. Every other byte stays.
fn with_commands(text: &str, commands: &[Command]) -> String {
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let line = |new: &Command| format!("{} = {}{end}", new.name, Value::from(&*new.command));
    let lines: String = commands.iter().map(line).collect();
    let header = format!("[{TABLE}]");
    let is_header = |line: &str| {
        let code = line.split('#').next().unwrap_or(line);
        code.replace([' ', '\t', '\r', '\n', '\u{feff}', '"', '\''], "") == header
    };
    let mut old: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
    let found = old.iter().position(|line| is_header(line));
    if let Some(last) = old.last_mut().filter(|last| !last.ends_with('\n')) {
        last.push_str(end);
    }
    match found {
        Some(at) => old.insert(at + 1, lines),
        None if old.is_empty() => old.push(format!("{header}{end}{lines}")),
        None => old.push(format!("{end}{header}{end}{lines}")),
    }
    old.concat()
}
