//! Renewing a lease, losing it, and handing a slice on.

use std::time::Duration;

use serde_json::json;
use trycore_tests::fake_hub::{Dialect, Enrolled, FakeHub, Fault, Route};
use trycore_tests::sandbox::work::HEARTBEAT_STATUS;
use trycore_tests::sandbox::{Sandbox, is_alive, wait_for, wait_until};

#[test]
fn the_lease_is_renewed_in_each_dialect() {
    for dialect in Dialect::ALL {
        let team = Enrolled::with_short_lease(dialect);
        let agent = team.session();
        agent.ops("claim").success();
        team.hub.await_more(Route::Renew, 2);
        let expected = json!({"agent_key": "agent-1", "slice_id": "slice-EP-001"});
        assert_eq!(team.hub.last_body(Route::Renew), expected);
        assert_eq!(team.read_json(HEARTBEAT_STATUS)["lease_lost"], false);
    }
}

#[test]
fn renewals_come_at_a_third_of_the_hubs_ttl() {
    let hub = FakeHub::start(Dialect::Live);
    hub.with(|model| model.lease_ttl_s = 3);
    let team = Enrolled::join(Sandbox::new(), hub);
    let agent = team.session();
    agent.ops("claim").success();
    // Load can stretch or squeeze one gap, but an interval that is wrong never gives this one.
    let about_a_second = Duration::from_millis(850)..Duration::from_millis(1250);
    wait_until("renewals a second apart", || {
        let renewals = team.hub.requests_to(Route::Renew);
        renewals.windows(2).any(|pair| about_a_second.contains(&(pair[1].at - pair[0].at)))
    });
}

#[test]
fn only_a_409_loses_the_lease() {
    let team = Enrolled::with_short_lease(Dialect::Live);
    let agent = team.session();
    agent.ops("claim").success();
    for fault in [Fault::status(500), Fault::Reset] {
        team.hub.fail(Route::Renew, fault);
        team.hub.await_more(Route::Renew, 2);
        assert_eq!(team.status()["lease"]["lost"], false);
        team.hub.heal();
    }

    team.reassign();
    team.await_lost_lease();
    wait_until("the harness's file", || team.read_json(HEARTBEAT_STATUS)["lease_lost"] == true);
    team.ops("status").success().says("⚠ lease perdido");
    agent.statusline(80.0).success().says("⚠ lease");
    agent.session_start("resume").success().says("checkpoint").says("claim");
}

#[test]
fn a_live_session_keeps_the_daemon_and_its_end_lets_it_go() {
    let hub = FakeHub::start(Dialect::Live);
    hub.with(|model| model.lease_ttl_s = 1);
    let team = Enrolled::join(Sandbox::new(), hub);
    team.trycore("stop").success();
    let agent = team.env("TRYCORE_IDLE_EXIT_S", "1").session();
    agent.session_start("startup").success();
    agent.ops("claim").success();
    let pid = team.daemon_pid().unwrap();
    team.hub.await_more(Route::Renew, 9);
    assert!(is_alive(pid));

    agent.note("the last word");
    agent.hook("SessionEnd", json!({"reason": "other"})).success();
    wait_until("the idle exit", || !is_alive(pid));
    assert_eq!(team.hub.notes(), ["the last word"]);
}

#[test]
fn a_dead_sessions_slice_is_handed_on_with_its_checkpoint() {
    let repo = Sandbox::new().with_env("TRYCORE_LEASE_TTL_S", "1");
    repo.init();
    repo.add_epic("EP-001");
    let (first, second) = (repo.worktree("first").session(), repo.worktree("second").session());
    first.ops("claim").success();
    first.pass("dor").success();
    let sha = first.commit_all("Half of it");
    first.ops("checkpoint --note half").success();
    drop(first);

    let claim =
        wait_for("the handover", || Some(second.ops("claim")).filter(|c| c.code != Some(7)));
    claim.success().says("CHECKPOINT:").says("feature/first").says(&sha[..7]);
    assert_eq!(second.status()["slice"]["gates"]["dor"], true);
}

#[test]
fn an_expired_lease_that_nobody_took_costs_nothing() {
    let repo = Sandbox::new().with_env("TRYCORE_LEASE_TTL_S", "1");
    repo.init();
    repo.add_epic("EP-001");
    repo.ops("claim").success();
    repo.trycore("stop").success();
    let expired_by = jiff::Timestamp::now() + Duration::from_secs(2);
    wait_until("the lease to expire", || jiff::Timestamp::now() > expired_by);

    repo.pass("dor").success();
    assert_eq!(repo.status()["lease"]["lost"], false);
}
