//! `init` in a repository that never had the harness.

use serde_json::json;
use trycore_tests::sandbox::{Sandbox, platform};

use crate::support::*;

#[test]
fn a_fresh_repo_gets_hooks_skills_a_policy_and_what_to_type_next() {
    let repo = Sandbox::new();
    repo.init().says("policy.json keeps agents").says("trycore add");

    let settings = repo.read_json(SETTINGS);
    for event in ["SessionStart", "PreToolUse", "PostToolUse", "PreCompact", "Stop", "SessionEnd"] {
        let exec_form = json!([{"type": "command", "command": "trycore", "args": ["hook", event]}]);
        assert_eq!(settings["hooks"][event][0]["hooks"], exec_form);
    }
    assert_eq!(settings["permissions"]["allow"], json!(["Bash(trycore ops *)"]));
    assert_eq!(repo.read_json(CONFIG)["runtime"], json!({"mode": "runtime", "hub": "embedded"}));
    assert!(repo.read(".claude/skills/trycore-slice/SKILL.md").contains("trycore ops claim"));
    assert!(repo.exists(".claude/asset-types.json") && repo.exists(".trycore/config.toml"));
    assert_eq!(platform::mode(&repo.path(".git/trycore")), 0o700);
    assert_eq!(platform::mode(&repo.path(CREDENTIALS)), 0o600);
    repo.bash("git commit -m x").denied();
}

#[test]
fn the_suggested_commit_takes_every_new_file_and_no_state() {
    let repo = Sandbox::new();
    let commit = repo.json("init")["next"][0].as_str().unwrap().to_owned();
    repo.program("sh", ["-c", &commit]).run().success();
    assert_eq!(repo.git("status --porcelain"), "");
    assert_eq!(repo.git("ls-files .claude/state"), "");
}

#[test]
fn repeating_it_changes_nothing_and_keeps_the_persons_edits() {
    let repo = Sandbox::initialised();
    repo.edit_json(SETTINGS, |s| s["hooks"]["Stop"][0]["hooks"][0]["timeout"] = json!(5));
    repo.write(POLICY, r#"{"branch_prefixes": ["wip"]}"#);
    repo.write(".claude/skills/trycore-gates/SKILL.md", "Ours.");
    let (before, token) =
        (snapshot(repo.root()), repo.read_json(CREDENTIALS)["project_token"].clone());

    assert_eq!(repo.at(".claude").json("init")["changes"], json!([]));
    assert_eq!(snapshot(repo.root()), before);
    assert_eq!(repo.read_json(CREDENTIALS)["project_token"], token);
}

#[test]
fn existing_code_is_recorded_as_brownfield_once() {
    let repo = Sandbox::new();
    repo.write("src/main.c", "int main() {}\n");
    repo.init().says("brownfield");
    repo.ops("status").says("project_kind=brownfield").says("scaffold_confirmed=true");

    repo.trycore("hub fact scaffold_confirmed false").success();
    repo.init().lacks("brownfield");
    repo.ops("status").says("scaffold_confirmed=false");
}

#[test]
fn a_repo_without_code_is_told_how_to_confirm_its_scaffold() {
    let repo = Sandbox::new();
    repo.init().says("greenfield").says("trycore hub fact scaffold_confirmed true");
    repo.ops("status").says("scaffold_confirmed=false");
}

#[test]
fn a_trunk_with_another_name_is_protected() {
    let repo = Sandbox::new();
    repo.git("branch -m develop");
    repo.init();
    repo.bash("git push origin develop").denied();
}

#[test]
fn the_persons_settings_keep_their_content_and_their_layout() {
    let repo = Sandbox::new();
    let kept = "\u{feff}{\r\n\t\"env\": {\"A\": \"\\u00f1\"},\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\t\t\t\
                {\"hooks\": [{\"type\": \"command\", \"command\": \"say done\"}]}";
    repo.write(SETTINGS, format!("{kept}\r\n\t\t]\r\n\t}}\r\n}}\r\n"));
    repo.init();

    let text = repo.read(SETTINGS);
    assert!(text.starts_with(kept), "{text}");
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
    let settings = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap();
    assert_eq!(hooks(&settings, "Stop"), ["say done", "trycore hook Stop"]);
}

#[test]
fn settings_that_are_a_symlink_stay_one() {
    let repo = Sandbox::new();
    let real = repo.write("../dotfiles/settings.json", "{}");
    repo.write(".claude/keep", "");
    platform::symlink(&real, &repo.path(SETTINGS));
    repo.init().stderr_has("dotfiles/settings.json, which is outside the repository");
    repo.trycore("uninstall").success().says("settings.json lies outside");
    assert!(repo.path(SETTINGS).is_symlink());
    assert_eq!(hooks(&repo.read_json(&real), "Stop"), ["trycore hook Stop"]);
}

#[test]
fn a_file_that_does_not_parse_is_named_and_nothing_is_written() {
    for (name, text, cause) in [
        (SETTINGS, "{\n  \"a\": 1,\n}", "line 3 column 1"),
        (SETTINGS, "// mine\n{}", "line 1 column 1"),
        (SETTINGS, r#"{"hooks": []}"#, r#""hooks" must be an object"#),
        (SETTINGS, r#"{"permissions": {"allow": "Bash"}}"#, r#""allow" must be a list"#),
        (LOCAL_SETTINGS, "[]", "line 1"),
        (CONFIG, r#"{"runtime": {"mode": "duel"}}"#, "duel"),
        (POLICY, "{\n\"guards\": {\"gitflow\": \"no\"}}", "line 2"),
    ] {
        let repo = Sandbox::new();
        repo.write(name, text);
        let before = snapshot(repo.root());
        repo.trycore("init").exits(1).stderr_has(name).stderr_has(cause);
        assert_eq!(snapshot(repo.root()), before);
        assert!(!repo.exists(".git/trycore"));
    }
}

#[test]
fn a_dry_run_shows_the_lines_and_touches_nothing() {
    let repo = Sandbox::new();
    repo.write(".gitignore", "target\n");
    let before = snapshot(repo.root());
    repo.trycore("init --dry-run").success().says("\n target\n").says(&format!("\n+{CREDENTIALS}"));
    assert_eq!(snapshot(repo.root()), before);
    assert!(!repo.exists(".git/trycore") && !repo.exists(".git/info/exclude"));
}

#[test]
fn local_leaves_nothing_to_commit_until_the_team_joins() {
    let repo = Sandbox::new();
    repo.trycore("init --local").success();
    repo.init();
    let absolute = format!("{} hook Stop", platform::real_path(&repo.shim()).display());
    assert_eq!(hooks(&repo.read_json(LOCAL_SETTINGS), "Stop"), [absolute]);
    assert_eq!(repo.git("status --porcelain"), "");

    repo.trycore("init --team").success();
    assert_eq!(hooks(&repo.read_json(LOCAL_SETTINGS), "Stop"), [""; 0]);
    assert_eq!(hooks(&repo.read_json(SETTINGS), "Stop"), ["trycore hook Stop"]);
    assert!(repo.git("status --porcelain -uall").contains(POLICY));
}

#[test]
fn local_adds_no_second_copy_of_the_teams_hooks() {
    let repo = Sandbox::initialised();
    repo.commit_all("Set up");
    let clone = repo.clone_repo("teammate");
    clone.trycore("init --local").success().stderr_has("twice");
    assert!(!clone.exists(LOCAL_SETTINGS));
    clone.bash("git commit -m x").denied();
}

#[test]
fn it_says_when_hooks_would_not_find_it() {
    let repo = Sandbox::new();
    repo.env("PATH", "/usr/bin:/bin").init().stderr_has("not on PATH");
    repo.init().lacks("not on PATH");
}

#[test]
fn outside_a_repository_it_says_so() {
    let folder = Sandbox::empty();
    std::fs::create_dir(folder.top().join(".git")).unwrap();
    folder.trycore("init").exits(1).stderr_has("git init");
    assert!(!folder.exists(".claude"));
}
