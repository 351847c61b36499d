//! Who gets which slice, and for how long.

use std::collections::BTreeSet;
use std::thread;

use serde_json::{Value, json};
use trycore_tests::sandbox::wait_until;
use trycore_tests::served::{Store, Team, event};

on_both_stores![
    a_claim_describes_the_slice_to_clients_of_every_age,
    epics_go_out_by_priority_once_their_dependencies_are_archived,
    epics_that_share_files_are_built_one_at_a_time,
    agents_that_claim_at_once_get_different_slices,
    an_expired_lease_is_handed_on_with_its_checkpoint,
    an_expired_lease_that_nobody_took_costs_nothing,
    a_named_epic_is_given_or_refused_with_the_protocols_reason,
    nudges_name_what_is_unclaimed_open_and_unreleased,
    an_old_client_is_told_the_minimum_version,
];

fn await_expiry(team: &Team, code: &str) {
    wait_until("the lease to expire", || team.epic(code)["lease"]["expired"] == true);
}

fn a_claim_describes_the_slice_to_clients_of_every_age(store: Store) {
    let team = Team::on(store);
    team.admin("epic add EP-1 --title 'A cart' --story HU-1 --gate api --scope src/cart").success();
    let ana = team.agent("ana");

    let slice = ana.claim("EP-1");
    assert_eq!(slice["branch_base"], "feature/ep-1-a-cart");
    assert_eq!(slice["stories"][0]["code"], "HU-1");
    assert_eq!(slice["files_scope"], json!(["src/cart"]));
    assert_eq!((&slice["phase"], &slice["checkpoint"]), (&json!("dor"), &Value::Null));
    assert_eq!(
        slice["gates"],
        json!({
            "dor": false, "coherence_link": false, "tdd": false, "journey_smoke": false,
            "fidelity": null, "api": false, "data": null, "wiring_verified": false, "dod": false,
        })
    );
    assert_eq!(slice["lease"], json!({ "expires_at": slice["lease_expires_at"], "ttl_s": 300 }));

    assert_eq!(ana.claim("EP-1")["slice_id"], slice["slice_id"]);
    assert_eq!(ana.context()["active_slice"]["slice_id"], slice["slice_id"]);
    team.agent("ben").ask_for_work().is(204);
}

fn epics_go_out_by_priority_once_their_dependencies_are_archived(store: Store) {
    let team = Team::on(store);
    let epics = json!([
        { "code": "PLAIN", "title": "t" },
        { "code": "NEEDS-BOTH", "title": "t", "priority": -1, "depends_on": ["SECOND", "FIRST"] },
        { "code": "SECOND", "title": "t", "priority": 7 },
        { "code": "FIRST", "title": "t", "priority": 2 },
    ]);
    team.api().post("/import", json!({ "epics": epics })).ok();
    let ana = team.agent("ana");
    for code in ["FIRST", "SECOND", "NEEDS-BOTH", "PLAIN"] {
        ana.finish(&ana.claim(code));
    }
    ana.ask_for_work().is(204);
}

fn epics_that_share_files_are_built_one_at_a_time(store: Store) {
    let team = Team::on(store);
    let epic = |code: String, scope| json!({ "code": code, "title": "t", "files_scope": [scope] });
    let mut epics: Vec<_> = (0..10).map(|n| epic(format!("SRC-{n}"), "src/**")).collect();
    epics.push(epic("DOCS".into(), "docs"));
    team.api().post("/import", json!({ "epics": epics })).ok();
    let [ana, ben, cy] = ["ana", "ben", "cy"].map(|name| team.agent(name));

    let first = ana.claim("SRC-0");
    ben.claim("DOCS");
    cy.ask_for_work().is(204);
    team.admin("epic edit DOCS --scope src/docs.rs").exits(1).says("cannot overlap");
    ana.finish(&first);
    cy.claim("SRC-1");
}

fn agents_that_claim_at_once_get_different_slices(store: Store) {
    let team = Team::on(store);
    team.add_epics((0..8).map(|n| format!("EP-{n}")));
    let agents: Vec<_> = (0..12).map(|n| team.agent(&format!("agent-{n}"))).collect();
    let replies: Vec<_> = thread::scope(|scope| {
        let claims: Vec<_> = agents.iter().map(|it| scope.spawn(|| it.ask_for_work())).collect();
        claims.into_iter().map(|claim| claim.join().unwrap()).collect()
    });
    let (idle, busy): (Vec<_>, Vec<_>) = replies.into_iter().partition(|it| it.status == 204);
    let codes: BTreeSet<_> = busy.into_iter().map(|it| it.ok()["epic_code"].to_string()).collect();
    assert_eq!((codes.len(), idle.len()), (8, 4));
}

fn an_expired_lease_is_handed_on_with_its_checkpoint(store: Store) {
    let team = Team::with_env(store, "TRYCORE_LEASE_TTL_S", "1");
    team.add_epics(["EP-1"]);
    let (ana, ben) = (team.agent("ana"), team.agent("ben"));
    let slice = ana.claim("EP-1");
    let checkpoint =
        |sha| json!({ "slice_id": slice["slice_id"], "branch": "b", "commit_sha": sha });
    ana.post("/checkpoints", checkpoint("c1")).ok();
    ana.verdict(&slice, "dor", "PASS").ok();
    await_expiry(&team, "EP-1");

    let handed = ben.claim("EP-1");
    assert_eq!(handed["slice_id"], slice["slice_id"]);
    assert_eq!(handed["checkpoint"], json!({ "branch": "b", "commit_sha": "c1" }));
    assert_eq!(handed["gates"]["dor"], true);

    ana.renew(&slice).refused(409, "lease_lost");
    ana.verdict(&slice, "tdd", "PASS").refused(409, "lease_lost");
    ana.post("/checkpoints", checkpoint("late")).ok();
    let epic = team.epic("EP-1");
    assert_eq!(epic["checkpoint"]["commit_sha"], "c1");
    assert_eq!((&epic["holder"], &epic["cycles_spent"]), (&json!("ben"), &json!(1)));
    team.admin("events --all").says("lease_expired").says("late");
}

fn an_expired_lease_that_nobody_took_costs_nothing(store: Store) {
    let team = Team::with_env(store, "TRYCORE_LEASE_TTL_S", "1");
    team.add_epics(["EP-1"]);
    let ana = team.agent("ana");
    let slice = ana.claim("EP-1");
    await_expiry(&team, "EP-1");
    team.admin("board").says("ana (lease expired)");

    ana.deliver(&[event(&slice, "progress_noted", json!({ "note": "back from lunch" }))]);
    let end = |terms: &Value| terms["lease_expires_at"].as_str().unwrap().parse().unwrap();
    let ends: [jiff::Timestamp; 2] = [end(&slice), end(&ana.renew(&slice).ok())];
    assert!(ends[0] < ends[1]);
    assert_eq!(team.epic("EP-1")["cycles_spent"], 0);
}

fn a_named_epic_is_given_or_refused_with_the_protocols_reason(store: Store) {
    let team = Team::on(store);
    team.add_epics(["FIRST", "WANTED"]);
    team.admin("epic add LATER --title t --depends-on WANTED").success();
    let ask = |code, strict| json!({ "preferred_epic": code, "preferred_epic_strict": strict });
    let (ana, ben) = (team.agent("ana"), team.agent("ben"));

    assert_eq!(ana.post("/tasks/next", ask("WANTED", true)).ok()["epic_code"], "WANTED");
    for (code, reason) in [
        ("WANTED", "lease_vigente"),
        ("LATER", "dependencias_pendientes"),
        ("NONE", "no_encontrada"),
    ] {
        assert_eq!(ben.post("/tasks/next", ask(code, true)).is(409)["detail"]["reason"], reason);
    }
    assert_eq!(ben.post("/tasks/next", ask("WANTED", false)).ok()["epic_code"], "FIRST");
}

fn nudges_name_what_is_unclaimed_open_and_unreleased(store: Store) {
    let team = Team::on(store);
    team.add_epics(["EP-1"]);
    let ana = team.agent("ana");
    let only_nudge = |kind: &str| {
        let nudges = &ana.context()["nudges"];
        assert_eq!((&nudges["total"], &nudges[kind][0]["epic_code"]), (&json!(1), &json!("EP-1")));
        nudges[kind][0].clone()
    };
    only_nudge("epicas_aprobadas_sin_reclamar");
    let slice = ana.claim("EP-1");
    ana.verdict(&slice, "dor", "PASS").ok();
    assert_eq!(only_nudge("gates_abiertos")["gate"], "coherence_link");
    ana.finish(&slice);
    only_nudge("epicas_sin_release");
}

fn an_old_client_is_told_the_minimum_version(store: Store) {
    let team = Team::on(store);
    team.admin("project set --min-version 0.11.0").success();
    let ana = team.agent("ana");
    let register = |version| ana.post("/agents/register", json!({ "harness_version": version }));

    assert_eq!(register("0.9.3").refused(409, "incompatible_version")["min_version"], "0.11.0");
    let registered = register("0.11.0").ok();
    assert_eq!([&registered["agent_key"], &registered["project_id"]], ["ana", "default"]);
    team.admin("project set --min-version ''").success();
    register("0.9.3").ok();
}
