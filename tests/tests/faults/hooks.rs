//! Hooks that get odd commands, bad payloads, or no daemon.

use serde_json::json;
use trycore_tests::fake_hub::{Dialect, Enrolled, FakeHub, Fault};
use trycore_tests::sandbox::work::SETTINGS;
use trycore_tests::sandbox::{Sandbox, binary, skip, wait_until};

use crate::support::{Frozen, hook_call, returns_before, tamper, working};

#[test]
fn a_mention_is_allowed_and_the_same_text_fed_to_a_shell_is_denied() {
    let repo = Sandbox::initialised();
    let pairs = [
        ("echo 'git commit -m x'", "echo 'git commit -m x' | sh"),
        ("cat <<'END'\ngit commit -m x\nEND", "bash <<'END'\ngit commit -m x\nEND"),
        ("grep -r 'git push origin main' .", "bash -c 'git push origin main'"),
        ("git tag -m 'git commit is next' v1", "eval 'git commit -m next'"),
    ];
    for (mention, command) in pairs {
        repo.bash(mention).allowed();
        repo.bash(command).denied();
    }
}

#[test]
fn what_cannot_be_parsed_or_resolved_is_put_to_the_person() {
    let repo = Sandbox::initialised();
    repo.git("checkout -q -b feature/pay");
    for command in [
        "git commit -m 'never closed",
        "cd \"$(cat where.txt)\" && git commit -m x",
        "git push origin \"$(cat branch.txt)\"",
    ] {
        repo.bash(command).asked();
    }
    repo.bash("echo 'never closed").allowed();
}

#[test]
fn a_payload_that_cannot_be_read_is_put_to_the_person() {
    let repo = Sandbox::initialised();
    let wrong_type = r#"{"tool_name": "Bash", "tool_input": {"command": 7}}"#;
    for payload in [&b""[..], b"{\"tool_name\": \"Ba", b"[]", b"\xff\xfe", wrong_type.as_bytes()] {
        repo.hook_with_input("PreToolUse", payload).asked();
    }
}

#[test]
fn the_payloads_cwd_picks_the_agent_and_the_branch() {
    let repo = working();
    repo.add_epic("EP-002");
    let side = repo.worktree("side");
    side.ops("claim").success();
    let commit = |cwd: &std::path::Path| json!({"cwd": cwd, "tool_name": "Bash", "tool_input": {"command": "git commit -m x"}});
    repo.hook("PreToolUse", commit(side.root())).allowed();
    side.hook("PreToolUse", commit(repo.root())).denied();
    let start = repo.hook("SessionStart", json!({"source": "compact", "cwd": side.root()}));
    start.success().says("EP-002").lacks("EP-001");
}

#[test]
fn stop_exits_0_and_forces_no_turn_whatever_is_wrong() {
    let repo = working();
    let lets_it_stop = |stop: trycore_tests::sandbox::Output| {
        stop.success().lacks("hookSpecificOutput").lacks("\"decision\"");
    };
    repo.statusline(5.0).success();
    lets_it_stop(repo.hook("Stop", json!({"stop_hook_active": true})));
    lets_it_stop(repo.hook_with_input("Stop", "{\"stop_hook_act"));
    lets_it_stop(repo.hook_with_input("Stop", ""));
    repo.kill_daemon();
    lets_it_stop(repo.stop_hook());
    tamper(&repo, "PRAGMA user_version = 9999");
    lets_it_stop(repo.stop_hook());
}

#[test]
fn without_its_daemon_a_guard_judges_by_the_cached_projection() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.with(|model| model.scaffold_confirmed = false);
    team.refresh();
    team.ops("phase red").success();
    team.write_tool("src/pay.rs", "").denied();
    trycore_tests::sandbox::wait_until("the cache", || {
        team.read_json(trycore_tests::sandbox::work::PROJECTION)["active_slice"]["phase"] == "red"
    });
    let _frozen = Frozen::daemon_of(&team);
    team.env("TRYCORE_HOOK_TIMEOUT_S", "").write_tool("src/pay.rs", "").denied().says("scaffold");
}

#[test]
fn no_hook_waits_for_a_hanging_hub() {
    // Neither the daemon nor the shim gives up, so the hub is as slow for each call as for the first.
    let repo = Sandbox::new().with_env("TRYCORE_HUB_TIMEOUT_S", "600");
    let repo = repo.with_env("TRYCORE_HOOK_TIMEOUT_S", "600");
    let team = Enrolled::join(repo, FakeHub::start(Dialect::Live)).claimed();
    team.drain();
    team.hub.fail_all(Fault::Hang);
    let sent = team.hub.requests().len();
    team.note("stuck on its way");
    wait_until("a request that hangs", || team.hub.requests().len() > sent);

    // SessionStart alone waits for the hub, and for less long than a verdict does.
    let waiting = || hook_call(&team, "SessionStart");
    returns_before(waiting(), || team.bash("git commit -m x").denied());
    returns_before(waiting(), || team.statusline(5.0).success());
    returns_before(waiting(), || team.post_tool_use().success());
    returns_before(waiting(), || team.stop_hook().success());
    returns_before(waiting(), || team.ops("progress more").success());
    let verdict = team.command("ops gate dor pass --evidence Clear");
    returns_before(verdict, || team.session_start("startup").success().says("EP-001"));
    assert_eq!(team.hub.notes(), [""; 0]);
    team.hub.heal();
}

#[test]
fn doctor_finds_a_hook_command_that_runs_and_does_not_deny() {
    let repo = Sandbox::initialised();
    repo.write(SETTINGS, repo.read(SETTINGS).replace("\"trycore\"", "\"../trycore\""));
    trycore_tests::sandbox::platform::symlink("/bin/true".as_ref(), &repo.path("../trycore"));
    repo.trycore("doctor").exits(1).says("../trycore").mentions(&["deny", "denied"]);
}

#[test]
fn an_installed_shim_that_panics_for_lack_of_memory_leaves_the_call_to_the_person() {
    let shim = std::fs::read(binary("trycore")).unwrap();
    if shim.windows(5).any(|bytes| bytes == b"GLIBC") {
        return skip("this shim has a C library, and the installed one has none");
    }
    let repo = Sandbox::initialised();
    let starved = repo.program(
        "sh",
        ["-c", "ulimit -v 8000; exec \"$0\" hook PreToolUse", repo.shim().to_str().unwrap()],
    );
    starved.stdin(vec![b' '; 10 << 20]).run().asked().says("the shim panicked");
}
