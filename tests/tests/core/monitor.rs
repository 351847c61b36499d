//! The status line and the context monitor.

use std::fs;

use serde_json::json;
use trycore_tests::fake_hub::{Dialect, Enrolled};
use trycore_tests::sandbox::work::BUILD_CONFIG;
use trycore_tests::sandbox::{Output, Repo, fixture, wait_until};

/// Reports a reading, and returns what the model is told after its next tool call.
fn told_at(agent: &Repo, remaining_pct: f64) -> String {
    agent.statusline(remaining_pct).success();
    agent.post_tool_use().success().additional_context()
}

fn handoffs(team: &Enrolled) -> usize {
    team.drain();
    team.hub.payloads("handoff_recorded").len()
}

fn forces_a_turn(stop: Output) -> bool {
    !stop.additional_context().is_empty() || stop.success().stdout.contains("\"block\"")
}

#[test]
fn the_status_line_shows_context_left_and_the_slice() {
    let team = Enrolled::working(Dialect::Live);
    let line = team.statusline(61.9).success().says("ctx 61%").says("EP-001").lacks("⚠");
    assert_eq!(line.stdout.trim_end().lines().count(), 1);

    let root = team.root().to_str().unwrap();
    let captured = |name| {
        let payload = fs::read_to_string(fixture(name)).unwrap().replace("/home/dev/shop", root);
        team.command("statusline").stdin(payload).run().success()
    };
    captured("payloads/statusLine.json").says("ctx 75%");
    captured("payloads/statusLine-initial.json").says("EP-001").lacks("%");
    team.command("statusline").stdin("not JSON").run().success();
}

#[test]
fn the_status_line_warns_of_refused_events_and_stale_data() {
    let team = Enrolled::working(Dialect::Live);
    team.pass("dod").exits(6);
    team.statusline(80.0).success().says("1 refused").lacks("⚠ stale");
    team.hub.go_offline();
    team.edit_json(BUILD_CONFIG, |config| config["runtime"]["stale_seconds"] = json!(1));
    wait_until("the mark", || team.statusline(80.0).stdout.contains("⚠ stale"));
}

#[test]
fn a_teed_status_line_passes_its_input_on_and_still_feeds_the_monitor() {
    let team = Enrolled::working(Dialect::Live);
    let payload = team.payload("", json!({"context_window": {"remaining_percentage": 30}}));
    let teed = team.command("statusline --tee").stdin(payload.to_string()).run().success();
    assert_eq!(teed.json(), payload);
    assert!(team.post_tool_use().additional_context().contains("30%"));
}

#[test]
fn the_monitor_warns_at_35_and_records_one_handoff_at_25() {
    let team = Enrolled::working(Dialect::Live);
    team.ops("wiring update AC1 failing").success();
    let agent = team.session();
    assert_eq!(told_at(&agent, 36.0), "");
    assert!(told_at(&agent, 35.0).contains("35%"));
    told_at(&agent, 26.0);
    assert_eq!(handoffs(&team), 0);

    assert!(told_at(&agent, 25.0).contains("25%"));
    told_at(&agent, 20.0);
    team.kill_daemon();
    told_at(&agent, 15.0);
    assert_eq!(handoffs(&team), 1);
    let handoff = team.hub.payloads("handoff_recorded").remove(0);
    assert!(handoff["stopped_at"].as_str().unwrap().contains("25%"), "{handoff}");
    assert!(handoff["resume_hint"].as_str().unwrap().contains("AC1"), "{handoff}");

    told_at(&team.session(), 10.0);
    assert_eq!(handoffs(&team), 2);
}

#[test]
fn the_thresholds_come_from_the_settings() {
    let team = Enrolled::working(Dialect::Live);
    let thresholds = json!({"warning_pct": 70, "critical_pct": 60});
    team.edit_json(BUILD_CONFIG, |config| config["context"] = thresholds);
    assert!(told_at(&team, 65.0).contains("65%"));
    told_at(&team, 60.0);
    assert_eq!(handoffs(&team), 1);
}

#[test]
fn a_reading_belongs_to_its_session_and_is_in_no_file() {
    let team = Enrolled::working(Dialect::Live);
    let (low, other) = (team.session(), team.session());
    low.statusline(10.0).success();
    other.post_tool_use().silent();
    assert_eq!(fs::read_dir(team.top().join("tmp")).unwrap().count(), 0);
}

#[test]
fn without_a_slice_no_handoff_is_spent() {
    let team = Enrolled::idle(Dialect::Live);
    let agent = team.session();
    assert!(told_at(&agent, 20.0).contains("20%"));
    assert_eq!((handoffs(&team), team.rejected().len()), (0, 0));
    agent.ops("claim").success();
    told_at(&agent, 19.0);
    assert_eq!(handoffs(&team), 1);
}

#[test]
fn stop_forces_at_most_one_turn_and_none_for_a_warning() {
    let team = Enrolled::working(Dialect::Live);
    let agent = team.session();
    agent.statusline(30.0).success();
    assert!(!forces_a_turn(agent.stop_hook()));
    agent.statusline(20.0).success();
    assert!(forces_a_turn(agent.stop_hook()));
    assert!(!forces_a_turn(agent.hook("Stop", json!({"stop_hook_active": true}))));
    assert!(!forces_a_turn(agent.stop_hook()));
    assert_eq!(handoffs(&team), 1);
}

#[test]
fn compaction_records_the_handoff_and_adds_no_context() {
    let team = Enrolled::working(Dialect::Live);
    team.statusline(10.0).success();
    team.hook("PreCompact", json!({"trigger": "auto"})).success().lacks("hookSpecificOutput");
    assert_eq!(handoffs(&team), 1);
    team.session_start("compact").success();
    team.post_tool_use().silent();
}

#[test]
fn without_a_status_line_usage_comes_from_the_transcripts_tail() {
    let team = Enrolled::working(Dialect::Live);
    let reply = |cached: u32| {
        let usage = json!({
            "input_tokens": 1000, "output_tokens": 0,
            "cache_creation_input_tokens": 0, "cache_read_input_tokens": cached,
        });
        json!({"type": "assistant", "isSidechain": false, "message": {"role": "assistant", "usage": usage}})
    };
    let told = |transcript: String| {
        team.write("../transcript.jsonl", transcript);
        let window = json!({"context_window_size": 200_000});
        let fields = json!({"tool_name": "Bash", "tool_input": {}, "context_window": window});
        team.session().hook("PostToolUse", fields).success().additional_context()
    };
    assert_eq!(told(format!("{}\n{}\n", reply(179_000), reply(9000))), "");
    assert_eq!(handoffs(&team), 0);

    let history = format!("{}\n", reply(9000)).repeat(20_000);
    let user = json!({"type": "user", "message": {"content": "go on"}});
    assert_ne!(told(format!("{history}{}\n{user}\n{{\"type\": \"assis", reply(179_000))), "");
    assert_eq!(handoffs(&team), 1);
}

#[test]
fn a_large_window_is_remembered_for_hooks_that_do_not_name_it() {
    let team = Enrolled::working(Dialect::Live);
    let reply = json!({"type": "assistant", "message": {"usage": {"input_tokens": 180_000}}});
    team.write("../transcript.jsonl", reply.to_string());
    let agent = team.session();
    agent
        .hook("PostToolUse", json!({"context_window": {"context_window_size": 1_000_000}}))
        .silent();
    agent.hook("PreCompact", json!({"trigger": "manual"})).success();
    assert_eq!(handoffs(&team), 0);
    team.session().hook("PreCompact", json!({"trigger": "manual"})).success();
    assert_eq!(handoffs(&team), 1);
}
