//! The status line that `init` installs, run as Claude Code runs it.

use serde_json::json;
use trycore_tests::sandbox::{Repo, Sandbox};

use crate::support::*;

fn draw(repo: &Repo, settings: &str, remaining: u32) -> String {
    let command = repo.read_json(settings)["statusLine"]["command"].as_str().unwrap().to_owned();
    let payload = repo.payload("", json!({"context_window": {"remaining_percentage": remaining}}));
    repo.program("sh", ["-c", &command]).stdin(payload.to_string()).run().success().stdout
}

#[test]
fn with_no_status_line_ours_is_drawn() {
    let repo = Sandbox::initialised();
    assert!(draw(&repo, SETTINGS, 61).contains("61%"));
}

#[test]
fn the_persons_line_is_kept_wherever_it_is_set_and_the_monitor_is_fed() {
    let theirs = "printf 'mine '; grep -o 'remaining_percentage\":[0-9]*'";
    for (file, ending) in
        [(SETTINGS, ""), (LOCAL_SETTINGS, ";"), ("../home/.claude/settings.json", " # why")]
    {
        let repo = Sandbox::new();
        let line = json!({"type": "command", "command": format!("{theirs}{ending}"), "padding": 2});
        repo.write_json(file, &json!({"statusLine": line}));
        repo.init();
        assert_eq!(repo.json("init")["changes"], json!([]));

        assert_eq!(draw(&repo, LOCAL_SETTINGS, 30), "mine remaining_percentage\":30\n");
        assert_eq!(repo.read_json(LOCAL_SETTINGS)["statusLine"]["padding"], 2);
        assert!(repo.post_tool_use().additional_context().contains("30%"));

        repo.trycore("uninstall").success();
        assert_eq!(repo.read_json(file), json!({"statusLine": line}));
    }
}

#[test]
fn a_teammates_own_line_is_not_hidden_by_the_committed_one() {
    let repo = Sandbox::initialised();
    repo.commit_all("Set up");
    let line = json!({"statusLine": {"type": "command", "command": "echo mine"}});
    repo.write_json(repo.home().join(".claude/settings.json"), &line);
    let clone = repo.clone_repo("teammate");
    clone.init();
    assert_eq!(draw(&clone, LOCAL_SETTINGS, 90), "mine\n");
}
