//! A tool call of an ACP agent, pieced together from its updates.

use std::collections::BTreeMap;

use agent_client_protocol_schema::v1::{
    ContentBlock, Diff, ToolCallContent, ToolCallUpdateFields, ToolKind,
};
use serde_json::{Value, json};

use super::plugin;
use crate::drivers::{absolute, change, items, owned, unwrap_shell};
use crate::{Action, Change, Dialect, Request, SessionSpec};

#[derive(Clone, Debug, Default)]
pub struct ToolCall {
    pub is_announced: bool,
    kind: ToolKind,
    title: Option<String>,
    command: Option<String>,
    cwd: Option<String>,
    target: Option<String>,
    /// The first text that the call shows to a person.
    explanation: Option<String>,
    paths: Vec<String>,
    diffs: BTreeMap<String, Change>,
    /// From the tool's own input, which says more than a diff: whether it replaces all.
    change: Option<Change>,
}

impl ToolCall {
    pub fn absorb(&mut self, update: &ToolCallUpdateFields) {
        let input = update.raw_input.as_ref().unwrap_or(&Value::Null);
        let first = |keys: &[&str]| keys.iter().find_map(|key| owned(&input[key]));
        let content = || update.content.iter().flatten();
        let diffs: Vec<_> = content().filter_map(diff).collect();
        self.change = change(input).or(self.change.take());
        self.explanation = self.explanation.take().or_else(|| content().find_map(words));
        // OpenCode's question about an outside folder has the kind "other", whatever the tool.
        self.kind = update.kind.filter(|kind| *kind != ToolKind::Other).unwrap_or(self.kind);
        let changes = [
            (&mut self.title, update.title.clone().filter(|title| !title.is_empty())),
            (&mut self.command, command(&input["command"])),
            (&mut self.cwd, first(&["workdir", "cwd"])),
            (&mut self.target, first(&["url", "query"])),
        ];
        for (known, new) in changes {
            *known = new.or(known.take());
        }
        let located = update.locations.iter().flatten().map(|at| at.path.display().to_string());
        let patched =
            items(&input["files"]).flat_map(|file| [&file["filePath"], &file["movePath"]]);
        let changed = diffs.iter().map(|(path, _)| path.clone());
        let named = located.chain(changed).chain(patched.filter_map(owned));
        let paths: Vec<_> = named.filter(|path| !path.is_empty()).collect();
        self.diffs.extend(diffs);
        if !paths.is_empty() {
            self.paths = paths;
        }
    }

    pub fn request(&self, spec: &SessionSpec) -> Request {
        let tool = owned(&json!(self.kind)).unwrap_or_default();
        let title = self.title.clone().unwrap_or_else(|| tool.clone());
        let mut paths: Vec<_> =
            self.paths.iter().map(|path| absolute(&spec.folder, path)).collect();
        paths.sort();
        paths.dedup();
        let action = match (self.kind, self.command.clone()) {
            (ToolKind::Execute, Some(line)) => {
                Action::Command { command: line.trim_start_matches(plugin::PREFIX).to_owned() }
            }
            // Gemini CLI sends no input, and its title is the command, whole.
            (ToolKind::Execute, None) if spec.agent.dialect == Dialect::Gemini => {
                Action::Command { command: title }
            }
            (ToolKind::Edit | ToolKind::Delete | ToolKind::Move, _) if !paths.is_empty() => {
                let placed = |(path, change): (&String, &Change)| {
                    (absolute(&spec.folder, path), change.clone())
                };
                let mut changes: BTreeMap<_, _> = self.diffs.iter().map(placed).collect();
                if let ([path], Some(change)) = (paths.as_slice(), &self.change) {
                    changes.insert(path.clone(), change.clone());
                }
                Action::Edit { paths, changes }
            }
            (ToolKind::Read | ToolKind::Search, _) if !paths.is_empty() => Action::Read { paths },
            (ToolKind::Fetch, _) => Action::Web { target: self.target.clone().unwrap_or(title) },
            _ => Action::Other { title },
        };
        let told = self.explanation.as_deref().filter(|_| spec.agent.dialect == Dialect::Gemini);
        let cwd = self.cwd.as_deref().or(told.and_then(folder_in));
        Request { tool, action, cwd: absolute(&spec.folder, cwd.unwrap_or_default()) }
    }
}

fn diff(part: &ToolCallContent) -> Option<(String, Change)> {
    let ToolCallContent::Diff(Diff { path, old_text, new_text, .. }) = part else { return None };
    let change = match old_text.clone().filter(|old| !old.is_empty()) {
        Some(old) => Change::Replace { old, new: new_text.clone(), all: false },
        None => Change::Write(new_text.clone()),
    };
    Some((path.display().to_string(), change))
}

fn words(part: &ToolCallContent) -> Option<String> {
    let ToolCallContent::Content(part) = part else { return None };
    let ContentBlock::Text(content) = &part.content else { return None };
    Some(content.text.clone())
}

/// Gemini CLI names a command's folder only here: `[in DIR] (DESCRIPTION) [background]`.
fn folder_in(explanation: &str) -> Option<&str> {
    let rest = explanation.trim_end_matches(" [background]").strip_prefix("[in ")?;
    rest.split_once("] (").map(|(folder, _)| folder).or_else(|| rest.strip_suffix(']'))
}

/// A command is a line, or an argv.
fn command(value: &Value) -> Option<String> {
    let Some(argv) = value.as_array() else { return owned(value) };
    let argv: Option<Vec<&str>> = argv.iter().map(Value::as_str).collect();
    Some(unwrap_shell(&shlex::try_join(argv?).ok()?))
}
