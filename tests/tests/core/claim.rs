//! Registration and claims, against a hub in each dialect.

use serde_json::json;
use trycore_tests::fake_hub::{Conflict, Dialect, Enrolled, Fault, PROJECT_ID, Route, sha256};
use trycore_tests::sandbox::work::{CREDENTIALS, PROJECTION};

fn conflict(team: &Enrolled, conflict: Conflict) -> Fault {
    Fault::Answer(team.hub.dialect().conflict(conflict, &team.hub.manifest_hash()))
}

#[test]
fn registration_sends_the_asset_types_and_stores_the_identity() {
    for dialect in Dialect::ALL {
        let team = Enrolled::idle(dialect);
        assert_eq!(team.hub.last_body(Route::Register)["harness_version"], "0.11.0");
        let types = json!([{"key": "arch.adr", "frontmatter_schema": {"type": "object"}, "x": 1}]);
        team.write_json(".claude/asset-types.json", &json!({"types": types}));
        team.write(".claude/.build-harness-version", " 0.20.1\r\n");
        team.edit_json(CREDENTIALS, |file| file["kept"] = json!("by the merge"));
        team.session_start("startup").success();

        let expected = json!({"harness_version": "0.20.1", "asset_types": types});
        assert_eq!(team.hub.last_body(Route::Register), expected);
        let file = team.read_json(CREDENTIALS);
        assert_eq!([&file["agent_key"], &file["project_id"]], ["agent-1", PROJECT_ID]);
        assert_eq!((&file["lease_ttl_s"], &file["kept"]), (&json!(300), &json!("by the merge")));
        assert_eq!((file.get("catalog"), file.get("harness_version")), (None, None));
    }
}

#[test]
fn an_incompatible_version_is_reported_with_the_minimum() {
    for dialect in Dialect::ALL {
        let team = Enrolled::idle(dialect);
        let refusal = json!({"error": "incompatible_version", "min_version": "0.42.0"});
        team.hub.fail(Route::Register, Fault::Answer(dialect.coded_error(409, refusal)));
        team.session_start("startup").success().says("0.42.0");
    }
}

#[test]
fn a_claim_shows_the_slice_and_writes_the_projection() {
    for dialect in Dialect::ALL {
        let team = Enrolled::idle(dialect);
        let claim = team.ops("claim").success().lacks("CHECKPOINT:");
        for text in ["EP-001", "Pay by card", "HU-001", "docs/pay.md", "feature/", "tdd"] {
            assert!(claim.stdout.contains(text), "no {text}\n{claim}");
        }
        assert_eq!(team.hub.last_body(Route::Claim), json!({"context_hashes": {}}));

        team.refresh();
        let projection = team.read_json(PROJECTION);
        let slice = &projection["active_slice"];
        assert_eq!([&slice["slice_id"], &slice["epic_code"]], ["slice-EP-001", "EP-001"]);
        assert_eq!([&slice["epic_title"], &slice["phase"]], ["Pay by card", "dor"]);
        assert_eq!(slice["hus"], json!(["HU-001"]));
        assert_eq!([&slice["gates"]["tdd"], &slice["gates"]["api"]], [&json!(false), &json!(null)]);
        assert_eq!(projection["project"]["scaffold_confirmed"], true);
        assert_eq!(projection["project"]["project_kind"], "brownfield");
        assert_eq!(projection["context"]["manifest_hash"], team.hub.manifest_hash());
        assert_eq!(projection["lease"]["ttl_s"], 300);
        // The harness's scripts read any other form of the time as stale.
        let fetched_at = projection["fetched_at"].as_str().unwrap();
        assert_eq!(format!("{:.0}", fetched_at.parse::<jiff::Timestamp>().unwrap()), fetched_at);
    }
}

#[test]
fn claiming_again_gives_the_same_slice() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.add_epic("EP-002");
    team.ops("claim").success().says("EP-001").lacks("EP-002");
}

#[test]
fn a_claim_with_a_checkpoint_says_where_to_resume() {
    for dialect in Dialect::ALL {
        let team = Enrolled::idle(dialect);
        let checkpoint = json!({"branch": "feature/half-done", "commit_sha": "abc1234def"});
        team.hub.with_slice("EP-001", |slice| slice.checkpoint = checkpoint);
        team.ops("claim").success().says("CHECKPOINT:").says("feature/half-done").says("abc1234");
    }
}

#[test]
fn an_empty_backlog_is_rc_7() {
    let team = Enrolled::idle(Dialect::Live);
    team.reassign();
    team.ops("claim").exits(7).says("NO_WORK:");
}

#[test]
fn drift_is_synced_away_and_the_claim_retried() {
    for dialect in Dialect::ALL {
        let team = Enrolled::idle(dialect);
        team.hub.publish("rules/style.md", "new since the last refresh");
        team.ops("claim").success();
        let hashes = json!({"rules/style.md": sha256("new since the last refresh")});
        assert_eq!(team.hub.last_body(Route::Claim)["context_hashes"], hashes);
    }
}

#[test]
fn drift_and_contention_are_retried_once_and_then_rc_7() {
    for dialect in Dialect::ALL {
        let team = Enrolled::idle(dialect);
        for cause in [Conflict::Drift, Conflict::Contention] {
            let before = team.hub.count(Route::Claim);
            team.hub.fail(Route::Claim, conflict(&team, cause));
            team.ops("claim").exits(7);
            assert_eq!(team.hub.count(Route::Claim) - before, 2, "{cause:?}");

            team.hub.heal();
            team.hub.fail_once(Route::Claim, conflict(&team, cause));
            team.ops("claim").success();
        }
    }
}

#[test]
fn other_conflicts_and_refusals_are_rc_6_without_a_retry() {
    for dialect in Dialect::ALL {
        let team = Enrolled::idle(dialect);
        let refusal = |status| Fault::Answer(dialect.error(status, "the hub's own words"));
        let known = [Conflict::ContextUnresolvable, Conflict::CrossProject];
        let faults = known.map(|cause| conflict(&team, cause)).into_iter();
        for (earlier, fault) in faults.chain([401, 403].map(refusal)).enumerate() {
            team.hub.fail_once(Route::Claim, fault);
            team.ops("claim").exits(6);
            assert_eq!(team.hub.count(Route::Claim), earlier + 1);
        }
        for status in [409, 422] {
            team.hub.fail_once(Route::Claim, refusal(status));
            team.ops("claim").exits(6).stderr_has("the hub's own words");
        }
    }
}

#[test]
fn a_claim_without_a_usable_answer_is_rc_5() {
    let team = Enrolled::idle(Dialect::Live);
    for fault in [Fault::Reset, Fault::status(500), Fault::status(429), Fault::html()] {
        team.hub.fail(Route::Claim, fault);
        team.ops("claim").exits(5);
        assert_eq!(team.status()["slice"], json!(null));
        team.hub.heal();
    }
}

#[test]
fn a_stale_graph_version_is_refreshed_and_retried_once() {
    let team = Enrolled::idle(Dialect::Live);
    team.hub.with(|model| model.graph_version = Some(3));
    team.refresh();
    team.hub.with(|model| model.graph_version = Some(4));
    team.ops("claim").success();
    assert_eq!(team.hub.last_body(Route::Claim)["graph_version"], 4);

    let stale = json!({"error": "graph_version_stale", "graph_version": 5});
    team.hub.fail(Route::Claim, Fault::Answer(Dialect::Live.coded_error(409, stale)));
    team.ops("claim").exits(6);
    let seen = team.read_json(".claude/state/graph-status.json");
    assert_eq!([&seen["local"], &seen["server"]], [4, 5]);
}

#[test]
fn claiming_a_named_epic_is_a_usage_error_that_sends_nothing() {
    let team = Enrolled::idle(Dialect::Live);
    team.ops("claim --epic EP-001").exits(2).mentions(&["dual"]);
    assert_eq!(team.hub.count(Route::Claim), 0);
}

#[test]
fn another_type_of_work_is_shown_whole_and_not_taken_for_a_slice() {
    let team = Enrolled::idle(Dialect::Live);
    let work = json!({"work_type": "micro_work", "micro_work_id": "mw-7", "title": "Fix a typo"});
    let reply = trycore_tests::fake_hub::Response::json(200, work);
    team.hub.fail(Route::Claim, Fault::Answer(reply));
    team.ops("claim").success().says("mw-7").says("Fix a typo");
    assert_eq!(team.status()["slice"], json!(null));
}

#[test]
fn a_bad_context_reply_keeps_the_old_projection() {
    let team = Enrolled::working(Dialect::Live);
    for fault in [Fault::status(500), Fault::html(), Fault::Reset] {
        team.hub.fail(Route::Context, fault);
        assert!(team.status_line("slice").contains("EP-001"));
        assert_eq!(team.read_json(PROJECTION)["active_slice"]["epic_code"], "EP-001");
        team.hub.heal();
    }
}
