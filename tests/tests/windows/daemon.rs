//! The named pipe, the detached process, sessions, private files and paths.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::thread;

use serde_json::json;
use tokio::net::windows::named_pipe::ServerOptions;
use trycore_tests::sandbox::work::{CREDENTIALS, STATE_DIR};
use trycore_tests::sandbox::{
    Sandbox, is_alive, outlast_an_idle_daemon, platform, wait_for, wait_until,
};

fn initialised() -> Sandbox {
    let repo = Sandbox::without_git();
    repo.init();
    repo
}

#[test]
fn the_daemon_keeps_no_pipe_of_the_hook_that_started_it() {
    let repo = initialised();
    repo.trycore("stop").success();
    let mut hook = repo.command("hook SessionStart").into_command();
    hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut hook = hook.spawn().unwrap();
    let payload = repo.payload("SessionStart", json!({"source": "startup"}));
    write!(hook.stdin.take().unwrap(), "{payload}").unwrap();

    let reader = thread::spawn(|| hook.wait_with_output().unwrap());
    wait_until("the end of the hook's output", || reader.is_finished());
    assert!(String::from_utf8_lossy(&reader.join().unwrap().stdout).contains("claim"));
    assert!(repo.daemon_pid().is_some());
}

#[test]
fn callers_that_find_the_pipe_busy_are_all_served() {
    let repo = initialised();
    repo.add_epic("EP-001");
    repo.ops("claim").success();
    let notes: Vec<_> = (0..8).map(|number| format!("note {number}")).collect();
    let calls = notes.iter().flat_map(|note| {
        [repo.command(["ops", "progress", note]).spawn(), repo.command("hub board").spawn()]
    });
    for call in calls.collect::<Vec<_>>() {
        call.wait().success();
    }
    repo.drain();
    let mut arrived = repo.hub_notes();
    arrived.sort();
    assert_eq!(arrived, notes);
}

#[test]
fn a_stranger_at_the_pipe_does_not_turn_the_guards_off() {
    let repo = initialised();
    let address = repo.status()["socket"].as_str().unwrap().to_owned();
    repo.trycore("stop").success();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let _silent = runtime.block_on(async { ServerOptions::new().create(address).unwrap() });

    let impatient = repo.env("TRYCORE_HOOK_TIMEOUT_S", "0.5");
    // The first call takes the pipe's only instance, so the second finds it busy.
    impatient.bash("git commit -m x").denied();
    impatient.bash("git commit -m x").denied();
}

#[test]
fn the_pipe_the_token_and_the_state_admit_no_other_user() {
    let repo = initialised();
    let pipe = repo.status()["socket"].as_str().unwrap().to_owned();
    let admitted = platform::admitted_to(Path::new(&pipe));
    let [user] = &admitted[..] else { panic!("the pipe admits {admitted:?}") };
    for name in [CREDENTIALS, STATE_DIR] {
        let mut admitted = platform::admitted_to(&repo.path(name));
        // Wine keeps only a Unix mode, and reads the system's account into that.
        admitted.retain(|account| account != "SY");
        assert_eq!(admitted, [user.as_str()], "{name}");
    }
    repo.trycore("doctor").success();

    platform::open_to_everyone(&repo.path(CREDENTIALS));
    repo.trycore("doctor").exits(1).says("open to other users");
}

#[test]
fn the_daemon_stays_for_a_session_and_leaves_when_its_process_dies() {
    let repo = Sandbox::without_git().with_env("TRYCORE_IDLE_EXIT_S", "2");
    repo.init();
    let agent = repo.session();
    agent.session_start("startup").success();
    let daemon = repo.daemon_pid().unwrap();
    outlast_an_idle_daemon(5);
    assert!(is_alive(daemon));

    drop(agent);
    wait_until("the idle exit", || !is_alive(daemon));
}

#[test]
fn killing_the_shim_ends_the_command_that_it_stands_for() {
    let repo = initialised();
    repo.trycore("stop").success();
    let serve = repo.command("serve").spawn();
    let daemon = wait_for("the daemon", || repo.daemon_pid());
    serve.kill();
    wait_until("the daemon to end", || !is_alive(daemon));
}

#[test]
fn a_folder_in_another_letter_case_is_the_same_repository() {
    let repo = initialised();
    let shouted = repo.at(repo.root().to_str().unwrap().to_uppercase());
    shouted.bash("git commit -m x").denied();
    assert_eq!(shouted.ops("mode").success().stdout.trim(), "runtime");
    assert_eq!(shouted.start_daemon(), repo.daemon_pid().unwrap());
    repo.trycore("init").success().lacks(r"\\?\");
}

#[test]
fn the_guards_read_powershell_and_windows_paths() {
    let repo = initialised();
    let powershell = |command: &str| repo.pre_tool_use("PowerShell", json!({"command": command}));
    powershell("git status").allowed();
    powershell("git.exe commit -m 'x'").denied();
    let outside = repo.at(repo.home());
    let command = format!("Set-Location '{}'; git commit -m x", repo.root().display());
    outside.pre_tool_use("PowerShell", json!({"command": command})).denied();

    // Until its scaffold is confirmed, a new project takes prose and no code.
    repo.add_epic("EP-001");
    repo.ops("claim").success();
    repo.ops("phase red").success();
    repo.write_tool(r"docs\plan.md", "").allowed();
    repo.write_tool(r"src\main.rs", "").denied();
}
