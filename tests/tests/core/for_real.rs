//! Generated commands go to the hook and are then run, in a throwaway repository. The guards' own
//! tests try many more, without snapshots.

#![cfg(unix)]

#[path = "../../../server/guards/tests/guards/scenario.rs"]
mod scenario;

use std::collections::BTreeMap;
use std::fs;

use serde_json::json;
use trycore_tests::sandbox::work::POLICY;
use trycore_tests::sandbox::{Decision, Repo, Sandbox};

use self::scenario::{Scenario, seeds};

const COMMANDS_FOR_A_STATE: usize = 8;

/// What `git add -A` would commit.
fn files(repo: &Repo) -> BTreeMap<String, Vec<u8>> {
    let names = repo.git("ls-files -z --cached --others --exclude-standard");
    let read = |name: &str| Some((name.to_owned(), fs::read(repo.path(name)).ok()?));
    names.split_terminator('\0').filter_map(read).collect()
}

/// A command that is asked about runs too, as if the person had agreed. Its files come back, and
/// of one that passed, all the work does.
#[test]
fn undo_brings_back_all_that_a_snapshot_covers() {
    let (mut passed, mut asked) = (0, 0);
    for seed in seeds(8) {
        let repo = Sandbox::initialised();
        repo.edit_json(POLICY, |policy| {
            policy["guards"] = json!({"destructive": "snapshot", "gitflow": "off"});
        });
        repo.trycore("stop").success();
        repo.git("switch -qc feature/cart");
        let mut scenario = Scenario::of(seed);
        let before = scenario.prepare(repo.root());
        let covered = files(&repo);
        for _ in 0..COMMANDS_FOR_A_STATE {
            let command = scenario.next_command();
            // No daemon may run during a rewind, so one is started only for a loss.
            let is_harmless = Scenario::lost_by(&command, repo.root(), &before).is_empty();
            Scenario::rewind(repo.root());
            if is_harmless {
                continue;
            }
            repo.start_daemon();
            let is_allowed = repo.bash(&command).decision() == Decision::Allow;
            *if is_allowed { &mut passed } else { &mut asked } += 1;
            Scenario::lost_by(&command, repo.root(), &before);
            let said = repo.trycore("undo").success().stdout;
            repo.trycore("stop").success();
            for (name, content) in &covered {
                let now = fs::read(repo.path(name)).ok();
                assert!(now.as_ref() == Some(content), "{seed}: {command} lost {name}\n{said}");
            }
            let lost = Scenario::lost_by("true", repo.root(), &before);
            let is_soft = |word: &String| command.contains("--soft") && word.contains("-commit-");
            let is_whole = lost.iter().all(is_soft);
            assert!(is_whole || !is_allowed, "{seed}: {command} lost {lost:?}\n{said}");
            Scenario::rewind(repo.root());
        }
    }
    println!("undone: {passed} commands that passed, and {asked} that were asked about");
    assert!(passed >= 5 && passed > asked, "{passed} passed, and {asked} were asked about");
}
