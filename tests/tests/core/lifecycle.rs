//! Starting, finding and ending the daemon.

use serde_json::json;
use trycore_tests::sandbox::{Sandbox, is_alive, wait_for, wait_until};

/// Set up, with no daemon running.
fn at_rest(sandbox: Sandbox) -> Sandbox {
    sandbox.init();
    sandbox.trycore("stop").success();
    sandbox
}

#[test]
fn status_starts_no_daemon_and_exits_3() {
    let repo = at_rest(Sandbox::without_git());
    repo.trycore("status").exits(3);
    repo.trycore("status --json").exits(3);
    assert_eq!(repo.daemon_pid(), None);
}

#[test]
fn the_first_hook_starts_the_daemon_and_later_calls_share_it() {
    let repo = at_rest(Sandbox::without_git());
    repo.bash("git commit -m x").denied();
    let pid = wait_for("the daemon", || repo.daemon_pid());

    repo.bash("ls").allowed();
    assert_eq!(repo.ops("mode").success().stdout.trim(), "runtime");
    assert_eq!(repo.start_daemon(), pid);
}

#[test]
fn status_has_the_documented_keys() {
    let repo = at_rest(Sandbox::without_git());
    repo.start_daemon();
    let status = repo.status();
    repo.trycore("--version").success().says(status["version"].as_str().unwrap());
    assert!(status["socket"].is_string(), "{status}");
    assert_eq!(status["mode"], "runtime");
    assert_eq!(status.get("slice"), Some(&json!(null)));
    assert_eq!(status["lease"]["lost"], false);
    assert_eq!([&status["outbox"]["pending"], &status["outbox"]["rejected"]], [0, 0]);

    repo.add_epic("EP-001");
    repo.ops("claim").success();
    let status = repo.status();
    assert_eq!([&status["slice"]["epic_code"], &status["slice"]["phase"]], ["EP-001", "dor"]);
    assert_eq!(status["slice"]["gates"]["tdd"], false);
    assert!(status["slice"]["slice_id"].is_string() && status["lease"]["expires_at"].is_string());
    repo.trycore("status").success().says("EP-001");
}

#[test]
fn stop_ends_the_daemon_and_can_be_repeated() {
    let repo = at_rest(Sandbox::without_git());
    let pid = repo.start_daemon();
    repo.trycore("stop").success();
    repo.trycore("status").exits(3);
    wait_until("the process to end", || !is_alive(pid));
    repo.trycore("stop").success();
}

#[test]
fn the_slice_outlives_the_daemon() {
    let repo = at_rest(Sandbox::without_git());
    repo.add_epic("EP-001");
    repo.ops("claim").success();
    repo.pass("dor").success();
    let killed = repo.kill_daemon();

    repo.ops("next-step").success().says("coherence_link");
    assert_ne!(repo.daemon_pid(), Some(killed));
}

#[test]
fn serve_stays_in_the_foreground_until_stopped_and_has_no_twin() {
    let repo = at_rest(Sandbox::without_git());
    let mut serve = repo.command("serve").spawn();
    let pid = wait_for("the daemon", || repo.daemon_pid());
    repo.bash("git commit -m x").denied();
    assert_eq!((repo.start_daemon(), serve.has_exited()), (pid, false));

    repo.trycore("stop").success();
    serve.wait().success();
}

#[test]
fn an_idle_daemon_exits() {
    let repo = at_rest(Sandbox::without_git());
    repo.env("TRYCORE_IDLE_EXIT_S", "0.5").trycore("start").success();
    // Asking again would keep it busy. If it has gone already, that is the point.
    if let Some(pid) = repo.daemon_pid() {
        wait_until("the idle exit", || !is_alive(pid));
    }
    repo.trycore("status").exits(3);
}

#[test]
fn logs_tell_of_the_start_also_after_the_stop() {
    let repo = at_rest(Sandbox::without_git());
    let pid = repo.start_daemon();
    repo.trycore("stop").success();
    repo.trycore("logs").success().says(&pid.to_string());
}

#[test]
fn followed_logs_show_what_happens_later() {
    let repo = at_rest(Sandbox::without_git());
    let mut follower = repo.command("logs -f").spawn();
    let pid = repo.start_daemon().to_string();
    wait_until("the new daemon's line", || follower.output().stdout.contains(&pid));
}

#[test]
fn hooks_create_nothing_in_a_clone_that_was_never_set_up() {
    let repo = Sandbox::without_git();
    repo.session_start("startup").success().says("trycore init");
    repo.bash("git commit -m x").allowed();
    repo.post_tool_use().silent();
    repo.stop_hook().silent();
    repo.ops("claim").exits(1).says("trycore init");
    assert!(!repo.exists(".claude") && !repo.exists(".git/trycore"));
    assert!(!repo.runtime_dir().exists());
}

#[test]
fn outside_a_repository_hooks_pass_and_commands_explain() {
    let nowhere = Sandbox::empty();
    nowhere.bash("ls").allowed();
    nowhere.stop_hook().silent();
    nowhere.trycore("start").exits(1).mentions(&["git"]);
}

#[test]
fn only_a_denial_and_ops_usage_exit_2() {
    let repo = at_rest(Sandbox::without_git());
    for args in ["", "frobnicate", "hook", "hook NoSuchEvent", "hook Stop --x", "statusline --x"] {
        let output = repo.trycore(args);
        assert!(output.code != Some(2) && !output.text().is_empty(), "{output}");
    }
    repo.trycore("outbox frobnicate").exits(1);
    repo.ops("frobnicate").exits(2);
}
