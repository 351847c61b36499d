//! The `outbox` commands, and delivery in the background.

use trycore_tests::fake_hub::{Dialect, Enrolled, Fault, Route};
use trycore_tests::sandbox::wait_until;
use trycore_tests::sandbox::work::column;

#[test]
fn queued_acts_are_delivered_without_being_asked() {
    for dialect in Dialect::ALL {
        let team = Enrolled::working(dialect);
        team.note("one");
        team.note("two");
        wait_until("both notes", || team.hub.notes() == ["one", "two"]);
        wait_until("an empty queue", || team.status()["outbox"]["pending"] == 0);
    }
}

#[test]
fn flush_exits_5_while_something_is_left() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.go_offline();
    team.note("one");
    team.trycore("outbox flush").exits(5);
    team.trycore("outbox list").success().says("progress_noted");
    assert_eq!(team.status()["outbox"]["pending"], 1);

    team.hub.heal();
    team.trycore("outbox flush").success();
    assert_eq!(team.hub.notes(), ["one"]);
}

#[test]
fn a_rejected_event_holds_up_no_other_and_can_be_retried_under_its_id() {
    for dialect in Dialect::ALL {
        let team = Enrolled::working(dialect);
        team.hub.go_offline();
        team.pass("dod").exits(5);
        team.pass("wiring_verified").exits(5);
        team.hub.heal();
        team.drain();
        let rejected = team.rejected();
        assert_eq!(column(&rejected, "reason"), ["dod before wiring_verified"]);
        assert_eq!(team.status()["outbox"]["rejected"], 1);
        team.trycore("outbox list").success().says("dod before wiring_verified");

        let id = column(&rejected, "client_event_id").remove(0);
        team.trycore(["outbox", "retry", &id]).success();
        team.drain();
        assert_eq!(column(&team.hub.payloads("gate_verdict"), "gate"), ["wiring_verified", "dod"]);
        assert!(team.hub.requests_to(Route::Events).pop().unwrap().holds(&id));
        assert!(team.rejected().is_empty());
    }
}

#[test]
fn a_rejected_event_stays_across_restarts_until_it_is_dropped() {
    let team = Enrolled::working(Dialect::Live);
    team.pass("dod").exits(6);
    team.kill_daemon();
    let id = column(&team.rejected(), "client_event_id").remove(0);
    team.trycore("outbox drop no-such-id").exits(1).says("no-such-id");
    team.trycore(["outbox", "drop", &id]).success();
    assert!(team.rejected().is_empty());
}

#[test]
fn the_stop_hook_does_not_wait_for_the_hub_and_what_is_queued_follows() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.fail(Route::Events, Fault::Hang);
    team.note("one");
    team.stop_hook().success();
    assert!(team.hub.notes().is_empty());

    team.hub.heal();
    team.stop_hook().success();
    wait_until("the note", || team.hub.notes() == ["one"]);
}

#[test]
fn an_act_is_stored_before_it_is_sent() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.fail(Route::Verdict, Fault::Hang);
    let act = team.command("ops gate dor pass --evidence ok").spawn();
    wait_until("the attempt", || team.hub.count(Route::Verdict) == 1);
    // The shim goes first, or it would repeat the act itself.
    act.kill();
    team.kill_daemon();

    team.hub.heal();
    team.drain();
    let sent_id = team.hub.requests_to(Route::Verdict)[0].body["client_event_id"].clone();
    let applied = team.hub.applied();
    assert_eq!((applied.len(), applied[0].id.as_deref()), (1, sent_id.as_str()));
}
