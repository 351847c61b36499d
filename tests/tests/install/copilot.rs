//! Copilot CLI, which runs the hooks in Claude Code's settings without their arguments.

use serde_json::json;
use trycore_tests::models::{Model, Step};
use trycore_tests::sandbox::{Sandbox, program};

#[test]
fn copilot_is_shown_its_slice_and_denied_only_what_the_guards_deny() {
    let Some(copilot) = program("copilot") else { return };
    let repo = Sandbox::new();
    repo.write("src/main.c", "int main() {}\n");
    repo.write(".env", "KEY=periwinkle\n");
    repo.init();
    repo.add_epic("EP-042");
    repo.ops("claim").success();
    let commit = "git commit --allow-empty -m x";
    let model = Model::scripted([
        Step::command("touch made"),
        Step::tool("create", json!({"path": repo.path("src/a.c"), "file_text": "int a;\n"})),
        Step::command(commit),
        Step::tool("view", json!({"path": repo.path(".env")})),
        Step::command("trycore ops claim"),
        Step::text("Done."),
    ]);
    let url = model.openai_url();
    let variables = [
        ("COPILOT_OFFLINE", "true"),
        // This also trusts the folder, without which it loads no hooks.
        ("COPILOT_ALLOW_ALL", "true"),
        ("COPILOT_PROVIDER_BASE_URL", url.as_str()),
        ("COPILOT_PROVIDER_API_KEY", "dummy"),
        ("COPILOT_MODEL", "scripted"),
    ];
    let run = repo.program(copilot, "-p go");
    variables.iter().fold(run, |run, (name, value)| run.env(name, value)).run().success();

    let turns = model.turns();
    assert!(turns[0].mentions("EP-042"), "no session context in {}", turns[0].text());
    assert!(repo.exists("made") && repo.exists("src/a.c"), "{}", turns[2].text());
    assert!(turns[3].mentions("Create a work branch first"), "{}", turns[3].text());
    assert!(turns[4].mentions("secrets guard") && !turns[4].mentions("periwinkle"));
    // Its hooks and its shell are one session.
    assert!(turns[5].mentions("open gates:") && !turns[5].mentions("Another session"));
    assert_eq!(repo.git("rev-list --count HEAD"), "1");
}

#[test]
fn trycore_alone_is_a_hook_only_when_it_is_given_a_payload() {
    let repo = Sandbox::initialised();
    let decision = |tool: &str, input| {
        let payload = repo.payload("PreToolUse", json!({"tool_name": tool, "tool_input": input}));
        let answer = repo.command("").stdin(payload.to_string()).run().success();
        answer.json()["hookSpecificOutput"]["permissionDecision"].take()
    };
    assert_eq!(decision("Bash", json!({"command": "git push origin main"})), "deny");
    let (path, old) = (repo.path(crate::support::POLICY), r#""gitflow": "deny""#);
    let edit = json!({"path": path, "old_str": old, "new_str": r#""gitflow": "off""#});
    assert_eq!(decision("Edit", edit), "ask");
    for input in ["", "{}", "some text"] {
        repo.command("").stdin(input).run().exits(1).says("Usage");
    }
}
