//! `policy.json` and the allowlist: reading them, and what happens when they break or change.

use serde_json::json;
use trycore_guards::{Allowlist, Guard, Mode, Policy, Ruling, ToolCall, explain};

use crate::project::{ALLOWLIST, POLICY, Project, assert_asks, assert_denies};

#[test]
fn the_starter_and_empty_lists_are_the_defaults() {
    let empty_lists = r#"{"protected_branches": [], "branch_prefixes": null, "other": 1}"#;
    for text in [&Policy::starter_json(), "\u{feff}{}", empty_lists] {
        let policy = Policy::parse(text).unwrap();
        assert_eq!(policy.protected_branches(), ["main", "master"]);
        assert_eq!(policy.branch_prefixes(), ["feature", "fix", "chore"]);
        assert_eq!(
            (policy.mode(Guard::Gitflow), policy.mode(Guard::Destructive)),
            (Mode::Deny, Mode::Ask)
        );
    }
}

#[test]
fn guards_and_modes_are_read_in_any_case() {
    let policy =
        Policy::parse(r#"{"guards": {"_comment": "ours", "Design-Source": "OFF"}}"#).unwrap();
    assert_eq!(policy.mode(Guard::DesignSource), Mode::Off);
}

#[test]
fn mistakes_are_named_with_their_place() {
    let policy = |text| Policy::parse(text).unwrap_err().to_string();
    assert_eq!(policy("{\n  \"guards\": {},\n}"), "trailing comma at line 3 column 1");
    assert!(
        policy("{\"guards\":\n{\"gitflow\": \"no\"}}")
            .contains("`off`, `ask`, `deny` at line 2 column")
    );
    assert!(
        policy(r#"{"guards": {"gitflw": "off"}}"#).contains("`gitflw`, expected one of `gitflow`")
    );
    assert!(policy(r#"{"protected_branches": "main"}"#).contains("line 1 column 29"));
    assert!(
        policy(r#"{"protectedBranches": []}"#).contains("expected one of `protected_branches`")
    );
    assert!(
        policy(r#"{"rules": [{"command": "a", "verdict": "no"}]}"#).contains("`ask` or `deny`")
    );
    assert!(policy(r#"{"rules": [{"command": "a", "arg": []}]}"#).contains("unknown field `arg`"));
    assert!(policy(r#"{"guards": {"stack": "snapshot"}}"#).contains("`off`, `ask`, `deny`"));
    assert!(policy("[]").contains("line 1"));
    let glob = Allowlist::parse("{\n\"allow\": [\"a[\"]}").unwrap_err().to_string();
    assert!(glob.contains("'a['") && glob.contains("line 2"), "{glob}");
}

#[test]
fn a_broken_policy_turns_nothing_off() {
    let mut project = Project::on("main");
    project
        .configure(POLICY, r#"{"protected_branches": ["develop"], "guards": {"gitflow": "off"},}"#);
    assert_denies(
        project.shell("git commit -m x"),
        "policy.json is broken (trailing comma at line 1",
    );
    assert_asks(project.shell("git push origin develop"), "policy.json is broken");
    assert_eq!(project.shell("git status"), Ruling::Allow);
    assert_eq!(project.overwrite(POLICY, "{}"), Ruling::Allow);
}

#[test]
fn a_broken_allowlist_turns_nothing_off() {
    let mut project = Project::on("main");
    project.configure(ALLOWLIST, "{\"allow\": [react]}");
    assert_asks(
        project.shell("npm i react"),
        "stack-allowlist.json is broken (expected value at line 1",
    );
    assert_eq!(project.shell("npm install"), Ruling::Allow);
    assert_asks(project.overwrite(ALLOWLIST, r#"{"allow": ["*"]}"#), "Only the person");
}

#[test]
fn only_the_person_loosens_the_settings() {
    let mut project = Project::on("feature/a");
    project.configure(POLICY, &Policy::starter_json());
    project.configure(ALLOWLIST, r#"{"allow": ["@types/*"], "allow_cargo": []}"#);
    assert_asks(
        project.edit(POLICY, r#""stack": "deny""#, r#""stack": "ask""#),
        "sets the stack guard to ask",
    );
    assert_asks(project.edit(POLICY, r#""main","#, ""), "stops protecting main");
    assert_asks(
        project.edit(POLICY, r#""fix","#, r#""fix", "wip","#),
        "accepts the branch prefix wip/",
    );
    assert_asks(project.edit(POLICY, "{", ""), "leaves it broken");
    assert_asks(project.edit(ALLOWLIST, "[", r#"["zod", "#), "allows zod");
    assert_asks(project.edit(ALLOWLIST, r#", "allow_cargo": []"#, ""), r#"drops "allow_cargo""#);
    assert_eq!(project.edit(POLICY, r#""main","#, r#""main", "develop","#), Ruling::Allow);
    assert_eq!(project.edit(POLICY, r#""ask""#, r#""deny""#), Ruling::Allow);
    assert_eq!(project.edit(ALLOWLIST, "@types/*", "@types/node"), Ruling::Allow);
}

#[test]
fn an_explanation_shows_each_step_and_silenced_guards() {
    let mut project = Project::on("main");
    project.configure(POLICY, r#"{"guards": {"destructive": "off"}}"#);
    let call = ToolCall::shell("b=$(git branch --show-current); git push -f origin $b");
    let explanation = explain(&call, &project.context());
    let expected = "\
Verdict: deny
  $ git branch --show-current
  $ git push -f origin main
  pushes to main
    deny (gitflow): this would push to main, a protected branch. Push a work branch by name and \
open a pull request.
  overwrites history on the remote
    off (destructive): this would lose any commits that only the remote has. Push new commits without \
force, or have the person run it.";
    assert_eq!(explanation.to_string(), expected);
    let json = json!(explanation);
    assert_eq!(
        (&json["verdict"], &json["steps"][3]["findings"][0]["mode"]),
        (&json!("deny"), &json!("off"))
    );
}

#[test]
fn what_a_command_holds_stays_text_in_a_reason() {
    let project = Project::on("main");
    assert_denies(project.shell("git switch -c '\x1b[2Jwip' && git commit"), r"on \u{1b}[2Jwip,");
}
