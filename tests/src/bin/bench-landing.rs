//! Counts the checks that a batch costs, and times landing beside plain `git merge`.
//!
//! The method is in `docs/landing.md`.

#![allow(clippy::unwrap_used)]

use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;
use trycore_tests::bench::Report;
use trycore_tests::bench::Target::AtMost;
use trycore_tests::bench::race::{Contender, race};
use trycore_tests::landing::{LANDED, Shop, codes};
use trycore_tests::sandbox::Sandbox;

const SLICES: usize = 16;

#[derive(Parser)]
#[command(about = "Measures what landing 16 slices costs")]
struct Args {
    /// The folder that holds trycore and trycored
    binaries: PathBuf,
    /// Landings to time
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    #[arg(long)]
    json: bool,
}

fn shop(args: &Args) -> Shop {
    let sandbox = Sandbox::new().with_binaries(&std::path::absolute(&args.binaries).unwrap());
    sandbox.init();
    Shop::within(sandbox, "[verify]\nchecks = ['test']")
}

/// Archives the slices, none of them verified, and returns their commits.
fn fill(shop: &Shop, culprit: Option<usize>) -> Vec<String> {
    let content = |n| if Some(n) == culprit { "broken" } else { "sound" };
    (0..SLICES).map(|n| shop.slice(&format!("EP-{n}"), &format!("part{n}"), content(n))).collect()
}

fn checks(args: &Args, culprit: Option<usize>) -> f64 {
    let shop = shop(args);
    fill(&shop, culprit);
    let report = shop.land("", if culprit.is_some() { 4 } else { 0 });
    assert_eq!(codes(&report["landed"]).len(), SLICES - usize::from(culprit.is_some()));
    shop.runs() as f64
}

fn with_nothing_to_check(args: &Args) -> (Shop, Vec<String>) {
    let shop = shop(args);
    shop.reconfigure("test = '", "test = 'true'\n# ");
    let commits = fill(&shop, None);
    (shop, commits)
}

fn main() {
    let (args, mut report) = (Args::parse(), Report::default());
    report.add("Runs of the checks, for 16 green slices", checks(&args, None), AtMost(2.0));
    report.add("The same, with one culprit", checks(&args, Some(6)), AtMost(10.0));
    let landing = Contender::new("`trycore land`, of 16 slices", || {
        let (shop, _) = with_nothing_to_check(&args);
        let (mut land, started) = (shop.command("land").into_command(), Instant::now());
        assert!(land.output().unwrap().status.success());
        let took = started.elapsed();
        assert_eq!(shop.landings(LANDED).len(), SLICES);
        took
    });
    let merging = Contender::new("`git merge`, of the same 16", || {
        let (shop, commits) = with_nothing_to_check(&args);
        let started = Instant::now();
        for commit in commits {
            let mut merge =
                shop.program("git", ["merge", "--no-ff", "--no-edit", &commit]).into_command();
            assert!(merge.output().unwrap().status.success());
        }
        started.elapsed()
    });
    let timings = race(args.rounds, vec![landing, merging]);
    report.add("Landing ÷ plain merges, p50", timings[0].p50_ms / timings[1].p50_ms, AtMost(3.0));
    report.timings.extend(timings);
    report.print(args.json);
}
