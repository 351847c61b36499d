//! Tables of commands with model-labelled verdicts.
//!
//! In `tests/cases`, a case is a verdict and a command, which goes on in lines that start with
//! `    | `. A line that starts with `@` prepares the project for the cases after it.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::json;
use trycore_guards::{ToolCall, explain};

use crate::project::Project;

pub const TABLES: [&str; 5] = [
    include_str!("../cases/shell.txt"),
    include_str!("../cases/git.txt"),
    include_str!("../cases/effects.txt"),
    include_str!("../cases/powershell.txt"),
    include_str!("../cases/everyday.txt"),
];

#[test]
fn the_shell_is_followed() {
    check(TABLES[0]);
}

#[test]
fn git_is_understood() {
    check(TABLES[1]);
}

#[test]
fn other_effects_are_seen() {
    check(TABLES[2]);
}

#[test]
fn powershell_is_followed() {
    check(TABLES[3]);
}

#[test]
fn everyday_lines_get_their_verdicts() {
    check(TABLES[4]);
}

#[test]
fn losses_are_found() {
    check(include_str!("../cases/losses.txt"));
}

#[test]
fn two_hundred_harmless_commands_pass() {
    let table = include_str!("../cases/harmless.txt");
    assert_eq!(entries(table).iter().filter(|(verdict, _)| *verdict == "allow").count(), 200);
    check(table);
}

#[test]
fn secrets_are_kept() {
    check(include_str!("../cases/secrets.txt"));
}

#[test]
fn settings_decide_what_a_command_does() {
    check(include_str!("../cases/settings.txt"));
}

#[test]
fn reftables_are_read() {
    let usage = std::process::Command::new("git").args(["init", "-h"]).output().unwrap();
    if [usage.stdout, usage.stderr]
        .iter()
        .any(|text| String::from_utf8_lossy(text).contains("ref-format"))
    {
        return check(include_str!("../cases/reftable.txt"));
    }
    assert!(std::env::var_os("TRYCORE_REQUIRE_PROGRAMS").is_none(), "git 2.45 or later is needed");
    eprintln!("skipped: git 2.45 or later is needed");
}

#[test]
fn the_gitflow_fixture_is_met() {
    #[derive(Deserialize)]
    struct Case {
        id: String,
        branch: String,
        other_branch: Option<String>,
        command: String,
        expect: String,
    }

    let mut projects = HashMap::new();
    for line in include_str!("../../../../tests/fixtures/gitflow-cases.jsonl").lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        let project = projects.entry((case.branch, case.other_branch));
        let project = project.or_insert_with_key(|(own, other)| {
            let project = Project::on(own);
            other.iter().for_each(|branch| project.add_repo("../other", branch));
            project
        });
        let verdict = project.shell(&case.command);
        assert_eq!(verdict.name(), case.expect, "{}: {verdict:?}", case.id);
    }
}

/// Each entry's first word, and the rest of it.
pub fn entries(table: &str) -> Vec<(&str, String)> {
    let mut entries: Vec<(&str, String)> = Vec::new();
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match (line.strip_prefix("    | "), entries.last_mut(), line.split_once(' ')) {
            (Some(more), Some((_, command)), _) => command.extend(["\n", more]),
            (None, _, Some((word, rest))) => entries.push((word, rest.trim_start().to_owned())),
            _ => panic!("not a case: {line}"),
        }
    }
    entries
}

fn check(table: &str) {
    let (mut project, mut tool) = (Project::on("main"), "Bash".to_owned());
    let mut wrong = Vec::new();
    for (expected, text) in entries(table) {
        if expected == "@" {
            prepare(&text, &mut project, &mut tool);
            continue;
        }
        let input = json!({ "command": text });
        let call = ToolCall::from_hook(&tool, &input).expect("a command is a valid input");
        let explanation = explain(&call, &project.context());
        assert_eq!(explanation.verdict, project.tool(&tool, input), "{text}");
        if explanation.verdict.name() != expected {
            wrong.push(format!("expected {expected}: {text}\n{explanation}"));
        }
    }
    assert!(wrong.is_empty(), "{} wrong:\n\n{}", wrong.len(), wrong.join("\n\n"));
}

fn prepare(line: &str, project: &mut Project, tool: &mut String) {
    let words = shlex::split(line).expect("quotes are closed");
    match Vec::from_iter(words.iter().map(String::as_str)).as_slice() {
        ["on", branch] => *project = Project::on(branch),
        ["repo", path, branch] => project.add_repo(path, branch),
        ["git", arguments @ ..] => project.git(arguments),
        ["write", path, text] => project.configure(path, &text.replace(r"\n", "\n")),
        ["conflict", arguments @ ..] => assert!(!project.try_git(arguments).status.success()),
        ["governed", ..] => project.governed = words[1..].to_vec(),
        ["tool", name] => *tool = name.to_string(),
        _ => panic!("not a preparation: {line}"),
    }
}
