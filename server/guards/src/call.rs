//! Tool calls, as the agent CLIs report them to a hook.

use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use crate::action::{Action, Change, Edit, Replacement};
use crate::limits::{Effort, Limit};
use crate::secrets::{UncommittedSecrets, may_be_secret};
use crate::shell::{self, Dialect, State};
use crate::text::Text;
use crate::{Context, patch, paths};

/// Claude Code's matcher for the tools that are guarded.
pub const TOOL_MATCHER: &str =
    "Bash|PowerShell|Monitor|Write|Edit|MultiEdit|NotebookEdit|Read|Grep";

#[derive(Clone, Debug)]
pub struct ToolCall {
    kind: Kind,
    variables: Vec<(String, String)>,
    uncommitted: UncommittedSecrets,
}

#[derive(Clone, Debug)]
enum Kind {
    Shell { dialect: Dialect, command: String, dir: Option<String> },
    Edits(Vec<(PathBuf, Change)>),
    Reads(Vec<String>),
    OverLimit(Limit),
}

#[derive(Debug, thiserror::Error)]
#[error("the input of the {tool} tool has no text in \"{field}\"")]
pub struct BadInput {
    tool: String,
    field: &'static str,
}

impl ToolCall {
    fn of(kind: Kind) -> ToolCall {
        ToolCall { kind, variables: Vec::new(), uncommitted: UncommittedSecrets::default() }
    }

    /// Tells it a variable of the agent's environment.
    pub fn with_variable(mut self, name: &str, value: &str) -> ToolCall {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Tells it what `git add -A` would find, which it then need not look for.
    pub fn with_uncommitted(self, uncommitted: UncommittedSecrets) -> ToolCall {
        ToolCall { uncommitted, ..self }
    }

    pub fn shell(command: &str) -> ToolCall {
        ToolCall::of(Kind::Shell { dialect: Dialect::Bash, command: command.to_owned(), dir: None })
    }

    pub fn powershell(command: &str) -> ToolCall {
        let command = command.to_owned();
        ToolCall::of(Kind::Shell { dialect: Dialect::PowerShell, command, dir: None })
    }

    /// An edit whose content is not known.
    pub fn edit(path: &Path) -> ToolCall {
        ToolCall::of(Kind::Edits(vec![(path.to_owned(), Change::Unknown)]))
    }

    /// A call of Claude Code, Codex, Copilot CLI, Gemini CLI or OpenCode. A tool that is not guarded
    /// gives a call that is always allowed.
    pub fn from_hook(tool_name: &str, tool_input: &Value) -> Result<ToolCall, BadInput> {
        let input = Input { tool: tool_name, fields: tool_input };
        let kind = match tool_name {
            "Bash" | "bash" | "shell" | "local_shell" | "shell_command" | "exec_command"
            | "run_shell_command" => input.shell(Dialect::Bash)?,
            "Monitor" if tool_input.get("command").is_some() => input.shell(Dialect::Bash)?,
            "PowerShell" => input.shell(Dialect::PowerShell)?,
            "Write" | "write" | "write_file" => input.edit(
                input
                    .text(&["content", "file_text"])
                    .map_or(Change::Unknown, |c| Change::Write(c.into())),
            )?,
            // Copilot CLI reports its `apply_patch` so.
            "Edit" if tool_input.is_string() => input.patch()?,
            "Edit" | "edit" | "MultiEdit" | "replace" | "NotebookEdit" => {
                input.edit(input.replacements().map_or(Change::Unknown, Change::Replace))?
            }
            "apply_patch" => input.patch()?,
            "Read" | "read" | "read_file" | "read_many_files" => Kind::Reads(input.files_read()),
            "Grep" if tool_input["output_mode"] == "content" => Kind::Reads(input.files_read()),
            _ => Kind::Edits(Vec::new()),
        };
        Ok(ToolCall::of(kind))
    }

    pub(crate) fn actions(&self, context: &Context, effort: Effort) -> Vec<Action> {
        let too_many = || vec![Action::OverLimit(Limit::Actions)];
        match &self.kind {
            Kind::Shell { dialect, command, dir } => {
                let cwd = paths::join(context.cwd, dir.as_deref().unwrap_or_default());
                let mut state = State::new(cwd);
                for (name, value) in &self.variables {
                    state.set(name, [Text::from(value.as_str())]);
                }
                state.disk_mut().uncommitted = Rc::new(self.uncommitted.clone());
                shell::follow(command, *dialect, state, context, effort)
            }
            Kind::OverLimit(limit) => vec![Action::OverLimit(*limit)],
            Kind::Reads(files) if files.len() > effort.actions() => too_many(),
            Kind::Edits(edits) if edits.len() > effort.actions() => too_many(),
            Kind::Reads(files) => {
                let named = files.iter().map(|file| paths::join(context.cwd, file));
                let secret = |path: PathBuf| {
                    [paths::real(&path), path].into_iter().find(|path| may_be_secret(path))
                };
                named.filter_map(secret).map(Action::Read).collect()
            }
            Kind::Edits(edits) => {
                let action = |(path, change): &(PathBuf, Change)| {
                    let path = paths::real(&paths::join(context.cwd, &path.to_string_lossy()));
                    Action::Edit(Edit { path, change: change.clone(), by_shell: false })
                };
                edits.iter().map(action).collect()
            }
        }
    }
}

/// The command, or the files and never their content. Nothing for a tool that is not guarded.
impl fmt::Display for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.kind {
            Kind::Shell { command, .. } => f.write_str(command),
            Kind::OverLimit(_) => f.write_str("apply a long patch"),
            Kind::Reads(files) => write!(f, "read {}", files.join(", ")),
            Kind::Edits(edits) => edits.iter().enumerate().try_for_each(|(at, (path, _))| {
                write!(f, "{} {}", if at == 0 { "edit" } else { "," }, path.display())
            }),
        }
    }
}

struct Input<'a> {
    tool: &'a str,
    fields: &'a Value,
}

impl<'a> Input<'a> {
    /// The first of the fields that holds text. The CLIs name the same thing differently.
    fn text(&self, names: &[&'static str]) -> Result<&'a str, BadInput> {
        let found = names.iter().find_map(|name| self.fields.get(name)?.as_str());
        found.ok_or_else(|| BadInput { tool: self.tool.to_owned(), field: names[0] })
    }

    fn shell(&self, dialect: Dialect) -> Result<Kind, BadInput> {
        let command = match self.argument_list() {
            Some(words) => words.into_iter().map(shell::quoted).collect::<Vec<_>>().join(" "),
            None => self.text(&["command", "cmd"])?.to_owned(),
        };
        let dir = self.text(&["workdir", "dir_path", "directory"]).ok().map(str::to_owned);
        Ok(Kind::Shell { dialect, command, dir })
    }

    fn argument_list(&self) -> Option<Vec<&'a str>> {
        self.fields.get("command")?.as_array()?.iter().map(Value::as_str).collect()
    }

    /// The files and patterns that a reading tool is given, singly or in lists.
    fn files_read(&self) -> Vec<String> {
        let fields = ["file_path", "absolute_path", "filePath", "path", "paths", "include", "glob"];
        let values = fields.into_iter().filter_map(|name| self.fields.get(name));
        let items =
            values.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        items.filter_map(Value::as_str).map(String::from).collect()
    }

    fn patch(&self) -> Result<Kind, BadInput> {
        let named = || self.text(&["command", "input", "patch", "patchText"]);
        let patch = self.fields.as_str().map_or_else(named, Ok)?;
        Ok(patch::changes(patch).map_or_else(Kind::OverLimit, Kind::Edits))
    }

    fn edit(&self, change: Change) -> Result<Kind, BadInput> {
        let path = self.text(&["file_path", "notebook_path", "filePath", "path"])?;
        Ok(Kind::Edits(vec![(path.into(), change)]))
    }

    fn replacements(&self) -> Option<Vec<Replacement>> {
        let edits = self.fields.get("edits").and_then(Value::as_array);
        let edits = edits.map_or(std::slice::from_ref(self.fields), Vec::as_slice);
        edits.iter().map(|fields| Input { fields, ..*self }.replacement()).collect()
    }

    fn replacement(&self) -> Option<Replacement> {
        let flags = ["replace_all", "replaceAll", "allow_multiple"];
        let several = self.fields["expected_replacements"].as_u64() > Some(1);
        Some(Replacement {
            old: self.text(&["old_string", "oldString", "old_str"]).ok()?.to_owned(),
            new: self.text(&["new_string", "newString", "new_str"]).ok()?.to_owned(),
            all: several || flags.iter().any(|flag| self.fields[flag] == true),
        })
    }
}
