//! `trycore guard log`. The commands are judged, and never run.

use serde_json::json;
use trycore_tests::sandbox::Sandbox;
use trycore_tests::sandbox::work::column;

#[test]
fn the_log_has_what_was_stopped_or_asked_and_outlives_the_daemon() {
    let repo = Sandbox::initialised();
    repo.trycore("guard log").success().says("stopped nothing");
    repo.bash("git status").allowed();
    repo.bash("git commit -m x").denied();
    repo.bash("trycore uninstall").asked();
    repo.trycore("guard log").success().says("deny  git commit -m x").says("a protected branch");

    repo.kill_daemon();
    let log = repo.json("guard log");
    assert_eq!(column(log.as_array().unwrap(), "verdict"), ["deny", "ask"]);
    assert_eq!(repo.json("guard log -n 1"), json!([log[1]]));
}

#[test]
fn the_log_stores_no_secret_and_no_files_content() {
    let repo = Sandbox::initialised();
    repo.bash("API_KEY=dummy-one git commit -m x").denied();
    repo.bash("git push https://me:dummy-two@example.com/shop.git main").denied();
    repo.bash("trycore hub fact x true --token dummy-three").asked();
    repo.write_tool(".claude/config/policy.json", "dummy-four").asked();
    repo.trycore("guard log").success().says("API_KEY=*** git commit").says("me:***@example.com");
    let stored = repo.read(".git/trycore/guard.log");
    assert!(stored.lines().count() == 4 && !stored.contains("dummy"), "{stored}");
}
