//! Taking over the files that the harness left in its outbox.

use std::fs;

use serde_json::{Value, json};
use trycore_tests::fake_hub::{Dialect, Enrolled, FakeHub, Route};
use trycore_tests::sandbox::work::column;
use trycore_tests::sandbox::{Repo, Sandbox, wait_until};

const OUTBOX: &str = ".claude/state/outbox";
const SLICE: &str = "slice-EP-001";

fn file_name(number: u32) -> String {
    format!("{OUTBOX}/203001020304050000{number:02}-{number}.json")
}

/// Leaves a file as the harness does: written under another name, and renamed.
fn leave(repo: &Repo, number: u32, content: impl ToString) {
    let temporary = repo.write(format!("{OUTBOX}/.outbox.{number}.tmp"), content.to_string());
    fs::rename(temporary, repo.path(file_name(number))).unwrap();
}

fn event(id: &str, event_type: &str, payload: Value) -> Value {
    json!({"client_event_id": id, "type": event_type, "payload": payload, "slice_id": SLICE})
}

/// Sets a repository up whose agent holds a slice and has left these files, last one first.
fn adopt(dialect: Dialect, files: &[String]) -> Enrolled {
    let (repo, hub) = (Sandbox::new(), FakeHub::start(dialect));
    for (number, content) in (0..files.len() as u32).zip(files).rev() {
        leave(&repo, number, content);
    }
    hub.add_epic("EP-001");
    hub.with_slice("EP-001", |slice| slice.holder = Some("agent-1".to_owned()));
    hub.enrol(&repo);
    repo.drain();
    Enrolled { repo, hub }
}

#[test]
fn old_names_and_payloads_are_translated_with_ids_and_order_kept() {
    let old_checkpoint =
        json!({"branch": "feature/a", "commit_sha": "abc", "note": "half", "slice_id": SLICE});
    let seeded = json!([{"id": "AC1", "kind": "hu_ac", "ref": "r", "status": "failing"}]);
    let gap = json!({"dropped_count": 3, "dropped_types": ["progress_noted"]});
    let files = [
        event(
            "e0",
            "verdict_reported",
            json!({"gate": "dor", "status": "pass", "evidence": "ok", "by": "x"}),
        ),
        json!({"client_event_id": "e1", "type": "checkpoint_created", "payload": old_checkpoint}),
        event("e2", "progress_note_recorded", json!({"note": "año", "by": "tdd"})),
        event("e3", "wiring_checklist_seeded", json!({"items": seeded})),
        json!({"client_event_id": "e4", "event_type": "telemetry_gap", "payload": gap}),
        event("e5", "escalation_raised", json!({"gate": "tdd", "phase": "red", "reason": "stuck"})),
    ];
    for dialect in Dialect::ALL {
        let team = adopt(dialect, &files.each_ref().map(Value::to_string));
        let applied = team.hub.applied();
        let ids: Vec<_> = applied.iter().map(|event| event.id.as_deref().unwrap()).collect();
        assert_eq!(ids, ["e0", "e1", "e2", "e3", "e4", "e5"]);
        let payloads: Vec<_> = applied.into_iter().map(|event| event.payload).collect();
        assert_eq!(payloads[0], json!({"gate": "dor", "verdict": "PASS", "evidence": "ok"}));
        assert_eq!(
            payloads[1],
            json!({"branch": "feature/a", "commit_sha": "abc", "summary": "half"})
        );
        assert_eq!(payloads[2], json!({"note": "año"}));
        assert_eq!(
            payloads[3],
            json!({"items": [{"item_id": "AC1", "kind": "hu_ac", "ref": "r"}]})
        );
        assert_eq!([&payloads[4]["dropped"], &payloads[4]["window_h"]], [3.0, 72.0]);
        assert_eq!(payloads[5], json!({"cause": "[gate: tdd] [fase: red] stuck"}));
        assert!((0..6).all(|number| !team.exists(file_name(number))));
    }
}

#[test]
fn what_cannot_be_sent_is_listed_as_rejected_without_a_request() {
    let good = event("good", "progress_noted", json!({"note": "kept"}));
    let files = [
        event("e0", "tool_use_recorded", json!({"tool": "Bash"})).to_string(),
        event("e1", "branch_drift", json!({})).to_string(),
        event("e2", "front_integration_reported", json!({})).to_string(),
        "{\"client_event_id\": \"cut off".to_owned(),
        "[1, 2]".to_owned(),
        String::new(),
        format!("\u{feff}{good:#}").replace('\n', "\r\n"),
    ];
    let team = adopt(Dialect::Live, &files);
    team.trycore("outbox retry").success();
    let sent = team.hub.requests_to(Route::Events);
    assert!(sent.iter().flat_map(|batch| batch.events()).all(|e| e["client_event_id"] == "good"));
    assert_eq!(team.hub.notes(), ["kept"]);
    // An empty file is left alone at first: its writer may not have finished.
    wait_until("six rejected files", || team.rejected().len() == 6);
    let rejected = team.rejected();
    assert!(column(&rejected, "reason").iter().all(|reason| !reason.is_empty()));
    assert!(json!(rejected).to_string().contains("cut off"), "a corrupt file's text is kept");
}

#[test]
fn a_direct_file_is_sent_alone_in_its_turn() {
    let direct = json!({
        "client_event_id": "e1", "type": "epic_proposed", "payload": {"title": "Refunds"},
        "channel": "direct", "method": "POST", "path": "/projects/project-1/agent/epic-proposals",
    });
    let note = |id| event(id, "progress_noted", json!({"note": id}));
    let team = adopt(Dialect::Live, &[note("e0"), direct, note("e2")].map(|file| file.to_string()));

    let mut routes: Vec<_> = team.hub.requests().iter().map(|request| request.route).collect();
    routes.retain(|route| [Route::Events, Route::EpicProposal].contains(route));
    assert_eq!(routes, [Route::Events, Route::EpicProposal, Route::Events]);
    let body = team.hub.last_body(Route::EpicProposal);
    assert_eq!([&body["title"], &body["client_event_id"]], ["Refunds", "e1"]);
    let ack = team.read_json(format!("{OUTBOX}/acks/e1.json"));
    assert_eq!([&ack["status"], &ack["response"]["id"]], ["acked", "proposal-1"]);
}

#[test]
fn a_file_that_appears_later_is_adopted_and_one_being_written_is_not() {
    let team = Enrolled::working(Dialect::Live);
    let unfinished = team.write(format!("{OUTBOX}/.outbox.x.tmp"), "{\"client_ev");
    let state = team.write(format!("{OUTBOX}/.dispatch-state.json"), "{\"attempt\": 2}");
    leave(&team, 1, event("late", "progress_noted", json!({"note": "late"})));
    wait_until("the late note", || team.hub.notes() == ["late"]);
    assert!(unfinished.exists() && state.exists() && team.rejected().is_empty());
}

/// A crash between storing the row and removing the file leaves both.
#[test]
fn a_file_whose_row_is_stored_already_counts_once() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.go_offline();
    for _ in 0..2 {
        leave(&team, 1, event("twice", "progress_noted", json!({"note": "once"})));
        team.trycore("outbox flush").exits(5);
        wait_until("the file to go", || !team.exists(file_name(1)));
        team.kill_daemon();
    }
    assert_eq!(column(&team.pending(), "client_event_id"), ["twice"]);
}
