//! Reminders reach someone who can see them, once for each change, and force no turn.

use trycore_tests::fake_hub::{Dialect, Enrolled};
use trycore_tests::sandbox::{Repo, wait_until};

/// What the person is shown at the end of a turn.
#[track_caller]
pub fn shown(agent: &Repo) -> String {
    let stop = agent.stop_hook().success().lacks("hookSpecificOutput").lacks("\"decision\"");
    assert!(stop.stderr.is_empty(), "nobody sees a hook's stderr\n{stop}");
    stop.system_message()
}

#[test]
fn open_gates_are_shown_once_for_each_change() {
    let team = Enrolled::working(Dialect::Live);
    let agent = team.session();
    let first = shown(&agent);
    assert!(first.contains("EP-001") && first.contains("coherence_link"), "{first}");
    assert_eq!(shown(&agent), "");

    agent.pass("coherence_link").success();
    let second = shown(&agent);
    assert!(second.contains("tdd") && !second.contains("coherence_link"), "{second}");
    assert_eq!(shown(&agent), "");
}

#[test]
fn reflection_and_release_are_shown_in_each_dialect() {
    for dialect in Dialect::ALL {
        let team = Enrolled::idle(dialect);
        assert_eq!(shown(&team), "");
        team.hub.with(|model| model.unreflected = vec!["EP-007".to_owned()]);
        team.refresh();
        assert!(shown(&team).contains("reflect"));

        team.hub.with(|model| model.unreleased = vec!["EP-008".to_owned(), "EP-009".to_owned()]);
        team.refresh();
        let message = shown(&team);
        assert!(message.contains("EP-008") && message.contains("EP-009"), "{message}");
        team.refresh();
        assert_eq!(shown(&team), "");
    }
}

#[test]
fn an_event_refused_in_the_background_reaches_agent_and_person_once() {
    let team = Enrolled::working(Dialect::Live);
    let agent = team.session();
    team.hub.go_offline();
    agent.pass("dod").exits(5);
    team.hub.heal();
    team.drain();

    let told = agent.post_tool_use().additional_context();
    assert!(told.contains("dod before wiring_verified"), "{told}");
    agent.post_tool_use().silent();
    assert!(shown(&agent).contains("outbox"));
    assert_eq!(shown(&agent), "");
}

#[test]
fn a_lost_lease_reaches_agent_and_person_once() {
    let team = Enrolled::with_short_lease(Dialect::Live);
    let agent = team.session();
    agent.ops("claim").success();
    agent.post_tool_use().silent();
    team.reassign();
    team.await_lost_lease();

    let told = agent.post_tool_use().additional_context();
    assert!(told.contains("checkpoint") && told.contains("claim"), "{told}");
    agent.post_tool_use().silent();
    assert!(shown(&agent).contains("lease"));
    assert_eq!(shown(&agent), "");
}

#[test]
fn the_projection_is_refreshed_in_the_background() {
    let repo = trycore_tests::sandbox::Sandbox::new().with_env("TRYCORE_CONTEXT_REFRESH_S", "0.2");
    let team = Enrolled::join(repo, trycore_tests::fake_hub::FakeHub::start(Dialect::Live));
    let agent = team.session();
    agent.ops("claim").success();
    team.hub.with_slice("EP-001", |slice| slice.phase = "green".to_owned());
    wait_until("the new phase", || team.status()["slice"]["phase"] == "green");
}
