//! Events on their way to a hub that loses, refuses or delays them.

use std::time::Duration;

use trycore_tests::fake_hub::{Dialect, Enrolled, FakeHub, Fault, Response, Route};
use trycore_tests::sandbox::work::{column, epic_on};
use trycore_tests::sandbox::{Sandbox, wait_until};

/// Queues notes named `0`, `1` and so on while the hub is away, and leaves the hub well again.
fn queue_notes(team: &Enrolled, count: usize) -> Vec<String> {
    let notes: Vec<_> = (0..count).map(|number| number.to_string()).collect();
    team.hub.go_offline();
    notes.iter().for_each(|note| team.note(note));
    team.trycore("stop").success();
    team.hub.heal();
    notes
}

#[test]
fn an_act_whose_reply_is_lost_is_retried_under_its_id_and_counts_once() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.fail(Route::Verdict, Fault::LoseReply);
    team.pass("dor").exits(5);
    team.drain();
    let id = team.hub.last_body(Route::Verdict)["client_event_id"].take();
    assert_eq!(team.hub.last_body(Route::Events)["events"][0]["client_event_id"], id);
    assert_eq!(team.hub.applied_types(), ["gate_verdict"]);
}

#[test]
fn a_batch_whose_ack_is_lost_counts_once_in_each_dialect() {
    for dialect in Dialect::ALL {
        let team = Enrolled::working(dialect);
        let notes = queue_notes(&team, 3);
        team.hub.fail_once(Route::Events, Fault::LoseReply);
        team.drain();
        assert_eq!(team.hub.notes(), notes);
        assert!(team.rejected().is_empty());
    }
}

#[test]
fn dod_does_not_overtake_a_queued_wiring_verified() {
    for dialect in Dialect::ALL {
        let team = Enrolled::working(dialect);
        team.hub.go_offline();
        team.pass("wiring_verified").exits(5);
        team.hub.heal();
        assert!(matches!(team.pass("dod").code, Some(0 | 5)));
        team.drain();
        assert_eq!(column(&team.hub.payloads("gate_verdict"), "gate"), ["wiring_verified", "dod"]);
    }
}

#[test]
fn a_refused_token_keeps_the_queue_and_status_asks_for_a_new_one() {
    for status in [401, 403] {
        let team = Enrolled::working(Dialect::Live);
        team.trycore("status").lacks("token");
        team.hub.fail_all(Fault::status(status));
        team.pass("dor").exits(5);
        team.note("work goes on");
        team.trycore("outbox flush").exits(5);
        team.ops("next-step").success().says("coherence_link");
        team.trycore("status").success().says("token");
        assert_eq!((team.pending().len(), team.rejected().len()), (2, 0));

        team.hub.heal();
        team.drain();
        assert_eq!(team.hub.applied_types(), ["gate_verdict", "progress_noted"]);
        team.trycore("status").lacks("token");
    }
}

#[test]
fn only_the_event_that_spoils_a_batch_is_set_aside() {
    for status in [400, 413, 422] {
        let team = Enrolled::working(Dialect::Live);
        let mut notes = queue_notes(&team, 7);
        let spoils = |request: &trycore_tests::fake_hub::Request| request.holds(r#""note":"4""#);
        team.hub.fail_when(spoils, Fault::refusal(status, "cannot take that"));
        team.drain();
        notes.remove(4);
        assert_eq!(team.hub.notes(), notes);
        let reasons = column(&team.rejected(), "reason");
        assert!(reasons.len() == 1 && reasons[0].contains("cannot take that"), "{reasons:?}");
    }
}

#[test]
fn a_batch_that_is_too_large_is_split() {
    let team = Enrolled::working(Dialect::Live);
    let notes = queue_notes(&team, 9);
    team.hub.fail_when(|request| request.events().len() > 2, Fault::status(413));
    team.drain();
    assert_eq!(team.hub.notes(), notes);
}

#[test]
fn whatever_is_not_an_ack_keeps_the_queue() {
    let repo = Sandbox::new().with_env("TRYCORE_HUB_TIMEOUT_S", "5");
    let team = Enrolled::join(repo, FakeHub::start(Dialect::Live)).claimed();
    let notes = queue_notes(&team, 2);
    let no_ack = Fault::Answer(Response::json(200, serde_json::json!({"ok": true})));
    let others = [Fault::Reset, Fault::html(), no_ack, Fault::AckOnly(0), Fault::Hang];
    team.hub.go_offline();
    for fault in [408, 429, 500, 502, 503].map(Fault::status).into_iter().chain(others) {
        team.hub.replace_faults(Route::Events, fault.clone());
        team.trycore("outbox flush").exits(5);
        assert_eq!((team.pending().len(), team.rejected().len()), (2, 0), "{fault:?}");
    }
    team.hub.heal();
    team.drain();
    assert_eq!(team.hub.notes(), notes);
}

#[test]
fn a_proxys_page_does_not_pass_for_the_hubs_answer_to_an_act() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.fail_all(Fault::html());
    team.pass("dor").exits(5);
    team.hub.heal();
    team.drain();
    assert_eq!(team.hub.applied_types(), ["gate_verdict"]);
}

#[test]
fn ids_that_an_ack_leaves_out_are_sent_again() {
    for dialect in Dialect::ALL {
        let team = Enrolled::working(dialect);
        let notes = queue_notes(&team, 5);
        team.hub.fail(Route::Events, Fault::AckOnly(2));
        team.drain();
        assert_eq!(team.hub.notes(), notes);
    }
}

/// The time from each attempt to the next.
fn gaps(hub: &FakeHub) -> Vec<Duration> {
    hub.requests_to(Route::Events).windows(2).map(|pair| pair[1].at - pair[0].at).collect()
}

#[test]
fn the_backoff_grows_and_survives_a_restart() {
    let team = Enrolled::with_short_lease(Dialect::Live);
    let agent = team.session();
    agent.ops("claim").success();
    team.hub.fail(Route::Events, Fault::status(503));
    agent.note("one");
    wait_until("three attempts", || team.hub.count(Route::Events) >= 3);
    // Renewals show that the daemon is at work, and so that it is holding the queue back.
    team.hub.await_more(Route::Renew, 3);
    team.kill_daemon();
    team.start_daemon();
    team.hub.await_more(Route::Renew, 6);

    let gaps = gaps(&team.hub);
    let least = [900, 4900, 29_000].map(Duration::from_millis);
    assert!(gaps.iter().zip(least).all(|(gap, least)| *gap >= least), "{gaps:?}");
}

#[test]
fn retry_after_is_honoured_even_by_a_new_act() {
    let team = Enrolled::working(Dialect::Live);
    let busy = Response::empty(429).header("retry-after", "4");
    team.hub.fail_once(Route::Events, Fault::Answer(busy));
    team.note("one");
    wait_until("the first attempt", || team.hub.count(Route::Events) >= 1);
    team.pass("dor");
    wait_until("both acts", || team.hub.applied().len() == 2);
    assert!(gaps(&team.hub)[0] >= Duration::from_millis(3900), "{:?}", gaps(&team.hub));
}

#[test]
fn a_queued_archive_goes_before_a_claim() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.add_epic("EP-002");
    team.hub.fail(Route::Events, Fault::status(503));
    team.ops("archive").success();
    team.ops("claim").exits(5);
    assert_eq!(team.hub.count(Route::Claim), 1);

    team.hub.heal();
    team.ops("claim").success().says("EP-002");
}

#[test]
fn our_hub_refuses_a_former_holders_queued_submit() {
    let repo = Sandbox::new().with_env("TRYCORE_LEASE_TTL_S", "1");
    let mut hub = repo.serve_hub();
    hub.admin("epic add EP-001 --title 'Pay by card'").success();
    let successor = repo.another_repo("successor");
    hub.enrol(&repo);
    hub.enrol(&successor);
    repo.ops("claim").success();
    repo.close_gates();
    hub.kill();
    repo.ops("submit").exits(5);
    repo.trycore("stop").success();

    hub.restart();
    wait_until("the handover", || successor.ops("claim").code == Some(0));
    let holder = epic_on(&hub.json("board"), "EP-001")["holder"].take();
    repo.drain();
    assert!(column(&repo.rejected(), "event_type").contains(&"slice_submitted".to_owned()));
    assert!(!hub.json("events").to_string().contains("slice_submitted"));
    assert_eq!(epic_on(&hub.json("board"), "EP-001")["holder"], holder);
}

#[test]
fn a_worktree_without_a_token_never_writes_as_the_main_clone() {
    let team = Enrolled::working(Dialect::Live);
    let side = team.worktree("side");
    let acts = [
        "claim",
        "gate dor pass --evidence ok",
        "progress x",
        "checkpoint",
        "archive",
        "fact harness-phase building",
        "release front-integration f1 --merge-status merged",
    ];
    for act in acts {
        side.ops(act).exits(9).says("register");
    }
    side.session_start("startup").success().says("register");
    side.statusline(5.0).success();
    side.post_tool_use().success();
    side.bash("git push origin main").denied();
    team.drain();
    assert!(team.hub.applied().is_empty() && team.hub.count(Route::Claim) == 1);
}
