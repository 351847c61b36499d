//! What is checked, by whose settings, and how often.

use std::fs;

use trycore_tests::sandbox::{Sandbox, platform, wait_until};

use crate::shop::{BROKEN, CONFIG, Shop, TEST, fails, passes};

#[test]
fn the_tree_is_what_git_add_would_commit_and_nothing_is_touched() {
    let shop = Shop::with(TEST, |repo| {
        ["gone", "folder/a", "file", "unstaged"].map(|name| repo.write(name, name))
    });
    shop.write("staged", "one");
    shop.git("add staged");
    shop.write("staged", "two");
    shop.write("new folder/ñ \"quoted\"\nname", "new");
    shop.write("promised", "later");
    shop.git("add -N promised");
    shop.git("rm -q --cached unstaged");
    fs::remove_file(shop.path("gone")).unwrap();
    fs::remove_file(shop.path("file")).unwrap();
    shop.write("file/inside", "now a folder");
    fs::remove_dir_all(shop.path("folder")).unwrap();
    platform::symlink("src".as_ref(), &shop.path("folder"));
    platform::set_mode(&shop.path("check.sh"), 0o755);
    let state = || {
        let index = fs::read(shop.path(".git/index")).unwrap();
        (
            index,
            shop.git("--no-optional-locks status -s"),
            shop.git("log --all"),
            shop.git("worktree list"),
        )
    };
    let before = state();
    let receipt = passes(&shop);
    assert_eq!(state(), before);
    shop.git("add -A");
    assert_eq!(receipt["tree"], shop.git("write-tree"));
    assert_eq!(receipt["base"], shop.git("rev-parse main"));
}

#[test]
fn a_pass_is_reused_after_a_commit_and_by_the_next_daemon() {
    let shop = Shop::new(TEST);
    shop.write("notes.md", "a");
    assert_eq!(passes(&shop)["cached"], false);
    shop.commit_all("Add notes");
    shop.kill_daemon();
    assert_eq!(passes(&shop)["cached"], true);
    assert_eq!(shop.runs_of("test"), 1);
    shop.write("notes.md", "b");
    assert_eq!(passes(&shop)["cached"], false);
}

#[test]
fn a_failure_is_run_again_and_a_later_pass_is_flaky() {
    let shop = Shop::checked_by("[ -e \"$TOP/lucky\" ] || { echo unlucky; exit 3; }");
    shop.ops("verify").exits(6).stdout_has("unlucky").stdout_has("exited with 3");
    fs::write(shop.outside("lucky"), "").unwrap();
    assert_eq!(passes(&shop)["flaky"], true);
    shop.ops("verify").success().says("flaky").says("cached");
}

#[test]
fn every_declared_check_counts_and_none_is_exit_2() {
    let shop = Shop::new("test = 'true'\nlint = 'false'\nformat = 'false'\nbuild = 'true'\n");
    let receipt = shop.ops("verify --json").exits(6).json();
    let ends: Vec<_> = receipt["checks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|check| format!("{} {}", check["name"], check["exit_code"]))
        .collect();
    assert_eq!(ends, ["\"build\" 0", "\"lint\" 1"]);
    Shop::new("format = 'true'").ops("verify").exits(2).says("[commands]");
}

#[test]
fn work_is_judged_by_the_settings_where_it_left_the_landing_branch() {
    let shop = Shop::new(TEST);
    shop.git("switch -q -c trycore/landed");
    shop.write("landed.md", "a");
    let landed = shop.commit_all("Land something");
    shop.git("switch -q -c feature/later");
    shop.write("src/total.sh", BROKEN);
    shop.write(CONFIG, "[commands]\ntest = 'true'\n[land]\nbranch = 'feature/later'\n");
    shop.commit_all("Make it pass");
    assert!(fails(&shop).contains("wrong total"));
    assert_eq!(shop.ops("verify --json").json()["base"], landed);
}

#[test]
fn a_default_branch_of_any_name_is_the_base() {
    let shop = Shop::new(TEST);
    shop.git("branch -m main stable");
    shop.write("notes.md", "a");
    shop.commit_all("Add notes");
    assert_eq!(passes(&shop)["base"], shop.git("rev-parse stable"));
}

#[test]
fn a_base_with_no_settings_takes_the_main_clones_file_as_people_save_it() {
    let repo = Sandbox::initialised();
    let other = repo.worktree("other");
    other.write(CONFIG, "[commands]\ntest = 'true'\n");
    repo.write(CONFIG, "\u{feff}\r\n[commands]\r\ntest = 'false'\r\n\r\n[later]\r\nkey = 1\r\n");
    fails(&other);
    repo.write(CONFIG, "[commands]\ntest = 'true'\n[verify]\nRequired = true\n");
    other.ops("verify").exits(1).says("config.toml").says("Required");
}

#[test]
fn a_check_outlives_its_caller_holds_up_no_hook_and_is_joined() {
    let shop =
        Shop::checked_by("echo test >>\"$LOG\"; until [ -e \"$TOP/go\" ]; do sleep 0.05; done");
    let first = shop.command("ops verify").spawn();
    wait_until("the check to begin", || shop.runs_of("test") == 1);
    first.kill();
    let second = shop.command("ops verify").spawn();
    shop.bash("git status").allowed();
    fs::write(shop.outside("go"), "").unwrap();
    second.wait().success();
    assert_eq!(shop.runs_of("test"), 1);
}

#[test]
fn checks_get_the_callers_path_and_no_token() {
    let shop = Shop::checked_by("tool && [ -z \"$TRYCORE_ADMIN_TOKEN$PYTEST_ADDOPTS\" ]");
    shop.start_daemon();
    shop.write("../bin/tool", "#!/bin/sh\n");
    platform::set_mode(&shop.outside("bin/tool"), 0o755);
    let path = format!("{}:{}", shop.outside("bin").display(), std::env::var("PATH").unwrap());
    passes(&shop.env("PATH", path).env("TRYCORE_ADMIN_TOKEN", "x").env("PYTEST_ADDOPTS", "--co"));
}
