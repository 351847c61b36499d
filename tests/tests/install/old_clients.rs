//! What the harness's scripts send and read, and the state files that agents really write.

use serde_json::{Value, json};
use trycore_tests::fake_hub::{Dialect, FakeHub};
use trycore_tests::sandbox::work::PROJECTION;
use trycore_tests::served::{Store, Team, event};

use crate::harness::{self, STATE, script};

const EPIC_PROPOSALS: &str = "/projects/default/agent/epic-proposals";
const GRAPH_PROPOSALS: &str = "/projects/default/agent/graph-sync-proposals";

#[test]
fn a_claim_by_name_reaches_our_hub_embedded_or_served() {
    let repo = harness::repo_in("legacy");
    repo.trycore("init --mode runtime --runtime-url embedded").success();
    ["EP-1", "EP-2"].iter().for_each(|code| repo.add_epic(code));
    script(&repo, "slice-ops", "claim --epic EP-2").success().says("EP-2").lacks("old slice-ops");

    let team = Team::in_sandbox(Store::Sqlite, harness::repo_in("runtime"));
    team.add_epics(["EP-1", "EP-2"]);
    team.enrol(&team.repo);
    let claim = script(&team.repo, "slice-ops", "claim --epic EP-2").success();
    claim.says("fase:").lacks("phase:").lacks("old slice-ops");
    assert_eq!(team.epic("EP-2")["status"], "active");
}

#[test]
fn with_another_hub_the_script_claims_by_name_and_its_slice_is_noticed() {
    let (repo, hub) = (harness::repo_in("runtime"), FakeHub::start(Dialect::Live));
    hub.add_epic("EP-001");
    harness::enrol(&repo, &hub);
    repo.init();
    script(&repo, "slice-ops", "claim --epic EP-001").says("old slice-ops claim");

    hub.with_slice("EP-001", |slice| slice.holder = Some("ada".into()));
    let slice = json!({"slice_id": "slice-EP-001", "epic_code": "EP-001"});
    repo.edit_json(PROJECTION, |projection| projection["active_slice"] = slice);
    script(&repo, "slice-ops", "next-step").success().says("gate dor");
}

#[test]
fn files_that_the_harness_cannot_sync_do_not_keep_it_from_work() {
    let team = Team::on(Store::Sqlite);
    team.add_epics(["EP-1"]);
    for path in ["docs/a.md", "context/b.md", "rules/c.md"] {
        team.repo.write(format!("governed/{path}"), "Text.");
    }
    team.admin(["context", "publish", team.repo.path("governed").to_str().unwrap()]).success();
    let ana = team.agent("ana");
    let manifest = ana.get("/projects/default/context/manifest").ok();
    let sha = manifest["files"][0]["sha256"].as_str().unwrap();
    let claim = |doc: &str, rule: &str| {
        let hashes = json!({"docs/a.md": doc, "context/b.md": "", "rules/c.md": rule});
        ana.post("/tasks/next", json!({"context_hashes": hashes}))
    };
    claim("", "").refused(409, "drift");
    claim("edited", sha).refused(409, "drift");
    assert_eq!(claim("", sha).ok()["epic_code"], "EP-1");
}

#[test]
fn the_hub_keeps_token_usage_and_takes_evidence_as_the_cause_of_a_failure() {
    let team = Team::on(Store::Sqlite);
    team.add_epics(["EP-1"]);
    let ana = team.agent("ana");
    let usage = json!({"epic": "EP-1", "concurrent": false, "tokens": 5, "phases": {"red": 5}});
    ana.deliver(&[event(&Value::Null, "agent_token_usage", usage.clone())]);
    assert!(team.log().iter().any(|logged| logged["payload"] == usage));

    let slice = ana.claim("EP-1");
    ana.verdict(&slice, "tdd", "PASS").ok();
    ana.verdict(&slice, "tdd", "FAIL").ok();
    assert_eq!(ana.context()["active_slice"]["gates"]["tdd"], false);
}

#[test]
fn a_proposed_epic_is_read_back_with_its_objective_and_its_stories_titles() {
    let team = Team::on(Store::Sqlite);
    let ana = team.agent("ana");
    let objective = "Give money back.\n\nWithin a day.";
    let stories = json!([{"title": "Undo", "acceptance": ["It is undone"]}, {"title": "Tell"}]);
    let body = json!({"title": "Refunds", "objective": objective, "stories": stories});
    let id = ana.post(EPIC_PROPOSALS, body).ok()["id"].as_str().unwrap().to_owned();
    team.admin(["proposal", "approve", &id]).success();

    let read = ana.get(&format!("{EPIC_PROPOSALS}/{id}")).ok();
    assert_eq!([&read["objective"], &read["assigned_code"]], [objective, "EP-001"]);
    assert_eq!([&read["stories"][0]["title"], &read["stories"][1]["title"]], ["Undo", "Tell"]);
}

#[test]
fn a_proposed_graph_lists_what_changes_and_is_not_filed_if_nothing_does() {
    let team = Team::on(Store::Sqlite);
    team.add_epics(["EP-1"]);
    let ana = team.agent("ana");
    let propose = |epics| ana.post(GRAPH_PROPOSALS, json!({"bundle": {"epics": epics}})).ok();
    assert_eq!(propose(json!([{"code": "EP-1", "title": "Pay by card"}]))["empty_delta"], true);
    team.admin("inbox").says("Nothing waits");

    let filed =
        propose(json!([{"code": "EP-1", "title": "Pay"}, {"code": "EP-2", "title": "Ship"}]));
    assert_eq!(filed["empty_delta"], false);
    assert_eq!(filed["delta"]["epics_added"], json!([{"code": "EP-2", "title": "Ship"}]));
    let fields = json!({"title": {"from": "Pay by card", "to": "Pay"}});
    assert_eq!(filed["delta"]["epics_changed"], json!([{"code": "EP-1", "fields": fields}]));
}

#[test]
fn wiring_items_need_no_id_and_keep_their_evidence() {
    let repo = harness::repo_in("legacy");
    repo.git("checkout -qb feature/ep-evo-004-cupones");
    let items = json!([
        {"item": "The form posts", "status": "failing", "evidence": "curl: 500"},
        {"status": "failing"},
    ]);
    repo.edit_json(STATE, |state| state["active_slice"]["wiring_checklist"] = items.clone());
    repo.init();
    let checklist = || repo.read_json(STATE)["active_slice"]["wiring_checklist"].take();
    repo.ops("next-step").success().says("wiring update 'The form posts' passing");
    repo.ops("wiring update 'The form posts' failing").success();
    assert_eq!(checklist(), items);
    repo.ops("wiring update 'The form posts' passing --evidence 200").success();
    repo.ops("next-step").success().says("wiring update item-2 passing");

    repo.ops("wiring update w1 failing").success();
    assert_eq!([&checklist()[2]["kind"], &checklist()[2]["ref"]], ["integration_point", "w1"]);
    repo.command("ops wiring seed --file -").stdin(items.to_string()).run().says("2 items");
    assert_eq!([&checklist()[0]["id"], &checklist()[1]["id"]], ["The form posts", "item-2"]);
}
