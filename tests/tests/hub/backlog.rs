//! What a clone with several workers asks of its hub.

use serde_json::{Value, json};
use trycore_tests::sandbox::work::column;
use trycore_tests::served::{Agent, Caller, Store, Team, event};

use crate::delivery::{deliver, land, listed, say};

on_both_stores![
    one_token_serves_workers_that_each_hold_a_lease,
    a_claim_may_ask_for_landed_parents_or_named_epics,
    the_backlog_and_a_refusal_say_what_keeps_each_epic,
    a_parked_epic_frees_its_worker_and_its_scope_until_a_person_acts,
    a_landing_that_is_held_waits_in_the_inbox,
    a_slice_that_is_given_back_costs_nothing_and_goes_first,
    an_epic_without_a_code_gets_the_next_free_one,
];

fn park(agent: &Agent, slice: &Value) {
    let why = json!({ "kind": "question", "reason": "Which VAT?", "command": "trycore hub inbox" });
    say(agent, slice, "slice_parked", why);
}

fn one_token_serves_workers_that_each_hold_a_lease(store: Store) {
    let team = Team::on(store);
    team.add_epics(["A", "B", "C"]);
    let ana = team.agent("ana");
    let worker = |name: &str| Agent::new(&team, &format!("{}~{name}", ana.token));
    ana.claim("A");
    worker("1").claim("B");
    let slice = worker("2").claim("C");
    assert_eq!(column(&listed(&ana, "/backlog"), "holder"), ["ana", "ana~1", "ana~2"]);
    worker("1").renew(&slice).refused(409, "lease_lost");

    worker("").ask_for_work().is(401);
    let admin = Caller::new(team.url(), &format!("{}~1", team.admin_token()));
    admin.get("/api/admin/board").is(401);
    team.admin("token revoke ana").success();
    worker("2").renew(&slice).is(401);
}

fn a_claim_may_ask_for_landed_parents_or_named_epics(store: Store) {
    let team = Team::on(store);
    team.add_epics(["A"]);
    team.admin("epic add B --title t --depends-on A").success();
    team.add_epics(["C", "D"]);
    let (ana, ben) = (team.agent("ana"), team.agent("ben"));
    let parent = ana.claim("A");
    deliver(&ana, &parent, "aaaa");

    let wish = json!({ "parents_landed": true, "only": ["B", "D"] });
    assert_eq!(ana.post("/tasks/next", wish.clone()).ok()["epic_code"], "D");
    ben.post("/tasks/next", wish.clone()).is(204);
    land(&ben, &parent, "1111");
    let slice = ben.post("/tasks/next", wish).ok();
    assert_eq!([&slice["epic_code"], &slice["parents"][0]["landed"]], ["B", "1111"]);
}

fn the_backlog_and_a_refusal_say_what_keeps_each_epic(store: Store) {
    let team = Team::on(store);
    team.admin("epic add SHARES --title t --scope src/cart").success();
    team.admin("epic add HELD --title t --scope src --priority 1").success();
    team.admin("epic add LATER --title t --depends-on HELD --priority 2").success();
    let (ana, ben) = (team.agent("ana"), team.agent("ben"));
    ana.claim("HELD");
    team.admin("front plan F1 HELD").success();
    team.admin("front open F1").success();

    let backlog = listed(&ben, "/backlog");
    assert_eq!(column(&backlog, "code"), ["HELD", "LATER", "SHARES"]);
    assert_eq!(backlog[1]["waits"], json!([{ "kind": "dependency", "on": "HELD" }]));
    let waits = json!([{ "kind": "front", "on": "F1" }, { "kind": "scope", "on": "HELD" }]);
    assert_eq!(backlog[2]["waits"], waits);
    team.admin("board")
        .says("needs HELD")
        .says("waits for front F1")
        .says("shares files with HELD");

    let ask = |code| {
        ben.post("/tasks/next", json!({ "preferred_epic": code, "preferred_epic_strict": true }))
    };
    ask("HELD").refused(409, "is held by ana");
    ask("LATER").refused(409, "needs HELD");
    assert_eq!(ask("SHARES").refused(409, "shares files with HELD")["waits"], waits);
}

fn a_parked_epic_frees_its_worker_and_its_scope_until_a_person_acts(store: Store) {
    let team = Team::on(store);
    team.admin("epic add A --title t --scope src").success();
    team.admin("epic add B --title t --scope src").success();
    let (ana, ben) = (team.agent("ana"), team.agent("ben"));
    let slice = ana.claim("A");
    park(&ana, &slice);
    let other = ana.claim("B");
    ben.ask_for_work().is(204);
    let card = team.epic("A");
    assert_eq!([&card["status"], &card["parked"]["reason"]], ["escalated", "Which VAT?"]);
    team.admin("inbox").says("Which VAT?");

    team.api().post("/epics/A/release", json!({ "note": "21 percent" })).ok();
    ben.ask_for_work().is(204);
    ana.finish(&other);
    let again = ben.claim("A");
    assert_eq!(again["slice_id"], slice["slice_id"]);
    assert_eq!(again["resolution"]["note"], "21 percent");
}

fn a_landing_that_is_held_waits_in_the_inbox(store: Store) {
    let team = Team::on(store);
    team.add_epics(["A"]);
    let (ana, queue) = (team.agent("ana"), team.agent("queue"));
    let slice = ana.claim("A");
    deliver(&ana, &slice, "aaaa");
    park(&queue, &slice);
    assert_eq!(listed(&queue, "/landings")[0]["parked"]["kind"], "question");
    team.admin("inbox").says("Which VAT?");
    land(&queue, &slice, "1111");
    team.admin("inbox").says("Nothing waits");
}

fn a_slice_that_is_given_back_costs_nothing_and_goes_first(store: Store) {
    let team = Team::on(store);
    team.add_epics(["A"]);
    let (ana, ben) = (team.agent("ana"), team.agent("ben"));
    let slice = ana.claim("A");
    team.admin("epic add URGENT --title t --priority 0").success();
    let giving = || event(&slice, "slice_given_back", json!({ "note": "stopped" }));
    assert_eq!(ben.report(&[giving()])["results"][0]["status"], "rejected");
    ana.deliver(&[giving()]);
    ben.claim("A");
    assert_eq!(team.epic("A")["cycles_spent"], 0);
}

fn an_epic_without_a_code_gets_the_next_free_one(store: Store) {
    let team = Team::on(store);
    let add = || team.api().post("/epics", json!({ "title": "t" })).ok()["code"].clone();
    assert_eq!(add(), "EP-001");
    team.add_epics(["EP-003"]);
    assert_eq!(add(), "EP-004");
}
