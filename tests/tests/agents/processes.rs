//! Whatever ends a turn, nothing that the agent started survives it.

use trycore_tests::agent_clis::Cli;
use trycore_tests::agent_clis::fake::Act;
use trycore_tests::models::{Model, Step};
use trycore_tests::sandbox::{Running, Sandbox};

use crate::for_each_cli;
use crate::support::{Sleeper, await_output, press_ctrl_c, session, with_fake};

fn sleeping(repo: &Sandbox, agent: &str) -> (Running, Sleeper) {
    let sleeper = Sleeper::in_folder_of(repo);
    let mut running = session(repo, agent).stdin("y\n").spawn();
    sleeper.await_start(&mut running);
    (running, sleeper)
}

fn model_that_sleeps() -> Model {
    Model::scripted([Step::command(Sleeper::COMMAND), Step::text("Waiting").stalling()])
}

for_each_cli!(a_cancel_ends_the_real_clis_command: claude Claude, codex Codex, opencode OpenCode);
fn a_cancel_ends_the_real_clis_command(cli: Cli) {
    let model = model_that_sleeps();
    let repo = Sandbox::initialised().with_cli(cli, &model);
    let (running, sleeper) = sleeping(&repo, cli.id());
    press_ctrl_c(running.pid());
    running.wait().exits(13);
    assert!(!sleeper.is_alive());
}

for_each_cli!(a_killed_daemon_leaves_no_command: claude Claude, codex Codex, opencode OpenCode);
fn a_killed_daemon_leaves_no_command(cli: Cli) {
    let model = model_that_sleeps();
    let repo = Sandbox::initialised().with_cli(cli, &model);
    let (running, sleeper) = sleeping(&repo, cli.id());
    repo.kill_daemon();
    running.wait().exits(1).says("the daemon ended");
    sleeper.await_end();
}

/// Starts an orphan that ignores SIGTERM, in a Unix session of its own where there is `setsid`.
fn escape() -> Act {
    Act::run(format!("trap '' TERM HUP; $(command -v setsid) {} &", Sleeper::COMMAND))
}

fn escaped_and_frozen() -> (Sandbox, Running, Sleeper) {
    let repo = with_fake([escape(), Act::Freeze]).with_env("TRYCORE_AGENT_GRACE_S", "0.5");
    let (running, sleeper) = sleeping(&repo, "fake");
    (repo, running, sleeper)
}

#[test]
fn an_orphan_ends_with_a_turn_that_completes() {
    let repo = with_fake([escape(), Act::AwaitFile("go-on".into())]);
    let (running, sleeper) = sleeping(&repo, "fake");
    repo.write("go-on", "");
    running.wait().success();
    assert!(!sleeper.is_alive());
}

#[test]
fn an_orphan_ends_with_a_killed_daemon() {
    let (repo, _running, sleeper) = escaped_and_frozen();
    repo.kill_daemon();
    sleeper.await_end();
}

#[test]
fn an_orphan_ends_with_a_stopped_daemon() {
    let (repo, running, sleeper) = escaped_and_frozen();
    repo.trycore("stop").success();
    assert!(!sleeper.is_alive());
    running.wait().exits(1).says("a stop of the daemon");
}

#[test]
fn an_orphan_ends_with_a_killed_terminal() {
    let (_repo, running, sleeper) = escaped_and_frozen();
    running.kill();
    sleeper.await_end();
}

#[test]
#[cfg(target_os = "linux")]
fn an_orphan_ends_with_the_turn_though_the_keeper_was_killed() {
    use trycore_tests::sandbox::kill;
    use trycore_tests::sandbox::platform::procfs;

    let (repo, running, sleeper) = escaped_and_frozen();
    let daemon = repo.daemon_pid().unwrap();
    let agent = trycore_tests::agent_clis::fake::Prompts::beside(&repo.top().join("fake.json"));
    let parent = |pid| -> u32 {
        let status = procfs::read(pid, "status");
        status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok()).unwrap()
    };
    let keeper = parent(agent.all()[0].pid);
    assert_eq!(parent(keeper), daemon);
    kill(keeper);
    press_ctrl_c(running.pid());
    running.wait().exits(13);
    sleeper.await_end();
}

#[test]
fn a_second_ctrl_c_returns_at_once_and_leaves_the_rest_to_the_daemon() {
    let repo = with_fake([escape(), Act::Freeze]);
    let (mut running, sleeper) = sleeping(&repo, "fake");
    press_ctrl_c(running.pid());
    await_output(&mut running, "cancelling");
    press_ctrl_c(running.pid());
    running.wait().exits(13).lacks("--resume");
    sleeper.await_end();
}
