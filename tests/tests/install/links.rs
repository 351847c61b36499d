//! `init` and `uninstall` where symbolic links lead elsewhere.

use std::fs;
use std::path::Path;

use trycore_tests::sandbox::{Repo, Sandbox, platform};

use crate::harness::{self, script, script_path};
use crate::support::*;

fn link(repo: &Repo, name: &str, target: impl AsRef<Path>) {
    fs::create_dir_all(repo.path(name).parent().unwrap()).unwrap();
    platform::symlink(target.as_ref(), &repo.path(name));
}

#[test]
fn the_token_is_ignored_where_it_really_lies() {
    for (name, target, flags) in [
        (".claude", "tools/[agents]", ""),
        (".claude/state", "../tools/[agents]", ""),
        (".claude", "tools/[agents]", "--local"),
    ] {
        let repo = Sandbox::new();
        repo.write("tools/[agents]/notes.md", "Ours.");
        link(&repo, name, target);
        repo.commit_all("Link the folder");
        let next = repo.json(format!("init {flags}"))["next"].take();
        if flags.is_empty() {
            repo.program("sh", ["-c", next[0].as_str().unwrap()]).run().success();
        }
        assert!(repo.exists(CREDENTIALS));
        assert_eq!(repo.git("status --porcelain -uall"), "");
        assert!(!repo.git("ls-files").contains("runtime"));
        repo.trycore("uninstall").success();
        assert!(!repo.git("status --porcelain -uall").contains("runtime"));
    }
}

#[test]
fn no_token_is_stored_where_another_ignore_file_lets_it_through() {
    let repo = Sandbox::new();
    repo.write(".claude/.gitignore", "!*\n");
    repo.trycore("init").exits(1).stderr_has("git does not ignore the token");
    assert!(!repo.exists(CREDENTIALS));
    repo.write(".claude/state/.gitignore", "runtime.credentials\n");
    repo.init();
    repo.trycore("doctor").says("the token and the state are private");

    repo.write(".claude/state/.gitignore", "");
    repo.trycore("doctor").exits(1).says("git does not ignore the token");
}

#[test]
fn a_link_that_dangles_or_shares_the_state_is_named_and_nothing_changes() {
    for (name, target, fault) in [
        (".claude/skills", "../missing", "does not exist"),
        (".claude", "missing", "does not exist"),
        (".claude", "../shared", "outside the repository"),
        (".claude/state", "../../shared", "outside the repository"),
        (".claude/config", "../../shared", "outside the repository"),
    ] {
        let repo = Sandbox::new();
        let shared = repo.top().join("shared");
        fs::create_dir(&shared).unwrap();
        link(&repo, name, target);
        repo.commit_all("Link the folder");
        repo.trycore("init").exits(1).stderr_has(&format!("{name} is a link")).stderr_has(fault);
        assert_eq!(repo.git("status --porcelain --ignored"), "");
        assert_eq!(fs::read_dir(shared).unwrap().count(), 0);
    }
}

#[test]
fn skills_that_projects_share_are_left_alone() {
    let repo = Sandbox::new();
    repo.write("../skills/trycore-gates/SKILL.md", "Another project's.");
    let shared = repo.top().join("skills");
    link(&repo, ".claude/skills", &shared);
    let before = snapshot(&shared);
    repo.init().stderr_has(".claude/skills is a link");
    repo.bash("git commit -m x").denied();
    assert_eq!(snapshot(&shared), before);
    repo.trycore("uninstall").success();
    assert_eq!(snapshot(&shared), before);
}

#[test]
fn skills_that_were_moved_out_since_outlive_uninstall() {
    let repo = Sandbox::initialised();
    let shared = repo.top().join("skills");
    fs::rename(repo.path(".claude/skills"), &shared).unwrap();
    link(&repo, ".claude/skills", &shared);
    repo.trycore("uninstall").success().says("SKILL.md lies outside the repository");
    assert_eq!(snapshot(&shared).len(), 2);
}

#[test]
fn two_clis_can_share_one_folder_of_skills() {
    let repo = Sandbox::new();
    repo.write(".claude/skills/ours/SKILL.md", "Ours.");
    link(&repo, ".agents/skills", "../.claude/skills");
    let before = snapshot(repo.root());
    repo.trycore("init --agent claude,codex").success();
    assert!(repo.exists(".agents/skills/trycore-slice/SKILL.md"));
    repo.trycore("uninstall").success();
    assert_eq!(snapshot(repo.root()), before);
}

#[test]
fn scripts_that_are_links_into_the_harness_package_change_only_in_this_clone() {
    let repo = harness::repo_in("legacy");
    let package = repo.top().join("the package");
    let targets = [
        ("slice-ops", package.join("slice-ops.sh")),
        ("heartbeat", "../../../../the package/heartbeat.sh".into()),
    ];
    repo.write(package.join("version"), "0.11");
    for (name, target) in &targets {
        let text = r#"echo "packaged $(cat "$(dirname "$(realpath "$BASH_SOURCE")")/version") $*""#;
        write_program(&repo, package.join(format!("{name}.sh")), &format!("#!/bin/bash\n{text}\n"));
        fs::remove_file(repo.path(script_path(name))).unwrap();
        link(&repo, &script_path(name), target);
    }
    repo.commit_all("Link the scripts");
    let before = snapshot(&package);

    repo.init();
    assert_eq!(repo.json("init")["changes"], serde_json::json!([]));
    assert_eq!(snapshot(&package), before);
    assert!(repo.git("status --porcelain").contains("slice-ops.sh"));
    script(&repo, "slice-ops", "mode").says("legacy");
    script(&repo, "heartbeat", "").silent();
    script(&repo, "slice-ops", "graph-check --all").says("packaged 0.11 graph-check --all");
    let sourcing = format!(". {}; echo went on", script_path("heartbeat"));
    repo.program("bash", ["-c", &sourcing]).run().says("packaged 0.11").says("went on");

    repo.trycore("uninstall").success();
    assert_eq!(repo.git("status --porcelain"), "");
    assert_eq!(snapshot(&package), before);
}
