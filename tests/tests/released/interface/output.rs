//! Stdout, stderr and exit code of the main paths.

use std::fmt::Write;

use regex::Regex;
use serde_json::json;
use trycore_tests::agent_clis::fake::Fake;
use trycore_tests::runs::{Project, script};
use trycore_tests::sandbox::{Output, Repo, Sandbox};

use super::pin;

/// What differs from one run of a test to the next.
const PASSING: [(&str, &str); 11] = [
    (r"\S*/trycore-test-\w+", "TOP"),
    (r"\S+\.sock", "SOCKET"),
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "UUID"),
    (r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(\.\d+)?Z?", "TIME"),
    (r"\b\d{6}-([a-z])", "YYMMDD-$1"),
    (r"\b[0-9a-f]{7,64}\b", "HASH"),
    (r"127\.0\.0\.1:\d+", "ADDRESS"),
    (r"pid \d+", "pid PID"),
    (r"os error \d+", "os error N"),
    (r"\d+ s ago", "N s ago"),
    (r"  (\d+m ?)?\d+s +", "  Ns    "),
];

/// Pins what was done under each label: `|` marks stdout, and `!` stderr.
fn pin_outputs<'a>(name: &str, outputs: impl IntoIterator<Item = (&'a str, Output)>) {
    let mut text = String::new();
    for (label, output) in outputs {
        writeln!(text, "$ {label}").unwrap();
        for (mark, stream) in [('|', &output.stdout), ('!', &output.stderr)] {
            for line in stream.lines() {
                writeln!(text, "{}", format!("{mark} {line}").trim_end()).unwrap();
            }
        }
        writeln!(text, "exit {}\n", output.code.unwrap()).unwrap();
    }
    let steady = PASSING.iter().fold(text, |text, (pattern, word)| {
        Regex::new(pattern).unwrap().replace_all(&text, *word).into_owned()
    });
    pin("output", name, &steady);
}

fn pin_commands(repo: &Repo, name: &str, commands: &[&str]) {
    pin_outputs(name, commands.iter().map(|command| (*command, repo.trycore(*command))));
}

#[test]
fn setting_up_and_undoing_it_print_the_same() {
    let repo = Sandbox::new();
    pin_commands(&repo, "not-set-up", &["status", "ops claim", "hub board", "run list"]);
    pin_commands(&repo, "init", &["init", "init"]);
    pin_commands(&repo, "daemon", &["stop", "status", "start", "ops mode", "outbox list"]);
    pin_commands(&repo, "uninstall", &["uninstall"]);
}

#[test]
fn a_slice_prints_the_same_from_claim_to_archive() {
    let repo = Sandbox::initialised();
    repo.commit_all("Set up");
    pin_commands(&repo, "ops-idle", &["ops claim", "ops submit", "ops next-step"]);
    pin_commands(
        &repo,
        "hub-epic",
        &["hub epic add EP-1 --title 'A cart' --story Totals", "hub board"],
    );
    pin_commands(&repo, "ops-claim", &["ops claim", "ops next-step"]);
    pin_commands(&repo, "ops-status", &["ops status"]);
    repo.git("switch -q -c feature/ep-1-a-cart");
    let acts = [
        "ops gate dor pass --evidence Clear",
        "ops gate api na",
        "ops phase red",
        "ops progress 'Half way' --unknown",
        "ops checkpoint --note Begun",
        "ops escalate Stuck",
        "hub resolve EP-1 accepted",
    ];
    pin_commands(&repo, "ops-acts", &acts);
    let refused = ["ops gate tdd pass", "ops gate tests pass", "ops claim --epic A", "ops submit"];
    pin_commands(&repo, "ops-refused", &refused);
    repo.trycore("outbox drop --all").success();
    repo.close_gates();
    pin_commands(&repo, "ops-archive", &["ops submit", "ops archive", "hub board"]);
}

#[test]
fn a_hub_that_is_away_gives_the_same_exit_codes() {
    let repo = Sandbox::new();
    let mut hub = repo.serve_hub();
    hub.enrol(&repo);
    hub.admin("epic add EP-1 --title 'A cart'").success();
    repo.ops("claim").success();
    pin_commands(&repo.worktree("other"), "ops-no-token", &["ops claim"]);
    hub.kill();
    repo.trycore("stop").success();
    pin_commands(&repo, "ops-offline", &["ops gate dor pass --evidence Clear", "outbox flush"]);
}

#[test]
fn the_hooks_answer_the_same() {
    let repo = Sandbox::initialised();
    repo.add_epic("EP-1");
    repo.ops("claim").success();
    repo.write("draft.txt", "staged");
    repo.git("add draft.txt");
    let commands = ["ls", "git commit -m x", "git reset --hard", "trycore approve"];
    pin_outputs("hook-guards", commands.map(|command| (command, repo.bash(command))));
    pin_commands(&repo, "guard-explain", &["guard explain 'git push origin main'"]);
    let agent = repo.session();
    pin_outputs("hook-session-start", [("SessionStart", agent.session_start("startup"))]);
    let turn = [
        ("statusline", agent.statusline(30.0)),
        ("PostToolUse", agent.post_tool_use()),
        ("Stop", agent.stop_hook()),
        ("SessionEnd", agent.hook("SessionEnd", json!({}))),
    ];
    pin_outputs("hook-turn", turn);
}

#[test]
fn a_run_prints_the_same_from_goal_to_branch() {
    let repo = Project::new();
    repo.script(Fake::new().when(&script::job("what"), script::what_asking()));
    let new = "run new cart --goal 'Add a cart' --team shop --gates plan:auto";
    pin_commands(&repo, "run-new", &[new, "ship", "run auto"]);
    pin_commands(&repo, "run-decide", &["answer Q1 B", "approve", "approve"]);
    pin_commands(&repo, "run-auto", &["run auto --parallel 1"]);
    pin_commands(&repo, "run-finished", &["approve", "run status", "cost"]);
    pin_commands(&repo, "ship", &["ship"]);
}
