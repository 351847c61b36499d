//! New binaries beside a running daemon, and old ones beside a newer database.

use std::fs;

use trycore_tests::fake_hub::{Dialect, Enrolled, FakeHub};
use trycore_tests::sandbox::work::DATABASE;
use trycore_tests::sandbox::{Sandbox, is_alive, wait_until};

use crate::support::{can_use, copy_binaries, forbidden_call, tamper, working, wrapped};

/// Makes the first digit of the version a 9.
const NEWER: &str = "s/trycore-build:[0-8]/trycore-build:9/g";

#[test]
fn old_and_new_shims_in_turn_cause_one_handover_and_keep_the_queue() {
    let team = Enrolled::working(Dialect::Live);
    let dir = team.top().join("new");
    copy_binaries(&team, &dir, NEWER);
    let (old, new) = (&team.repo, team.binaries(&dir));
    team.hub.go_offline();
    old.note("0");
    let first = old.daemon_pid().unwrap();

    new.note("1");
    let second = new.daemon_pid().unwrap();
    wait_until("the old daemon to go", || !is_alive(first));
    for (note, caller) in [("2", &**old), ("3", &new), ("4", old)] {
        caller.note(note);
        caller.bash("git commit -m x").denied();
        assert_eq!(caller.daemon_pid(), Some(second));
    }
    assert!(old.status()["version"].as_str().unwrap().starts_with('9'));
    old.trycore("doctor").exits(1).says(old.status()["version"].as_str().unwrap());

    team.hub.heal();
    team.drain();
    assert_eq!(team.hub.notes(), ["0", "1", "2", "3", "4"]);
}

#[test]
fn binaries_replaced_in_place_take_over_at_the_next_hook() {
    let repo = Sandbox::new();
    let dir = repo.top().join("bin");
    copy_binaries(&repo, &dir, "");
    let team = Enrolled::join(repo.with_binaries(&dir), FakeHub::start(Dialect::Live)).claimed();
    let first = team.daemon_pid().unwrap();

    copy_binaries(&team, &dir, NEWER);
    team.bash("git commit -m x").denied();
    wait_until("the old daemon to go", || !is_alive(first));
    team.pass("dor").success();
}

#[test]
fn a_newer_database_is_refused_untouched_and_not_tried_at_every_hook() {
    let repo = working();
    tamper(&repo, "PRAGMA user_version = 9999");
    let before = fs::read(repo.path(DATABASE)).unwrap();
    repo.ops("progress x").exits(1).says("daemon.db").mentions(&["newer"]);
    repo.bash("git commit -m x").denied();
    repo.session_start("startup").success().mentions(&["newer"]);
    assert!(fs::read(repo.path(DATABASE)).unwrap() == before);

    let tracer = "strace -f -o ../started.txt -e trace=execve";
    if can_use(&repo, tracer) {
        repo.trycore("start").exits(1);
        wrapped(&repo, tracer, "hook PreToolUse").stdin(forbidden_call(&repo)).run().denied();
        let started = repo.read("../started.txt");
        assert!(started.contains("trycored") && !started.contains("\"serve\""), "{started}");
    }
}
