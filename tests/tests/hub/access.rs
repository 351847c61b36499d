//! Tokens, projects, the audit log, and the limits on a caller.

use serde_json::{Value, json};
use trycore_tests::sandbox::wait_for;
use trycore_tests::sandbox::work::column;
use trycore_tests::served::{Agent, Caller, Store, Team, event};

on_both_stores![
    every_route_takes_only_its_own_kind_of_token,
    projects_share_nothing,
    a_revoked_or_replaced_token_stops_at_once,
    the_first_admin_token_stays_revoked_across_a_restart,
    the_audit_log_says_who_decided_what,
    oversized_and_malformed_requests_change_nothing,
    a_token_over_its_rate_is_told_to_wait_and_others_go_on,
];

fn every_route_takes_only_its_own_kind_of_token(store: Store) {
    let team = Team::on(store);
    let [nobody, stranger, agent, admin] = ["", "unknown", &team.token(), team.admin_token()]
        .map(|token| Caller::new(team.url(), token));
    let document = nobody.get("/openapi.json").ok();
    let paths = document["paths"].as_object().unwrap();
    assert!(
        paths.contains_key("/api/admin/export") && paths.contains_key("/api/orchestrator/events")
    );
    for (template, methods) in paths {
        let wrong_kind = if template.starts_with("/api/admin") { &agent } else { &admin };
        let path = template.replace(['{', '}'], "");
        for method in methods.as_object().unwrap().keys().map(|method| method.to_uppercase()) {
            let statuses = [&nobody, &stranger, wrong_kind]
                .map(|caller| caller.send(&method, &path, "").unwrap().status);
            assert_eq!(statuses, [401, 401, 403], "{method} {path}");
        }
    }
}

fn projects_share_nothing(store: Store) {
    let team = Team::on(store);
    team.admin("project create shop").success();
    team.admin("project create shop").exits(1).says("already exists");
    team.admin("board --project typo").exits(1).says("there is no project typo. Check the name");
    team.add_epics(["EP-1"]);
    team.admin("epic add EP-1 --title Elsewhere --project shop").success();
    let (ana, namesake) = (team.agent("ana"), team.agent_of("shop", "ana"));
    let (ours, theirs) = (ana.claim("EP-1"), namesake.claim("EP-1"));
    assert_eq!(theirs["epic_title"], "Elsewhere");

    namesake.verdict(&ours, "dor", "PASS").refused(422, "unknown in this project");
    namesake.get("/projects/default/context/manifest").is(403);
    team.admin("audit --project shop").says("access.denied");
    team.admin("audit").lacks("access.denied");

    let mut note = event(&ours, "progress_noted", json!({ "note": "one id, two projects" }));
    ana.deliver(std::slice::from_ref(&note));
    note["slice_id"] = theirs["slice_id"].clone();
    namesake.deliver(&[note]);
    assert_eq!(column(team.json("project list").as_array().unwrap(), "id"), ["default", "shop"]);
}

fn a_revoked_or_replaced_token_stops_at_once(store: Store) {
    let team = Team::on(store);
    team.add_epics(["EP-1"]);
    let first = team.agent("ana");
    let slice = first.claim("EP-1");
    let second = Agent::new(&team, team.admin("token create ana").stdout.trim());
    first.renew(&slice).is(401);
    second.renew(&slice).ok();

    team.admin("token revoke ana").success();
    second.renew(&slice).is(401);
    team.admin("token revoke ana").exits(1).says("no valid token");
    for command in ["token list --json", "audit", "export"] {
        team.admin(command).success().says("ana").lacks(&second.token).lacks(team.admin_token());
    }
}

fn the_first_admin_token_stays_revoked_across_a_restart(store: Store) {
    let mut team = Team::on(store);
    let token = team.admin("token create root --admin").success().stdout;
    team.admin("token revoke admin").success();
    team.hub.restart();

    team.admin("board").exits(1).says("TRYCORE_ADMIN_TOKEN");
    let root = Caller::new(team.url(), token.trim());
    root.get("/api/admin/board").ok();
    root.send("DELETE", "/api/admin/tokens/root", "").unwrap().refused(409, "last admin");
}

fn the_audit_log_says_who_decided_what(store: Store) {
    let team = Team::on(store);
    let lead = Caller::new(team.url(), team.admin("token create lead --admin").stdout.trim());
    lead.post("/api/admin/epics", json!({ "code": "EP-1", "title": "t" })).ok();
    lead.post("/api/admin/epics", json!({ "code": "EP-2" })).is(422);
    team.admin("fact scaffold_confirmed true").success();

    let entries = team.json("audit --limit 2").as_array().unwrap().clone();
    assert_eq!(column(&entries, "actor"), ["lead", "admin"]);
    assert_eq!(column(&entries, "action"), ["epic.added", "fact.set"]);
    assert_eq!(column(&entries, "subject"), ["EP-1", "scaffold_confirmed = true"]);
}

fn oversized_and_malformed_requests_change_nothing(store: Store) {
    let team = Team::on(store);
    let ana = team.agent("ana");
    let gap = json!({ "dropped": 1, "window_h": 72.0, "reason": "full" });
    let batch: Vec<_> =
        (0..1001).map(|_| event(&Value::Null, "telemetry_gap", gap.clone())).collect();
    ana.post("/events", json!({ "events": batch })).refused(413, "1000 events");

    let send = |body: String| ana.send("POST", "/events", body).unwrap();
    send(" ".repeat((16 << 20) + 1)).refused(413, "16 MB");
    let nested = format!(r#"{{"events":[{{"client_event_id":"a","payload":{}"#, "[".repeat(9999));
    for body in ["{", "[]", r#"{"events": 3}"#, &nested] {
        assert_eq!(send(body.to_owned()).is(422)["error"], "invalid");
    }
    assert_eq!(team.log(), [] as [Value; 0]);
}

fn a_token_over_its_rate_is_told_to_wait_and_others_go_on(store: Store) {
    let team = Team::with_env(store, "TRYCORE_RATE_LIMIT", "1");
    let (ana, ben) = (team.agent("ana"), team.agent("ben"));
    let burst = || (0..20).map(|_| ana.get("/agent/context")).find(|reply| reply.status != 200);
    let refusal = wait_for("a refusal", burst);
    assert_eq!(refusal.headers["retry-after"], "1");
    refusal.is(429);

    ben.context();
    wait_for("the allowance to return", || (ana.get("/agent/context").status == 200).then_some(()));
}
