//! Each worktree is an agent of its own, behind the one daemon.

use serde_json::json;
use trycore_tests::fake_hub::{Dialect, Enrolled, Fault};
use trycore_tests::sandbox::work::{CREDENTIALS, POLICY};
use trycore_tests::sandbox::{Sandbox, wait_until};

#[test]
fn worktrees_share_a_daemon_and_hold_different_slices() {
    let repo = Sandbox::initialised();
    repo.add_epic("EP-001");
    repo.add_epic("EP-002");
    let side = repo.worktree("side");
    repo.ops("claim").success().says("EP-001");
    side.ops("claim").success().says("EP-002");
    side.pass("dor").success();

    assert_eq!(repo.daemon_pid(), side.daemon_pid());
    assert_eq!(repo.status()["slice"]["gates"]["dor"], false);
    assert_eq!(side.status()["slice"]["gates"]["dor"], true);
    assert_ne!(repo.epic("EP-001")["holder"], repo.epic("EP-002")["holder"]);
    let token = |file: serde_json::Value| file["project_token"].clone();
    assert_ne!(token(repo.read_json(CREDENTIALS)), token(side.read_json(CREDENTIALS)));
    assert_eq!(side.git("status --porcelain"), "", "state is ignored without a .gitignore");
}

#[test]
fn a_worktree_takes_the_settings_it_lacks_from_the_main_clone() {
    let repo = Sandbox::initialised();
    let side = repo.worktree("side");
    side.bash("git commit -m x").allowed();
    repo.edit_json(POLICY, |policy| policy["protected_branches"] = json!(["feature/side"]));
    side.bash("git commit -m x").denied();
    side.write_json(POLICY, &json!({}));
    side.bash("git commit -m x").allowed();
}

#[test]
fn a_lost_token_is_minted_again_for_the_same_agent() {
    let repo = Sandbox::initialised();
    repo.add_epic("EP-001");
    repo.ops("claim").success();
    std::fs::remove_file(repo.path(CREDENTIALS)).unwrap();
    repo.trycore("stop").success();
    repo.pass("dor").success();
    assert_eq!(repo.epic("EP-001")["gates"]["dor"], true);
}

#[test]
fn register_gives_a_worktree_its_own_identity_and_queue() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.add_epic("EP-002");
    let (side, token) = (team.worktree("side"), team.hub.token_for("agent-2"));
    side.command("ops register").stdin(format!("{token}\r\n")).run().success().lacks(&token);
    assert_eq!(side.read_json(CREDENTIALS)["agent_key"], "agent-2");
    side.ops("claim").success().says("EP-002");

    team.hub.fail_when(|request| request.holds("from main"), Fault::status(503));
    team.note("from main");
    side.note("from the side");
    wait_until("the side's note", || team.hub.notes() == ["from the side"]);
    assert_eq!(team.hub.applied()[0].agent, "agent-2");
    assert_eq!(team.pending().len(), 1);

    let other = team.hub.token_for("agent-3");
    side.command("ops register").stdin(other.clone()).run().success();
    assert_eq!(side.read_json(CREDENTIALS)["project_token"], token);
    side.command("ops register --force").stdin(other).run().success();
    assert_eq!(side.read_json(CREDENTIALS)["agent_key"], "agent-3");
}

#[test]
fn a_registration_that_fails_leaves_no_credentials() {
    let team = Enrolled::idle(Dialect::Live);
    let side = team.worktree("side");
    let register = |token: &str| side.command("ops register").stdin(token).run();
    side.ops("register --runtime-token abc").exits(2);
    register("").exits(2);
    register(team.read_json(CREDENTIALS)["project_token"].as_str().unwrap()).exits(6);
    register(&team.hub.token_for("agent-1")).exits(6);
    register("a-token-that-the-hub-never-made").exits(6);
    team.hub.go_offline();
    register(&team.hub.token_for("agent-2")).exits(5);
    assert!(!side.exists(CREDENTIALS));
}

/// A worktree that has queued a note while the hub was down, and was then removed.
fn removed_with_a_queue() -> (Enrolled, String) {
    let team = Enrolled::idle(Dialect::Live);
    let (side, token) = (team.worktree("side"), team.hub.token_for("agent-2"));
    side.command("ops register").stdin(token.clone()).run().success();
    side.ops("claim").success();
    team.hub.go_offline();
    side.note("last words");
    team.git(["worktree", "remove", "--force", side.root().to_str().unwrap()]);
    team.git("branch -D feature/side");
    (team, token)
}

#[test]
fn a_removed_worktrees_queue_is_still_sent() {
    let (team, _) = removed_with_a_queue();
    team.hub.heal();
    wait_until("the note", || team.hub.notes() == ["last words"]);
    assert_eq!(team.hub.applied()[0].agent, "agent-2");
}

#[test]
fn what_a_removed_worktree_left_is_listed_until_it_returns() {
    let (team, token) = removed_with_a_queue();
    team.trycore("stop").success();
    team.hub.heal();
    team.trycore("outbox list").success().says("worktree-side is gone").says("progress_noted");
    team.trycore("doctor").exits(1).says("left 1 event unsent");

    let side = team.worktree("side");
    side.command("ops register").stdin(token).run().success();
    side.drain();
    assert_eq!(team.hub.notes(), ["last words"]);
}

#[test]
fn what_a_removed_worktree_left_can_be_dropped() {
    let (team, _) = removed_with_a_queue();
    let listing = team.json("outbox list");
    let id = listing["stranded"][0]["events"][0]["client_event_id"].as_str().unwrap();
    team.trycore(["outbox", "drop", id]).success();
    assert_eq!(team.json("outbox list")["stranded"], json!([]));
}

#[test]
fn an_empty_folder_named_git_is_no_repository() {
    let repo = Sandbox::initialised();
    std::fs::create_dir_all(repo.path("vendor/.git")).unwrap();
    repo.at("vendor").ops("claim").exits(7);
}
