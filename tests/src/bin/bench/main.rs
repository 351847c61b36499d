//! Times the installed binaries against their baselines, in one run, and prints ratios.
//!
//! The method is in `docs/performance.md`.

#![allow(clippy::unwrap_used)]

mod race;
mod scenarios;

use std::path::PathBuf;

use clap::Parser;
use serde::Serialize;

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

#[derive(Default, Serialize)]
pub struct Report {
    timings: Vec<race::Timing>,
    figures: Vec<Figure>,
}

#[derive(Serialize)]
struct Figure {
    name: String,
    value: f64,
    target: Option<Target>,
    met: Option<bool>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

impl Report {
    fn add(&mut self, name: &str, value: f64, target: impl Into<Option<Target>>) {
        let target = target.into();
        let met = target.map(|target| match target {
            Target::AtMost(limit) => value <= limit,
            Target::AtLeast(limit) => value >= limit,
        });
        self.figures.push(Figure { name: name.to_owned(), value, target, met });
    }

    fn print(&self) {
        println!("| Contender | Calls | p50, ms | p99, ms |\n|---|---|---|---|");
        for race::Timing { name, calls, p50_ms, p99_ms } in &self.timings {
            println!("| {name} | {calls} | {p50_ms:.3} | {p99_ms:.3} |");
        }
        println!("\n| Figure | Measured | Target |\n|---|---|---|");
        for Figure { name, value, target, met } in &self.figures {
            let target = match target {
                Some(Target::AtMost(limit)) => format!("≤ {limit}"),
                Some(Target::AtLeast(limit)) => format!("≥ {limit}"),
                None => String::new(),
            };
            let missed = if *met == Some(false) { ", missed" } else { "" };
            println!("| {name} | {value:.2} | {target}{missed} |");
        }
    }
}

fn main() {
    let args = Args::parse();
    let mut bench = Bench { args: &args, report: Report::default() };
    bench.hooks();
    bench.first_call();
    bench.progress();
    bench.drain();
    bench.idle();
    if args.json {
        println!("{:#}", serde_json::json!(bench.report));
    } else {
        bench.report.print();
    }
}
