//! Snapshots and `trycore undo`. Each command is really run, in a throwaway repository.

#![cfg(unix)]

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::runs::{Project, script};
use trycore_tests::sandbox::work::POLICY;
use trycore_tests::sandbox::{Output, Repo, Sandbox, platform, wait_for, wait_until};

const CART: &str = "src/cart.js";

/// On a work branch, with an edit and a new file.
fn at_work() -> Sandbox {
    let repo = Sandbox::initialised();
    repo.edit_json(POLICY, |policy| policy["guards"]["destructive"] = json!("snapshot"));
    repo.write(CART, "old\n");
    repo.commit_all("Add the cart");
    repo.git("checkout -q -b feature/cart");
    repo.write(CART, "edited\n");
    repo.write("notes.txt", "new\n");
    repo
}

fn shell(repo: &Repo, command: &str) {
    repo.program("sh", ["-c", command]).run().success();
}

/// Puts `command` to the hook, and runs it as if the person had agreed.
fn run(repo: &Repo, command: &str) -> Output {
    let answer = repo.bash(command);
    shell(repo, command);
    answer
}

fn snapshots(repo: &Repo, count: usize) -> Vec<Value> {
    let listed = || repo.json("undo --list").as_array().cloned();
    wait_for("the snapshots", || listed().filter(|listed| listed.len() == count))
}

#[test]
fn undo_brings_back_edits_and_new_files_and_can_be_undone() {
    let repo = at_work();
    run(&repo, "git reset -q --hard && git clean -qfd").allowed();
    assert!(!repo.exists("notes.txt"));
    let [listed] = &snapshots(&repo, 1)[..] else { unreachable!() };
    assert_eq!(listed["next"], "git reset -q --hard && git clean -qfd");
    assert_eq!([&listed["files"], &listed["insertions"], &listed["deletions"]], [2, 2, 1]);
    repo.trycore("undo --list").success().says("2 files +2 -1").says("! git reset");

    repo.write(CART, "later\n");
    repo.write("since.txt", "since\n");
    let undone = repo.json("undo");
    assert_eq!(undone["restored"], json!(["notes.txt", CART]));
    assert_eq!(undone["kept"], json!(["since.txt"]));
    assert_eq!(
        [CART, "notes.txt", "since.txt"].map(|file| repo.read(file)),
        ["edited\n", "new\n", "since\n"]
    );

    let previous = undone["previous"].as_str().unwrap();
    repo.trycore(["undo", previous, "--delete"]).success().says("Deleted 1 file: notes.txt");
    assert_eq!(repo.read(CART), "later\n");
    assert!(repo.exists("since.txt") && !repo.exists("notes.txt"));
}

#[test]
fn snapshots_leave_git_alone_and_outlive_its_collection() {
    let repo = at_work();
    repo.git(["add", CART]);
    repo.write(CART, "edited again\n");
    let seen = || {
        let by_git =
            ["for-each-ref", "log --all --oneline", "cat-file --batch-all-objects --batch-check"]
                .map(|args| repo.git(args));
        (by_git, fs::read(repo.path(".git/index")).unwrap())
    };
    let before = seen();
    repo.bash("git reset --hard");
    assert_eq!(seen(), before);

    shell(
        &repo,
        "git reset -q --hard && git reflog expire --expire=now --all && git gc -q --prune=now",
    );
    repo.kill_daemon();
    repo.trycore("undo").success();
    assert_eq!(repo.read(CART), "edited again\n");
    assert_eq!(repo.git(["show", &format!(":{CART}")]), "edited");
    repo.git("fsck --strict");
}

#[test]
fn stashes_branches_and_commits_come_back_after_git_has_collected_them() {
    let repo = at_work();
    repo.git("stash -qu -m parked");
    repo.git("switch -qc feature/spike");
    repo.write("spike.txt", "spike\n");
    let spike = repo.commit_all("Try something");
    repo.git("switch -q feature/cart");
    repo.write("total.js", "total\n");
    let tip = repo.commit_all("Add the total");

    run(&repo, "git branch -D feature/spike; git stash clear; git reset --hard HEAD~1").allowed();
    shell(&repo, "git reflog expire --expire=now --all && git gc -q --prune=now");
    repo.trycore("undo").success().says("feature/spike is back").says("parked");
    assert_eq!(repo.git("rev-parse feature/spike HEAD"), format!("{spike}\n{tip}"));
    assert_eq!(repo.git("status --porcelain"), "");
    repo.git("stash pop -q");
    assert_eq!(repo.read("notes.txt"), "new\n");
}

#[test]
fn a_branch_that_has_moved_on_keeps_its_new_commits() {
    let repo = at_work();
    let lost = repo.commit_all("Edit the cart");
    run(&repo, "git reset -q --hard HEAD~1").allowed();
    let later = repo.commit_all("Begin again");
    repo.trycore("undo").success().says("on the new branch recovered/");
    assert_eq!(repo.git("rev-parse HEAD --branches=recovered"), format!("{later}\n{lost}"));
}

#[test]
fn the_snapshot_mode_asks_about_what_no_snapshot_holds() {
    let repo = at_work();
    repo.write(".git/info/exclude", "data/\n");
    repo.write("data/dev.sqlite3", "rows");
    repo.bash("rm -r src").allowed();
    repo.bash("rm -r src data").asked();
    repo.bash("git push --force").asked();

    fs::remove_dir_all(repo.path(".git/trycore/snapshots")).unwrap();
    repo.write(".git/trycore/snapshots", "in the way");
    repo.bash("rm -r src").asked().says("No snapshot holds");
}

#[test]
fn a_hook_that_waits_for_its_snapshot_holds_no_other_up() {
    let repo = at_work();
    repo.write(".git/info/attributes", "notes.txt filter=slow\n");
    let wait = "touch ../begun; while [ -e ../hold ]; do sleep 0.05; done; cat";
    repo.write("../hold", "");
    repo.git(["config", "filter.slow.clean", wait]);
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}});
    let payload = repo.payload("PreToolUse", call).to_string();
    let mut heavy = repo.command("hook PreToolUse").stdin(payload).spawn();
    wait_until("the snapshot to begin", || repo.exists("../begun"));

    repo.bash("git push origin main").denied();
    repo.trycore("guard log").success().says("git push origin main");
    assert!(!heavy.has_exited());
    fs::remove_file(repo.path("../hold")).unwrap();
    heavy.wait().allowed();
}

#[test]
fn the_snapshot_mode_asks_about_an_edit_that_git_passes_over() {
    let repo = at_work();
    for (flag, undoing) in
        [("--assume-unchanged", "--no-assume-unchanged"), ("--skip-worktree", "--no-skip-worktree")]
    {
        repo.git(["update-index", flag, CART]);
        repo.bash("rm -r src").asked().says("src/cart.js (git is set to pass it over)");
        repo.git(["update-index", undoing, CART]);
    }
    repo.bash("rm -r src").allowed();
}

#[test]
fn the_slower_snapshot_of_a_hook_that_was_sent_twice_does_not_replace_the_faster() {
    let repo = at_work();
    repo.write("plan.txt", "plan\n");
    repo.write(".git/info/attributes", "notes.txt filter=slow\n");
    let wait = "mkdir ../begun && while [ -e ../hold ]; do sleep 0.05; done; cat";
    repo.write("../hold", "");
    repo.git(["config", "filter.slow.clean", wait]);
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "rm plan.txt"}});
    let payload = repo.payload("PreToolUse", call).to_string();
    let slower = repo.command("hook PreToolUse").stdin(payload).spawn();
    wait_until("the snapshot to begin", || repo.exists("../begun"));

    run(&repo, "rm plan.txt").allowed();
    fs::remove_file(repo.path("../hold")).unwrap();
    slower.wait().success();
    repo.trycore("undo").success();
    assert_eq!(repo.read("plan.txt"), "plan\n");
}

#[test]
fn the_agent_of_a_run_may_destroy_what_a_snapshot_holds() {
    let project = Project::new();
    project.trycore("team remove-domain shop web").success();
    project.trycore("agent set-autonomy alpha/dev full").success();
    let acts =
        [Act::write("src/a.txt", "a"), Act::write("draft.txt", "d"), Act::run("rm draft.txt")];
    project.script(Fake::new().when(&script::job("task api"), acts));
    project.trycore("run start shop 'Add a cart'").success();
    assert_eq!(project.git(["diff", "--name-only", "main", &project.branch()]), "src/a.txt");
    project.trycore("undo --list --all").success().says("! rm draft.txt");
}

#[test]
fn a_stash_whose_reflog_expired_is_listed_again() {
    let repo = at_work();
    repo.git("stash -q");
    run(&repo, "git reflog expire --expire=now --all").allowed();
    assert_eq!(repo.git("stash list"), "");
    repo.trycore("undo").success().says("is back");
    repo.git("stash pop -q");
    assert_eq!(repo.read(CART), "edited\n");
}

#[test]
fn what_a_script_removes_unseen_was_kept_in_the_background() {
    let repo = at_work();
    let agent = repo.session();
    agent.session_start("startup").success();
    snapshots(&repo, 1);
    repo.trycore("undo").exits(1).says("no destructive command").says("--list");

    shell(&repo, "rm notes.txt");
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "TOKEN=abc123 make tidy"}});
    agent.hook("PostToolUse", call).success();
    assert_eq!(snapshots(&repo, 2)[1]["next"], "TOKEN=*** make tidy");
    repo.trycore("undo").success().says("Brought back 1 file: notes.txt");
    assert_eq!(repo.read("notes.txt"), "new\n");
}

#[test]
fn paths_choose_what_comes_back_and_slips_are_named() {
    let repo = at_work();
    run(&repo, "git reset -q --hard && git clean -qfd");
    repo.at("src").trycore("undo -- cart.js").success();
    assert_eq!(repo.read(CART), "edited\n");
    assert!(!repo.exists("notes.txt"));
    repo.trycore("undo -- nots.txt").exits(1).says("does not hold nots.txt");
    repo.trycore("undo 99").exits(1).says("no snapshot 99");
}

#[test]
fn odd_names_links_and_modes_come_back_and_nothing_is_written_through_a_link() {
    let repo = at_work();
    let odd = "work/-a \"b\"\n*ñ.txt";
    repo.write(odd, [0, 255, 13, 10]);
    platform::set_mode(&repo.write("work/go.sh", "true\n"), 0o755);
    platform::symlink("go.sh".as_ref(), &repo.path("work/link"));
    run(&repo, "rm -rf work");

    fs::create_dir(repo.path("../outside")).unwrap();
    platform::symlink("../outside".as_ref(), &repo.path("work"));
    repo.trycore("undo 1").success().says("something else is there now");
    assert_eq!(fs::read_dir(repo.path("../outside")).unwrap().count(), 0);

    fs::remove_file(repo.path("work")).unwrap();
    repo.trycore("undo 1").success();
    assert_eq!(fs::read(repo.path(odd)).unwrap(), [0, 255, 13, 10]);
    assert_eq!(platform::mode(&repo.path("work/go.sh")) & 0o100, 0o100);
    assert_eq!(fs::read_link(repo.path("work/link")).unwrap().to_str(), Some("go.sh"));
}

#[test]
fn a_huge_file_is_left_out_and_that_is_said() {
    let repo = at_work();
    File::create(repo.path("film.mov")).unwrap().set_len(33 << 20).unwrap();
    run(&repo, "git clean -qfd").asked();
    repo.trycore("undo --list").success().says("left out: film.mov (over 32 MB)");
    repo.trycore("undo").success().says("Not brought back: film.mov").says("notes.txt");
}

#[test]
fn a_removed_worktrees_files_can_be_had_in_another() {
    let repo = at_work();
    let side = repo.worktree("side");
    side.write("draft.txt", "draft\n");
    side.bash("git clean -fd");
    repo.git("worktree remove --force ../side");
    assert_eq!(repo.json("undo --list"), json!([]));
    repo.trycore("undo --list --all").success().says("side");
    repo.trycore("undo 1 -- draft.txt").success();
    assert_eq!(repo.read("draft.txt"), "draft\n");
}

#[test]
fn gc_removes_snapshots_after_two_weeks() {
    let repo = at_work();
    repo.bash("git reset --hard");
    let folder = fs::read_dir(repo.path(".git/trycore/snapshots")).unwrap().next().unwrap();
    let folder = File::open(folder.unwrap().path()).unwrap();
    let age = |days: u64| folder.set_modified(SystemTime::now() - Duration::from_hours(24 * days));
    age(13).unwrap();
    repo.trycore("gc").success().says("Nothing is old");
    age(15).unwrap();
    repo.trycore("gc").success();
    assert_eq!(repo.json("undo --list"), json!([]));
}
