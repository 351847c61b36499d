//! Working a backlog, through the real binaries: with the fake agent, and with Claude Code.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod attempts;
mod budgets;
mod faults;
mod journey;
mod lifecycle;
mod people;
mod real;
mod team;

use serde_json::{Value, json};
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::runs::{Project, script};
use trycore_tests::sandbox::{Repo, Running, wait_until};

const WORK: &str = "work --team shop";

/// A project with the epics `EP-001` and so on. The fake agent builds each for $0.25.
fn backlog(count: usize) -> Project {
    let project = Project::new();
    for number in 1..=count {
        project.trycore(format!("add 'Part {number}'")).success();
    }
    project
}

/// A script with one rule, for the turns of an epic.
fn on(code: &str, acts: impl IntoIterator<Item = Act>) -> Fake {
    Fake::new().when(&script::job(&format!("task {code}")), acts)
}

fn asking() -> Value {
    json!({ "status": "blocked", "summary": "It needs a word.", "questions": [script::question()] })
}

/// Waits until a `work` that runs has printed `words`.
#[track_caller]
fn await_news(running: &mut Running, words: &str) {
    wait_until(words, || running.output().stdout.contains(words));
}

/// The digest of `work ARGS`, which must exit with `code`.
#[track_caller]
fn work(project: &Project, args: &str, code: i32) -> Value {
    project.trycore(format!("{WORK} --json {args}")).exits(code).json()
}

/// Runs a command of the digest as it is printed.
#[track_caller]
fn obey(repo: &Repo, command: &Value) {
    repo.program("sh", ["-c", command.as_str().unwrap()]).run().success();
}
