//! Works a daemon hard, kills it at random, and counts what was lost, doubled or leaked.
//!
//! The method is in `docs/reliability.md`.

#![allow(clippy::unwrap_used)]

mod tally;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use clap::Parser;
use serde::Serialize;
use trycore_tests::sandbox::platform::procfs::Footprint;
use trycore_tests::sandbox::work::STATE_DIR;
use trycore_tests::sandbox::{Decision, Repo, Sandbox, Session, files_under, kill};

use tally::{Act, Tally};

/// Lets caches and the allocator settle before the first measurement.
const WARM_UP_HOOKS: usize = 200;

#[derive(Parser)]
#[command(
    about = "Kills trycore's daemon at random under load, and counts lost and doubled events"
)]
struct Args {
    /// The folder that holds trycore and trycored
    binaries: PathBuf,
    /// Concurrent writers; two share each worktree
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..))]
    writers: u16,
    #[arg(long, default_value_t = 20_000)]
    events: usize,
    /// SIGKILLs while the events are written
    #[arg(long, default_value_t = 200)]
    kills: usize,
    /// Hook calls on one daemon, after the kills
    #[arg(long, default_value_t = 100_000)]
    hooks: usize,
    /// Picks the moments of the kills
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    seconds: u64,
    kills: usize,
    events: Tally,
    hooks: usize,
    wrong_answers: usize,
    /// Whether one daemon served all the hooks, so that `start` and `end` can be compared.
    same_daemon: bool,
    start: Usage,
    end: Usage,
}

#[derive(Serialize)]
struct Usage {
    /// None where there is no `/proc`.
    daemon: Option<Footprint>,
    disk_kb: u64,
}

struct Soak {
    args: Args,
    writers: Vec<Session>,
    repo: Sandbox,
    wrong_answers: AtomicUsize,
}

fn main() -> ExitCode {
    let soak = Soak::prepare(Args::parse());
    let report = soak.run();
    if soak.args.json {
        println!("{:#}", serde_json::json!(report));
    } else {
        report.print();
    }
    let failures = report.failures();
    failures.iter().for_each(|failure| eprintln!("failed: {failure}"));
    ExitCode::from(u8::from(!failures.is_empty()))
}

impl Soak {
    fn prepare(args: Args) -> Soak {
        let binaries = std::path::absolute(&args.binaries).unwrap();
        let repo = Sandbox::new().with_binaries(&binaries).with_env("TRYCORE_HOOK_TIMEOUT_S", "");
        repo.init();
        let mut writers = Vec::new();
        for number in 0..args.writers.div_ceil(2) {
            repo.add_epic(&format!("EP-{number:03}"));
            let worktree = repo.worktree(&format!("writer-{number}"));
            writers.extend([worktree.session(), worktree.session()]);
            writers.last().unwrap().ops("claim").success();
        }
        writers.truncate(args.writers.into());
        Soak { args, writers, repo, wrong_answers: AtomicUsize::new(0) }
    }

    fn run(&self) -> Report {
        let began = Instant::now();
        let written = AtomicUsize::new(0);
        let acts = thread::scope(|scope| {
            scope.spawn(|| self.kill_at_random(&written));
            self.share(self.args.events, &written, |writer, number| self.write(writer, number))
        });
        self.writers.iter().for_each(|writer| writer.drain());
        let events = Tally::of(&acts, &self.repo.hub_notes());

        let pid = self.repo.start_daemon();
        let hooks = |count| self.share(count, &AtomicUsize::new(0), |w, n| self.call_hook(w, n));
        hooks(WARM_UP_HOOKS);
        let start = self.usage(pid);
        hooks(self.args.hooks);
        Report {
            seconds: began.elapsed().as_secs(),
            kills: self.args.kills,
            events,
            hooks: self.args.hooks,
            wrong_answers: self.wrong_answers.load(Relaxed),
            same_daemon: self.repo.daemon_pid() == Some(pid),
            start,
            end: self.usage(pid),
        }
    }

    /// Shares `count` numbered jobs among the writers, and returns each writer's results in order.
    fn share<T: Send>(
        &self,
        count: usize,
        taken: &AtomicUsize,
        job: impl Fn(&Repo, usize) -> T + Sync,
    ) -> Vec<Vec<T>> {
        let work = |writer: &Session| {
            let numbers = std::iter::repeat_with(|| taken.fetch_add(1, Relaxed));
            numbers.take_while(|number| *number < count).map(|n| job(writer, n)).collect()
        };
        thread::scope(|scope| {
            let threads: Vec<_> = self.writers.iter().map(|w| scope.spawn(|| work(w))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        })
    }

    fn write(&self, writer: &Repo, number: usize) -> Act {
        self.call_hook(writer, number);
        let note = format!("event {number}");
        let code = writer.command(["ops", "progress", &note]).try_run().and_then(|act| act.code);
        if !matches!(code, Some(0 | 1)) {
            self.wrong(&format!("`ops progress` exited with {code:?}"));
        }
        Act { note, acknowledged: code == Some(0) }
    }

    fn call_hook(&self, writer: &Repo, number: usize) {
        let (output, expected) = match number % 5 {
            0 => (writer.bash("git push origin main"), Some(Decision::Deny)),
            1 => (writer.bash("git add -A && git commit -m x"), Some(Decision::Allow)),
            2 => (writer.post_tool_use(), None),
            3 => (writer.statusline(80.0), None),
            _ => (writer.stop_hook(), None),
        };
        if !expected.map_or(output.code == Some(0), |decision| output.decision() == decision) {
            self.wrong(&output.to_string());
        }
    }

    fn wrong(&self, what: &str) {
        if self.wrong_answers.fetch_add(1, Relaxed) < 5 {
            eprintln!("a wrong answer: {what}");
        }
    }

    fn kill_at_random(&self, written: &AtomicUsize) {
        let mut random = fastrand::Rng::with_seed(self.args.seed);
        let moment = |_| random.usize(..self.args.events.max(1));
        let mut moments: Vec<_> = (0..self.args.kills).map(moment).collect();
        moments.sort_unstable();
        let mut last = None;
        for moment in moments {
            let pid = trycore_tests::sandbox::wait_for("a daemon to kill", || {
                // The writers bring the daemon back, for as long as they write.
                if written.load(Relaxed) >= self.args.events {
                    self.repo.trycore("start");
                }
                self.repo.daemon_pid().filter(|pid| Some(*pid) != last)
            });
            while written.load(Relaxed) < moment {
                thread::sleep(Duration::from_millis(2));
            }
            thread::sleep(Duration::from_micros(random.u64(..5000)));
            kill(pid);
            last = Some(pid);
        }
    }

    fn usage(&self, pid: u32) -> Usage {
        let files = files_under(&self.repo.path(STATE_DIR));
        let bytes: u64 = files.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum();
        Usage { daemon: Footprint::of(pid), disk_kb: bytes / 1024 }
    }
}

impl Report {
    fn failures(&self) -> Vec<&'static str> {
        let Report { events, start, end, .. } = self;
        let grew = |more: fn(Footprint, Footprint) -> bool| {
            start.daemon.zip(end.daemon).is_some_and(|(start, end)| more(start, end))
        };
        let checks = [
            (events.lost > 0, "acknowledged events were lost"),
            (events.doubled > 0, "events were doubled"),
            (events.out_of_order > 0, "a writer's events changed order"),
            (self.wrong_answers > 0, "some calls got a wrong answer"),
            (!self.same_daemon, "the daemon did not live through the hooks"),
            (grew(|a, b| b.resident_kb > a.resident_kb + 8192), "memory grew by over 8 MB"),
            (grew(|a, b| b.descriptors > a.descriptors + 8), "over 8 more descriptors are open"),
            (grew(|_, b| b.children > 0), "the daemon has children"),
            (end.disk_kb > start.disk_kb + 16_384, "the hooks took over 16 MB of disk"),
        ];
        checks.into_iter().filter_map(|(failed, what)| failed.then_some(what)).collect()
    }

    fn print(&self) {
        let Report { seconds, kills, hooks, wrong_answers, .. } = self;
        let Tally { acknowledged, unacknowledged, lost, doubled, out_of_order } = self.events;
        println!("{kills} kills and {hooks} further hook calls in {seconds} s");
        println!("events: {acknowledged} acknowledged, {unacknowledged} not");
        println!("lost: {lost}, doubled: {doubled}, out of order: {out_of_order}");
        println!("wrong answers: {wrong_answers}");
        for (when, Usage { daemon, disk_kb }) in [("start", &self.start), ("end", &self.end)] {
            let daemon = daemon.map(|Footprint { resident_kb, descriptors, children }| {
                format!(
                    ", {resident_kb} kB resident, {descriptors} descriptors, {children} children"
                )
            });
            println!("{when}: {disk_kb} kB on disk{}", daemon.unwrap_or_default());
        }
    }
}
