//! Copilot CLI runs the hooks in Claude Code's settings without their `args`, and denies a tool
//! call whose hook fails. So `trycore` alone, given a hook's payload, is that hook.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use trycore_base::files;
use trycore_proto::call::{Call, Route};
use trycore_proto::local::{HookEvent, Reply};

use super::relay;

/// A script's stdin may stay open and silent, and `trycore` must still print its help.
const PATIENCE: Duration = Duration::from_secs(2);

/// None if stdin holds no hook's payload.
pub fn answer() -> Option<Reply> {
    let payload = piped()?;
    let fields: Value = serde_json::from_str(&payload).ok()?;
    let event: HookEvent = fields["hook_event_name"].as_str()?.parse().ok()?;
    let route = Route::Hook(event);
    let reply = match Call::gather(route, &[]) {
        Ok(call) => relay::deliver(Call { body: payload.into_bytes(), ..call }),
        Err(cause) => route.unanswered(&cause),
    };
    Some(in_copilots_terms(reply))
}

fn piped() -> Option<String> {
    if io::stdin().is_terminal() {
        return None;
    }
    let (sender, text) = mpsc::channel();
    thread::spawn(move || sender.send(files::read_text(Path::new("-")).ok()).ok());
    text.recv_timeout(PATIENCE).ok()?
}

/// Copilot CLI drops the reason of an exit 2, and looks for context at the top of the object.
fn in_copilots_terms(reply: Reply) -> Reply {
    if reply.code == 2 {
        let denial = json!({ "hookSpecificOutput": {
            "hookEventName": HookEvent::PreToolUse,
            "permissionDecision": "deny",
            "permissionDecisionReason": reply.stderr.trim_end(),
        }});
        return Reply::out(format!("{denial}\n"));
    }
    let mut output: Value = serde_json::from_str(&reply.stdout).unwrap_or_default();
    let Some(context) = output.pointer("/hookSpecificOutput/additionalContext").cloned() else {
        return reply;
    };
    output["additionalContext"] = context;
    Reply { stdout: format!("{output}\n"), ..reply }
}
