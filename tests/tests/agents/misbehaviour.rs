//! A CLI that hangs, dies, floods or talks nonsense: a classed error, and nothing else suffers.

use serde_json::Value;
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::sandbox::platform::{self, procfs};
use trycore_tests::sandbox::{Repo, Sandbox, binary, is_alive, wait_for};

use crate::support::{session, with_fake};

#[track_caller]
fn fails(repo: &Repo, agent: &str, class: &str, words: &str) {
    let output = session(repo, agent).args("--json").run().exits(1);
    let error: Value = output.json()["error"].take();
    assert_eq!(error["class"], class, "{error:#}");
    assert!(error["message"].as_str().unwrap().contains(words), "{error:#}");
    output.stderr_has(error["remedy"].as_str().unwrap());
}

#[test]
fn each_failure_in_a_turn_has_its_class_and_leaves_no_agent() {
    let repo = Sandbox::initialised().with_env("TRYCORE_AGENT_GRACE_S", "0.5");
    let daemon = repo.start_daemon();
    let garbage = |line: &str| Act::Garbage(line.into());
    let cases = [
        (Act::Die("out of memory".into()), "protocol", "3: out of memory"),
        (garbage("Update available!"), "protocol", "Update available!"),
        (garbage("[1]"), "protocol", "other than a JSON object"),
        (garbage(&r#"{"a":"#.repeat(100_000)), "protocol", "other than a JSON object"),
        (garbage(r#"{"id":99,"result":{}}"#), "protocol", "no request of ours"),
        (Act::EndlessLine, "protocol", "a line of over 16 MB"),
        (Act::fail(401, "Who are you?"), "auth", "Who are you?"),
        (Act::fail(429, "Slow down"), "quota", "Slow down"),
        (Act::fail(503, "Back soon"), "transient", "Back soon"),
    ];
    for (act, class, words) in cases {
        let prompts = Fake::new().otherwise([act, Act::Freeze]).add_to(&repo, "fake");
        fails(&repo, "fake", class, words);
        assert!(!is_alive(prompts.all().last().unwrap().pid), "{words}");
    }
    assert_eq!(repo.daemon_pid(), Some(daemon));
}

#[test]
fn each_deadline_ends_a_cli_that_is_frozen() {
    let repo = with_fake([Act::Freeze]).with_env("TRYCORE_AGENT_GRACE_S", "0.2");
    let within = |name: &str| repo.env(&format!("TRYCORE_AGENT_{name}_S"), "0.5");
    fails(&within("SILENCE"), "fake", "timeout", "silent for 0.5 s");
    fails(&within("TURN"), "fake", "timeout", "did not end within 0.5 s");
    Fake { at_start: vec![Act::Freeze], ..Fake::new() }.add_to(&repo, "fake");
    fails(&within("HANDSHAKE"), "fake", "timeout", "did not open a session");
}

#[test]
fn a_flood_is_cut_off_in_bounded_memory_while_hooks_are_answered() {
    let repo = Sandbox::initialised();
    let prompts = Fake::new().otherwise([Act::Flood]).add_to(&repo, "fake");
    let daemon = repo.start_daemon();
    // Unoptimised, it takes over a minute to print what a turn may.
    let flood = session(&repo, "fake").deadline(std::time::Duration::from_mins(5));
    let mut flood = flood.env("TRYCORE_AGENT_GRACE_S", "0.2").spawn();
    wait_for("the flood to begin", || prompts.all().pop());
    repo.bash("git commit -m x").denied();
    assert_eq!(repo.daemon_pid(), Some(daemon));
    assert!(!flood.has_exited(), "the flood was over before the daemon answered");
    flood.wait().exits(1).stderr_has("protocol error").stderr_has("MB in one turn");

    let status = procfs::read(daemon, "status");
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        let peak_kb: u64 = peak.trim_end_matches("kB").trim().parse().unwrap();
        assert!(peak_kb < 100_000, "the daemon held {peak_kb} kB");
    }
}

#[test]
fn a_version_below_the_lowest_is_refused_and_one_above_the_verified_is_logged() {
    let repo = Sandbox::initialised();
    // The fake takes its first argument for its script, and OpenCode is started as `opencode acp`.
    let folder = repo.top().join("bin");
    std::fs::create_dir(&folder).unwrap();
    platform::symlink(&binary("fake-agent"), &folder.join("opencode"));
    let repo = repo.with_env("PATH", &folder);
    let claiming = |version: &str| {
        Fake { version: Some(version.into()), ..Fake::new() }.save(&repo.path("acp"));
    };
    claiming("1.2.0");
    fails(&repo, "opencode", "unavailable", "1.2.0 is older than");
    assert!(!repo.exists("acp.prompts"));
    claiming("99.0.0");
    session(&repo, "opencode").run().success();
    repo.trycore("logs").says("99.0.0 is newer than the verified");
}
