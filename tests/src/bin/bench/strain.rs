//! Hooks and daemons as a busy machine has them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use serde_json::json;
use trycore_tests::bench::Target::AtMost;
use trycore_tests::bench::race::Contender;
use trycore_tests::sandbox::platform::procfs;

use crate::scenarios::{Bench, baseline, hook};

impl Bench<'_> {
    /// The hooks before and after a shell command, which has the daemon take snapshots.
    pub fn whole_call(&mut self) {
        let repo = self.alone();
        let agent = repo.session();
        agent.session_start("startup").success();
        let fields = json!({
            "tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": {"stdout": ""},
        });
        let ended = agent.payload("PostToolUse", fields).to_string();
        let contenders = vec![
            baseline("true, beside the next two", &agent),
            hook("PreToolUse, in a whole call", &agent),
            Contender::process("PostToolUse", agent.command("hook PostToolUse"), ended),
        ];
        let [floor, before, after] = &self.race(self.args.rounds, contenders)[..] else { return };
        let ratio = (before.p50_ms + after.p50_ms) / (2.0 * floor.p50_ms);
        self.report.add("Both hooks of a call ÷ two true", ratio, AtMost(0.85));
    }

    /// The quiet daemon is another repository's, so that both share the processors alike.
    pub fn beside_a_large_payload(&mut self) {
        let (quiet, busy, is_over) = (self.alone(), self.alone(), AtomicBool::new(false));
        let heavy = "echo a b c\n".repeat(1_300_000);
        let contenders =
            vec![hook("PreToolUse, another daemon", &quiet), hook("beside a 16 MB payload", &busy)];
        let timings = thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    busy.bash(&heavy);
                }
            });
            let timings = self.race(self.args.rounds, contenders);
            is_over.store(true, Relaxed);
            timings
        });
        let [quiet, busy] = &timings[..] else { return };
        self.report.add("Beside 16 MB ÷ not, p50", busy.p50_ms / quiet.p50_ms, AtMost(1.3));
        self.report.add("Beside 16 MB ÷ not, p99", busy.p99_ms / quiet.p99_ms, AtMost(3.0));
    }

    pub fn ten_repositories(&mut self) {
        let repos = [(); 10].map(|()| self.alone());
        for repo in &repos {
            repo.bash("git status").allowed();
        }
        let each = repos.iter().map(|repo| procfs::proportional_kb(repo.start_daemon()));
        let Some(total) = each.sum::<Option<u64>>() else { return };
        let mean = total as f64 / repos.len() as f64 / 1000.0;
        self.report.add("Idle daemon, one of ten, PSS in MB", mean, AtMost(5.0));
    }
}
