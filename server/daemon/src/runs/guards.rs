//! Puts an agent's permission request to the guards, as its hook would have put the tool call.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;
use trycore_agents::{Action, Change, Judge, Request, Ruling};
use trycore_guards::{BadInput, ToolCall};
use trycore_proto::local::Caller;
use trycore_worker::agent::Agent;
use trycore_worker::hooks::{Scene, unjudged};

/// The guards of `agent`, for work in the worktree at `root`: its own, or a task's in its run.
pub fn guards(agent: Arc<Agent>, caller: Caller, root: PathBuf) -> Judge {
    Arc::new(move |request| {
        let scene = Scene { view: &agent.view, caller: &caller, root: &root, cwd: &request.cwd };
        let judge = |call: Result<_, _>| call.map_or_else(unjudged, |call| scene.judge(&call));
        strictest(calls(request).into_iter().map(judge))
    })
}

fn strictest(verdicts: impl Iterator<Item = Ruling>) -> Ruling {
    let mut doubt = None;
    for verdict in verdicts {
        match verdict {
            Ruling::Deny(_) => return verdict,
            Ruling::Ask(reason) => doubt = doubt.or(Some(reason)),
            Ruling::Allow => {}
        }
    }
    doubt.map_or(Ruling::Allow, Ruling::Ask)
}

fn calls(request: &Request) -> Vec<Result<ToolCall, BadInput>> {
    match &request.action {
        Action::Command { command } => {
            let shell = if request.tool == "PowerShell" { "PowerShell" } else { "Bash" };
            vec![ToolCall::from_hook(shell, &json!({ "command": command }))]
        }
        Action::Edit { paths, changes } => {
            paths.iter().map(|path| edit(path, changes.get(path))).collect()
        }
        Action::Read { .. } | Action::Web { .. } | Action::Other { .. } => Vec::new(),
    }
}

fn edit(path: &Path, change: Option<&Change>) -> Result<ToolCall, BadInput> {
    let name = path.to_string_lossy();
    let (tool, input) = match change {
        Some(Change::Write(text)) => ("Write", json!({ "path": name, "content": text })),
        Some(Change::Replace { old, new, all }) => {
            ("Edit", json!({ "path": name, "oldString": old, "newString": new, "replaceAll": all }))
        }
        // A patch cannot name a file with a line break in its name.
        Some(_) if name.contains('\n') => return Ok(ToolCall::edit(path)),
        Some(Change::Hunks(hunks)) => {
            ("apply_patch", json!(format!("*** Update File: {name}\n{hunks}")))
        }
        Some(Change::Delete) => ("apply_patch", json!(format!("*** Delete File: {name}"))),
        None => return Ok(ToolCall::edit(path)),
    };
    ToolCall::from_hook(tool, &input)
}
