//! Puts an agent's permission request to the guards, as its hook would have put the tool call.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;
use trycore_agents::{Action, Change, Judge, Request, Ruling};
use trycore_guards::{BadInput, ToolCall};
use trycore_proto::authority::INSIDE_RUN_VARIABLE;
use trycore_proto::local::Caller;
use trycore_worker::agent::Agent;
use trycore_worker::background;
use trycore_worker::hooks::{Case, unjudged};
use trycore_worker::worktrees::Worktrees;

/// The guards of `agent`, for work in the worktree at `root`: its own, or a task's in its run.
pub fn guards(
    worktrees: Arc<Worktrees>,
    agent: Arc<Agent>,
    caller: Caller,
    root: PathBuf,
) -> Judge {
    let in_run = worktrees.confiner(&root).is_some() || caller.var(INSIDE_RUN_VARIABLE).is_some();
    Arc::new(move |request| {
        let judge = |call| {
            let (agent, caller, root) = (agent.clone(), caller.clone(), root.clone());
            let case = Case { call, agent, caller, root, cwd: request.cwd.clone(), in_run };
            let case = case.informed(&worktrees);
            match case.glance() {
                Some(ruling) => case.close(&worktrees, ruling),
                None => {
                    background::wait_for(case.weigh(worktrees.clone())).unwrap_or_else(unjudged)
                }
            }
        };
        strictest(calls(request).into_iter().map(|call| call.map_or_else(unjudged, judge)))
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
        Action::Read { paths } => vec![ToolCall::from_hook("Read", &json!({ "paths": paths }))],
        Action::Web { .. } | Action::Other { .. } => Vec::new(),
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
