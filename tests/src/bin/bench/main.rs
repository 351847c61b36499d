//! Times the installed binaries against their baselines, in one run, and prints ratios.
//!
//! The method is in `docs/performance.md`.

#![allow(clippy::unwrap_used)]

mod scenarios;
mod strain;

use std::path::PathBuf;

use clap::Parser;
use trycore_tests::bench::Report;

use scenarios::Bench;

#[derive(Parser)]
#[command(about = "Measures what trycore's hooks and acts cost, as ratios to baselines")]
pub struct Args {
    /// The folder that holds trycore and trycored
    binaries: PathBuf,
    /// Calls of each quick contender; the slow ones get a twentieth of that
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(20..))]
    rounds: u32,
    /// Events in the long queue; the short one has a tenth of that
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(10..))]
    events: u32,
    /// How long the idle daemon is watched
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..))]
    idle_seconds: u64,
    #[arg(long)]
    json: bool,
}

fn main() {
    let args = Args::parse();
    let mut bench = Bench { args: &args, report: Report::default() };
    bench.hooks();
    bench.beside_a_heavy_hook();
    bench.snapshot();
    bench.whole_call();
    bench.beside_a_large_payload();
    bench.first_call();
    bench.progress();
    bench.drain();
    bench.idle();
    bench.ten_repositories();
    bench.report.print(args.json);
}
