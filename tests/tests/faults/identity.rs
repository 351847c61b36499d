//! One repository has one daemon, however it is reached and whatever becomes of its folder.

use std::fs;

use serde_json::json;
use trycore_tests::fake_hub::{Dialect, Enrolled, Route};
use trycore_tests::sandbox::work::{CREDENTIALS, SETTINGS};
use trycore_tests::sandbox::{Sandbox, is_alive, platform, wait_until};

use crate::support::working;

#[test]
fn a_long_path_with_spaces_and_accents_is_one_identity_from_anywhere() {
    let sandbox = Sandbox::empty();
    let repo = sandbox.another_repo(&["mi tienda — año nuevo"; 14].join("/"));
    assert!(repo.root().as_os_str().len() > 300);
    repo.init();
    repo.add_epic("EP-001");
    repo.ops("claim").success();
    let pid = repo.daemon_pid();

    repo.write("src/deep/file", "");
    let link = sandbox.top().join("link");
    platform::symlink(repo.root(), &link);
    let callers = [
        repo.at("src/deep"),
        repo.at(link.join("src")),
        repo.env("TMPDIR", sandbox.home()).env("XDG_RUNTIME_DIR", sandbox.home()),
    ];
    for caller in callers {
        caller.note("here");
        caller.bash("git commit -m x").denied();
        assert_eq!(caller.daemon_pid(), pid);
    }
    assert_eq!(repo.hub_notes().len(), 3);
}

#[test]
fn two_repositories_have_two_daemons() {
    let repo = working();
    let other = repo.another_repo("other");
    other.init();
    assert_ne!(other.start_daemon(), repo.start_daemon());
    assert_eq!(other.status()["slice"], json!(null));
}

#[test]
fn a_moved_repository_keeps_its_queue_and_nothing_returns_at_the_old_path() {
    let team = Enrolled::with_short_lease(Dialect::Live);
    let agent = team.session();
    agent.ops("claim").success();
    team.hub.go_offline();
    agent.note("before the move");
    let old = team.daemon_pid().unwrap();

    let moved = team.rooted_at(team.top().join("moved"));
    fs::rename(team.root(), moved.root()).unwrap();
    moved.note("after the move");
    wait_until("the old daemon to go", || !is_alive(old));
    team.hub.heal();
    moved.drain();
    assert_eq!(team.hub.notes(), ["before the move", "after the move"]);
    assert!(!team.root().exists());
}

#[test]
fn a_moved_repository_keeps_its_embedded_hub() {
    let repo = working();
    let moved = repo.rooted_at(repo.top().join("moved"));
    fs::rename(repo.root(), moved.root()).unwrap();
    moved.pass("dor").success();
    assert_eq!(moved.epic("EP-001")["gates"]["dor"], true);
}

/// The daemon may be writing a file into a folder that is being emptied.
fn delete(path: &std::path::Path) {
    wait_until("the folder to be deleted", || fs::remove_dir_all(path).is_ok());
}

#[test]
fn a_deleted_repository_is_no_longer_renewed_and_stays_deleted() {
    let team = Enrolled::with_short_lease(Dialect::Live);
    let agent = team.session();
    agent.ops("claim").success();
    team.hub.await_more(Route::Renew, 1);
    let pid = team.daemon_pid().unwrap();
    delete(team.root());
    wait_until("the daemon to exit", || !is_alive(pid));
    assert!(!team.root().exists());
}

#[test]
fn a_repository_made_again_in_place_starts_afresh() {
    let repo = working();
    let old = repo.daemon_pid().unwrap();
    delete(repo.root());
    repo.create_git_repo();
    repo.init();
    repo.ops("claim").exits(7);
    wait_until("the old daemon to exit", || !is_alive(old));
    repo.ops("next-step").exits(4);
}

#[test]
fn git_clean_takes_neither_the_queue_nor_the_guards() {
    let team = Enrolled::working(Dialect::Live);
    let token = team.read_json(CREDENTIALS)["project_token"].as_str().unwrap().to_owned();
    team.hub.go_offline();
    team.note("before the clean");
    team.git("clean -xfdq");
    team.hub.heal();

    team.bash("git commit -m x").denied();
    team.trycore("outbox flush").exits(5).mentions(&["token"]);
    assert!(!team.exists(CREDENTIALS) && !team.exists(SETTINGS));
    team.init_with_hub(&team.hub.url(), &token);
    team.drain();
    assert_eq!(team.hub.notes(), ["before the clean"]);
}

#[test]
fn after_git_clean_the_embedded_hub_knows_the_same_agent() {
    let repo = working();
    repo.git("clean -xfdq");
    repo.pass("dor").success();
    assert_eq!(repo.epic("EP-001")["gates"]["dor"], true);
}

#[test]
fn a_removed_worktree_is_not_recreated() {
    let repo = Sandbox::new().with_env("TRYCORE_LEASE_TTL_S", "1");
    repo.init();
    repo.add_epic("EP-001");
    let side = repo.worktree("side").session();
    side.ops("claim").success();
    delete(side.root());
    repo.git("worktree prune");
    wait_until("its slice to be handed on", || repo.ops("claim").code == Some(0));
    assert!(!side.root().exists());
}
