//! When git or the database fails, or what is stored is damaged.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::runs::Project;
use trycore_tests::runs::script::build;
use trycore_tests::sandbox::{Repo, is_alive, program};

use crate::on;

/// Stops the daemon, and runs `sql` on its database of runs.
fn tamper(project: &Project, sql: &str) {
    project.trycore("stop").success();
    let db = rusqlite::Connection::open(project.path(".git/trycore/runs.db")).unwrap();
    db.execute_batch(sql).unwrap();
}

/// Calls `attempt` once for each time that it asks git about a ref, and has that one question fail
/// as a killed git does: with no word.
fn with_each_lookup_failing(project: &Project, attempt: impl Fn(&Repo)) {
    let Some(git) = program("git") else { return };
    let left = project.scratch("lookups-left");
    let wrapper = format!(
        "#!/bin/sh\ncase \"$*\" in *rev-parse*|*for-each-ref*|*cat-file*|*show-ref*)\n\
         n=$(($(cat {0}) - 1)); echo $n > {0}; [ $n = 0 ] && exit 1;;\nesac\nexec {1} \"$@\"\n",
        left.display(),
        git.display()
    );
    let wrapper = project.write(project.scratch("bin/git"), wrapper);
    fs::set_permissions(wrapper, Permissions::from_mode(0o755)).unwrap();
    let path = project.environment()["PATH"].display();
    let failing = project.env("PATH", format!("{}:{path}", project.scratch("bin").display()));
    for nth in 1.. {
        project.write(&left, nth.to_string());
        attempt(&failing);
        if project.read(&left).trim().parse::<i32>().unwrap() > 0 {
            return assert!(nth > 1, "git was never asked");
        }
    }
}

#[test]
fn a_git_failure_never_passes_for_a_missing_branch() {
    let project = Project::new();
    project.by_domain("");
    let branch = project.branch();
    let mine = project.git("commit-tree -p HEAD -m Mine HEAD^{tree}");
    project.git(["branch", &branch, &mine]);
    with_each_lookup_failing(&project, |failing| {
        failing.trycore("run resume").exits(2);
        assert_eq!(project.git(["rev-parse", &branch]), mine);
    });
}

#[test]
fn a_git_failure_never_costs_a_retried_task_its_earlier_work() {
    let project = Project::new();
    project.script(on("task api", build("src/first.txt", "BROKEN")));
    project.trycore("run start shop goal").exits(5);
    project.script(on("task api", []));
    let kept = format!("{}--task-api:src/first.txt", project.branch());
    with_each_lookup_failing(&project, |failing| {
        assert_ne!(failing.trycore("run auto").code, Some(0));
        assert_eq!(project.git(["show", &kept]), "BROKEN");
    });
}

fn refuse(event: &str) -> String {
    format!(
        "CREATE TRIGGER full BEFORE INSERT ON events WHEN NEW.entry ->> 'event' = '{event}'
         BEGIN SELECT RAISE(ABORT, 'the disk is full'); END"
    )
}

#[test]
fn a_failed_log_write_stops_every_turn_and_keeps_what_was_spent() {
    let project = Project::new();
    let web = project.scratch("web-works");
    project.script_of(
        "alpha",
        on("task api", [Act::AwaitFile(web.clone()), Act::Cost(1.0), Act::Hang]),
    );
    project.script_of("beta", on("task web", [Act::Hang]));
    project.by_domain("");
    tamper(&project, &refuse("turn.spent"));
    let running = project.command("run auto --retry-failed 3").spawn();
    let agent = project.await_job("task web").pid;
    project.write(web, "");
    running.wait().exits(2).says("the disk is full").says("run resume");
    assert!(!is_alive(agent));
    assert_eq!(project.run()["spent_usd"], 1.0);
    assert_eq!(project.tasks(), ["api ready", "web ready"]);

    tamper(&project, "DROP TRIGGER full");
    project.script(Fake::new());
    project.trycore("run resume").success();
    assert_eq!(project.run()["spent_usd"], 1.5);
}

#[test]
fn an_end_that_cannot_be_written_counts_and_leaves_nothing_executing() {
    for event in ["turn.ended", "run.exited"] {
        let project = Project::new();
        project.staged("");
        tamper(&project, &refuse(event));
        project.trycore("run auto").exits(if event == "turn.ended" { 2 } else { 4 });
        assert_eq!(project.events(event).len(), 1);
        assert_eq!(project.json("run list")[0]["executing"], false);
        project.trycore("run auto").exits(1).says("the disk is full");
        assert_eq!(project.prompts("what").len(), 1);
    }
}

#[test]
fn a_damaged_run_costs_the_others_nothing() {
    let project = Project::new();
    let [no_status, no_log, neither, sound] = [(); 4].map(|()| project.by_domain(""));
    tamper(
        &project,
        &format!(
            "DROP TRIGGER events_never_change;
             UPDATE runs SET listing = json_set(listing, '$.executing', json('true')) WHERE id = '{no_log}';
             UPDATE runs SET listing = json_remove(listing, '$.status') WHERE id IN ('{no_status}', '{neither}');
             UPDATE events SET entry = json_set(entry, '$.version', 9) WHERE seq = 2 AND run IN ('{no_log}', '{neither}');"
        ),
    );
    project.trycore("run list").success().mentions(&[&no_status, &no_log, &neither, &sound]);
    project.trycore(["run", "status", &no_status]).success();
    for id in [&no_log, &neither] {
        let refusal = project.trycore(["run", "status", id]).exits(1).says(id);
        refusal.says("event 2").says("Upgrade trycore").lacks("disk");
    }
    project.trycore("doctor").exits(1).mentions(&[&no_status, &no_log, &neither]).lacks(&sound);
    project.trycore(["run", "resume", &sound]).success();
    project.trycore(["cost", "--run", &sound]).success();
    assert_eq!(project.by_domain(""), format!("{no_status}-5"));
}
