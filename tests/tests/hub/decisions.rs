//! What only a person decides: facts, escalations, proposed epics, releases and fronts.

use serde_json::{Value, json};
use trycore_tests::sandbox::wait_until;
use trycore_tests::served::{Agent, Store, Team, event};

on_both_stores![
    facts_reach_the_agents,
    a_spent_budget_escalates_and_the_answer_reaches_the_agent,
    a_slice_whose_last_cycle_was_a_lost_lease_waits_for_a_person,
    proposed_epics_and_graphs_change_nothing_until_approved,
    a_person_closes_a_release_once_its_six_gates_are_settled,
    a_front_is_planned_opened_drained_and_closed,
];

fn facts_reach_the_agents(store: Store) {
    let team = Team::on(store);
    let ana = team.agent("ana");
    team.admin("fact scaffold-confirmed TRUE").success();
    team.admin("fact scaffold_confirmed maybe").exits(1).says("true or false");
    team.admin("fact colour blue").exits(1).says("project_kind");
    let kind = json!({ "fact": "project_kind", "value": "greenfield", "source": "AGENT" });
    ana.deliver(&[event(&Value::Null, "project_fact_updated", kind)]);

    let facts = team.json("fact");
    assert_eq!(facts["scaffold_confirmed"], true);
    assert_eq!(facts["project_kind"], "greenfield");
    assert_eq!(ana.context()["project_facts"], facts);
}

fn a_spent_budget_escalates_and_the_answer_reaches_the_agent(store: Store) {
    let team = Team::on(store);
    team.add_epics(["EP-1"]);
    team.admin("project set --cycle-budget 2").success();
    let ana = team.agent("ana");
    let slice = ana.claim("EP-1");
    ana.verdict(&slice, "tdd", "FAIL").ok();
    team.admin("resolve EP-1 accepted").exits(1).says("not escalated");
    ana.verdict(&slice, "tdd", "FAIL").ok();
    team.admin("inbox").says("EP-1 was escalated by the hub");
    assert_eq!(ana.context()["active_slice"]["escalated"], true);

    assert_eq!(team.json("resolve EP-1 replanned --note 'Mock the bank'")["cycles_spent"], 0);
    let answer = json!({ "decision": "REPLANTEADA", "note": "Mock the bank" });
    assert_eq!(ana.claim("EP-1")["resolution"], answer);

    ana.deliver(&[event(&slice, "slice_escalated", json!({ "cause": "No sandbox key" }))]);
    team.admin("inbox").says("escalated by ana: No sandbox key");
    assert_eq!(ana.context()["active_slice"]["resolution"], Value::Null);
}

fn a_slice_whose_last_cycle_was_a_lost_lease_waits_for_a_person(store: Store) {
    let team = Team::with_env(store, "TRYCORE_LEASE_TTL_S", "1");
    team.add_epics(["EP-1"]);
    team.admin("project set --cycle-budget 1").success();
    team.agent("ana").claim("EP-1");
    let ben = team.agent("ben");
    wait_until("the slice to be escalated", || {
        ben.ask_for_work().is(204);
        team.epic("EP-1")["status"] == "escalated"
    });
    team.admin("resolve EP-1 denied").success();
    assert_eq!(ben.claim("EP-1")["resolution"]["decision"], "NEGADA");
}

fn proposed_epics_and_graphs_change_nothing_until_approved(store: Store) {
    let team = Team::on(store);
    let ana = team.agent("ana");
    let epics = "/projects/default/agent/epic-proposals";
    let body =
        json!({ "client_event_id": "p1", "title": "Refunds", "stories": [{ "title": "Undo" }] });
    let id = ana.post(epics, body.clone()).ok()["id"].as_str().unwrap().to_owned();
    assert_eq!(ana.post(epics, body).ok()["id"], id);
    ana.post(epics, json!({ "client_event_id": "", "title": "t" })).refused(422, "is empty");
    ana.ask_for_work().is(204);
    team.admin(["proposal", "approve", &id]).says("as epic EP-001");
    assert_eq!(ana.get(&format!("{epics}/{id}")).ok()["assigned_code"], "EP-001");

    let propose = |version| {
        let bundle = json!({ "epics": [{ "code": "EP-001", "title": "Full refunds" }] });
        let body = json!({ "client_event_id": "p1", "graph_version": version, "bundle": bundle });
        ana.post("/projects/default/agent/graph-sync-proposals", body)
    };
    assert_eq!(propose(0).refused(409, "graph_version_stale")["detail"]["graph_version"], 1);
    let filed = propose(1).ok();
    assert_eq!(filed["delta"]["epics_changed"][0]["code"], "EP-001");
    assert_eq!(team.epic("EP-001")["title"], "Refunds");
    team.admin(["proposal", "approve", filed["id"].as_str().unwrap()]).success();
    assert_eq!(ana.claim("EP-001")["epic_title"], "Full refunds");
}

fn a_person_closes_a_release_once_its_six_gates_are_settled(store: Store) {
    let team = Team::on(store);
    team.admin("epic add NOW --title t --release-line 1.0/beta").success();
    team.admin("epic add LATER --title t --release-line 2.0").success();
    let ana = team.agent("ana");
    for code in ["NOW", "LATER"] {
        ana.finish(&ana.claim(code));
    }
    let judge = |gate, status| {
        let body = json!({ "gate": gate, "status": status, "evidence": "reviewed" });
        ana.post("/releases/1.0%2Fbeta/verdicts", body)
    };
    for gate in ["smell", "coherence", "stack_arch", "integration"] {
        judge(gate, "pass").ok();
    }
    assert_eq!(judge("security", "fail").ok()["release_status"], "FAILED");
    team.admin("release close 1.0/beta").exits(1).says("open gates: security, ux");
    judge("security", "pass").ok();
    assert_eq!(judge("ux", "na").ok()["release_status"], "IN_PROGRESS");
    team.admin("release show 1.0/beta").says("reviewed");

    let closed = team.json("release close 1.0/beta");
    assert_eq!((&closed["closed_by"], &closed["epics"]), (&json!("admin"), &json!(["NOW"])));
    team.admin("release list").says("passed");
    judge("ux", "fail").refused(422, "closed");
    assert_eq!(ana.context()["nudges"]["epicas_sin_release"][0]["epic_code"], "LATER");
}

fn a_front_is_planned_opened_drained_and_closed(store: Store) {
    let team = Team::on(store);
    for (code, scope) in [("OUTSIDE", "docs"), ("A", "src/a"), ("B", "src/b"), ("WIDE", "src")] {
        team.admin(["epic", "add", code, "--title", "t", "--scope", scope]).success();
    }
    let (ana, ben) = (team.agent("ana"), team.agent("ben"));
    let merged = |agent: &Agent, name: &str, smoke: &str| {
        let body =
            json!({ "merge_status": "merged", "re_smoke": { "status": smoke, "evidence": "" } });
        agent.post(&format!("/fronts/F1/members/{name}/integration"), body)
    };
    team.admin("front plan F1 A WIDE").exits(1).says("overlap");
    team.admin("front plan F1 A B").success();
    team.admin("front drain F1").exits(1).says("is planned");
    team.admin("front open F1").success();
    ana.finish(&ana.claim("A"));

    team.admin("front drain F1").success();
    ben.ask_for_work().is(204);
    merged(&ben, "ben", "pass").refused(422, "has claimed no epic");
    merged(&ben, "ana", "pass").is(403);
    merged(&ana, "ana", "fail").ok();
    team.admin("front close F1").exits(1).says("failing after the merge: A");
    merged(&ana, "ana", "pass").ok();
    team.admin("front close F1").success();
    team.admin("front list").says("closed").says("merged");
    ben.claim("OUTSIDE");
}
