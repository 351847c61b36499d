//! What becomes of a slice after its archive: proof, landing and reopening.

use serde_json::{Value, json};
use trycore_tests::sandbox::work::column;
use trycore_tests::served::{Agent, Store, Team, event};

on_both_stores![
    proof_is_what_was_last_measured_or_else_only_claimed,
    any_agent_lands_what_another_delivered,
    a_reopened_epic_keeps_its_branch_and_blocks_its_dependents_again,
    a_queues_late_word_changes_nothing,
    a_person_reopens_even_what_has_landed_and_was_released,
    what_other_clones_hand_to_git_is_checked,
    all_of_it_survives_an_export,
];

/// Archives the slice with `commit` on the branch `work`.
pub fn deliver(agent: &Agent, slice: &Value, commit: &str) {
    say(agent, slice, "slice_delivered", json!({ "branch": "work", "commit_sha": commit }));
    agent.finish(slice);
}

pub fn land(agent: &Agent, slice: &Value, commit: &str) {
    say(agent, slice, "slice_landed", json!({ "branch": "trycore/landed", "commit_sha": commit }));
}

#[track_caller]
pub fn say(agent: &Agent, slice: &Value, event_type: &str, payload: Value) {
    agent.deliver(&[event(slice, event_type, payload)]);
}

pub fn listed(agent: &Agent, path: &str) -> Vec<Value> {
    agent.get(path).ok()["epics"].as_array().unwrap().clone()
}

fn with_a_dependent(store: Store) -> (Team, Agent, Agent) {
    let team = Team::on(store);
    team.admin("epic add A --title Cart --scope src --gate api").success();
    team.admin("epic add B --title Pay --depends-on A").success();
    let (ana, queue) = (team.agent("ana"), team.agent("queue"));
    (team, ana, queue)
}

fn proof_is_what_was_last_measured_or_else_only_claimed(store: Store) {
    let (team, ana, _) = with_a_dependent(store);
    for reply in [ana.post("/agents/register", json!({})).ok(), ana.context()] {
        assert_eq!(reply["capabilities"], json!(["delivery", "backlog"]));
    }
    let slice = ana.claim("A");
    assert_eq!(slice["asked_gates"], json!(["api"]));
    assert_eq!(team.epic("A")["proof"], Value::Null);
    ana.verdict(&slice, "tdd", "PASS").ok();
    assert_eq!(team.epic("A")["proof"], "claimed");
    for (passed, proof) in [(false, "failed"), (true, "measured")] {
        let receipt = json!({ "tree": "9c1f", "passed": passed, "summary": "", "findings": [] });
        say(&ana, &slice, "tree_verified", receipt);
        assert_eq!(team.json("board")["epics"][0]["proof"], proof);
    }
}

fn any_agent_lands_what_another_delivered(store: Store) {
    let (team, ana, queue) = with_a_dependent(store);
    let first = ana.claim("A");
    deliver(&ana, &first, "aaaa");
    say(&queue, &first, "pull_request_linked", json!({ "url": "https://forge.example/1" }));
    let second = ana.claim("B");
    assert_eq!(
        second["parents"],
        json!([{ "code": "A", "branch": "work", "commit_sha": "aaaa", "landed": null }])
    );
    ana.finish(&second);

    let waiting = listed(&queue, "/landings");
    assert_eq!(column(&waiting, "code"), ["A", "B"]);
    assert_eq!(
        [&waiting[0]["commit_sha"], &waiting[1]["commit_sha"]],
        [&json!("aaaa"), &Value::Null]
    );
    assert_eq!(waiting[0]["pull_request"], "https://forge.example/1");
    assert_eq!(waiting[1]["waits"], json!([{ "kind": "landing", "on": "A" }]));

    land(&queue, &first, "1111");
    assert_eq!(team.epic("A")["landed"], "1111");
    let waiting = listed(&queue, "/landings");
    assert_eq!((waiting.len(), &waiting[0]["waits"]), (1, &json!([])));
}

fn a_reopened_epic_keeps_its_branch_and_blocks_its_dependents_again(store: Store) {
    let (team, ana, queue) = with_a_dependent(store);
    let slice = ana.claim("A");
    deliver(&ana, &slice, "aaaa");
    say(&queue, &slice, "slice_reopened", json!({ "reason": "2 tests fail", "delivered": "aaaa" }));
    assert_eq!(column(&listed(&queue, "/backlog"), "status"), ["ready", "blocked"]);
    assert_eq!(team.epic("A")["proof"], Value::Null);

    let ben = team.agent("ben");
    let again = ben.claim("A");
    assert_eq!([&again["slice_id"], &again["branch_base"]], [&slice["slice_id"], &json!("work")]);
    assert_eq!(again["reopened"], json!({ "reason": "2 tests fail", "times": 1 }));
    assert_eq!(again["checkpoint"], json!({ "branch": "work", "commit_sha": "aaaa" }));
    assert_eq!([&again["gates"]["dor"], &again["gates"]["tdd"]], [true, false]);
    deliver(&ben, &again, "bbbb");
    assert_eq!(team.epic("A")["reopened"], Value::Null);
    assert_eq!(ben.claim("B")["parents"][0]["commit_sha"], "bbbb");
}

fn a_queues_late_word_changes_nothing(store: Store) {
    let (team, ana, queue) = with_a_dependent(store);
    let slice = ana.claim("A");
    let late = || {
        let before = team.json("board")["epics"].clone();
        say(&queue, &slice, "slice_reopened", json!({ "reason": "late", "delivered": "aaaa" }));
        let landing = json!({ "branch": "main", "commit_sha": "9999", "delivered": "aaaa" });
        say(&queue, &slice, "slice_landed", landing);
        assert_eq!(team.json("board")["epics"], before);
    };
    late();
    deliver(&ana, &slice, "aaaa");
    say(&queue, &slice, "slice_reopened", json!({ "reason": "a conflict" }));
    late();
    deliver(&ana, &ana.claim("A"), "bbbb");
    late();
    land(&queue, &slice, "1111");
    say(&queue, &slice, "slice_reopened", json!({ "reason": "a conflict" }));
    assert_eq!(team.epic("A")["landed"], "1111");
}

fn a_person_reopens_even_what_has_landed_and_was_released(store: Store) {
    let (team, ana, _) = with_a_dependent(store);
    let reopen = |note: &str| team.api().post("/epics/A/reopen", json!({ "note": note }));
    reopen("Wrong total.").refused(409, "only an archived or parked");
    let slice = ana.claim("A");
    deliver(&ana, &slice, "aaaa");
    land(&ana, &slice, "1111");
    for gate in ["security", "smell", "ux", "coherence", "stack_arch", "integration"] {
        ana.post("/releases/1.0/verdicts", json!({ "gate": gate, "status": "na" })).ok();
    }
    team.admin("release close 1.0").success();

    reopen(" ").refused(422, "needs a note");
    let card = reopen("Wrong total.").ok();
    assert_eq!([&card["status"], &card["landed"]], [&json!("ready"), &Value::Null]);
    assert_eq!(ana.claim("A")["reopened"]["reason"], "Wrong total.");
}

fn what_other_clones_hand_to_git_is_checked(store: Store) {
    let (_team, ana, _) = with_a_dependent(store);
    let slice = ana.claim("A");
    for (branch, commit) in [("--all", "aaaa"), ("a:b", "aaaa"), ("", "aaaa"), ("work", "HEAD")] {
        let payload = json!({ "branch": branch, "commit_sha": commit });
        let ack = ana.report(&[event(&slice, "slice_delivered", payload)]);
        assert_eq!(ack["results"][0]["status"], "rejected", "{branch} {commit}");
    }
}

fn all_of_it_survives_an_export(store: Store) {
    let ((source, ana, _), copy) = (with_a_dependent(Store::Sqlite), Team::on(store));
    source.add_epics(["C", "D"]);
    let mut slices = Vec::new();
    for code in ["A", "B", "C", "D"] {
        slices.push(ana.claim(code));
        deliver(&ana, &slices[slices.len() - 1], "aaaa");
    }
    land(&ana, &slices[0], "1111");
    say(&ana, &slices[2], "slice_reopened", json!({ "reason": "a conflict" }));
    say(
        &ana,
        &slices[3],
        "slice_parked",
        json!({ "kind": "finding", "reason": "r", "command": "c" }),
    );

    let export = copy.repo.write("export.jsonl", source.admin("export").success().stdout);
    copy.admin(["restore", export.to_str().unwrap()]).success();
    for path in ["/board", "/inbox"] {
        assert_eq!(copy.api().get(path).ok(), source.api().get(path).ok(), "{path}");
    }
    assert_eq!(column(&listed(&ana.at(&copy), "/landings"), "code"), ["B", "D"]);
}
