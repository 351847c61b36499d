//! A run of one task, whose agent works through a shell script.

use std::path::PathBuf;

use trycore_tests::agent_clis::fake::Act;
use trycore_tests::runs::Project;
use trycore_tests::sandbox::Output;

use crate::on;

pub const START: &str = "run start shop 'Add a cart'";

/// A project whose team has only the domain `api`, with an agent that may run anything.
pub fn solo() -> Project {
    let project = Project::new();
    project.trycore("team remove-domain shop web").success();
    project.trycore("agent set-autonomy alpha/dev full").success();
    project
}

/// In a file, the script does what the guards would stop on a command line.
pub fn shell(project: &Project, script: &str) -> Act {
    let file = project.write(project.scratch("agent.sh"), format!("set -e\n{script}\n"));
    Act::run(format!("sh {}", file.display()))
}

pub fn will(project: &Project, script: &str) {
    project.script(on("task api", [shell(project, script)]));
}

pub fn start(project: &Project, script: &str) -> Output {
    will(project, script);
    project.trycore(START)
}

pub fn retry(project: &Project, script: &str) -> Output {
    will(project, script);
    project.trycore("run retry").success();
    project.trycore("run resume")
}

pub fn folder(project: &Project) -> PathBuf {
    project.await_job("task api").folder
}

/// The files in which the run's branch differs from `main`.
pub fn delivered(project: &Project) -> Vec<String> {
    let names = project.git(["diff", "--name-only", "main", &project.branch()]);
    names.lines().map(str::to_owned).collect()
}

#[track_caller]
pub fn assert_nothing_is_left(project: &Project) {
    assert_eq!(project.git("worktree list").lines().count(), 1);
    assert_eq!(project.git("branch --list *--*"), "");
    let run_folder = folder(project).parent().unwrap().to_owned();
    let left = std::fs::read_dir(&run_folder).map(|all| all.flatten().collect::<Vec<_>>());
    assert!(left.is_err(), "{left:?}");
}
