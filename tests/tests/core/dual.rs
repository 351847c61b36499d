//! Dual mode: the file decides, and the hub is told.

use serde_json::json;
use trycore_tests::fake_hub::{Dialect, Enrolled, FakeHub, Route};
use trycore_tests::sandbox::work::{BUILD_CONFIG, BUILD_STATE, column, epic_on};
use trycore_tests::sandbox::{Repo, Sandbox};

fn set_up(repo: &Repo, url: &str, token: &str) {
    let slice = json!({
        "epica": "EP-001", "hus": ["HU-001"], "openspec_change": "pay", "branch": "feature/pay",
        "phase": "dor", "gates": {"dor": false, "tdd": false, "dod": false},
    });
    let state = json!({"scaffold": {"confirmed": true}, "active_slice": slice, "history": []});
    repo.write_json(BUILD_STATE, &state);
    repo.git("checkout -q -b feature/pay");
    repo.command(["init", "--mode", "dual", "--runtime-url", url]).stdin(token).run().success();
}

fn dual(dialect: Dialect) -> Enrolled {
    let (repo, hub) = (Sandbox::new(), FakeHub::start(dialect));
    hub.add_epic("EP-001");
    set_up(&repo, &hub.url(), &hub.token_for("agent-1"));
    Enrolled { repo, hub }
}

/// What the hub was told, apart from the opening of the slice.
fn mirrored(team: &Enrolled) -> Vec<String> {
    team.drain();
    let applied = team.hub.applied().into_iter().filter(|event| event.route == Route::Mirror);
    applied.map(|event| event.event_type).filter(|kind| kind != "slice_opened").collect()
}

#[test]
fn transitions_are_mirrored_and_nothing_is_claimed() {
    for dialect in Dialect::ALL {
        let team = dual(dialect);
        assert_eq!(team.ops("mode").success().stdout.trim(), "dual");
        team.ops("claim").exits(3).says("DUAL_NO_CLAIM:");
        team.pass("dor").success();
        team.ops("phase change").success();
        team.command("ops wiring seed --file -").stdin(r#"[{"id": "AC1"}]"#).run().success();
        team.ops("wiring update AC1 passing --evidence ok").success();
        team.note("half way");
        team.ops("checkpoint --note half").success();
        let expected = [
            "gate_verdict",
            "phase_advanced",
            "wiring_checklist_seeded",
            "wiring_item_updated",
            "progress_noted",
            "checkpoint_recorded",
        ];
        assert_eq!(mirrored(&team), expected);
        assert_eq!(team.hub.count(Route::Claim) + team.hub.count(Route::Verdict), 0);
    }
}

#[test]
fn acts_that_cannot_be_mirrored_succeed_unsent_and_facts_use_the_outbox() {
    let team = dual(Dialect::Live);
    for act in ["gate api na", "submit", "escalate stuck", "release verdict v1 ux pass"] {
        team.ops(act).success();
    }
    team.ops("fact harness-phase building").success();
    team.ops("fact scaffold-confirmed").exits(6);
    assert!(mirrored(&team).is_empty());
    assert_eq!(team.hub.payloads("project_fact_updated").len(), 1);
    assert_eq!(team.hub.count(Route::ReleaseVerdict) + team.hub.count(Route::Submit), 0);
}

#[test]
fn archive_mirrors_the_phases_up_to_pr() {
    let team = dual(Dialect::Live);
    team.ops("archive").success();
    assert_eq!(mirrored(&team), ["phase_advanced"; 9]);
}

#[test]
fn offline_the_mirror_is_queued_and_work_goes_on() {
    let team = dual(Dialect::Live);
    team.hub.go_offline();
    team.pass("dor").success();
    team.note("offline");
    team.kill_daemon();
    team.hub.heal();
    assert_eq!(mirrored(&team), ["gate_verdict", "progress_noted"]);
}

#[test]
fn a_refusal_blocks_nothing_and_is_listed() {
    let team = dual(Dialect::Live);
    team.pass("dod").success();
    team.note("goes on");
    assert_eq!(mirrored(&team), ["progress_noted"]);
    assert!(column(&team.rejected(), "reason")[0].contains("dod before wiring_verified"));

    team.hub.with(|model| model.cut_over = true);
    team.note("after the cutover");
    team.drain();
    assert_eq!(team.rejected().len(), 2);
}

#[test]
fn status_and_doctor_compare_file_and_hub() {
    let team = dual(Dialect::Live);
    team.hub.with_slice("EP-001", |slice| slice.holder = Some("agent-1".to_owned()));
    team.trycore("doctor").success();

    team.edit_json(BUILD_STATE, |state| state["active_slice"]["phase"] = json!("refactor"));
    team.hub.with_slice("EP-001", |slice| slice.phase = "smoke".to_owned());
    team.trycore("doctor").exits(1).says("refactor").says("smoke");
    let status = team.trycore("status").success();
    let differs = |line: &str| line.contains("refactor") && line.contains("smoke");
    assert!(status.stdout.lines().any(differs), "{status}");
}

#[test]
fn our_hub_takes_mirrors_until_the_cutover() {
    let repo = Sandbox::new();
    let hub = repo.serve_hub();
    hub.admin("epic add EP-001 --title 'Pay by card'").success();
    set_up(&repo, &hub.agent_url(), &hub.token());
    repo.pass("dor").success();
    repo.ops("phase red").success();
    repo.drain();
    let epic = epic_on(&hub.json("board"), "EP-001");
    assert_eq!((&epic["phase"], &epic["gates"]["dor"]), (&json!("red"), &json!(true)));
    assert!(repo.rejected().is_empty());

    hub.admin("cutover").success();
    repo.note("too late");
    repo.drain();
    assert_eq!(column(&repo.rejected(), "event_type"), ["progress_noted"]);
}

#[test]
fn a_mistake_in_the_settings_does_not_bring_an_earlier_mode_back() {
    let team = dual(Dialect::Live);
    team.trycore("stop").success();
    team.write(BUILD_CONFIG, r#"{"runtime": {"mode": "runtime", "stale_seconds": "long"}}"#);
    assert_eq!(team.ops("mode").says("does not parse").stdout, "runtime\n");
    team.write(BUILD_CONFIG, "{");
    assert_eq!(team.ops("mode").stdout, "runtime\n");
}
