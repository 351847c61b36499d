//! Generated commands go to the hook and are then run, in a throwaway repository. The guards' own
//! tests try many more, without snapshots.

#![cfg(unix)]

#[path = "../../../server/guards/tests/guards/scenario.rs"]
mod scenario;

use serde_json::json;
use trycore_tests::sandbox::work::POLICY;
use trycore_tests::sandbox::{Decision, Sandbox};

use self::scenario::{Scenario, seeds};

/// Nearly every state loses work to one of so many commands.
const MOST_COMMANDS: usize = 12;

#[test]
fn undo_brings_back_all_that_a_snapshot_let_a_command_lose() {
    let mut undone = 0;
    for seed in seeds(10) {
        let repo = Sandbox::initialised();
        repo.edit_json(POLICY, |policy| {
            policy["guards"] = json!({"destructive": "snapshot", "gitflow": "off"});
        });
        repo.trycore("stop").success();
        repo.git("switch -qc feature/cart");
        let mut scenario = Scenario::of(seed);
        let before = scenario.prepare(repo.root());
        for _ in 0..MOST_COMMANDS {
            let command = scenario.next_command();
            // The hook hears only of one that loses work, since no daemon may run during a rewind.
            let is_harmless = Scenario::lost_by(&command, repo.root(), &before).is_empty();
            Scenario::rewind(repo.root());
            if is_harmless {
                continue;
            }
            if repo.bash(&command).decision() == Decision::Allow {
                Scenario::lost_by(&command, repo.root(), &before);
                let said = repo.trycore("undo").success().stdout;
                let lost = Scenario::lost_by("true", repo.root(), &before);
                let is_soft =
                    |word: &String| command.contains("--soft") && word.contains("-commit-");
                assert!(lost.iter().all(is_soft), "{seed}: {command} lost {lost:?}\n{said}");
                undone += 1;
            }
            break;
        }
    }
    assert!(undone >= 3, "only {undone} commands were undone");
}
