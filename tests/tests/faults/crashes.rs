//! Races to start the daemon, and daemons that are killed or frozen.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use trycore_tests::sandbox::platform::procfs;
use trycore_tests::sandbox::{Sandbox, bin_dir, is_alive, wait_for, wait_until};

use crate::support::{
    Frozen, forbidden_call, hook_call, returns_before, socket_of, working, wrapped,
};

#[test]
fn sixty_four_shims_at_once_get_one_daemon_and_each_event_counts_once() {
    let repo = working();
    repo.trycore("stop").success();
    let notes: Vec<_> = (0..64).map(|number| format!("note {number:02}")).collect();
    let shims: Vec<_> =
        notes.iter().map(|n| repo.command(["ops", "progress", n]).spawn()).collect();
    for shim in shims {
        shim.wait().success();
    }
    let pid = repo.daemon_pid().unwrap();
    wait_until("one daemon", || procfs::daemons_under(repo.top()) == [pid]);
    let mut stored = repo.hub_notes();
    stored.sort();
    assert_eq!(stored, notes);
}

#[test]
fn sixty_four_hooks_at_once_all_deny() {
    let repo = Sandbox::initialised().with_env("TRYCORE_HOOK_TIMEOUT_S", "");
    repo.trycore("stop").success();
    let hook = |_| repo.command("hook PreToolUse").stdin(forbidden_call(&repo)).spawn();
    for hook in (0..64).map(hook).collect::<Vec<_>>() {
        hook.wait().denied();
    }
    let pid = repo.start_daemon();
    wait_until("one daemon", || procfs::daemons_under(repo.top()) == [pid]);
}

#[test]
fn a_small_soak_loses_nothing_and_leaks_nothing() {
    let repo = Sandbox::empty();
    let sizes = "--json --writers 4 --events 200 --kills 10 --hooks 600";
    let soak = repo.program(env!("CARGO_BIN_EXE_soak"), [bin_dir().to_str().unwrap()]).args(sizes);
    let report = soak.deadline(Duration::from_secs(600)).run().success().json();
    let events = &report["events"];
    assert_eq!([&events["lost"], &events["doubled"], &events["out_of_order"]], [0, 0, 0]);
    assert!(events["acknowledged"].as_u64() > Some(150), "{report}");
    assert_eq!(report["kills"], 10);
}

#[test]
fn a_frozen_daemon_holds_no_hook_up_and_gets_no_twin() {
    let repo = working().with_env("TRYCORE_HOOK_TIMEOUT_S", "");
    let socket = socket_of(&repo);
    let inode = || socket.metadata().unwrap().ino();
    let (before, frozen) = (inode(), Frozen::daemon_of(&repo));

    let waiting = |seconds| hook_call(&repo, "Stop").env("TRYCORE_HOOK_TIMEOUT_S", seconds);
    returns_before(waiting("2"), || repo.bash("git commit -m x").denied());
    returns_before(waiting("2"), || repo.bash("ls").allowed());
    returns_before(waiting("2"), || repo.post_tool_use().success());
    returns_before(waiting("2"), || repo.stop_hook().success());
    returns_before(waiting("2"), || repo.statusline(50.0).success());
    returns_before(waiting("4"), || repo.session_start("startup").success());
    assert_eq!((inode(), procfs::daemons_under(repo.top())), (before, vec![frozen.0]));

    repo.trycore("stop").success();
    wait_until("the frozen daemon to end", || !is_alive(frozen.0));
    repo.note("after the thaw");
}

#[test]
fn an_act_in_flight_at_a_kill_is_retried_under_its_id() {
    let repo = working();
    let frozen = Frozen::daemon_of(&repo);
    let act = repo.command("ops progress in-flight").spawn();
    let is_socket = |file: &std::path::PathBuf| file.to_string_lossy().starts_with("socket:");
    wait_until("the shim to connect", || procfs::open_files(act.pid()).iter().any(is_socket));
    trycore_tests::sandbox::kill(frozen.0);
    act.wait().success();
    assert_eq!(repo.hub_notes(), ["in-flight"]);
}

#[test]
fn the_daemon_inherits_nothing_from_the_hook_and_outlives_its_process_group() {
    let repo = Sandbox::initialised();
    repo.trycore("stop").success();
    let payload = repo.write("../payload.json", forbidden_call(&repo));
    let line = r#""$@" <../payload.json 3>&1 9>&2 8<../payload.json; exec cat >/dev/null 2>&1"#;
    let hook = wrapped(&repo, ["sh", "-c", line, "sh"], "hook PreToolUse")
        .env("ANTHROPIC_API_KEY", "dummy-canary")
        .env("CLAUDE_CODE_MESSAGING_TOKEN", "dummy-canary");
    let mut command = hook.into_command();
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut shell = command.spawn().unwrap();
    let pid = wait_for("the daemon", || repo.daemon_pid());

    let held_here = procfs::open_files(std::process::id());
    let inherited = |file: &std::path::PathBuf| {
        file.ends_with(payload.file_name().unwrap())
            || file.to_string_lossy().starts_with("pipe:") && held_here.contains(file)
    };
    let open = procfs::open_files(pid);
    assert!(!open.is_empty() && !open.iter().any(inherited), "{open:?}");
    assert!(!procfs::read(pid, "environ").contains("canary"));
    assert!(!procfs::folder(pid).join("cwd").read_link().unwrap().starts_with(repo.top()));
    // Claude Code kills a hook's descendants too, so the daemon must be none of them.
    wait_until("the hook to finish", || procfs::Footprint::of(shell.id()).unwrap().children == 0);

    killpg(Pid::from_raw(shell.id().try_into().unwrap()), Signal::SIGKILL).unwrap();
    shell.wait().unwrap();
    assert_eq!(repo.daemon_pid(), Some(pid));
}
