//! A tool call of an ACP agent, pieced together from its updates.

use serde_json::Value;

use crate::drivers::{absolute, items, owned, unwrap_shell};
use crate::{Action, Dialect, Request, SessionSpec};

#[derive(Clone, Debug, Default)]
pub struct ToolCall {
    pub is_announced: bool,
    kind: Option<String>,
    title: Option<String>,
    command: Option<String>,
    cwd: Option<String>,
    target: Option<String>,
    content: Option<String>,
    paths: Vec<String>,
}

impl ToolCall {
    pub fn absorb(&mut self, update: &Value) {
        let input = &update["rawInput"];
        let first = |keys: &[&str]| keys.iter().find_map(|key| owned(&input[key]));
        let diffs = || items(&update["content"]).filter(|part| part["type"] == "diff");
        let new_text = diffs().filter_map(|diff| owned(&diff["newText"])).reduce(|a, b| a + &b);
        // OpenCode's question about an outside folder has the kind "other", whatever the tool.
        let kind = owned(&update["kind"]).filter(|kind| kind != "other");
        let changes = [
            (&mut self.kind, kind),
            (&mut self.title, owned(&update["title"])),
            (&mut self.command, command(&input["command"])),
            (&mut self.cwd, first(&["workdir", "cwd"])),
            (&mut self.target, first(&["url", "query"])),
            (&mut self.content, new_text.or_else(|| first(&["content", "newString"]))),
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
                Action::Edit { paths, content: self.content.clone() }
            }
            ("read" | "search", _) if !paths.is_empty() => Action::Read { paths },
            ("fetch", _) => Action::Web { target: self.target.clone().unwrap_or(title) },
            _ => Action::Other { title },
        };
        let cwd = absolute(&spec.folder, self.cwd.as_deref().unwrap_or_default());
        Request { tool, action, cwd }
    }
}

/// A command is a line, or an argv.
fn command(value: &Value) -> Option<String> {
    let Some(argv) = value.as_array() else { return owned(value) };
    let argv: Option<Vec<&str>> = argv.iter().map(Value::as_str).collect();
    Some(unwrap_shell(&shlex::try_join(argv?).ok()?))
}
