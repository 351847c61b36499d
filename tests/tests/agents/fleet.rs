//! `fleet`, and the agents that a user adds.

use serde_json::Value;
#[cfg(target_os = "linux")]
use trycore_tests::agent_clis::fake::Fake;
use trycore_tests::sandbox::{Sandbox, binary, platform};

fn listed(sandbox: &Sandbox, id: &str) -> Option<Value> {
    let fleet = sandbox.env("PATH", "").json("fleet");
    fleet.as_array().unwrap().iter().find(|entry| entry["id"] == id).cloned()
}

#[test]
fn every_built_in_agent_is_listed_with_its_level_when_none_is_installed() {
    let sandbox = Sandbox::empty();
    let native = ["opencode", "gemini", "copilot", "cursor", "kiro", "kilo"].map(|id| (id, 1));
    for (id, level) in [("claude-code", 2), ("codex-cli", 2)].into_iter().chain(native) {
        let entry = listed(&sandbox, id).unwrap();
        assert_eq!((&entry["installed"], &entry["declaredLevel"]), (&false.into(), &level.into()));
        assert!(entry["verifiedLevel"].is_null());
    }
}

#[test]
fn an_agent_added_by_a_relative_path_is_found_from_anywhere_until_it_is_removed() {
    let sandbox = Sandbox::empty();
    platform::symlink(&binary("fake-agent"), &sandbox.path("mine"));
    sandbox.trycore("fleet add mine -- ./mine --acp").success();
    assert_eq!(listed(&sandbox, "mine").unwrap()["path"], sandbox.path("mine").to_str().unwrap());
    assert_eq!(sandbox.json("fleet remove mine")["done"], "Removed mine.");
    assert_eq!(listed(&sandbox, "mine"), None);
}

#[test]
fn a_bad_addition_is_refused_with_the_next_step() {
    let sandbox = Sandbox::empty();
    sandbox.trycore("fleet add opencode -- sh").exits(1).says("Choose another id");
    sandbox.trycore("fleet add a/b -- sh").exits(1).says("letters, digits");
    sandbox.trycore("fleet add mine -- no-such-program").exits(1).says("Install it");
    sandbox.trycore("fleet remove opencode").exits(1).says("Built-in");
}

#[test]
#[cfg(target_os = "linux")]
fn a_list_of_added_agents_that_does_not_parse_is_left_as_it_is() {
    let sandbox = Sandbox::empty();
    Fake::new().add_to(&sandbox, "fake");
    let list = sandbox.home().join(".local/share/trycore/agents.json");
    let broken = sandbox.read(&list).replace(']', "");
    sandbox.write(&list, &broken);
    sandbox.trycore("fleet add other -- sh").exits(1).says("agents.json does not parse");
    assert_eq!(sandbox.read(&list), broken);
}
