//! A repository with the harness's layout. Each of its scripts only says that it ran.

use std::fs;

use serde_json::{Value, json};
use trycore_tests::fake_hub::FakeHub;
use trycore_tests::sandbox::{Args, Output, Repo, Sandbox, fixture};

use crate::support::*;

pub const STATE: &str = ".claude/state/build-state.json";
pub const OUTBOX: &str = ".claude/state/outbox";
/// The epic of the state file's active slice.
pub const EPIC: &str = "EP-EVO-004";
pub const OTHER_TOOLS_GUARD: &str = "$CLAUDE_PROJECT_DIR/.claude/hooks/other/gitflow-guard.sh";

const HOOKS: [(&str, &str, &[&str]); 7] = [
    ("SessionStart", "startup|clear|compact", &["session-start", "load-build-state"]),
    ("PreToolUse", "Bash", &["gitflow-guard", "destructive-guard"]),
    ("PreToolUse", "Write|Edit", &["stack-guard", "scaffold-guard", "design-source-guard"]),
    ("PostToolUse", "Write|Edit", &["lint-typecheck", "coherence-flag", "event-emitter"]),
    ("PostToolUse", "Bash|Edit|Write", &["context-monitor"]),
    ("Stop", ".*", &["build-gate-check", "reflect-nudge", "release-gate-nudge"]),
    ("Stop", ".*", &["dual-compare", "context-monitor", "session-stop"]),
];
const OTHER_SCRIPTS: [&str; 5] =
    ["slice-ops", "release-ops", "context-sync", "heartbeat", "statusline-bridge"];

pub fn hook_scripts() -> impl Iterator<Item = &'static str> {
    HOOKS.into_iter().flat_map(|(_, _, names)| names.iter().copied())
}

pub fn command(name: &str) -> String {
    format!("\"${{CLAUDE_PLUGIN_ROOT:-$CLAUDE_PROJECT_DIR/.claude}}/hooks/build/{name}.sh\"")
}

pub fn script_path(name: &str) -> String {
    format!(".claude/hooks/build/{name}.sh")
}

#[track_caller]
pub fn script(repo: &Repo, name: &str, args: impl Args) -> Output {
    repo.program(repo.path(script_path(name)), args).run()
}

pub fn repo_in(mode: &str) -> Sandbox {
    let repo = Sandbox::new();
    for name in hook_scripts().chain(OTHER_SCRIPTS) {
        let text = format!("#!/usr/bin/env bash\nset -euo pipefail\necho \"old {name} $*\"\n");
        write_program(&repo, script_path(name), &text);
    }
    repo.write_json(SETTINGS, &settings());
    repo.write_json(CONFIG, &json!({"boundaries": ["api"], "runtime": {"mode": mode}}));
    repo.write(".claude/.build-harness-version", "0.11.0\r\n");
    repo.write(".gitignore", ".claude/state/\n");
    repo.commit_all("Install the harness");
    repo.write(STATE, fs::read(fixture("state/build-state.json")).unwrap());
    repo
}

fn settings() -> Value {
    let handler = |command: String| json!({"type": "command", "command": command});
    let other_tool = json!({"matcher": "Bash", "hooks": [handler(OTHER_TOOLS_GUARD.into())]});
    let mut hooks =
        json!({"SessionStart": [], "PreToolUse": [other_tool], "PostToolUse": [], "Stop": []});
    for (event, matcher, names) in HOOKS {
        let handlers: Vec<_> = names.iter().map(|name| handler(command(name))).collect();
        hooks[event].as_array_mut().unwrap().push(json!({"matcher": matcher, "hooks": handlers}));
    }
    json!({"hooks": hooks, "statusLine": handler(command("statusline-bridge"))})
}

/// Gives the clone credentials for `hub`, and returns the token.
pub fn enrol(repo: &Repo, hub: &FakeHub) -> String {
    let token = hub.token_for("ada");
    let credentials = json!({"runtime_url": hub.url(), "project_token": token, "agent_key": "ada"});
    repo.write_json(CREDENTIALS, &credentials);
    token
}

/// Queues an event as the harness does, and returns its id. `number` is its place in the queue.
pub fn queue(repo: &Repo, number: u32, mut event: Value) -> String {
    let id = uuid::Uuid::new_v4().to_string();
    event["client_event_id"] = json!(id);
    repo.write_json(format!("{OUTBOX}/20260301000000{number:06}-{id}.json"), &event);
    id
}

/// The events in the old outbox, in the order in which the harness would send them.
pub fn queued(repo: &Repo) -> Vec<Value> {
    let entries = fs::read_dir(repo.path(OUTBOX)).into_iter().flatten().map(Result::unwrap);
    let is_event = |name: &String| name.ends_with(".json") && !name.starts_with('.');
    let names = entries.map(|entry| entry.file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(is_event).collect();
    names.sort();
    names.iter().map(|name| repo.read_json(format!("{OUTBOX}/{name}"))).collect()
}
