//! The shim with no `trycored` beside it, as after half an installation.

#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::process::{Command, Output, Stdio};

fn run_alone(args: &[&str]) -> Output {
    let built = Path::new(env!("CARGO_BIN_EXE_trycore"));
    let name = format!("alone-{}-{}", std::process::id(), args.join("-"));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    // The folder is a repository of its own, or else the project's daemon could answer.
    std::fs::create_dir_all(folder.join(".git")).unwrap();
    std::fs::write(folder.join(".git/HEAD"), "ref: refs/heads/main").unwrap();
    let shim = folder.join(built.file_name().unwrap());
    std::fs::hard_link(built, &shim).unwrap();
    let mut command = Command::new(shim);
    command.args(args).current_dir(&folder).env_remove("CLAUDE_PROJECT_DIR").stdin(Stdio::null());
    let output = command.output().unwrap();
    std::fs::remove_dir_all(folder).unwrap();
    output
}

#[test]
fn a_verb_fails_and_names_the_missing_program() {
    let output = run_alone(&["status"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("trycored"));
}

#[test]
fn a_tool_call_is_left_to_the_person() {
    let output = run_alone(&["hook", "PreToolUse"]);
    let answer: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(0));
    assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "ask");
}

#[test]
fn the_stop_hook_lets_the_agent_stop() {
    let output = run_alone(&["hook", "Stop"]);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(0), 0));
}
