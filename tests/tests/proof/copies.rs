//! The clean copy: what reaches it, what cannot, and when it is installed again.

use std::fs;

use trycore_tests::sandbox::{Repo, Sandbox, platform, program, wait_until};

use crate::shop::{Shop, TEST, TOTAL, fails, ignore, passes};

const INSTALLED: &str = "install = 'sh install.sh'\ntest = 'sh check.sh'\n";

#[test]
fn an_ignored_source_file_cannot_help_and_is_named() {
    let shop = Shop::with(TEST, |repo| ignore(repo, "build/\n"));
    shop.write("src/build/cart.sh", TOTAL);
    shop.write("src/total.sh", ". ./src/build/cart.sh\n");
    shop.program("sh", "check.sh").run().success();
    assert!(fails(&shop).contains("lacks what git ignores: src/build/"));
    shop.git("add -f src/build/cart.sh");
    passes(&shop);
}

#[test]
fn nothing_that_a_check_leaves_helps_the_next() {
    let script = "[ ! -e dist ] && [ ! -e \"$TMPDIR/a\" ] && [ ! -s kept ] && [ -z \"$(git config a.b)\" ] || exit 1
        mkdir -p dist/mod && touch dist/mod/a \"$TMPDIR/a\" && chmod -R a-w dist
        echo changed >kept && git config a.b c && git branch from-a-check";
    let shop = Shop::with(TEST, |repo| {
        repo.write("check.sh", script);
        repo.write("kept", "");
        ignore(repo, "dist/\n");
    });
    for round in ["1", "2"] {
        shop.write("notes.md", round);
        passes(&shop);
    }
    assert_eq!(shop.git("branch --list from-a-check"), "");
}

#[test]
fn a_check_can_ask_git_for_the_version() {
    let shop = Shop::checked_by("git describe --tags | grep '^v1' && [ -z \"$(git status -s)\" ]");
    shop.git("tag v1");
    shop.write("notes.md", "a");
    passes(&shop);
}

#[test]
fn install_runs_again_only_when_its_inputs_change() {
    let shop = Shop::with(INSTALLED, |repo| {
        repo.write(
            "install.sh",
            "echo install >>\"$LOG\"; mkdir deps; cp wanted.txt deps; echo new >app.lock",
        );
        repo.write("check.sh", "cmp wanted.txt deps/wanted.txt && grep new app.lock");
        repo.write("wanted.txt", "a");
        repo.write("app.lock", "old");
    });
    for (file, installs) in
        [("a.md", 1), ("b.md", 1), ("wanted.txt", 2), ("web/package.json", 3), ("c.md", 3)]
    {
        shop.write(file, "{}");
        passes(&shop);
        assert_eq!(shop.runs_of("install"), installs, "after {file}");
    }
    assert_eq!(shop.read("app.lock"), "old");
}

#[test]
fn an_install_that_builds_leaves_no_stale_build() {
    let shop = Shop::with(
        "install = 'sh -c \"mkdir dist; cp s*/t* dist\"'\ntest = 'grep 1 dist/total.sh'",
        |_| (),
    );
    passes(&shop);
    shop.write("src/total.sh", "");
    fails(&shop);
}

#[test]
fn what_a_package_managers_hook_generates_is_never_stale() {
    let shop = Shop::with("install = './npm ci'\ntest = 'grep 1 generated/total.sh'", |repo| {
        let npm = repo.write("npm", "#!/bin/sh\nmkdir node_modules generated; cp ?r?/* generated");
        platform::set_mode(&npm, 0o755);
    });
    passes(&shop);
    shop.write("src/total.sh", "");
    fails(&shop);
}

#[test]
fn an_install_that_failed_half_way_is_not_trusted() {
    let shop = Shop::with(INSTALLED, |repo| {
        repo.write("install.sh", "mkdir deps && [ -e \"$TOP/online\" ]")
    });
    shop.ops("verify").exits(6).says("install");
    fs::write(shop.outside("online"), "").unwrap();
    assert_eq!(passes(&shop)["flaky"], false);
}

#[test]
fn the_ignored_files_that_are_listed_come_from_the_main_clone() {
    let shop = Shop::with("test = 'sh check.sh'\n[verify]\ncopy = ['keys']", |repo| {
        repo.write("check.sh", "cat .env keys/a && [ ! -e other.env ]");
        repo.write(".worktreeinclude", "\u{feff}.env\r\n");
        ignore(repo, "*.env\nkeys/\n");
        [".env", "keys/a", "other.env"].map(|name| repo.write(name, "a"))
    });
    passes(&shop.worktree("other"));
}

#[test]
fn a_filter_finds_its_key_or_the_refusal_says_what_to_do() {
    let filter =
        "cat \"$(git rev-parse --git-dir)/git-crypt/keys/default\" >/dev/null && tr a-zA-Z A-Za-z";
    let shop = Shop::with("test = 'grep plain secret'", |repo| {
        repo.write(".git/git-crypt/keys/default", "key");
        for (key, value) in [("smudge", filter), ("clean", filter), ("required", "true")] {
            repo.git(["config", &format!("filter.crypt.{key}"), value]);
        }
        repo.write(".gitattributes", "secret filter=crypt\n");
        repo.write("secret", "plain");
    });
    assert_eq!(shop.git("cat-file blob HEAD:secret"), "PLAIN");
    passes(&shop);
    shop.write("secret", "plain too");
    shop.git("config filter.crypt.smudge false");
    shop.ops("verify").exits(1).says("git-crypt unlock");
}

fn add_submodule(repo: &Sandbox) -> Repo {
    let library = repo.another_repo("library");
    library.write("lib.txt", "one");
    library.commit_all("Add it");
    repo.git("-c protocol.file.allow=always submodule add -q ../library vendor");
    library
}

#[test]
fn a_submodule_is_there_and_what_no_commit_holds_of_it_is_named() {
    let shop = Shop::with("test = 'grep one vendor/lib.txt'", add_submodule);
    passes(&shop.worktree("other"));
    let vendor = shop.at("vendor");
    shop.write("vendor/lib.txt", "one, two");
    assert_eq!(passes(&shop)["left_out"][0]["path"], "vendor");
    vendor.commit_all("Add two");
    assert!(fails(&shop).contains("no remote"));
    vendor.git("push -q origin HEAD:refs/heads/two");
    passes(&shop);
}

#[test]
fn an_install_may_update_the_submodules_itself() {
    let settings = "install = 'git submodule update --init'\ntest = 'grep one vendor/lib.txt'";
    let shop = Shop::with(settings, add_submodule);
    passes(&shop);
    shop.write("notes.md", "a");
    passes(&shop);
}

#[test]
fn what_works_on_this_machine_alone_fails_the_tree() {
    let shop = Shop::new(TEST);
    shop.write("web/app.js", "a");
    shop.at("web").git("init -q");
    shop.ops("verify").success().stderr_has("web is a git repository of its own");
    shop.at("web").commit_all("Begin");
    platform::symlink(&shop.path("src"), &shop.path("code"));
    shop.write("README.md", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n");
    shop.commit_all("Add all");
    let tail = fails(&shop);
    assert!(
        ["web/.git", "code is a link", "README.md:1"].iter().all(|words| tail.contains(words)),
        "{tail}"
    );
}

#[test]
fn an_editable_install_of_the_checkout_is_not_what_is_tested() {
    let Some(python) = program("python3") else { return };
    let shop = Shop::with("test = 'python -c \"import shop; assert shop.OPEN\"'", |repo| {
        repo.write("src/shop/__init__.py", "OPEN = True\n");
    });
    shop.program(python, "-m venv --without-pip ../venv").run().success();
    let version = fs::read_dir(shop.outside("venv/lib")).unwrap().next().unwrap().unwrap().path();
    fs::write(version.join("site-packages/shop.pth"), shop.path("src").to_str().unwrap()).unwrap();
    let path = format!("{}:{}", shop.outside("venv/bin").display(), std::env::var("PATH").unwrap());
    let other = shop.worktree("other").env("PATH", path);
    passes(&other);
    other.write("src/shop/__init__.py", "OPEN = False\n");
    assert!(fails(&other).contains("AssertionError"));
}

/// Verifies two trees at once. Each check waits, in `script`, until both have begun.
fn side_by_side(script: &str) -> Shop {
    let shop = Shop::checked_by(script);
    let callers = ["a", "b"].map(|name| {
        let worktree = shop.worktree(name);
        worktree.write("notes.md", name);
        worktree.command("ops verify").spawn()
    });
    wait_until("both checks to begin", || shop.log().len() >= 2);
    fs::write(shop.outside("go"), "").unwrap();
    for caller in callers {
        caller.wait().success().lacks("flaky");
    }
    shop
}

#[test]
fn each_copy_has_its_own_slot_port_and_temporary_folder() {
    let shop = side_by_side(
        "echo $TRYCORE_SLOT $PORT $TMPDIR $PWD >>\"$LOG\"; until [ -e \"$TOP/go\" ]; do sleep 0.05; done",
    );
    let log = shop.log();
    let differing = log[0].split(' ').zip(log[1].split(' ')).filter(|(one, other)| one != other);
    assert_eq!(differing.count(), 4, "{log:?}");
}

#[test]
fn checks_that_meet_on_a_port_pass_one_after_the_other() {
    side_by_side(
        "mkdir \"$TOP/port\" || { echo Address already in use | tee -a \"$LOG\"; exit 1; }
        echo listening >>\"$LOG\"; until [ -e \"$TOP/go\" ]; do sleep 0.05; done; rmdir \"$TOP/port\"",
    );
}
