//! Leases across sleep and reused pids, and sessions that bring new settings.

use std::time::{Duration, Instant};

use serde_json::json;
use trycore_tests::fake_hub::{Dialect, Enrolled, FakeHub, Route};
use trycore_tests::sandbox::work::CREDENTIALS;
use trycore_tests::sandbox::{Sandbox, is_alive, platform, wait_until};

use crate::support::{Frozen, NOBODY, as_nobody, can_use, copy_binaries, tamper, wrapped};

/// SIGSTOP stands in for the machine's sleep.
fn sleep_past_the_lease(team: &Enrolled, meanwhile: impl FnOnce()) {
    let lease = Duration::from_secs(team.hub.with(|model| model.lease_ttl_s).unsigned_abs());
    let (_frozen, since) = (Frozen::daemon_of(team), Instant::now());
    meanwhile();
    wait_until("the lease to run out", || since.elapsed() > lease * 3 / 2);
}

#[test]
fn after_a_sleep_the_missed_renewals_are_not_made_up_for() {
    let hub = FakeHub::start(Dialect::Live);
    hub.with(|model| model.lease_ttl_s = 3);
    let team = Enrolled::join(Sandbox::new(), hub);
    let agent = team.session();
    agent.ops("claim").success();
    sleep_past_the_lease(&team, || {});
    let woke = Instant::now();
    team.hub.await_more(Route::Renew, 4);
    // Four were missed. Made up for, they would all come at once.
    assert!(woke.elapsed() > Duration::from_millis(900));
    assert_eq!(team.status()["lease"]["lost"], false);
}

#[test]
fn a_lease_lost_in_a_sleep_is_told_to_the_agent() {
    let team = Enrolled::with_short_lease(Dialect::Live);
    let agent = team.session();
    agent.ops("claim").success();
    sleep_past_the_lease(&team, || team.reassign());
    team.await_lost_lease();
    let told = agent.post_tool_use().additional_context();
    assert!(told.contains("checkpoint") && told.contains("claim"), "{told}");
}

#[test]
fn a_lost_lease_stays_lost_through_refreshes_and_restarts_until_a_new_claim() {
    let team = Enrolled::with_short_lease(Dialect::Live);
    let agent = team.session();
    agent.ops("claim").success();
    team.reassign();
    team.await_lost_lease();
    team.refresh();
    team.kill_daemon();
    agent.session_start("resume").success();
    agent.ops("claim").exits(7);
    assert_eq!(team.status()["lease"]["lost"], true);

    team.hub.add_epic("EP-002");
    agent.ops("claim").success();
    assert_eq!(team.status()["lease"]["lost"], false);
}

#[test]
fn a_session_outlives_a_killed_daemon() {
    let team = Enrolled::with_short_lease(Dialect::Live);
    let agent = team.session();
    agent.ops("claim").success();
    team.kill_daemon();
    team.start_daemon();
    team.hub.await_more(Route::Renew, 3);
}

/// A pid cannot be made to come round, so the stored session is pointed at a younger process.
#[test]
fn a_session_whose_pid_was_reused_is_dead() {
    let team = Enrolled::with_short_lease(Dialect::Live);
    let agent = team.session();
    agent.ops("claim").success();
    team.hub.await_more(Route::Renew, 1);
    let stranger = team.session();
    let (old, new) = (format!("\"pid\":{}", agent.pid()), format!("\"pid\":{}", stranger.pid()));
    let sql = format!("UPDATE sessions SET session = replace(session, '{old}', '{new}')");
    assert_eq!(tamper(&team, &format!("{sql} WHERE instr(session, '{old}')")), 1);
    drop(agent);

    let renewals = team.hub.count(Route::Renew);
    team.env("TRYCORE_IDLE_EXIT_S", "2").command("start").run().success();
    let daemons = platform::procfs::daemons_under(team.top());
    wait_until("the idle exit", || !daemons.iter().any(|pid| is_alive(*pid)));
    assert_eq!(team.hub.count(Route::Renew), renewals);
}

#[test]
fn a_session_that_is_not_ours_to_signal_is_alive() {
    let team = Enrolled::with_short_lease(Dialect::Live);
    if !can_use(&team, &as_nobody()) {
        return;
    }
    team.trycore("stop").success();
    let dir = team.top().join("bin");
    copy_binaries(&team, &dir, "");
    let folders = [team.top(), team.runtime_dir().parent().unwrap()].map(|f| f.to_str().unwrap());
    team.program("chown", ["-R", NOBODY]).args(folders).run().success();

    let agent = team.binaries(&dir).session();
    wrapped(&agent, as_nobody(), "ops claim").run().success();
    team.hub.await_more(Route::Renew, 4);
    wrapped(&agent, as_nobody(), "stop").run().success();
}

#[test]
fn a_new_token_is_used_by_the_next_session() {
    let team = Enrolled::working(Dialect::Live);
    let pid = team.daemon_pid();
    team.hub.with(|model| model.agents.clear());
    team.note("queued under the old token");
    let token = team.hub.token_for("agent-1");
    team.edit_json(CREDENTIALS, |file| file["project_token"] = json!(token));
    team.session().session_start("startup").success();
    wait_until("the note", || team.hub.notes() == ["queued under the old token"]);
    assert_eq!(team.daemon_pid(), pid);
}

#[test]
fn a_new_hub_is_used_by_the_next_session_and_gets_nothing_meant_for_the_old_one() {
    let next = FakeHub::start(Dialect::Later);
    let team = Enrolled::working(Dialect::Live);
    team.hub.go_offline();
    team.note("for the old hub");
    next.add_epic("EP-001");
    next.enrol(&team);
    team.session().session_start("startup").success();
    team.ops("claim").success();
    team.note("for the new hub");
    team.drain();

    assert_eq!(next.notes(), ["for the new hub"]);
    assert!(team.json("outbox list").to_string().contains("for the old hub"));
}

#[test]
fn another_agents_token_sends_nothing_that_the_former_agent_wrote() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.go_offline();
    team.ops("fact harness-phase building").success();
    team.trycore("stop").success();
    team.hub.heal();
    let token = team.hub.token_for("agent-2");
    team.edit_json(CREDENTIALS, |file| file["project_token"] = json!(token));
    team.session_start("startup").success();
    team.trycore("outbox flush");
    assert!(team.hub.applied().is_empty(), "{:?}", team.hub.applied());
    assert!(team.json("outbox list").to_string().contains("project_fact_updated"));
}
