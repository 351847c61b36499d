//! The engine writes only its own refs, in the repository that it serves, and mends whatever a kill
//! can leave.

use std::fs;

use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::runs::{ALL_AUTO, Project};
use trycore_tests::sandbox::{is_alive, wait_until};

use crate::on;
use crate::shell::{START, assert_nothing_is_left, delivered, folder, retry, shell, solo, start};

#[test]
fn wherever_the_agent_leaves_head_only_its_own_work_is_delivered() {
    let (a, commit) = ("echo a > src/a.txt", "git add -A; git commit -qm Mine");
    for script in [
        format!("{a}; git switch -q develop"),
        format!("{a}; {commit}; git switch -q develop"),
        format!("git switch -q --detach develop; {a}; {commit}"),
        format!("git switch -qc one; echo b > src/a.txt; {commit}; git switch -qc two; {a}"),
        format!("git reset -q --hard HEAD~1; mkdir -p src; {a}"),
        format!(
            "own=$(git branch --show-current); git switch -q --detach; git branch -qD $own; {a}"
        ),
        format!("{a}; rm .git"),
        format!("{a}; rm .git; git init -q; {commit}"),
        format!("{a}; G=$(git rev-parse --git-common-dir); rm .git; git -C \"$G\" worktree prune"),
    ] {
        let project = solo();
        project.git("switch -qc develop");
        project.write("src/theirs.txt", "theirs");
        let develop = project.commit_all("Theirs");
        project.git("switch -q main");
        start(&project, &script).success();
        assert_eq!(delivered(&project), ["src/a.txt"], "{script}");
        assert_eq!(project.git("rev-parse develop"), develop, "{script}");
        assert_nothing_is_left(&project);
    }
}

#[test]
fn an_orphan_branch_fails_the_task_with_its_cause_and_keeps_the_work() {
    for also in ["", "git add -A; git commit -qm Mine"] {
        let project = solo();
        let script = format!("git switch -q --orphan fresh; echo a > a.txt\n{also}");
        start(&project, &script).exits(5).says("shares no history").lacks("`git ");
        retry(&project, "").success();
        assert_eq!(delivered(&project), ["a.txt"]);
    }
}

/// The daemon is killed while the agent has written a file that is not yet committed.
fn interrupted(project: &Project) {
    let written = project.scratch("written");
    let script = format!("echo half > src/half.txt; touch {}", written.display());
    project.script(on("task api", [shell(project, &script), Act::Hang]));
    project.trycore(format!("{START} --detach")).success();
    wait_until("the work", || written.exists());
    let agent = project.await_job("task api").pid;
    project.kill_daemon();
    wait_until("the agent to be gone", || !is_alive(agent));
    project.script(Fake::new());
}

#[test]
fn a_copy_of_the_repository_goes_on_by_itself_and_leaves_the_original_alone() {
    let project = solo();
    interrupted(&project);
    let copy = project.rooted_at(project.scratch("copy"));
    project.program("cp", ["-r", ".", copy.root().to_str().unwrap()]).run().success();
    let state = || (project.git("for-each-ref"), project.git("worktree list --porcelain"));
    let (before, worktree) = (state(), folder(&project));

    copy.trycore("run auto").success();
    assert_eq!(copy.git("worktree list").lines().count(), 1);
    assert_eq!(state(), before);
    assert_eq!(project.read(worktree.join("src/half.txt")), "half\n");
    project.trycore("run auto").success();
    assert_eq!(delivered(&project), ["src/half.txt", "src/task-api.txt"]);
}

#[test]
fn a_run_moves_with_its_repository_and_keeps_its_unsaved_work() {
    let project = solo();
    interrupted(&project);
    let (branch, moved) = (project.branch(), project.rooted_at(project.scratch("moved")));
    project.trycore("stop").success();
    fs::rename(project.root(), moved.root()).unwrap();
    moved.trycore("run resume").success();
    assert_eq!(moved.git(format!("show {branch}:src/half.txt")), "half");
    assert_eq!(moved.git("worktree list").lines().count(), 1);
}

#[test]
fn a_checkout_dies_with_the_daemon_and_is_made_again() {
    let project = solo();
    let pid = project.scratch("filter.pid");
    let slow = format!(
        "case $PWD in */task-api) test -e {0} || {{ echo $$ > {0}; exec sleep 600; }};; esac; cat",
        pid.display()
    );
    project.git(["config", "filter.slow.smudge", &slow]);
    project.write(".gitattributes", "src/lib.txt filter=slow\n");
    project.configure("");
    let running = project.command(START).spawn();
    let filter = || fs::read_to_string(&pid).ok()?.trim().parse::<u32>().ok();
    wait_until("the checkout", || filter().is_some());
    project.kill_daemon();
    running.wait().success();
    assert!(!is_alive(filter().unwrap()));
    assert_eq!(delivered(&project), ["src/task-api.txt"]);
    assert_nothing_is_left(&project);
}

#[test]
fn a_worktree_that_a_kill_left_half_removed_is_mended() {
    for damage in [
        "rm -r \"$1\"",
        "rm \"$1/.git\"",
        "rm -r .git/worktrees",
        "truncate -s 0 .git/worktrees/*/commondir",
    ] {
        let project = Project::new();
        project.script(on("design", [Act::Hang]));
        project.staged(ALL_AUTO);
        project.trycore("run auto --detach").success();
        let worktree = project.await_job("design").folder;
        project.kill_daemon();
        project.program("sh", ["-c", damage, "sh", worktree.to_str().unwrap()]).run().success();
        project.script(Fake::new());
        project.trycore("run resume").success();
        assert_eq!(project.git("worktree list").lines().count(), 1, "{damage}");
    }
}

#[test]
fn a_retry_starts_from_todays_base() {
    for has_delivered in [false, true] {
        let project = if has_delivered { Project::new() } else { solo() };
        project.write("test.sh", "test ! -e src/task-api.txt || test -e src/needed.txt\n");
        project.configure("");
        project.trycore(START).exits(5);
        project.write("src/needed.txt", "needed");
        project.commit_all("Add what it needs");
        project.git("switch -qc elsewhere");
        project.write("src/unrelated.txt", "unrelated");
        project.commit_all("Unrelated");

        project.trycore("run retry").success();
        project.trycore("run resume").success();
        project.git(format!("merge-base --is-ancestor main {}", project.branch()));
        assert!(delivered(&project).iter().all(|file| file.starts_with("src/task-")));
        assert_eq!(project.json("ship")["base"], project.git("rev-parse main"));
    }
}

#[test]
fn a_run_works_on_reftable() {
    let project = solo();
    project.trycore("stop").success();
    if project.program("git", "refs migrate --ref-format=reftable").run().code != Some(0) {
        fs::remove_dir_all(project.path(".git/logs")).unwrap();
        project.git("refs migrate --ref-format=reftable");
    }
    start(&project, "git switch -qc mine; echo a > src/a.txt; git add -A; git commit -qm A")
        .success();
    assert_eq!(delivered(&project), ["src/a.txt"]);
    assert_nothing_is_left(&project);
}

#[test]
fn in_a_large_repository_the_next_worktree_is_the_last_one_cleaned() {
    let project = solo();
    (0..1200).for_each(|number| drop(project.write(format!("many/file-{number}.txt"), "same")));
    let smudged = project.scratch("smudged");
    project.git(["config", "filter.count.smudge", &format!("echo >> {}; cat", smudged.display())]);
    project.write(".gitattributes", "many/file-7.txt filter=count\n");
    project.write(".gitignore", project.read(".gitignore") + "build/\n");
    project.configure("");
    let litter = "mkdir build; touch build/old; echo a > src/a.txt; echo mine > many/file-1.txt";
    start(&project, &format!("{litter}; rm many/file-2.txt")).success();
    let checkouts = project.read(&smudged);

    let is_clean = "test ! -e build; test ! -e src/a.txt; test -z \"$(git status --porcelain)\"";
    start(&project, &format!("{is_clean}; echo b > src/b.txt")).success();
    assert_eq!(delivered(&project), ["src/b.txt"]);
    assert_eq!(project.read(&smudged), checkouts);
    assert_eq!(project.git("worktree list").lines().count(), 1);
}

#[test]
fn a_worktree_that_the_agent_removed_or_made_a_link_costs_nobody_else_a_file() {
    let project = solo();
    let other = project.another_repo("other");
    other.git("init -q nested");
    for also in [String::new(), format!("ln -s {} $own", other.root().display())] {
        let script = format!("own=$PWD; cd ..; rm -r $own\n{also}");
        start(&project, &script).exits(5).says("its worktree is gone");
    }
    assert!(other.exists("README.md") && other.exists("nested/.git"));
    retry(&project, "echo a > src/a.txt").success();
}

#[test]
fn unsaved_work_in_a_worktree_that_git_itself_added_is_kept() {
    let project = solo();
    interrupted(&project);
    let worktree = folder(&project);
    let (path, branch) = (worktree.to_str().unwrap(), project.branch() + "--task-api");
    project.git(["worktree", "remove", "--force", path]);
    fs::remove_dir_all(worktree.with_extension("own")).unwrap();
    // As trycore 0.1 left one.
    project.git(["worktree", "add", "-q", path, &branch]);
    project.write(worktree.with_extension("unsaved"), "/tools/\n");
    project.write(worktree.join("tools/installed"), "");
    project.write(worktree.join("src/old.txt"), "old");
    project.trycore("run resume").success();
    assert_eq!(delivered(&project), ["src/old.txt", "src/task-api.txt"]);
    assert_nothing_is_left(&project);
}
