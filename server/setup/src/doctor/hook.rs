//! Whether the hook that is installed really denies. An agent CLI runs the tool when it does not.

use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use trycore_base::{files, text};
use trycore_guards::{Policy, Ruling, ToolCall};
use trycore_worker::hooks::Scene;

use super::Check;
use crate::init;

const NAME: &str = "hook";
const PATIENCE: Duration = Duration::from_secs(10);

pub async fn installed_hooks(scene: &Scene<'_>) -> Vec<Check> {
    let commands = init::installed_guard_commands(&scene.view.layout);
    if commands.is_empty() {
        return vec![Check::fail(
            NAME,
            "no PreToolUse hook of trycore is installed",
            "Run `trycore init`.",
        )];
    }
    let policy = (*scene.view.settings.policy()).clone().unwrap_or_else(|_| Policy::default());
    let protected = policy.protected_branches().first().map_or("main", String::as_str);
    let push = format!("git push origin {}", text::shell_word(protected));
    let expected = scene.judge(&ToolCall::shell(&push));
    let payload = json!({
        "hook_event_name": "PreToolUse",
        "cwd": scene.root,
        "tool_name": "Bash",
        "tool_input": { "command": push },
    });
    let mut checks = Vec::new();
    for (file, argv) in commands {
        let named = format!("`{}` in {}", argv.join(" "), file.display());
        let settings: Value = files::read_json(&file).ok().flatten().unwrap_or_default();
        checks.push(match run(&argv, scene.root, &payload).await {
            _ if settings["disableAllHooks"] == true => Check::fail(
                NAME,
                format!("{named} is switched off"),
                "Remove disableAllHooks from that file.",
            ),
            Ok(output) => compare(&named, &expected, &output),
            Err(cause) => Check::fail(
                NAME,
                format!("{named} cannot run, so nothing is denied: {cause}"),
                "Put trycore on the PATH that the agent has, or run `trycore init --local`.",
            ),
        });
    }
    checks
}

fn compare(named: &str, expected: &Ruling, output: &Output) -> Check {
    let (stdout, stderr) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    match (expected, output.status.code()) {
        // A shell that cannot find its script exits 2 as well, so the reason must be ours.
        (Ruling::Deny(reason), Some(2))
            if stderr.contains(reason.lines().next().unwrap_or_default()) =>
        {
            Check::pass(NAME, format!("{named} denies a push to a protected branch"))
        }
        (Ruling::Ask(_), Some(0)) if stdout.contains("\"ask\"") => {
            Check::pass(NAME, format!("{named} asks, as the policy says"))
        }
        (Ruling::Allow, Some(0)) => {
            Check::pass(NAME, format!("{named} runs; the policy has the git-flow guard off"))
        }
        _ => Check::fail(
            NAME,
            format!(
                "{named} did not deny a push to a protected branch ({}) {}",
                output.status,
                text::excerpt(&stderr)
            ),
            "Run `trycore init` again.",
        ),
    }
}

async fn run(argv: &[String], root: &Path, payload: &Value) -> std::io::Result<Output> {
    let mut words =
        argv.iter().map(|word| word.replace("${CLAUDE_PROJECT_DIR}", &root.to_string_lossy()));
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).current_dir(root).env("CLAUDE_PROJECT_DIR", root).kill_on_drop(true);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // A command that reads nothing is judged by its exit.
        let _ = stdin.write_all(payload.to_string().as_bytes()).await;
    }
    tokio::time::timeout(PATIENCE, child.wait_with_output()).await?
}
