//! What agents report: each event is judged alone, counted once and kept in order.

use std::thread;

use serde_json::{Value, json};
use trycore_tests::sandbox::work::column;
use trycore_tests::served::{Agent, Store, Team, event, finishing_events};

on_both_stores![
    a_slice_goes_from_claim_to_archive_and_the_log_keeps_the_order,
    each_rejection_names_its_cause_and_spares_the_rest_of_the_batch,
    an_id_counts_once_on_every_route,
    requests_that_share_a_commit_are_each_judged_alone,
    wiring_and_a_handoff_show_in_the_context,
    any_text_comes_back_as_it_was_sent,
    acknowledged_events_outlive_a_killed_hub,
    mirrors_are_followed_until_the_cutover,
];

fn at_work(store: Store) -> (Team, Agent, Value) {
    let team = Team::on(store);
    team.add_epics(["EP-1"]);
    let ana = team.agent("ana");
    let slice = ana.claim("EP-1");
    (team, ana, slice)
}

fn note(slice: &Value, text: &str) -> Value {
    event(slice, "progress_noted", json!({ "note": text }))
}

fn a_slice_goes_from_claim_to_archive_and_the_log_keeps_the_order(store: Store) {
    let (team, ana, slice) = at_work(store);
    // More than one page of the log.
    let notes: Vec<_> = (0..1000).map(|n| note(&slice, &n.to_string())).collect();
    let last = finishing_events(&slice);
    ana.deliver(&notes);
    ana.deliver(&last);

    let log = team.log();
    assert_eq!(log[0]["event_type"], "slice_claimed");
    assert_eq!(
        column(&log[1..], "client_event_id"),
        column(&[notes, last].concat(), "client_event_id")
    );
    assert!((1..).zip(&log).all(|(seq, event)| event["seq"] == seq));
    team.admin("board").says("archived").says("6/6");
    assert_eq!(ana.context()["active_slice"], Value::Null);
    ana.verdict(&slice, "dor", "PASS").refused(409, "archived");
}

fn each_rejection_names_its_cause_and_spares_the_rest_of_the_batch(store: Store) {
    let (team, ana, slice) = at_work(store);
    ana.verdict(&slice, "dor", "PASS").ok();
    let before = team.epic("EP-1");
    let on_slice = |event_type, payload| event(&slice, event_type, payload);
    let verdict = |gate, verdict, evidence| {
        on_slice("gate_verdict", json!({ "gate": gate, "verdict": verdict, "evidence": evidence }))
    };
    let fact = |fact, source| {
        on_slice("project_fact_updated", json!({ "fact": fact, "value": true, "source": source }))
    };
    let bare_item =
        json!({ "item_id": "w", "status": "passing", "kind": "", "ref": "", "evidence": "" });
    let cases = [
        (on_slice("phase_advanced", json!({ "to": "red" })), "is change, not red"),
        (on_slice("slice_archived", json!({})), "from phase pr"),
        (on_slice("slice_submitted", json!({})), "after gate dod"),
        (verdict("tdd", "NA", "x"), "`NA`"),
        (verdict("tdd", "PASS", " "), "without evidence"),
        (verdict("dod", "PASS", "x"), "before wiring_verified"),
        (verdict("dor", "FAIL", " "), "needs a cause"),
        (on_slice("wiring_checklist_seeded", json!({ "items": [] })), "at least one"),
        (on_slice("wiring_item_updated", bare_item), "without evidence"),
        (note(&Value::Null, "x"), "needs a slice_id"),
        (note(&json!({ "slice_id": "other" }), "x"), "unknown"),
        (note(&json!({ "slice_id": "a\0b" }), "x"), "NUL"),
        (note(&slice, &"é".repeat(2001)), "2000 characters"),
        (fact("scaffold_confirmed", "AGENT"), "only a person"),
        (fact("foundation", "HUMAN"), "must be AGENT"),
        (on_slice("tool_use_recorded", json!({})), "`tool_use_recorded`"),
        (on_slice("progress_noted", json!({ "note": "x", "by": "me" })), "`by`"),
    ];
    let good = note(&slice, &"é".repeat(2000));
    let batch: Vec<_> = cases.iter().map(|case| case.0.clone()).chain([good.clone()]).collect();

    let ack = ana.report(&batch);
    assert_eq!(ack["accepted"], json!([good["client_event_id"]]));
    for (at, (sent, cause)) in cases.iter().enumerate() {
        let rejected = &ack["rejected"][at];
        assert_eq!(rejected["client_event_id"], sent["client_event_id"]);
        assert!(rejected["reason"].as_str().unwrap().contains(cause), "{cause}: {rejected}");
    }
    assert_eq!(team.epic("EP-1"), before);
    assert_eq!(team.log().len(), 3);
}

fn an_id_counts_once_on_every_route(store: Store) {
    let (team, ana, slice) = at_work(store);
    let route = format!("/slices/{}/verdicts", slice["slice_id"].as_str().unwrap());
    let mut body = json!({ "gate": "tdd", "verdict": "FAIL", "evidence": "2 fail" });
    let (queued, fresh) = (event(&slice, "gate_verdict", body.clone()), note(&slice, "twice"));
    body["client_event_id"] = queued["client_event_id"].clone();

    assert_eq!(ana.post(&route, body.clone()).ok()["status"], "accepted");
    assert_eq!(ana.post(&route, body).ok()["status"], "duplicate");
    let ack = ana.report(&[queued, fresh.clone(), fresh]);
    let fates = column(ack["results"].as_array().unwrap(), "status");
    assert_eq!(fates, ["duplicate", "accepted", "duplicate"]);
    assert_eq!(team.epic("EP-1")["cycles_spent"], 1);

    // A refused id is not used up.
    let early = [event(&slice, "phase_advanced", json!({ "to": "red" }))];
    assert_eq!(ana.report(&early)["results"][0]["status"], "rejected");
    ana.deliver(&[event(&slice, "phase_advanced", json!({ "to": "change" }))]);
    ana.deliver(&early);
}

fn requests_that_share_a_commit_are_each_judged_alone(store: Store) {
    let (team, ana, slice) = at_work(store);
    let ben = team.agent("ben");
    let notes: Vec<_> = (0..10).map(|number| note(&slice, &format!("step {number}"))).collect();
    let accepted =
        |note: &Value| ana.report(std::slice::from_ref(note))["accepted"].as_array().unwrap().len();
    let taken: usize = thread::scope(|scope| {
        scope.spawn(|| (0..10).for_each(|_| drop(ben.renew(&slice).is(409))));
        scope.spawn(|| (0..10).for_each(|_| drop(ana.renew(&slice).ok())));
        let send_all = || notes.iter().map(accepted).sum::<usize>();
        let senders: Vec<_> = (0..8).map(|_| scope.spawn(send_all)).collect();
        senders.into_iter().map(|sender| sender.join().unwrap()).sum()
    });
    assert_eq!(taken, notes.len());
    assert_eq!(column(&team.log()[1..], "client_event_id"), column(&notes, "client_event_id"));
}

fn wiring_and_a_handoff_show_in_the_context(store: Store) {
    let (_team, ana, slice) = at_work(store);
    let item = |id| json!({ "item_id": id, "kind": "hu_ac", "ref": "" });
    let passing =
        json!({ "item_id": "a", "status": "passing", "kind": "", "ref": "", "evidence": "seen" });
    let handoff = json!({ "note": "", "resume_hint": "wire b", "stopped_at": "" });
    ana.deliver(&[
        event(&slice, "wiring_checklist_seeded", json!({ "items": [item("a"), item("b")] })),
        event(&slice, "wiring_item_updated", passing),
        event(&slice, "handoff_recorded", handoff),
    ]);
    let shown = &ana.context()["active_slice"];
    assert_eq!(
        (&shown["wiring_failing"], &shown["resume_hint"]),
        (&json!(["b"]), &json!("wire b"))
    );

    ana.verdict(&slice, "dor", "PASS").ok();
    assert_eq!(ana.context()["active_slice"]["resume_hint"], Value::Null);
}

fn any_text_comes_back_as_it_was_sent(store: Store) {
    let (team, ana, slice) = at_work(store);
    let text = "it's ?1 \\ \0 \u{1b}[31m 登录 🛒";
    ana.deliver(&[note(&slice, text), event(&slice, "slice_escalated", json!({ "cause": text }))]);
    assert_eq!(team.log()[1]["payload"]["note"], text);
    for command in ["events", "inbox", "epic show EP-1"] {
        team.admin(command).success().says("登录").lacks("\u{1b}");
    }
}

fn acknowledged_events_outlive_a_killed_hub(store: Store) {
    let (mut team, ana, slice) = at_work(store);
    let sent = [note(&slice, "before the kill")];
    ana.deliver(&sent);
    team.hub.restart();

    let ana = ana.at(&team);
    assert_eq!(ana.report(&sent)["duplicates"], json!([sent[0]["client_event_id"]]));
    ana.renew(&slice).ok();
}

fn mirrors_are_followed_until_the_cutover(store: Store) {
    let team = Team::on(store);
    team.add_epics(["DONE", "BEGUN"]);
    let (ana, ben) = (team.agent("ana"), team.agent("ben"));
    let open = |agent: &Agent, code: &str, phase: &str| {
        let mut transition = event(&Value::Null, "slice_opened", json!({ "phase": phase }));
        transition["epic_code"] = json!(code);
        agent.post("/projects/default/mirror/transitions", json!({ "transitions": [transition] }))
    };
    assert_eq!(open(&ana, "DONE", "pr").ok()["results"][0]["status"], "accepted");
    assert_eq!(open(&ben, "BEGUN", "green").ok()["results"][0]["status"], "accepted");
    assert_eq!(open(&ben, "DONE", "red").ok()["rejected"][0]["reason"], "another agent holds DONE");
    assert_eq!(open(&ben, "NONE", "red").ok()["rejected"][0]["reason"], "there is no epic NONE");
    team.admin("board").says("ben (mirror)");

    assert_eq!(team.json("cutover"), json!({ "archived": ["DONE"], "leased": ["BEGUN"] }));
    open(&ben, "BEGUN", "smoke").refused(409, "mirror_disabled");
    assert_eq!(ben.claim("BEGUN")["phase"], "green");
    team.admin("cutover --undo").success();
    open(&ben, "BEGUN", "smoke").ok();
}
