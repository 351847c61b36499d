//! Stopping, cancelling, mending and surviving.

use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::runs::{Project, script};
use trycore_tests::sandbox::platform::{Signal, signal};
use trycore_tests::sandbox::{Running, is_alive, wait_until};

use crate::notifier::{self, Inbox};
use crate::on;

/// Starts a run, and waits until `api` is delivered and `web` hangs with work half done.
fn halfway(project: &Project, flags: &str) -> (Running, u32) {
    project.script(on("task web", [Act::write("src/half.txt", "half"), Act::Cost(1.0), Act::Hang]));
    let running = project.command(format!("run start shop 'Add a cart' {flags}")).spawn();
    let agent = project.await_job("task web").pid;
    project.await_event("task.completed");
    wait_until("the spend", || project.run()["spent_usd"] == 1.25);
    project.script(Fake::new());
    (running, agent)
}

#[track_caller]
fn assert_done_without_repeating(project: &Project) {
    assert_eq!(project.tasks(), ["api completed", "web completed"]);
    assert_eq!((project.prompts("task api").len(), project.prompts("task web").len()), (1, 2));
    assert_eq!(project.git(format!("show {}:src/half.txt", project.branch())), "half");
    assert_eq!(project.run()["spent_usd"], 1.5);
    assert_eq!(project.json("run task web")["attempts"], 2);
}

#[test]
fn ctrl_c_stops_the_agents_and_leaves_the_run_resumable() {
    let project = Project::new();
    let (running, agent) = halfway(&project, "");
    project.trycore("run resume").exits(2).says("already executing");
    signal(running.pid(), Signal::SIGINT);
    running.wait().exits(130).says("trycore run resume");
    assert!(!is_alive(agent));
    assert_eq!(project.tasks(), ["api completed", "web ready"]);
    project.trycore("run resume").success();
    assert_done_without_repeating(&project);
}

#[test]
fn an_attached_command_restarts_a_killed_daemon_and_resumes() {
    let project = Project::new();
    let (running, agent) = halfway(&project, "");
    project.kill_daemon();
    running.wait().success().says("resumed after the daemon died");
    wait_until("the agent to be gone", || !is_alive(agent));
    assert_done_without_repeating(&project);
}

#[test]
fn the_next_daemon_tells_of_a_detached_run_once() {
    let project = Project::new();
    let inbox = Inbox::install(&project, "");
    project.configure(notifier::SETTINGS);
    let (launcher, _) = halfway(&project, "--detach");
    launcher.wait().success().says("trycore run watch");
    project.kill_daemon();
    project.start_daemon();
    let notice = inbox.last("run.failed");
    assert!(notice["summary"].as_str().unwrap().starts_with("1 of 2 tasks delivered"), "{notice}");
    project.await_event("notify.sent");
    project.trycore("stop").success();
    project.trycore("run resume").success();
    assert_eq!(inbox.kinds(), ["run.failed", "stage.done", "run.finished"]);
    assert_done_without_repeating(&project);
}

#[test]
fn stopping_the_daemon_stops_the_run_and_starts_no_other() {
    let project = Project::new();
    let (running, agent) = halfway(&project, "");
    project.trycore("stop").success();
    running.wait().exits(130).says("trycore run resume");
    assert!(!is_alive(agent));
    assert_eq!(project.daemon_pid(), None);
}

#[test]
fn a_run_whose_terminal_is_gone_stops_by_itself() {
    let project = Project::new();
    let (running, agent) = halfway(&project, "");
    running.kill();
    wait_until("the agent to be stopped", || !is_alive(agent));
    project.await_event("run.exited");
    project.trycore("replay").says("Its terminal went away");
}

#[test]
fn a_detached_run_is_watched_and_stopped() {
    let project = Project::new();
    let (_, agent) = halfway(&project, "--detach");
    let mut watcher = project.command("run watch").spawn();
    assert!(watcher.first_line().contains("It is working on 04-build/build"));
    project.trycore("run list").says("in_progress, executing");
    project.trycore("run stop").success().says("is stopped");
    watcher.wait().exits(130);
    assert!(!is_alive(agent));
    project.trycore("run watch").success().says("It is not executing");
}

#[test]
fn cancel_kills_the_agents_and_only_force_revives() {
    let project = Project::new();
    let (running, agent) = halfway(&project, "");
    project.trycore("run cancel").success();
    assert!(!is_alive(agent));
    running.wait().exits(2).says("cancelled");
    assert_eq!(project.run()["status"], "cancelled");
    assert_eq!(project.tasks(), ["api completed", "web blocked"]);
    assert_eq!(project.git("worktree list").lines().count(), 1);
    for command in ["run resume", "run auto", "run retry"] {
        project.trycore(command).exits(2).says("--force");
    }
    project.trycore("run resume --force").success();
    assert_done_without_repeating(&project);
    project.trycore("run cancel").exits(2).says("is completed");
}

#[test]
fn cancelling_after_a_crash_leaves_no_worktree() {
    let project = Project::new();
    halfway(&project, "--detach");
    project.kill_daemon();
    project.trycore("run cancel").success();
    assert_eq!(project.git("worktree list").lines().count(), 1);
}

#[test]
fn a_cancelled_task_stays_blocked_until_a_person_reassigns_it() {
    let project = Project::new();
    let (running, agent) = halfway(&project, "");
    project.trycore("run cancel-task web").success().says("cancelled by Test");
    running.wait().exits(5);
    assert!(!is_alive(agent));
    project.trycore("run resume").exits(5);
    project.trycore("run reassign api beta/dev").exits(2).says("is completed");
    project.trycore("run reassign web alpha/dev").success();
    assert_eq!(project.tasks(), ["api completed", "web ready"]);
    project.trycore("run resume").success();
    assert_eq!(project.json("run task web")["agent"], "alpha/dev");
    assert_done_without_repeating(&project);
}

#[test]
fn a_turn_and_a_command_have_time_limits() {
    let project = Project::new();
    project.write("test.sh", "test ! -e src/slow.txt || sleep 600\n");
    project.configure("[stages.what]\nturn_timeout = '1s'\n[stages.build]\ncommand_timeout = 5");
    let slow = script::build("src/slow.txt", "slow");
    project.script(on("what", [Act::Hang]).when(&script::job("task web"), slow));
    project.trycore("run start shop goal").exits(5).says("was stopped after 5s");
    project.staged("");
    project.trycore("next").exits(5).says("timeout");
}

/// Wherever the kills fall, each task is merged once.
#[test]
fn a_run_survives_a_kill_after_every_few_events() {
    let project = Project::new();
    project.staged(trycore_tests::runs::ALL_AUTO);
    let mut random = fastrand::Rng::with_seed(8);
    let logged = || project.json("replay").as_array().unwrap().len();
    while project.run()["status"] != "completed" {
        let target = logged() + random.usize(6..16);
        project.trycore("run auto --detach").success();
        wait_until("progress", || logged() >= target || project.run()["executing"] == false);
        project.kill_daemon();
        assert!(logged() < 1000, "it makes no progress\n{}", project.trycore("replay"));
    }
    let subjects = project.git(format!("log --reverse --format=%s main..{}", project.branch()));
    assert_eq!(subjects, "Build T1\nBuild T2");
    assert_eq!(project.events("task.completed").len(), 2);
    assert_eq!(project.events("gate.approved").len(), 4);
    assert_eq!(project.git("worktree list").lines().count(), 1);
}
