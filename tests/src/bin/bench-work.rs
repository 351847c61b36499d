//! Times `trycore work` on independent epics, with an agent that only takes its time.
//!
//! The method is in `docs/work.md`.

#![allow(clippy::unwrap_used)]

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Parser;
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::bench::Report;
use trycore_tests::bench::Target::AtMost;
use trycore_tests::bench::race::Timing;
use trycore_tests::landing::LANDED;
use trycore_tests::runs::{CONFIG, Project};
use trycore_tests::sandbox::Sandbox;

const WORKERS: u32 = 4;
const TURN: Duration = Duration::from_secs(2);

#[derive(Parser)]
#[command(about = "Measures what working a backlog adds to its agents' time")]
struct Args {
    /// The folder that holds trycore and trycored
    binaries: PathBuf,
    /// Epics in the short backlog
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u32).range(4..))]
    few: u32,
    /// Epics in the long one
    #[arg(long, default_value_t = 400, value_parser = clap::value_parser!(u32).range(4..))]
    many: u32,
    #[arg(long)]
    json: bool,
}

/// Each epic changes one file. However many there are, the repository has the same files.
fn time(args: &Args, epics: u32) -> Duration {
    let sandbox = Sandbox::new().with_binaries(&std::path::absolute(&args.binaries).unwrap());
    sandbox.init();
    let project = Project::within(sandbox);
    for number in 1..=args.many.max(args.few) {
        project.write(format!("src/task-EP-{number:03}.txt"), "");
    }
    project.write(CONFIG, "[commands]\ntest = 'true'\n");
    project.commit_all("Add the files");
    for _ in 0..epics {
        project.trycore("add Part").success();
    }
    let turn = [Act::Pause(TURN), Act::write("src/{folder}.txt", "built\n"), Act::Cost(0.01)];
    project.script(Fake::new().when("# trycore: task ", turn));
    let (work, started) = (format!("work --team shop --agents {WORKERS}"), Instant::now());
    project.command(work).deadline(Duration::from_hours(1)).run().success();
    let took = started.elapsed();
    assert_eq!(project.landings(LANDED).len(), epics as usize);
    took
}

fn main() {
    let (args, mut report) = (Args::parse(), Report::default());
    let [few, many] = [args.few, args.many].map(|epics| {
        let took = time(&args, epics);
        let (name, ms) = (format!("`work`, of {epics} epics"), took.as_secs_f64() * 1000.0);
        report.timings.push(Timing { name, calls: 1, p50_ms: ms, p99_ms: ms });
        took.div_duration_f64(TURN * epics / WORKERS)
    });
    report.add(&format!("{} epics ÷ their agents' time alone", args.few), few, AtMost(1.25));
    let growth = format!("An epic's time at {} ÷ at {}", args.many, args.few);
    report.add(&growth, many / few, AtMost(1.2));
    report.print(args.json);
}
