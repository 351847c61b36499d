//! `init` in a place, or a repository, that is not the usual one.

use serde_json::json;
use trycore_tests::sandbox::{Sandbox, platform};

use crate::support::*;

#[test]
fn in_a_subfolder_the_next_steps_begin_at_the_top() {
    let repo = Sandbox::new();
    repo.write("src/main.c", "int main() {}\n");
    repo.commit_all("Add code");
    let below = repo.at("src");
    let next = below.trycore("init --json").success().says("not guarded").json()["next"].take();
    let steps = format!("{} && {}", next[0].as_str().unwrap(), next[1].as_str().unwrap());
    below.program("sh", ["-c", &steps]).run().success();
    assert_eq!(repo.git("status --porcelain"), "");
    repo.init().lacks("not guarded").lacks("cd ");
}

#[test]
fn a_repository_of_dotfiles_is_not_taken_for_the_project() {
    let sandbox = Sandbox::empty();
    let home = sandbox.rooted_at(sandbox.home());
    home.create_git_repo();
    home.write("code/shop/main.c", "");
    for (folder, flags) in [("code/shop", ""), ("code/shop", "--local"), ("", "")] {
        home.at(folder).trycore(format!("init {flags}")).exits(1).stderr_has("git init");
        assert!(!home.exists(".claude") && !home.exists(".git/trycore"));
    }
    home.trycore("init --local").success();
    assert!(!home.exists(SETTINGS));
}

#[test]
fn the_settings_that_every_project_loads_are_never_written() {
    let repo = Sandbox::new();
    repo.write(SETTINGS, "{}");
    platform::symlink(&repo.path(".claude"), &repo.home().join(".claude"));
    repo.trycore("init").exits(1).stderr_has("every project loads it").stderr_has("--local");
    repo.trycore("init --local").success();
    assert_eq!(repo.read(SETTINGS), "{}");
}

#[test]
fn a_folder_that_the_repository_ignores_is_not_part_of_it() {
    let repo = Sandbox::new();
    repo.write(".gitignore", "scratch/\n");
    repo.write("scratch/till/main.c", "");
    repo.at("scratch/till").trycore("init").exits(1).stderr_has("git init");
    assert!(!repo.exists(".claude"));
}

#[test]
fn a_repository_that_git_distrusts_gets_gits_remedy() {
    let sandbox = Sandbox::new();
    let repo = sandbox.env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    let refusal = repo.trycore("init").exits(1).stderr;
    assert!(!repo.exists(".claude"));
    let remedy = refusal.split('`').nth(1).unwrap();
    repo.program("sh", ["-c", remedy]).run().success();
    repo.init();
}

#[test]
fn a_new_policy_accepts_the_branches_in_use_and_those_of_agent_clis() {
    let repo = Sandbox::new();
    repo.git("branch feat/cart");
    repo.git("branch release/1.x");
    for branch in ["docs/intro", "dependabot/npm/left-pad"] {
        repo.git(format!("update-ref refs/remotes/origin/{branch} HEAD"));
    }
    repo.init();
    let commit_on = |branch: &str| {
        repo.git(["checkout", "-q", "-B", branch]);
        repo.bash("git commit -m x")
    };
    for branch in ["feat/a", "docs/a", "fix/a", "worktree-calm-owl", "claude/a", "codex/a"] {
        commit_on(branch).allowed();
    }
    for branch in ["release/1.x", "dependabot/a", "worktrees", "main"] {
        commit_on(branch).denied().says("git switch -c feat/NAME");
    }

    repo.write_json(POLICY, &json!({}));
    commit_on("claude/a").denied();
}
