//! The guards as an agent meets them: through the hook, with the daemon's view of the repository.

use std::fs;

use serde_json::{Value, json};
use trycore_tests::fake_hub::{Dialect, Enrolled, FakeHub};
use trycore_tests::sandbox::work::{ALLOWLIST, BUILD_CONFIG, POLICY};
use trycore_tests::sandbox::{Decision, Repo, Sandbox, fixture, wait_until};

fn switch(repo: &Repo, branch: &str) {
    match branch {
        "HEAD" | "(detached)" | "" => repo.git("checkout -q --detach"),
        _ => repo.git(["checkout", "-q", "-B", branch]),
    };
}

/// The commands are judged, and never run.
#[test]
fn every_labelled_git_flow_case_gets_its_verdict() {
    let repo = Sandbox::initialised();
    let other = repo.another_repo("other");
    repo.write("src/lib.rs", "");
    let mut wrong = Vec::new();
    for line in fs::read_to_string(fixture("gitflow-cases.jsonl")).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        switch(&repo, case["branch"].as_str().unwrap_or_default());
        if let Some(branch) = case["other_branch"].as_str() {
            switch(&other, branch);
        }
        let decision = repo.bash(case["command"].as_str().unwrap()).decision();
        if case["expect"] != format!("{decision:?}").to_lowercase() {
            wrong.push(format!("{decision:?}: {line}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_denial_says_what_to_do_and_explain_gives_the_same_verdict() {
    let repo = Sandbox::initialised();
    repo.bash("git commit -m x").denied().stderr_has("main").stderr_has("feature/");
    repo.bash("git push origin main").denied().mentions(&["pull request"]);
    repo.trycore(["guard", "explain", "git commit -m x"]).success().mentions(&["deny", "denied"]);
    repo.trycore(["guard", "explain", "git status"]).success().mentions(&["allow"]);
}

#[test]
fn powershell_is_judged_by_the_hook_and_by_explain() {
    let repo = Sandbox::initialised();
    let command = "git add -A; if ($?) { git commit -m 'x' }";
    repo.pre_tool_use("PowerShell", json!({ "command": command })).denied().stderr_has("main");
    repo.trycore(["guard", "explain", "--powershell", command]).success().says("Verdict: deny");
}

#[test]
fn an_edited_policy_applies_to_the_next_call() {
    let repo = Sandbox::initialised();
    for (mode, decision) in
        [("ask", Decision::Ask), ("off", Decision::Allow), ("deny", Decision::Deny)]
    {
        repo.edit_json(POLICY, |policy| policy["guards"]["gitflow"] = json!(mode));
        repo.bash("git commit -m x").decides(decision);
    }
    repo.git("checkout -q -b spike/x");
    repo.bash("git commit -m x").denied();
    repo.write(POLICY, "\u{feff}{\r\n\"branch_prefixes\": [\"spike\"],\r\n\"note\": 1\r\n}\r\n");
    repo.bash("git commit -m x").allowed();
}

#[test]
fn a_broken_policy_does_not_turn_a_guard_off() {
    let repo = Sandbox::initialised();
    repo.write(POLICY, "{\n  \"protected_branches\": [\"main\",]\n}");
    let answer = repo.bash("git commit -m x").says("policy.json").says("line 2");
    assert_ne!(answer.decision(), Decision::Allow);
    repo.write_tool(POLICY, "{}").lacks("\"deny\"").success();
}

#[test]
fn destructive_commands_are_put_to_the_person_only_if_they_lose_work() {
    let repo = Sandbox::initialised();
    repo.write("src/lib.rs", "");
    repo.write("node_modules/left-pad/index.js", "");
    repo.write(".gitignore", format!("{}node_modules/\n", repo.read(".gitignore")));
    repo.bash("rm -rf src").asked();
    repo.bash("git reset --hard").allowed();
    repo.bash("git clean -fdX").allowed();
    repo.git("add src");
    repo.bash("git reset --hard").asked().says("1 edited file, src/lib.rs");
    repo.bash("rm -rf node_modules").allowed();
    repo.bash("rm -rf \"$TMPDIR/scratch\"").allowed();
}

#[test]
fn a_persons_verbs_are_put_to_the_person() {
    let repo = Sandbox::initialised();
    for verb in
        ["hub fact scaffold_confirmed true", "hub epic remove EP-001", "outbox drop x", "uninstall"]
    {
        repo.bash(&format!("trycore {verb}")).asked();
    }
    for verb in ["hub board", "ops claim", "outbox list", "status"] {
        repo.bash(&format!("trycore {verb}")).allowed();
    }
}

#[test]
fn the_stack_guard_judges_only_packages_that_are_new() {
    let repo = Sandbox::initialised();
    repo.write_json("package.json", &json!({"dependencies": {"moment": "^2"}}));
    let with = |name: &str| json!({"dependencies": {"moment": "^2", name: "^1"}}).to_string();
    repo.write_tool("package.json", &with("left-pad")).allowed();

    repo.write_json(ALLOWLIST, &json!({"allow": ["react", "@types/*"]}));
    repo.write_tool("package.json", &with("@types/node")).allowed();
    repo.write_tool("package.json", &with("left-pad")).denied().says("left-pad").lacks("moment");
    repo.bash("npm install left-pad").denied().says("stack-allowlist.json");
    repo.bash("npm install").allowed();
    repo.bash("cargo add serde").allowed();
}

#[test]
fn an_empty_policy_is_as_broken_as_one_that_does_not_parse() {
    let repo = Sandbox::initialised();
    repo.write(POLICY, "");
    repo.bash("git push origin develop").asked().says("policy.json");
    repo.trycore("doctor").exits(1).says("policy.json").says("it is empty");
}

#[test]
fn aliases_are_found_where_the_callers_git_finds_them() {
    let repo = Sandbox::initialised();
    repo.write("../xdg/git/config", "[alias]\n\tship = push origin main\n");
    repo.bash("git ship").allowed();
    let moved = repo.env("XDG_CONFIG_HOME", repo.top().join("xdg"));
    moved.bash("git ship").denied();
    moved.trycore(["guard", "explain", "git ship"]).success().says("Verdict: deny");
}

#[test]
fn a_secret_is_neither_read_by_a_tool_nor_swept_into_a_commit() {
    let repo = Sandbox::initialised();
    let read = |name: &str| repo.pre_tool_use("Read", json!({"file_path": repo.path(name)}));
    read(".env").asked().says("secrets guard");
    read(".env.example").allowed();
    repo.pre_tool_use("Grep", json!({"pattern": "A", "glob": ".env*", "output_mode": "content"}))
        .asked();

    repo.write("apps/web/.env", "A=dummy\n");
    repo.post_tool_use().success();
    wait_until("the look at the files", || repo.bash("git add -A").decision() == Decision::Ask);
    repo.write("apps/.gitignore", ".env\n");
    repo.bash("git add -A").allowed();

    repo.stop_hook().success();
    repo.write(".env.local", "A=dummy\n");
    repo.bash("git add -A").asked().says(".env.local");
}

#[test]
fn the_hooks_that_init_installs_are_the_persons_to_remove() {
    let repo = Sandbox::initialised();
    repo.write_tool(".claude/settings.json", "{}").asked().says("hook");
    repo.write_tool(".claude/settings.json", &repo.read(".claude/settings.json")).allowed();
    repo.write_tool(".trycore/config.toml", "").asked().says("[verify]");
}

#[test]
fn a_scratch_repository_is_free_until_it_has_a_remote() {
    let repo = Sandbox::initialised();
    let scratch = repo.another_repo("tmp/scratch");
    let commit = "git -C \"$TMPDIR/scratch\" commit -m x";
    repo.bash(commit).allowed();
    scratch.git("remote add origin ../../shop");
    repo.bash(commit).denied();
}

fn in_a_code_phase(prepare: impl FnOnce(&FakeHub)) -> Enrolled {
    let team = Enrolled::working(Dialect::Live);
    prepare(&team.hub);
    team.refresh();
    team.write_tool("src/pay.rs", "").allowed();
    team.ops("phase red").success();
    team
}

#[test]
fn the_scaffold_guard_holds_code_back_until_a_person_confirms() {
    let team = in_a_code_phase(|hub| hub.with(|model| model.scaffold_confirmed = false));
    team.write_tool("src/pay.rs", "").denied().mentions(&["scaffold"]);
    team.bash("trycore ops status").allowed();
    team.hub.with(|model| model.scaffold_confirmed = true);
    team.refresh();
    team.write_tool("src/pay.rs", "").allowed();
}

#[test]
fn the_design_source_guard_works_offline_and_says_when_it_is_stale() {
    let team = in_a_code_phase(|hub| {
        hub.with(|model| model.design_source_applies = true);
        hub.with_slice("EP-001", |slice| slice.gates["fidelity"] = json!(false));
    });
    team.write_tool("src/pay.rs", "").denied().mentions(&["design"]).lacks("stale");
    team.hub.go_offline();
    team.kill_daemon();
    team.edit_json(BUILD_CONFIG, |config| config["runtime"]["stale_seconds"] = json!(1));
    wait_until("a note of stale data", || {
        team.write_tool("src/pay.rs", "").denied().stderr.contains("stale")
    });
}

#[test]
fn governed_files_are_kept_from_the_agent() {
    let team = Enrolled::idle(Dialect::Live);
    team.hub.publish("rules/style.md", "Be brief.\n");
    team.hub.publish("CLAUDE.md#style", "Be kind.\n");
    team.write("CLAUDE.md", "My own words.\n");
    team.ops("claim").success();

    team.write_tool(".claude/rules/style.md", "Be long.").denied().says("from the hub");
    team.write_tool(".claude/rules/mine.md", "Be long.").allowed();
    let edit = |old: &str| {
        let path = team.path("CLAUDE.md");
        team.pre_tool_use("Edit", json!({"file_path": path, "old_string": old, "new_string": "x"}))
    };
    edit("Be kind.").denied();
    edit("My own words.").allowed();
}
