//! What is called delivered passes in a fresh clone and holds no leftover. What cannot be
//! delivered is kept and named.

use std::fs;

use trycore_tests::runs::Project;
use trycore_tests::sandbox::{files_under, program};

use crate::shell::{START, assert_nothing_is_left, delivered, folder, retry, solo, start};

/// Whether a file of that name and content is still somewhere in the data folder.
fn is_kept(project: &Project, name: &str, content: &str) -> bool {
    let has = |path| fs::read_to_string(path).is_ok_and(|text| text.trim() == content);
    files_under(&project.home()).iter().any(|path| path.ends_with(name) && has(path.clone()))
}

fn with_submodule(install: &str) -> Project {
    let project = solo();
    let library = project.another_repo("library");
    project.git("config --global protocol.file.allow always");
    project.git(format!("submodule add -q {} vendor", library.root().display()));
    project.write("test.sh", "test -f vendor/README.md\n");
    project.configure(install);
    project
}

#[test]
fn the_files_of_a_repository_that_the_agent_began_are_delivered() {
    for also in ["", "git add -A", "git add -A; git commit -qm All"] {
        let project = solo();
        let script = "git init -q web; echo app > web/app.js; git -C web add -A
                      git -C web commit -qm App; git init -q web/deep; echo x > web/deep/x.js
                      echo more >> src/lib.txt";
        start(&project, &format!("{script}\n{also}")).success();
        assert_eq!(delivered(&project), ["src/lib.txt", "web/app.js", "web/deep/x.js"]);
        assert_nothing_is_left(&project);
    }
}

#[test]
fn a_clone_inside_the_worktree_is_kept_and_named() {
    let project = solo();
    let library = project.another_repo("library");
    let clone = format!("git clone -q {} theirs", library.root().display());
    let script = format!("{clone}; echo mine > theirs/a.js; echo more >> src/lib.txt");
    start(&project, &script).exits(5).says("theirs");
    assert!(is_kept(&project, "theirs/a.js", "mine"));
}

#[test]
fn work_in_a_submodule_is_kept_and_named_and_holds_the_task() {
    let commit = "git -C vendor add -A; git -C vendor commit -qm Mine";
    for (install, also) in [("install = 'git submodule update --init'", ""), ("", commit)] {
        let project = with_submodule(install);
        let script = format!("echo mine > vendor/lib.js; echo more >> src/lib.txt\n{also}");
        start(&project, &script).exits(5).says("vendor");
        assert_eq!(project.read(folder(&project).join("vendor/lib.js")), "mine\n");

        retry(&project, "").success();
        assert_eq!(delivered(&project), ["src/lib.txt"]);
        assert!(is_kept(&project, "vendor/lib.js", "mine"));
        project.trycore("ship").says("vendor");
    }
}

#[test]
fn git_that_recurses_into_submodules_by_default_holds_no_task() {
    let project = with_submodule("");
    project.git("config submodule.recurse true");
    project.trycore("team domain shop web beta/dev").success();
    project.trycore("run start shop 'Add a cart'").success();
    assert_eq!(delivered(&project), ["src/task-api.txt", "src/task-web.txt"]);
}

#[test]
fn an_ignored_source_file_fails_the_task_by_name_and_is_there_for_the_retry() {
    let project = solo();
    project.write(".gitignore", project.read(".gitignore") + "lib/\n");
    project.write("src/main.sh", "true\n");
    project.write("test.sh", "sh src/main.sh\n");
    project.configure("");
    let script =
        "mkdir src/lib; echo true > src/lib/cart.sh; echo '. src/lib/cart.sh' > src/main.sh";
    start(&project, script).exits(5);
    project.trycore("run task api").says("git ignores src/lib/");
    assert!(is_kept(&project, "src/lib/cart.sh", "true"));

    retry(&project, "git add -f src/lib/cart.sh").success();
    assert_eq!(delivered(&project), ["src/lib/cart.sh", "src/main.sh"]);
    assert_nothing_is_left(&project);
}

#[test]
fn a_source_file_in_a_folder_named_like_a_build_outlives_the_failure_that_it_causes() {
    let project = solo();
    project.write(".gitignore", project.read(".gitignore") + "build/\n");
    project.write("test.sh", "test ! -e src/main.sh || sh src/main.sh\n");
    project.configure("");
    let script = "mkdir build; echo true > build/plan.sh; echo '. build/plan.sh' > src/main.sh";
    start(&project, script).exits(5).says("git ignores build/");
    retry(&project, "git add -f build").success();
    assert_eq!(delivered(&project), ["build/plan.sh", "src/main.sh"]);
}

#[test]
fn an_ignored_file_that_no_check_needs_is_kept_and_named_and_a_cache_is_not() {
    let project = solo();
    project.write(".gitignore", project.read(".gitignore") + "lib/\n__pycache__\n*.log\n");
    project.configure("");
    let script = "mkdir src/lib src/__pycache__; echo mine > src/lib/extra.sh
                  touch src/__pycache__/a.pyc test.log; echo more >> src/lib.txt";
    start(&project, script).success();
    project.trycore("ship").says("src/lib/").lacks("pycache").lacks("test.log");
    assert!(is_kept(&project, "src/lib/extra.sh", "mine"));
}

#[test]
fn an_editable_install_of_the_checkout_cannot_pass_a_broken_change() {
    let Some(python) = program("python3") else { return };
    let project = solo();
    project.write("src/shop/__init__.py", "total = 1\n");
    project.write("test.sh", "python -B -c 'import shop; assert shop.total == 1'\n");
    project.configure("");
    let venv = project.scratch("venv");
    project
        .program(python, ["-m", "venv", "--without-pip", venv.to_str().unwrap()])
        .run()
        .success();
    let version = fs::read_dir(venv.join("lib")).unwrap().next().unwrap().unwrap().path();
    project.write(version.join("site-packages/shop.pth"), project.path("src").to_str().unwrap());
    let path = format!("{}/bin:{}", venv.display(), project.environment()["PATH"].display());
    let active = project.env("PATH", path).env("VIRTUAL_ENV", &venv);

    crate::shell::will(&project, "echo 'total = 2' > src/shop/__init__.py");
    active.trycore(START).exits(5);
    project.trycore("run task api").says("AssertionError");
    crate::shell::will(&project, "echo 'total = 1 + 0' > src/shop/__init__.py");
    active.trycore("run auto").success();
}

#[test]
fn what_install_changes_is_not_the_agents_unless_the_agent_changes_it_too() {
    let project = solo();
    project.write("package-lock.json", "committed\n");
    project
        .write("install.sh", "echo installed > package-lock.json; mkdir -p gen; touch gen/stub\n");
    project.configure("install = 'sh install.sh'");
    start(&project, "").exits(5).says("changed nothing");
    retry(&project, "echo mine > gen/mine.js; git add -A; git commit -qm All").success();
    assert_eq!(delivered(&project), ["gen/mine.js"]);
    start(&project, "echo added >> package-lock.json").success();
    assert_eq!(delivered(&project), ["package-lock.json"]);
}

/// Root may remove anything, so as root it runs without that power.
#[test]
fn read_only_folders_keep_no_worktree_and_stop_no_retry() {
    let project = solo();
    project.write(".gitignore", project.read(".gitignore") + ".cache\n");
    let install = "test -d .cache || { mkdir -p .cache/mod/x; touch .cache/mod/x/go.mod; chmod -R a-w .cache/mod; }";
    project.write("install.sh", install);
    project.configure("install = 'sh install.sh'");
    project.trycore("stop").success();
    let limited = |line: &str| {
        let shim = project.shim();
        if project.program("id", "-u").run().stdout.trim() != "0" {
            return Some(project.trycore(line));
        }
        let bound = "--bounding-set -dac_override,-dac_read_search,-fowner";
        let line = format!("{bound} {} {line}", shim.display());
        Some(project.program(program("setpriv")?, line).run())
    };
    crate::shell::will(&project, "echo BROKEN > src/a.txt");
    let Some(first) = limited(START) else { return };
    first.exits(5).lacks("Permission denied");
    crate::shell::will(&project, "echo mended > src/a.txt");
    limited("run auto").unwrap().success();
    assert_nothing_is_left(&project);
}

#[test]
fn checks_that_meet_on_a_fixed_port_both_pass() {
    let Some(_) = program("python3") else { return };
    let project = Project::new();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let listen = format!("s = socket.create_server(('127.0.0.1', {port})); time.sleep(1)");
    project.write("test.sh", format!("python3 -c \"import socket, time; {listen}\"\n"));
    project.configure("");
    project.trycore(START).success().says("2 of 2 tasks delivered");
}

#[test]
fn a_run_works_under_a_filter_whose_key_is_in_the_git_folder() {
    let project = solo();
    project.write(".git/git-crypt/keys/default", "key");
    let filter = "test -f \"$(git rev-parse --git-dir)/git-crypt/keys/default\" && tr a-z n-za-m";
    for (key, value) in [("smudge", filter), ("clean", filter), ("required", "true")] {
        project.git(["config", &format!("filter.git-crypt.{key}"), value]);
    }
    project.write(".gitattributes", "secret.txt filter=git-crypt\n");
    project.write("secret.txt", "plain\n");
    project.write("test.sh", "grep -q plain secret.txt\n");
    project.configure("");
    start(&project, "echo too >> secret.txt").success();
    assert_eq!(project.git(format!("cat-file blob {}:secret.txt", project.branch())), "cynva\ngbb");
    assert_nothing_is_left(&project);
}

#[test]
fn listed_ignored_files_reach_the_worktrees_and_are_never_committed() {
    for listed_in_settings in [false, true] {
        let project = solo();
        project.write(".gitignore", project.read(".gitignore") + ".env\n");
        project.write(".env", "KEY=1\n");
        project.write("test.sh", "grep -q KEY .env\n");
        project.write(".worktreeinclude", if listed_in_settings { "" } else { ".env\n" });
        project.configure(if listed_in_settings { "[verify]\ncopy = ['.env']" } else { "" });
        start(&project, "sh test.sh; : > .gitignore; git add -Af").success();
        assert_eq!(delivered(&project), [".gitignore"]);
    }
}

#[test]
fn a_base_that_fails_for_want_of_an_ignored_file_says_so() {
    let project = solo();
    project.write(".gitignore", project.read(".gitignore") + ".env\n");
    project.write(".env", "KEY=1\n");
    project.write("test.sh", "grep -q KEY .env\n");
    project.configure("");
    project.trycore(START).exits(2).says(".env").says("copy");
}

#[test]
fn whatever_state_the_index_is_in_the_files_are_delivered() {
    for state in [
        "touch \"$G/index.lock\" \"$G/HEAD.lock\" \"$(git rev-parse --git-path $(git symbolic-ref HEAD)).lock\"",
        "echo garbage > \"$G/index\"",
        "rm \"$G/index\"",
        "git update-index --assume-unchanged src/lib.txt",
        "git update-index --skip-worktree src/lib.txt",
        "rm .trycore/out/.gitignore; echo x > .trycore/out/notes; git add -Af",
        "cp src/lib.txt src/lib.txt.orig; cp src/lib.txt src/lib.txt.rej",
    ] {
        let project = solo();
        let script = format!("G=$(git rev-parse --git-dir)\n{state}\necho more >> src/lib.txt");
        start(&project, &script).success();
        assert_eq!(delivered(&project), ["src/lib.txt"], "{state}");
        assert_nothing_is_left(&project);
    }
}

#[test]
fn a_leftover_of_git_or_of_this_machine_fails_the_task_and_stays_on_its_branch() {
    for (script, why) in [
        ("printf '<<<<<<< HEAD\\na\\n=======\\nb\\n>>>>>>> other\\n' > src/a.txt", "conflict"),
        ("ln -s \"$HOME/.gitconfig\" src/a.txt", "link"),
        ("echo \"cat $PWD/src/lib.txt\" > src/a.txt", "worktree"),
    ] {
        let project = solo();
        start(&project, script).exits(5);
        project.trycore("run task api").says("src/a.txt").says(why);
        project.git(format!("cat-file -e {}--task-api:src/a.txt", project.branch()));
    }
}

#[test]
fn work_that_the_agent_stashed_is_named() {
    let project = solo();
    start(&project, "echo half >> src/lib.txt; git stash -q; echo a > src/a.txt").success();
    project.trycore("ship").says("stash");
    assert!(project.git("stash show -p").contains("+half"));
}
