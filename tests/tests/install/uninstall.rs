//! `uninstall` undoes `init`, and nothing else.

use serde_json::json;
use trycore_tests::sandbox::{Sandbox, is_alive, wait_until};

use crate::support::*;

#[test]
fn untouched_files_get_their_exact_bytes_back() {
    for flags in ["", "--local", "--agent claude,codex,gemini"] {
        let repo = Sandbox::new();
        repo.write(SETTINGS, "\u{feff}{ \"model\":\"opus\" ,\r\n \"hooks\":{} }");
        repo.write(".gemini/settings.json", "// mine\n{}");
        repo.write(".gitignore", b"caf\xe9\r\nno-newline");
        let before = snapshot(repo.root());
        repo.trycore(format!("init {flags}")).success();
        let daemon = repo.start_daemon();

        repo.trycore("uninstall").success();
        assert_eq!(snapshot(repo.root()), before);
        assert!(!repo.exists(".claude/skills") && !repo.exists(".trycore"));
        wait_until("the daemon to be gone", || !is_alive(daemon));
        repo.bash("git commit -m x").allowed();
        repo.git(["check-ignore", CREDENTIALS]);
    }
}

#[test]
fn later_edits_survive_also_across_another_init() {
    let repo = Sandbox::initialised();
    let theirs = json!({"hooks": [{"type": "command", "command": "say done"}]});
    repo.edit_json(SETTINGS, |settings| {
        settings["model"] = json!("opus");
        settings["permissions"]["allow"].as_array_mut().unwrap().push(json!("Read"));
        settings["hooks"]["Stop"].as_array_mut().unwrap().push(theirs.clone());
        settings["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] = json!(5);
        settings["hooks"].as_object_mut().unwrap().remove("SessionEnd");
    });
    repo.init().says("update .claude/settings.json");
    repo.write(".gitignore", repo.read(".gitignore") + "target\n");
    repo.write(POLICY, "{}");

    repo.trycore("uninstall").success().says("policy.json was edited");
    let left =
        json!({"hooks": {"Stop": [theirs]}, "permissions": {"allow": ["Read"]}, "model": "opus"});
    assert_eq!(repo.read_json(SETTINGS), left);
    assert_eq!(repo.read(".gitignore"), "target\n");
    assert_eq!(repo.read(POLICY), "{}");
}

#[test]
fn the_data_is_there_for_the_next_init() {
    let repo = Sandbox::initialised();
    repo.trycore("hub epic add EP-001 --title Cart").success();
    repo.ops("claim").success();
    repo.ops("phase change").success();
    assert_eq!(repo.json("uninstall")["handed_back"], 0);
    repo.trycore("uninstall").success().says("nothing to undo");

    repo.init();
    assert_eq!(repo.status()["slice"]["phase"], "change");
}

#[test]
fn a_dry_run_or_a_broken_file_leaves_the_clone_set_up() {
    let repo = Sandbox::initialised();
    let before = snapshot(repo.root());
    repo.trycore("uninstall --dry-run").success().says("remove .claude/settings.json");
    assert_eq!(snapshot(repo.root()), before);

    repo.write(SETTINGS, "{");
    repo.trycore("uninstall").exits(1).stderr_has("line 1 column 1");
    repo.bash("git commit -m x").denied();
}

#[test]
fn a_teammate_leaves_the_committed_files_alone() {
    let repo = Sandbox::initialised();
    repo.commit_all("Set up");
    let clone = repo.clone_repo("teammate");
    clone.init();
    clone.trycore("uninstall").success().says("hooks that this clone did not add");
    assert_eq!(clone.git("status --porcelain"), "");
}

#[test]
fn it_works_after_the_clone_was_moved() {
    let repo = Sandbox::new();
    let before = snapshot(repo.root());
    repo.init();
    repo.trycore("stop").success();
    let moved = repo.rooted_at(repo.top().join("moved"));
    std::fs::rename(repo.root(), moved.root()).unwrap();
    moved.trycore("uninstall").success();
    assert_eq!(snapshot(moved.root()), before);
}
