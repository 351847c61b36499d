//! A queue past its cap, and text past the hub's.

use serde_json::Value;
use trycore_tests::fake_hub::{Dialect, Enrolled, Route};

use crate::support::tamper;

/// The count in the one `telemetry_gap` that the hub has.
fn dropped(team: &Enrolled) -> usize {
    let gaps = team.hub.payloads("telemetry_gap");
    assert_eq!(gaps.len(), 1, "{gaps:?}");
    gaps[0]["dropped"].as_u64().unwrap().try_into().unwrap()
}

#[test]
fn past_5_mb_the_oldest_notes_go_and_one_gap_counts_them() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.go_offline();
    team.pass("dor").exits(5);
    let notes: Vec<_> =
        (0..700).map(|number| format!("{number:03}{}", "🦀".repeat(1990))).collect();
    notes.iter().for_each(|note| team.note(note));
    team.pass("tdd").exits(5);
    team.hub.heal();
    team.drain();

    let (dropped, kept) = (dropped(&team), team.hub.notes());
    assert!((1..100).contains(&dropped) && kept == notes[dropped..], "{dropped} dropped");
    assert_eq!(team.hub.payloads("gate_verdict").len(), 2);
    let largest = team.hub.requests_to(Route::Events).iter().map(|batch| batch.bytes).max();
    assert!(largest < Some(1 << 20), "a batch of {largest:?} bytes");
}

#[test]
fn past_72_hours_notes_go_and_protected_events_stay() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.go_offline();
    let age =
        |hours: u32| format!("UPDATE outbox SET enqueued_at = enqueued_at - {hours} * 3600000000");
    team.note("old");
    team.pass("dor").exits(5);
    team.note("old too");
    tamper(&team, &age(2));
    team.note("71 hours old");
    tamper(&team, &age(71));
    team.note("new");
    team.hub.heal();
    team.drain();

    assert_eq!(dropped(&team), 2);
    assert_eq!(team.hub.notes(), ["71 hours old", "new"]);
    assert_eq!(team.hub.payloads("gate_verdict").len(), 1);
}

#[test]
fn long_text_is_cut_between_characters_with_a_marker() {
    let team = Enrolled::working(Dialect::Live);
    let long = "ñ🦀e\u{301}".repeat(1000);
    team.write("long.txt", &long);
    team.ops("gate dor pass --evidence-file long.txt").success();
    team.ops(["gate", "tdd", "pass", "--evidence", &long]).success();
    team.ops("checkpoint --note-file long.txt").success();
    team.ops("wiring update AC1 passing --evidence-file long.txt").success();
    team.ops("progress --file long.txt").success();
    team.ops("escalate --file long.txt --gate tdd").success();
    team.drain();

    let applied = team.hub.applied();
    assert_eq!(applied.len(), 6);
    for event in applied {
        let texts = event.payload.as_object().unwrap().values().filter_map(Value::as_str);
        let text = texts.max_by_key(|text| text.len()).unwrap();
        assert!(text.contains(&"ñ🦀e\u{301}".repeat(100)) && !text.contains('\u{fffd}'));
        assert!(["cut", "trunc"].iter().any(|marker| text.contains(marker)), "{event:?}");
    }
}

#[test]
fn text_at_the_limit_is_not_cut() {
    let team = Enrolled::working(Dialect::Live);
    let exact = "🦀".repeat(2000);
    team.ops(["gate", "dor", "pass", "--evidence", &exact]).success();
    assert_eq!(team.hub.payloads("gate_verdict")[0]["evidence"], exact);
}

#[test]
fn a_missing_evidence_file_is_a_usage_error_and_records_nothing() {
    let team = Enrolled::working(Dialect::Live);
    team.ops("gate dor pass --evidence-file missing.txt").exits(2).stderr_has("missing.txt");
    team.ops("gate dor pass --evidence-file .claude").exits(2).stderr_has(".claude");
    assert!(team.pending().is_empty() && team.hub.applied().is_empty());
}
