//! A slice from claim to archive, against our own hub.

use serde_json::{Value, json};
use trycore_tests::sandbox::work::{USUAL_GATES, column, epic_on, notes_in};
use trycore_tests::sandbox::{Sandbox, wait_until};

fn embedded() -> Sandbox {
    let repo = Sandbox::without_git();
    repo.init();
    repo.add_epic("EP-001");
    repo
}

#[test]
fn a_slice_goes_from_claim_to_archive_with_the_embedded_hub() {
    let repo = embedded();
    let agent = repo.session();
    agent.session_start("startup").success().says("claim");
    agent.ops("claim").success().says("EP-001").says("feature/");
    let sha = agent.switch_without_git("feature/ep-001");
    agent.session_start("compact").success().says("EP-001").says("wiring_verified");

    for gate in USUAL_GATES {
        agent.ops("next-step").success().says(&format!("gate {gate} "));
        agent.pass(gate).success();
    }
    agent.bash("git add -A && git commit -m 'Pay by card'").allowed();
    agent.ops("checkpoint --note 'card payments work'").success();
    agent.ops("next-step").success().says("submit");
    agent.ops("submit").success();
    agent.ops("archive").success();
    agent.ops("next-step").exits(4).says("claim");
    agent.ops("claim").exits(7).says("NO_WORK:");

    let epic = repo.epic("EP-001");
    assert_eq!(epic["phase"], "archived", "{epic}");
    assert!(USUAL_GATES.iter().all(|gate| epic["gates"][gate] == true), "{epic}");
    assert!(repo.json("hub events").to_string().contains(sha));
    assert_eq!(repo.rejected(), Vec::<Value>::new());
    repo.trycore("hub board").success().says("EP-001");
}

#[test]
fn a_gate_marked_na_is_passed_over_also_after_a_restart() {
    let repo = embedded();
    repo.ops("claim").success();
    repo.ops("gate dor na").success();
    repo.kill_daemon();
    repo.ops("next-step").success().says("gate coherence_link ");
    assert_eq!(repo.epic("EP-001")["gates"]["dor"], false);
}

#[test]
fn a_dependent_epic_is_offered_once_its_dependency_is_archived() {
    let repo = embedded();
    repo.trycore("hub epic add EP-002 --title Refunds --depends-on EP-001 --gate api").success();
    repo.ops("claim").success().says("EP-001");
    assert_eq!(repo.status()["slice"]["gates"]["api"], json!(null));
    repo.close_gates();
    repo.ops("archive").success();

    repo.ops("claim").success().says("EP-002");
    assert_eq!(repo.status()["slice"]["gates"]["api"], false);
}

#[test]
fn a_refusal_is_rc_6_with_the_hubs_reason_and_work_goes_on() {
    let repo = embedded();
    repo.ops("claim").success();
    repo.pass("dod").exits(6).stderr_has("wiring_verified");
    assert_eq!(repo.status()["slice"]["gates"]["dod"], false);
    repo.close_gates();
}

#[test]
fn every_event_arrives_once_and_in_order_when_hub_and_daemon_are_killed_half_way() {
    let repo = Sandbox::without_git();
    let mut hub = repo.serve_hub();
    hub.admin("epic add EP-001 --title 'Pay by card'").success();
    hub.enrol(&repo);
    repo.ops("claim").success();
    repo.switch_without_git("feature/ep-001");
    let (early, late) = USUAL_GATES.split_at(3);
    for gate in early {
        repo.note(gate);
        repo.pass(gate).success();
    }

    hub.kill();
    for gate in late {
        repo.note(gate);
        repo.pass(gate).exits(5);
        repo.kill_daemon();
    }
    repo.ops("checkpoint --note done").exits(5);
    repo.ops("submit").exits(5);
    repo.ops("archive").success();
    let queued = column(&repo.pending(), "client_event_id");
    repo.kill_daemon();

    hub.restart();
    repo.drain();
    wait_until("the archive", || epic_on(&hub.json("board"), "EP-001")["phase"] == "archived");
    let log = hub.json("events");
    let events = log.as_array().unwrap();
    assert_eq!(notes_in(&log), USUAL_GATES);
    let verdicts = events.iter().filter(|event| event["event_type"] == "gate_verdict");
    assert_eq!(verdicts.map(|event| &event["payload"]["gate"]).collect::<Vec<_>>(), USUAL_GATES);
    let mut ids = column(events, "client_event_id");
    ids.retain(|id| queued.contains(id));
    assert_eq!(ids, queued);
    assert_eq!(repo.rejected(), Vec::<Value>::new());
}
