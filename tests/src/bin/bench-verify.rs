//! Times `ops verify` beside `git status`, and hooks beside a check.
//!
//! The method is in `docs/performance.md`.

#![allow(clippy::unwrap_used)]

use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use serde_json::json;
use trycore_tests::bench::Report;
use trycore_tests::bench::Target::AtMost;
use trycore_tests::bench::race::{Contender, race};
use trycore_tests::runs::CONFIG;
use trycore_tests::sandbox::{Repo, Sandbox, wait_until};

const FILES_IN_A_FOLDER: u32 = 50;

#[derive(Parser)]
#[command(about = "Measures what verifying costs, and what a check costs a hook")]
struct Args {
    /// The folder that holds trycore and trycored
    binaries: PathBuf,
    /// Files in the repository
    #[arg(long, default_value_t = 10_000)]
    files: u32,
    /// Calls of `ops verify` of each kind; each hook gets ten times as many
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(5..))]
    rounds: u32,
    #[arg(long)]
    json: bool,
}

fn project(args: &Args, test: &str, files: u32) -> Sandbox {
    let repo = Sandbox::new().with_binaries(&std::path::absolute(&args.binaries).unwrap());
    repo.init();
    repo.write(CONFIG, format!("[commands]\ntest = '{test}'\n[verify]\nsandbox = 'auto'\n"));
    for number in 0..files {
        let name = format!("src/m{}/f{number}.py", number / FILES_IN_A_FOLDER);
        repo.write(name, format!("VALUE = {number}\n"));
    }
    repo.git("config gc.auto 0");
    repo.commit_all("Add the files");
    repo.git("switch -q -c feature/work");
    repo.add_epic("EP-1");
    repo.ops("claim").success();
    repo
}

fn verifying(args: &Args, report: &mut Report) {
    let repo = project(args, "true", args.files);
    let (edited, changing) = (repo.worktree("edited"), repo.worktree("changing"));
    edited.write("src/m0/f0.py", "VALUE = -1\n");
    repo.ops("verify").success();
    // Git reads a file again for as long as its index is no newer than the file's second.
    std::thread::sleep(Duration::from_secs(1));
    for worktree in [&*repo, &edited, &changing] {
        worktree.git("status");
    }
    let verify =
        |name, repo: &Repo| Contender::process(name, repo.command("ops verify"), String::new());
    let mut edits = 0;
    let edit = || {
        edits += 1;
        changing.write("src/m0/f0.py", format!("EDITS = {edits}\n"));
    };
    let contenders = vec![
        Contender::process("git status", repo.program("git", "status"), String::new()),
        verify("ops verify, cached, all committed", &repo),
        verify("ops verify, cached, one file edited", &edited),
        verify("ops verify, a new tree", &changing).after(edit),
    ];
    let timings = race(args.rounds, contenders);
    for (timing, limit) in timings[1..].iter().zip([3.0, 3.0, 10.0]) {
        let name = format!("{} ÷ git status", timing.name);
        report.add(&name, timing.p50_ms / timings[0].p50_ms, AtMost(limit));
    }
    report.timings.extend(timings);
}

fn hooks(args: &Args, report: &mut Report) {
    let test = r#"sh -c "touch begun; while echo still testing; do sleep 0.01; done""#;
    let (idle, busy) = (project(args, test, 1), project(args, test, 1));
    let mut verify = busy.command("ops verify").spawn();
    let copies = || trycore_tests::sandbox::files_under(&busy.home());
    wait_until("the check to begin", || copies().iter().any(|file| file.ends_with("begun")));
    let hook = |name, repo: &Repo| {
        let input = json!({ "command": r#"git add -A && git commit -m "x""# });
        let payload =
            repo.payload("PreToolUse", json!({ "tool_name": "Bash", "tool_input": input }));
        Contender::process(name, repo.command("hook PreToolUse"), payload.to_string())
    };
    let contenders =
        vec![hook("PreToolUse, with no check", &idle), hook("PreToolUse, during a check", &busy)];
    let timings = race(args.rounds * 10, contenders);
    assert!(!verify.has_exited(), "the check ended before the hooks did");
    report.add("Hook during a check ÷ without", timings[1].p50_ms / timings[0].p50_ms, AtMost(1.2));
    report.timings.extend(timings);
}

fn main() {
    let (args, mut report) = (Args::parse(), Report::default());
    verifying(&args, &mut report);
    hooks(&args, &mut report);
    report.print(args.json);
}
