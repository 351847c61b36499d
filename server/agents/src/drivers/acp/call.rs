//! A tool call of an ACP agent, pieced together from its updates.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::drivers::{absolute, change, items, owned, unwrap_shell};
use crate::{Action, Change, Dialect, Request, SessionSpec};

#[derive(Clone, Debug, Default)]
pub struct ToolCall {
    pub is_announced: bool,
    kind: Option<String>,
    title: Option<String>,
    command: Option<String>,
    cwd: Option<String>,
    target: Option<String>,
    paths: Vec<String>,
    diffs: BTreeMap<String, Change>,
    /// From the tool's own input, which says more than a diff: whether it replaces all.
    change: Option<Change>,
}

impl ToolCall {
    pub fn absorb(&mut self, update: &Value) {
        let input = &update["rawInput"];
        let first = |keys: &[&str]| keys.iter().find_map(|key| owned(&input[key]));
        let diffs = || items(&update["content"]).filter(|part| part["type"] == "diff");
        self.diffs.extend(diffs().filter_map(read_diff));
        self.change = change(input).or(self.change.take());
        // OpenCode's question about an outside folder has the kind "other", whatever the tool.
        let kind = owned(&update["kind"]).filter(|kind| kind != "other");
        let changes = [
            (&mut self.kind, kind),
            (&mut self.title, owned(&update["title"])),
            (&mut self.command, command(&input["command"])),
            (&mut self.cwd, first(&["workdir", "cwd"])),
            (&mut self.target, first(&["url", "query"])),
        ];
        for (known, new) in changes {
            *known = new.or(known.take());
        }
        let located = items(&update["locations"]).chain(diffs()).map(|place| &place["path"]);
        let patched =
            items(&input["files"]).flat_map(|file| [&file["filePath"], &file["movePath"]]);
        let paths: Vec<_> = located.chain(patched).filter_map(owned).collect();
        if !paths.is_empty() {
            self.paths = paths;
        }
    }

    pub fn request(&self, spec: &SessionSpec) -> Request {
        let tool = self.kind.clone().unwrap_or_else(|| "other".to_owned());
        let title = self.title.clone().unwrap_or_else(|| tool.clone());
        let mut paths: Vec<_> =
            self.paths.iter().map(|path| absolute(&spec.folder, path)).collect();
        paths.sort();
        paths.dedup();
        let action = match (tool.as_str(), self.command.clone()) {
            ("execute", Some(command)) => Action::Command { command },
            // Gemini CLI sends no input, and its title is the command, whole.
            ("execute", None) if spec.agent.dialect == Dialect::Gemini => {
                Action::Command { command: title }
            }
            ("edit" | "delete" | "move", _) if !paths.is_empty() => {
                let placed = |(path, change): (&String, &Change)| {
                    (absolute(&spec.folder, path), change.clone())
                };
                let mut changes: BTreeMap<_, _> = self.diffs.iter().map(placed).collect();
                if let ([path], Some(change)) = (paths.as_slice(), &self.change) {
                    changes.insert(path.clone(), change.clone());
                }
                Action::Edit { paths, changes }
            }
            ("read" | "search", _) if !paths.is_empty() => Action::Read { paths },
            ("fetch", _) => Action::Web { target: self.target.clone().unwrap_or(title) },
            _ => Action::Other { title },
        };
        let cwd = absolute(&spec.folder, self.cwd.as_deref().unwrap_or_default());
        Request { tool, action, cwd }
    }
}

fn read_diff(diff: &Value) -> Option<(String, Change)> {
    let new = diff["newText"].as_str()?.to_owned();
    let change = match owned(&diff["oldText"]) {
        Some(old) => Change::Replace { old, new, all: false },
        None => Change::Write(new),
    };
    Some((owned(&diff["path"])?, change))
}

/// A command is a line, or an argv.
fn command(value: &Value) -> Option<String> {
    let Some(argv) = value.as_array() else { return owned(value) };
    let argv: Option<Vec<&str>> = argv.iter().map(Value::as_str).collect();
    Some(unwrap_shell(&shlex::try_join(argv?).ok()?))
}
