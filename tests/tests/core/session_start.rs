//! What the model is told when a session begins.

use std::fs;

use serde_json::json;
use trycore_tests::fake_hub::{Dialect, Enrolled, Fault, Route};
use trycore_tests::sandbox::work::{BUILD_CONFIG, POLICY};
use trycore_tests::sandbox::{Sandbox, fixture, wait_until};

#[test]
fn one_hook_registers_syncs_and_shows_the_slice() {
    for dialect in Dialect::ALL {
        let team = Enrolled::working(dialect);
        team.pass("dor").success();
        team.hub.publish("rules/style.md", "Be brief.");
        team.hub.with_slice("EP-001", |slice| {
            slice.phase = "green".to_owned();
            slice.gates["coherence_link"] = json!(true);
            slice.resume_hint = Some("finish the form".to_owned());
            slice.wiring = vec![
                json!({"item_id": "AC-red", "kind": "hu_ac", "status": "failing"}),
                json!({"item_id": "AC-done", "kind": "hu_ac", "status": "passing"}),
            ];
        });
        let registrations = team.hub.count(Route::Register);

        // The hook stops waiting for the hub after two seconds, which a loaded machine can take.
        wait_until("news from the hub", || team.session_start("startup").text().contains("AC-red"));
        for source in ["startup", "resume", "clear", "compact"] {
            let start = team.session_start(source).success().lacks("AC-done");
            for text in ["EP-001", "HU-001", "green", "tdd", "dod", "AC-red", "finish the form"] {
                assert!(start.stdout.contains(text), "no {text}\n{start}");
            }
        }
        assert!(team.hub.count(Route::Register) > registrations);
        wait_until("the synced file", || team.exists(".claude/rules/style.md"));
    }
}

#[test]
fn a_long_checklist_is_counted_and_cut_to_what_a_hook_may_say() {
    let team = Enrolled::working(Dialect::Live);
    let item = |n| json!({"item_id": format!("item-{n:04}"), "status": "failing"});
    team.hub.with_slice("EP-001", |slice| {
        slice.wiring = (1..=1500).map(item).collect();
        slice.resume_hint = Some("go on ".repeat(5000));
    });
    team.refresh();
    let start = team.session_start("startup").success().says("1500").says("item-0008");
    let told = start.lacks("item-0009").additional_context();
    assert!(told.chars().count() <= 10_000, "past 10,000 the model is given a path instead");
}

#[test]
fn a_hanging_hub_leaves_the_cached_slice_with_a_warning() {
    let team = Enrolled::working(Dialect::Live);
    team.edit_json(BUILD_CONFIG, |config| config["runtime"]["stale_seconds"] = json!(1));
    team.hub.fail_all(Fault::Hang);
    wait_until("a warning of stale data", || {
        team.session_start("startup").success().says("EP-001").text().contains("stale")
    });
    team.hub.heal();
}

#[test]
fn a_broken_settings_file_is_named_with_line_and_column_and_kept() {
    let repo = Sandbox::initialised();
    for name in [POLICY, BUILD_CONFIG] {
        let broken = "{\n  \"a\": 1,\n  oops\n}\n";
        repo.write(name, broken);
        let file_name = name.rsplit('/').next().unwrap();
        repo.session_start("startup").success().says(file_name).says("line 3 column 3");
        assert_eq!(repo.read(name), broken);
    }
    assert_eq!(repo.ops("mode").stdout.trim(), "runtime");
}

#[test]
fn no_payload_captured_from_claude_code_makes_a_hook_fail() {
    let team = Enrolled::working(Dialect::Live);
    team.git("checkout -q -b feature/pay");
    let root = team.root().to_str().unwrap();
    let mut tried = 0;
    for file in fs::read_dir(fixture("payloads")).unwrap() {
        let text =
            fs::read_to_string(file.unwrap().path()).unwrap().replace("/home/dev/shop", root);
        let payload: serde_json::Value = serde_json::from_str(&text).unwrap();
        let Some(event) = payload["hook_event_name"].as_str() else { continue };
        let output = team.hook_with_input(event, text).success();
        assert!(output.stderr.is_empty(), "{output}");
        // Claude Code refuses added context on most events, and on Stop it forces a turn.
        let may_speak = ["SessionStart", "PostToolUse", "PostToolUseFailure"].contains(&event);
        assert!(may_speak || !output.stdout.contains("hookSpecificOutput"), "{output}");
        tried += 1;
    }
    assert!(tried >= 30);
}
