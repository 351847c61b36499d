//! Times the engine with an agent that answers at once, and hooks beside it.
//!
//! The method is in `docs/performance.md`.

#![allow(clippy::unwrap_used)]

use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use jiff::Timestamp;
use serde_json::json;
use trycore_tests::agent_clis::fake::Fake;
use trycore_tests::bench::Report;
use trycore_tests::bench::Target::AtMost;
use trycore_tests::bench::race::{Contender, race};
use trycore_tests::runs::{ALL_AUTO, Project, script};
use trycore_tests::sandbox::{Repo, Run, Sandbox, program};
use uuid::Uuid;

/// The most that a plan may have, so that the run outlasts the hooks.
const ENDLESS: u32 = 1000;

#[derive(Parser)]
#[command(about = "Measures what a run costs for each task, and what it costs a hook")]
struct Args {
    /// The folder that holds trycore and trycored
    binaries: PathBuf,
    /// Tasks in the long run; the short one has a tenth of that
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(10..=1000))]
    tasks: u32,
    /// Runs of each length
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Calls of each hook
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(20..))]
    rounds: u32,
    /// Files in the large repository
    #[arg(long, default_value_t = 100_000)]
    files: u32,
    #[arg(long)]
    json: bool,
}

/// A run of `tasks` independent tasks, each of which changes one file. However many there are, the
/// repository has the same files, so git has the same work for each.
fn planned(args: &Args, tasks: u32) -> Project {
    let sandbox = Sandbox::new().with_binaries(&std::path::absolute(&args.binaries).unwrap());
    sandbox.git("checkout -q -b feature/pay");
    sandbox.init();
    let project = Project::within(sandbox);
    for number in 0..args.tasks {
        project.write(format!("src/task-T{number}.txt"), "");
    }
    project.write(trycore_tests::runs::CONFIG, "[commands]\ntest = 'true'\n");
    project.commit_all("Add the files");
    let task = |n: u32| script::task(&format!("T{n}"), ["api", "web"][n as usize % 2], &[]);
    let plan = script::plan(&(0..tasks).map(task).collect::<Vec<_>>());
    project.script(Fake::new().when(&script::job("plan"), plan));
    project.staged(&format!("{ALL_AUTO} --budget 1000"));
    project
}

/// From the first dispatch to the last merge, which leaves out what a run costs only once.
fn each_task<'a>(args: &'a Args, tasks: u32) -> Contender<'a> {
    Contender::new(&format!("A task, in a run of {tasks}"), move || {
        let project = planned(args, tasks);
        project.command("run auto").deadline(Duration::from_hours(1)).run().success();
        let log = project.json("replay");
        let times = |name: &str| -> Vec<Timestamp> {
            let named = log.as_array().unwrap().iter().filter(|entry| entry["event"] == name);
            named.map(|entry| entry["at"].as_str().unwrap().parse().unwrap()).collect()
        };
        let (begun, merged) = (times("task.dispatch"), times("task.completed"));
        assert_eq!([begun.len(), merged.len()], [tasks as usize; 2]);
        merged.last().unwrap().duration_since(begun[0]).unsigned_abs() / tasks
    })
}

fn payload(repo: &Repo) -> String {
    let input = json!({ "command": r#"git add -A && git commit -m "x""# });
    repo.payload("PreToolUse", json!({ "tool_name": "Bash", "tool_input": input })).to_string()
}

fn hooks(args: &Args, report: &mut Report) {
    let (idle, busy) = (planned(args, 1), planned(args, ENDLESS));
    busy.trycore("run auto --detach").success();
    busy.await_event("task.completed");
    let hook = |name, repo: &Repo| {
        Contender::process(name, repo.command("hook PreToolUse"), payload(repo))
    };
    let nothing = idle.program(program("true").unwrap(), "");
    let contenders = vec![
        Contender::process("/bin/true", nothing, payload(&idle)),
        hook("PreToolUse, in another repository", &idle),
        hook("PreToolUse, in the run's repository", &busy),
    ];
    let timings = race(args.rounds, contenders);
    let still_at_work = busy.run()["counts"]["open"] != 0;
    assert!(still_at_work, "the run ended before the hooks did: give fewer --rounds");
    let [nothing, beside, during] = &timings[..] else { unreachable!() };
    report.add("Hook during a run ÷ /bin/true, p50", during.p50_ms / nothing.p50_ms, None);
    report.add(
        "Hook during a run ÷ in another repository, p50",
        during.p50_ms / beside.p50_ms,
        None,
    );
    report.add("The same, p99", during.p99_ms / beside.p99_ms, None);
    report.timings.extend(timings);
}

/// Two runs of two tasks each, one after the other, beside one `git worktree add`.
fn large_repository(args: &Args, report: &mut Report) {
    let binaries = std::path::absolute(&args.binaries).unwrap();
    let sandbox = Sandbox::new().with_binaries(&binaries);
    sandbox.init();
    let project = Project::within(sandbox);
    for number in 0..args.files {
        project.write(format!("lib/{}/{number}.txt", number / 100), format!("{number}\n"));
    }
    project.write(trycore_tests::runs::CONFIG, "[commands]\ntest = 'true'\n");
    project.git("config gc.auto 0");
    project.commit_all("Add the files");
    project.git("gc --quiet");
    let seconds = |run: Run| run.deadline(Duration::from_hours(1)).run().success().elapsed;
    let checkouts = Contender::new("A checkout", || {
        seconds(project.program("git", format!("worktree add -q --detach ../{}", Uuid::new_v4())))
    });
    let checkout = race(3, vec![checkouts]).remove(0);
    for (which, target) in [("first", 4.0), ("second", 1.0)] {
        let took = seconds(project.command(["run", "start", "shop", &format!("The {which} goal")]));
        let name = format!("The {which} run in {} files ÷ a checkout", args.files);
        report.add(&name, took.as_secs_f64() * 1e3 / checkout.p50_ms, AtMost(target));
    }
    report.timings.push(checkout);
}

fn main() {
    let (args, mut report) = (Args::parse(), Report::default());
    let (few, many) = (args.tasks / 10, args.tasks);
    let timings = race(args.runs, vec![each_task(&args, few), each_task(&args, many)]);
    let growth = timings[1].p50_ms / timings[0].p50_ms;
    report.add(&format!("A task's cost at {many} tasks ÷ at {few}"), growth, AtMost(1.2));
    report.timings.extend(timings);
    hooks(&args, &mut report);
    large_repository(&args, &mut report);
    report.print(args.json);
}
