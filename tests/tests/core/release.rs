//! Ops that go straight to the hub and are never queued: releases, fronts and proposals.

use serde_json::json;
use trycore_tests::fake_hub::{Dialect, Enrolled, Fault, Route};

const PROPOSE: &str =
    "propose-asset --type-key arch.adr --path docs/adr/1.md --content-file adr.md";

#[test]
fn a_release_verdict_names_its_line_safely() {
    let team = Enrolled::idle(Dialect::Live);
    team.ops("release verdict '2030/Q1 beta?' security na --evidence 'no new surface'").success();
    let request = team.hub.requests_to(Route::ReleaseVerdict).remove(0);
    assert_eq!(request.ids, ["2030/Q1 beta?"]);
    let expected = json!({
        "release_line": "2030/Q1 beta?", "gate": "security", "status": "na", "verdict": "NA",
        "evidence": "no new surface",
    });
    assert_eq!(request.body, expected);
}

#[test]
fn a_front_integration_is_reported_as_this_agent() {
    let team = Enrolled::idle(Dialect::Live);
    team.ops("release front-integration f1 --merge-status merged --resmoke pass --evidence ok")
        .success();
    let request = team.hub.requests_to(Route::FrontIntegration).remove(0);
    assert_eq!(request.ids, ["f1", "agent-1"]);
    let smoke = json!({"status": "pass", "evidence": "ok"});
    assert_eq!(request.body, json!({"merge_status": "merged", "re_smoke": smoke}));
}

#[test]
fn a_proposed_asset_is_posted_and_the_answer_printed() {
    let team = Enrolled::idle(Dialect::Live);
    team.ops(PROPOSE).exits(2).stderr_has("adr.md");
    team.write("adr.md", "# Use SQLite\n");
    team.ops(PROPOSE).success().says("proposal-1");
    let expected =
        json!({"path": "docs/adr/1.md", "type_key": "arch.adr", "content": "# Use SQLite\n"});
    assert_eq!(team.hub.last_body(Route::AssetProposal), expected);
}

#[test]
fn a_refusal_is_rc_6_and_no_answer_is_rc_5_with_nothing_queued() {
    let team = Enrolled::idle(Dialect::Live);
    team.write("adr.md", "# Use SQLite\n");
    let acts = [
        (Route::ReleaseVerdict, "release verdict v1 smell pass --evidence ok"),
        (Route::FrontIntegration, "release front-integration f1 --merge-status conflict"),
        (Route::AssetProposal, PROPOSE),
    ];
    for (route, act) in acts {
        team.hub.fail_once(route, Fault::refusal(422, "breaks the schema"));
        team.ops(act).exits(6).stderr_has("breaks the schema");
        for (fault, code) in [(Fault::status(403), 6), (Fault::status(503), 5), (Fault::Reset, 5)] {
            team.hub.fail(route, fault);
            team.ops(act).exits(code);
            team.hub.heal();
        }
    }
    assert!(team.pending().is_empty());
}

#[test]
fn the_close_hint_needs_no_hub() {
    let team = Enrolled::idle(Dialect::Live);
    team.hub.go_offline();
    team.ops("release close-hint v1").success().says("v1");
}
