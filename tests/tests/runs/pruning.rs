//! `trycore gc`: what is old or too much goes, and work that is not delivered stays.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};
use trycore_tests::runs::Project;
use trycore_tests::sandbox::work::column;
use trycore_tests::sandbox::{files_under, wait_until};

use crate::shell::{solo, start};

const WORK: &str = "echo more >> src/lib.txt";

fn age(path: &Path, days: u64) {
    let then = SystemTime::now() - Duration::from_hours(24 * days);
    File::open(path).unwrap().set_modified(then).unwrap();
}

fn age_the_runs(project: &Project, days: i64) {
    project.trycore("stop").success();
    let db = rusqlite::Connection::open(project.path(".git/trycore/runs.db")).unwrap();
    let then = Timestamp::now() - SignedDuration::from_hours(24 * days);
    db.execute_batch("DROP TRIGGER IF EXISTS events_never_change").unwrap();
    db.execute("UPDATE events SET entry = json_set(entry, '$.at', ?)", [then.to_string()]).unwrap();
    assert!(db.execute("DELETE FROM events", []).is_err(), "a log goes only with its run");
}

fn pruned(project: &Project, command: &str) -> Vec<String> {
    column(project.json(command)["items"].as_array().unwrap(), "name")
}

/// The first clean copy, once a check has made it.
fn first_copy(project: &Project) -> PathBuf {
    project.ops("verify").success();
    let home = project.home().canonicalize().unwrap();
    let file = files_under(&home).into_iter().find(|path| path.ends_with("0/tree/test.sh"));
    file.unwrap().ancestors().nth(2).unwrap().to_owned()
}

#[test]
fn an_old_run_goes_only_once_the_default_branch_has_its_work() {
    let project = solo();
    start(&project, WORK).success();
    let (id, branch) = (project.run()["id"].as_str().unwrap().to_owned(), project.branch());
    age_the_runs(&project, 100);
    project.trycore("gc").success().says("Nothing is old");

    project.git(["merge", "-q", "--ff-only", &branch]);
    age_the_runs(&project, 80);
    project.trycore("gc").success().says("Nothing is old");

    age_the_runs(&project, 100);
    project.trycore("gc --dry-run").success().mentions(&["Would remove", &id]);
    assert_eq!(project.run()["status"], "completed");
    assert_eq!(pruned(&project, "gc"), [&*id]);
    project.trycore("run list").success().lacks(&id);
    start(&project, WORK).success();
}

#[test]
fn a_cancelled_run_stays_for_as_long_as_its_undelivered_work_does() {
    let project = solo();
    start(&project, &format!("{WORK}; echo 'exit 1' > test.sh")).exits(5);
    let task = format!("{}--task-api", project.branch());
    project.trycore("run cancel").success();
    age_the_runs(&project, 400);
    project.trycore("gc").success().says("Nothing is old");
    project.git(["branch", "-D", &task]);
    assert_eq!(pruned(&project, "gc").len(), 1);
}

#[test]
fn copies_go_by_size_but_for_the_latest_and_those_used_today() {
    let project = solo();
    let first = first_copy(&project);
    let [second, third] = ["1", "2"].map(|number| first.with_file_name(number));
    for (copy, days) in [(&second, 0), (&third, 3)] {
        let sparse = project.write(copy.join("tree/large"), "");
        File::create(sparse).unwrap().set_len(11_000_000_000).unwrap();
        age(copy, days);
    }
    assert_eq!(pruned(&project, "gc"), [third.to_str().unwrap()]);
    assert!(second.exists() && !third.exists());

    age(&second, 2);
    age(&first, 3);
    assert_eq!(pruned(&project, "gc"), [first.to_str().unwrap()]);
    project.write("notes.md", "A new tree");
    project.ops("verify").success();
}

#[test]
fn the_daemon_prunes_old_receipts_and_copies_once_a_day() {
    let project = solo();
    let mut old = vec![first_copy(&project)];
    old.extend(files_under(&project.path(".git/trycore/receipts")));
    old.iter().for_each(|path| age(path, 31));
    project.trycore("gc --dry-run").success().mentions(&["receipt", "copy"]);

    project.trycore("stop").success();
    age(&project.path(".git/trycore/pruned"), 1);
    project.start_daemon();
    wait_until("all that is old has gone", || old.iter().all(|path| !path.exists()));
    assert_eq!(project.ops("verify --json").json()["cached"], false);
}
