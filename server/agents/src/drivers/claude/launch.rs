//! Claude Code's flags and variables.

use std::path::Path;

use serde_json::{Value, json};
use trycore_base::process::Secret;
use trycore_base::text::shell_word;

use crate::drivers::Launch;
use crate::{Action, SessionSpec};

/// An `ask` rule beats any `allow` rule in the person's or the repository's settings.
const ALWAYS_ASKED: &[&str] = &[
    "Bash",
    "PowerShell",
    "Monitor",
    "Edit",
    "Write",
    "NotebookEdit",
    "WebFetch",
    "WebSearch",
    "EnterWorktree",
    "mcp__*",
];

pub fn configure(spec: &SessionSpec, session_id: &str, launch: &mut Launch) {
    let mut settings = json!({
        "permissions": { "ask": ALWAYS_ASKED },
        "sandbox": { "autoAllowBashIfSandboxed": false },
    });
    if spec.shell.is_some() {
        // Only Bash's commands can be given to the shell, and it is a sandbox already.
        settings["permissions"]["deny"] = json!(["PowerShell"]);
        settings["sandbox"]["enabled"] = json!(false);
    }
    if let Some(url) = &spec.base_url {
        // The `env` of a settings file beats the process's.
        settings["env"] = json!({ "ANTHROPIC_BASE_URL": url });
    }
    let fixed = [
        "--verbose",
        "--input-format=stream-json",
        "--output-format=stream-json",
        "--include-partial-messages",
        "--permission-prompt-tool=stdio",
        "--permission-mode=default",
        // It schedules a prompt without asking, and the job would outlive the turn.
        "--disallowedTools=AskUserQuestion,CronCreate",
    ];
    launch.args.extend(fixed.map(str::to_owned));
    launch.flag("settings", Some(settings));
    launch.flag(if spec.resume.is_some() { "resume" } else { "session-id" }, Some(session_id));
    launch.flag("model", spec.model.as_ref());
    launch.flag("effort", spec.effort.as_ref());
    launch.flag("max-budget-usd", spec.ceiling.usd);
    launch.variable("ANTHROPIC_BASE_URL", spec.base_url.as_deref());
    launch.variable("ANTHROPIC_API_KEY", spec.key.as_ref().map(Secret::expose));

    let environment = &mut launch.environment;
    if spec.key.is_some() {
        // Otherwise a key in a settings file wins, and goes to the profile's address.
        environment.set("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "1");
        environment.remove("ANTHROPIC_AUTH_TOKEN");
        environment.remove("CLAUDE_CODE_OAUTH_TOKEN");
    }
    environment.set("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1");
    // A request does not say where its command would run, so each must start in the folder.
    environment.set("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "1");
    if environment.get("CLAUDE_CODE_MAX_RETRIES").is_none() {
        // Its own ten retries take three minutes, even for a wrong key.
        environment.set("CLAUDE_CODE_MAX_RETRIES", "4");
    }
}

/// The input with which a tool runs its command in `shell`. Claude Code's own variables for a shell
/// would also confine its hooks and its notes, and a settings file could undo them.
pub fn through(shell: &Path, action: &Action, request: &Value) -> Option<Value> {
    let Action::Command { command } = action else { return None };
    let line = format!("{} -c {}", shell_word(&shell.to_string_lossy()), shell_word(command));
    let mut input = request["input"].clone();
    input["command"] = json!(line);
    Some(input)
}
