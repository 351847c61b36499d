//! Past each limit comes a refusal that names it, from a daemon whose memory is capped.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use serde_json::json;
use trycore_tests::fake_hub::{Dialect, Enrolled, FakeHub, Fault, Route, sha256};
use trycore_tests::sandbox::platform::procfs;
use trycore_tests::sandbox::{DEADLINE, Sandbox, wait_until};

use crate::context::{is_sealed, sync};
use crate::support::{after_shell, socket_of};

const MB: usize = 1 << 20;

/// Runs `test` on a daemon with 256 MB for its data, which must live through it.
fn capped(hub_timeout_s: &str, test: impl FnOnce(&Enrolled)) {
    // This dialect serves files as they are, which spares an unoptimised build much escaping.
    let team = Enrolled::working(Dialect::Early);
    team.trycore("stop").success();
    let start = after_shell(&team, "ulimit -d 262144", "start");
    start.env("TRYCORE_HUB_TIMEOUT_S", hub_timeout_s).run().success();
    let pid = team.daemon_pid();
    test(&team);
    team.hub.heal();
    team.bash("git commit -m x").denied();
    assert_eq!(team.daemon_pid(), pid);
}

#[test]
fn hook_payloads_and_files_go_up_to_16_mb() {
    capped("60", |team| {
        team.write_tool("big.txt", &"x".repeat(15 * MB)).allowed();
        team.write_tool("big.txt", &"x".repeat(16 * MB)).asked().says("16 MB");
        team.ops("gate dor pass --evidence-file /dev/zero").exits(2).says("16 MB");
    });
}

#[test]
fn deep_nesting_is_put_to_the_person() {
    capped("60", |team| {
        let nested =
            |depth| format!("{}git commit -m x{}", "echo $(".repeat(depth), ")".repeat(depth));
        team.bash(&nested(8)).denied();
        team.bash(&nested(100_000)).asked().says("64");
        let deep = format!(r#"{{"tool_name": "Bash", "tool_input": {}"#, "[".repeat(1_000_000));
        team.hook_with_input("PreToolUse", deep).asked();
    });
}

#[test]
fn long_scripts_and_long_lists_of_paths_are_put_to_the_person() {
    capped("60", |team| {
        team.bash(&"echo a b c\n".repeat(MB)).asked().says("100000 words");
        let paths = String::from_iter((0..20_000).map(|number| format!(" src/{number}")));
        team.bash(&format!("rm -rf{paths}")).asked().says("5000 things");
        let hunks = format!("*** Update File: a\n{}", "@@\n".repeat(3 * MB));
        team.pre_tool_use("apply_patch", json!({ "command": hunks })).asked().says("5000 things");
        let values = json!({"command": "ls", "more": vec![0; MB]});
        team.pre_tool_use("Bash", values).asked().says("200000 values");
    });
}

#[cfg(target_env = "gnu")]
#[test]
fn the_memory_that_a_large_payload_took_is_given_back() {
    capped("60", |team| {
        let own_kb = || {
            let status = procfs::read(team.daemon_pid().unwrap(), "status");
            let line = status.lines().find(|line| line.starts_with("RssAnon")).unwrap();
            line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap()
        };
        let before = own_kb();
        team.bash(&"echo a b c\n".repeat(MB)).asked();
        wait_until("the daemon to shrink", || own_kb() < before + 12_000);
    });
}

#[test]
fn a_hubs_reply_goes_up_to_8_mb() {
    capped("60", |team| {
        team.hub.fail_all(Fault::Flood);
        team.ops("claim").exits(5).says("8 MB");
        team.pass("dor").exits(5);
        team.trycore("outbox flush").exits(5).says("8 MB");
    });
}

#[test]
fn a_reply_that_drips_is_given_up() {
    capped("1", |team| {
        team.hub.fail_all(Fault::Drip);
        team.ops("claim").exits(5);
        team.pass("dor").exits(5);
    });
}

#[test]
fn a_manifest_goes_up_to_2000_entries() {
    capped("60", |team| {
        for number in 0..2001 {
            team.hub.publish_unchecked(&format!("rules/{number}.md"), &sha256("x"), "x");
        }
        sync(team).says("2000");
        assert!(team.hub.count(Route::File) == 0 && !is_sealed(team));
    });
}

#[test]
fn a_context_file_goes_up_to_8_mb() {
    capped("60", |team| {
        let content = "x".repeat(8 * MB + 1);
        team.hub.publish_unchecked("rules/big.md", &sha256(&content), &content);
        sync(team).says("8 MB");
        assert!(!team.exists(".claude/rules/big.md") && !is_sealed(team));
    });
}

#[test]
fn a_sync_goes_up_to_64_mb() {
    capped("60", |team| {
        let content = "x".repeat(7 * MB);
        let hash = sha256(&content);
        for number in 0..12 {
            team.hub.publish_unchecked(&format!("rules/{number}.md"), &hash, &content);
        }
        sync(team).says("64 MB");
        assert!(!is_sealed(team));
    });
}

fn connect(team: &Enrolled) -> UnixStream {
    let stream = UnixStream::connect(socket_of(team)).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    stream
}

#[test]
fn an_endless_request_on_the_socket_is_cut_off() {
    capped("60", |team| {
        let caller = serde_json::json!({"root": team.root(), "cwd": team.root(), "env": {}});
        let version = team.status()["version"].as_str().unwrap().to_owned();
        let mut stream = connect(team);
        let head = format!(
            "POST /v1/hook/PreToolUse HTTP/1.1\r\nhost: trycore\r\ntrycore-version: {version}\r\n\
             trycore-caller: {caller}\r\ncontent-length: {}\r\n\r\n",
            1024 * MB
        );
        stream.write_all(head.as_bytes()).unwrap();
        let megabyte = vec![b' '; MB];
        let taken = (0..1024).take_while(|_| stream.write_all(&megabyte).is_ok()).count();
        assert!(taken < 128, "the daemon took {taken} MB");
        let mut answer = Vec::new();
        let _ = stream.read_to_end(&mut answer);
        let answer = String::from_utf8_lossy(&answer);
        assert!(answer.starts_with("HTTP/1.1 413") && answer.contains(" MB"), "{answer}");
    });
}

#[test]
fn silent_and_slow_clients_hold_nobody_up_and_are_hung_up_on() {
    let team = Enrolled::join(Sandbox::new(), FakeHub::start(Dialect::Live)).claimed();
    let socket = socket_of(&team);
    let silent: Vec<_> = (0..200).map(|_| UnixStream::connect(&socket).unwrap()).collect();
    let mut clients = [connect(&team), connect(&team)];
    clients[1].write_all(b"POST /v1/ops HTTP/1.1\r\nhost: try").unwrap();
    team.pass("dor").success();

    for mut client in clients {
        client.read_to_end(&mut Vec::new()).expect("the daemon to hang up");
    }
    drop(silent);
}
