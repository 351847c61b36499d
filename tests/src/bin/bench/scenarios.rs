//! What is measured, and against what.

use std::cell::RefCell;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use trycore_tests::bench::Report;
use trycore_tests::bench::Target::{AtLeast, AtMost};
use trycore_tests::bench::race::{Contender, Timing, race};
use trycore_tests::fake_hub::{Dialect, Enrolled, FakeHub, Fault, Route};
use trycore_tests::sandbox::platform::procfs;
use trycore_tests::sandbox::work::POLICY;
use trycore_tests::sandbox::{Repo, Running, Sandbox, program, wait_until};

use crate::Args;

const COMMAND: &str = r#"git add -A && git commit -m "x""#;
const DRAIN_ROUNDS: u32 = 3;
const FILES: u32 = 10_000;
/// By how much a heavy hook precedes the one that is timed.
const HEAD_START: Duration = Duration::from_millis(10);

pub struct Bench<'a> {
    pub args: &'a Args,
    pub report: Report,
}

fn payload(repo: &Repo) -> String {
    let fields = json!({"tool_name": "Bash", "tool_input": {"command": COMMAND}});
    repo.payload("PreToolUse", fields).to_string()
}

pub fn baseline<'a>(name: &str, repo: &Repo) -> Contender<'a> {
    Contender::process(name, repo.program(program("true").unwrap(), ""), payload(repo))
}

pub fn hook<'a>(name: &str, repo: &Repo) -> Contender<'a> {
    Contender::process(name, repo.command("hook PreToolUse"), payload(repo))
}

/// The interpreter itself is looked up, since a version manager's wrapper would be timed with it.
fn bash_and_python<'a>(repo: &Repo) -> Option<Contender<'a>> {
    let locate = ["-c", "import sys; print(sys.executable)"];
    let python = std::process::Command::new(program("python3")?).args(locate).output().ok()?;
    let python = String::from_utf8_lossy(&python.stdout).trim().to_owned();
    let script = r#""$0" -c 'import json, sys; json.load(sys.stdin)'; exit 0"#;
    let run = repo.program(program("bash")?, ["-c", script, &python]);
    Some(Contender::process("bash and one Python start", run, payload(repo)))
}

fn safety_net<'a>(repo: &Repo) -> Option<Contender<'a>> {
    let run = repo.program(program("cc-safety-net")?, "hook --claude-code");
    Some(Contender::process("cc-safety-net", run, payload(repo)))
}

/// Queues protected events through the harness's outbox folder, which takes many at once.
fn queue(team: &Enrolled, count: u32) {
    for number in 0..count {
        let payload = json!({"gate": "tdd", "verdict": "PASS", "evidence": "12 tests pass"});
        let event = json!({
            "client_event_id": uuid::Uuid::new_v4(), "type": "gate_verdict", "payload": payload,
            "slice_id": "slice-EP-001",
        });
        team.write_json(format!("../outbox/{number:020}-event.json"), &event);
    }
    let outbox = team.path(".claude/state/outbox");
    let _ = std::fs::remove_dir_all(&outbox);
    std::fs::rename(team.path("../outbox"), outbox).unwrap();
    wait_until("the events to be queued", || {
        team.trycore("outbox flush");
        team.status()["outbox"]["pending"] == count
    });
}

impl Bench<'_> {
    fn sandbox(&self) -> Sandbox {
        let binaries = std::path::absolute(&self.args.binaries).unwrap();
        let repo = Sandbox::new().with_binaries(&binaries).with_env("TRYCORE_HOOK_TIMEOUT_S", "");
        repo.git("checkout -q -b feature/pay");
        repo
    }

    /// The embedded hub, holding a slice.
    pub fn alone(&self) -> Sandbox {
        let repo = self.sandbox();
        repo.init();
        repo.add_epic("EP-001");
        repo.ops("claim").success();
        repo
    }

    /// A hub on loopback that is away, holding a slice, with `events` in the queue.
    fn queued(&self, events: u32) -> Enrolled {
        let repo = self.sandbox().with_env("TRYCORE_HUB_TIMEOUT_S", "600");
        let team = Enrolled::join(repo, FakeHub::start(Dialect::Live)).claimed();
        team.hub.go_offline();
        queue(&team, events);
        team
    }

    pub fn race(&mut self, rounds: u32, contenders: Vec<Contender>) -> Vec<Timing> {
        let timings = race(rounds, contenders);
        self.report.timings.extend(timings.clone());
        timings
    }

    pub fn hooks(&mut self) {
        let (repo, stuck) = (self.alone(), self.queued(self.args.events));
        let (agent, stuck_agent) = (repo.session(), stuck.session());
        // As in the middle of a turn.
        agent.post_tool_use().success();
        stuck_agent.post_tool_use().success();
        stuck.hub.replace_faults(Route::Events, Fault::Hang);
        let attempts = stuck.hub.count(Route::Events);
        let _flush = stuck.command("outbox flush").spawn();
        wait_until("a request that hangs", || stuck.hub.count(Route::Events) > attempts);
        let contenders = vec![
            baseline("true", &agent),
            hook("PreToolUse", &agent),
            hook("PreToolUse, hub hanging and queue full", &stuck_agent),
        ];
        let [floor, hook, stuck] = &self.race(self.args.rounds, contenders)[..] else { return };
        self.report.add("PreToolUse ÷ true, p50", hook.p50_ms / floor.p50_ms, AtMost(0.75));
        self.report.add("PreToolUse ÷ true, p99", hook.p99_ms / floor.p99_ms, AtMost(4.0));
        let name =
            format!("PreToolUse with the hub hanging and {} queued ÷ without", self.args.events);
        self.report.add(&name, stuck.p50_ms / hook.p50_ms, AtMost(1.1));
        self.peers(&agent);
    }

    /// Apart from the quick contenders, since a slow one empties the caches for whichever is next.
    /// Here each is called twice, and timed the second time.
    fn peers(&mut self, agent: &Repo) {
        let peers = [(bash_and_python(agent), None), (safety_net(agent), Some(AtLeast(80.0)))];
        for (peer, target) in peers {
            let Some(peer) = peer else { continue };
            let ours = hook("PreToolUse, beside the next", agent).warm();
            let timings = self.race(self.args.rounds / 20, vec![ours, peer.warm()]);
            let name = format!("{} ÷ PreToolUse", timings[1].name);
            self.report.add(&name, timings[1].p50_ms / timings[0].p50_ms, target);
        }
    }

    pub fn beside_a_heavy_hook(&mut self) {
        let repo = self.alone();
        let numbers = Vec::from_iter((0..60).map(|number| number.to_string())).join(" ");
        let loops =
            format!("for i in {numbers}; do for j in {numbers}; do rm -rf src/d$i/$j; done; done");
        let input = json!({"tool_name": "Bash", "tool_input": {"command": loops}});
        let input = repo.payload("PreToolUse", input).to_string();
        let heavy = RefCell::new(None::<Running>);
        let settle = || drop(heavy.take().map(Running::wait));
        let begin = || {
            settle();
            heavy.replace(Some(repo.command("hook PreToolUse").stdin(input.clone()).spawn()));
            thread::sleep(HEAD_START);
        };
        let pause = || {
            settle();
            thread::sleep(HEAD_START);
        };
        let contenders = vec![
            hook("PreToolUse, after a pause", &repo).after(pause),
            hook("PreToolUse, while a heavy one is judged", &repo).after(begin),
        ];
        let timings = self.race(self.args.rounds / 20, contenders);
        let ratio = timings[1].p50_ms / timings[0].p50_ms;
        self.report.add("PreToolUse beside a heavy hook ÷ alone", ratio, AtMost(1.3));
    }

    /// Each call finds three edits that no snapshot has yet.
    pub fn snapshot(&mut self) {
        let repo = self.alone();
        let name = |number: u32| format!("src/{}/{number}.txt", number % 100);
        (0..FILES).for_each(|number| _ = repo.write(name(number), format!("{number}\n")));
        repo.edit_json(POLICY, |policy| policy["guards"]["destructive"] = json!("snapshot"));
        // Git reads again each file that is as new as its index.
        thread::sleep(Duration::from_secs(1));
        repo.commit_all("Add the files");
        let edit = || {
            (0..3).for_each(|number| _ = repo.write(name(number), uuid::Uuid::new_v4().as_bytes()));
        };
        let input = json!({"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}});
        let input = repo.payload("PreToolUse", input).to_string();
        let contenders = vec![
            Contender::process("git status", repo.program("git", "status"), String::new()),
            Contender::process("A destructive hook", repo.command("hook PreToolUse"), input),
        ];
        let contenders = contenders.into_iter().map(|one| one.after(edit)).collect();
        let timings = self.race(self.args.rounds / 20, contenders);
        assert_eq!(repo.json("undo --list")[0]["files"], 3);
        let name = format!("A destructive hook with its snapshot ÷ git status, {FILES} files");
        self.report.add(&name, timings[1].p50_ms / timings[0].p50_ms, AtMost(3.0));
    }

    pub fn first_call(&mut self) {
        let repo = self.alone();
        let stop = || {
            repo.start_daemon();
            repo.trycore("stop").success();
        };
        let contenders = vec![
            baseline("true, beside the next", &repo).warm(),
            hook("PreToolUse, no daemon running", &repo).after(stop),
        ];
        let timings = self.race(self.args.rounds / 20, contenders);
        self.report.add("First call ÷ true", timings[1].p50_ms / timings[0].p50_ms, AtMost(30.0));
    }

    pub fn progress(&mut self) {
        let repo = self.alone();
        let database = rusqlite::Connection::open(repo.path("../bare.db")).unwrap();
        let schema = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
                      CREATE TABLE notes (note TEXT)";
        database.execute_batch(schema).unwrap();
        let commit = || {
            let started = Instant::now();
            database.execute("INSERT INTO notes VALUES ('half way')", []).unwrap();
            started.elapsed()
        };
        // An agent's acts are mostly seconds apart, so one is delivered before the next begins.
        let settle = || wait_until("an empty queue", || repo.status()["outbox"]["pending"] == 0);
        let act = |name| Contender::process(name, repo.command("ops progress x"), String::new());
        let contenders = vec![
            baseline("true, beside the next three", &repo).warm().after(settle),
            Contender::new("A bare SQLite commit", commit).after(settle),
            act("ops progress").after(settle),
            act("ops progress, straight after another").warm().after(settle),
        ];
        let timings = self.race(self.args.rounds / 4, contenders);
        let ratio = |at: usize| timings[at].p50_ms / (timings[0].p50_ms + timings[1].p50_ms);
        self.report.add("ops progress ÷ (true + a commit)", ratio(2), AtMost(2.0));
        self.report.add("The same, straight after another", ratio(3), None);
    }

    pub fn drain(&mut self) {
        let (few, many) = (self.args.events / 10, self.args.events);
        let bench = &*self;
        let draining = |events: u32| {
            Contender::new(&format!("Draining {events} events"), move || {
                let team = bench.queued(events);
                team.hub.heal();
                let started = Instant::now();
                team.command("outbox flush").into_command().output().unwrap();
                let took = started.elapsed();
                assert_eq!(team.hub.applied().len(), events as usize);
                took
            })
        };
        let timings = race(DRAIN_ROUNDS, vec![draining(few), draining(many)]);
        let ratio = timings[1].p50_ms / timings[0].p50_ms;
        self.report.add(&format!("Draining {many} events ÷ {few}"), ratio, AtMost(12.0));
        self.report.timings.extend(timings);
    }

    pub fn idle(&mut self) {
        let repo = self.alone();
        let agent = repo.session();
        agent.session_start("startup").success();
        agent.bash(COMMAND).allowed();
        let (pid, seconds) = (repo.start_daemon(), self.args.idle_seconds);
        // Threads of the runtime's pool end after ten idle seconds, and take their counts with them.
        thread::sleep(Duration::from_secs(seconds.min(11)));
        let Some(before) = procfs::wake_ups(pid) else { return };
        thread::sleep(Duration::from_secs(seconds));
        let woken = procfs::wake_ups(pid).unwrap().saturating_sub(before);
        self.report.add(
            "Idle daemon, wake-ups a second",
            woken as f64 / seconds as f64,
            AtMost(1.0),
        );
    }
}
