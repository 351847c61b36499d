//! Detaching, joining, stopping, and a daemon that is killed.

use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::landing::LANDED;
use trycore_tests::sandbox::{is_alive, wait_until};

use crate::{WORK, await_news, backlog, on, work};

#[test]
fn a_second_work_joins_the_first_and_a_stop_loses_nothing() {
    let project = backlog(1);
    project.script(on("EP-001", [Act::write("src/half.txt", "half"), Act::Cost(1.0), Act::Hang]));
    project.trycore(format!("{WORK} --detach")).success();
    let agent = project.await_job("task EP-001").pid;
    wait_until("the spend", || project.json("work status")["spent_usd"] == 1.0);
    let mut second = project.command(WORK).spawn();
    await_news(&mut second, "worker 1 takes EP-001");
    assert_eq!(project.json("work stop")["waiting"][0], "EP-001");
    second.wait().exits(130).says("under way here already");
    assert!(!is_alive(agent));

    project.script(Fake::new());
    assert_eq!(work(&project, "", 0)["spent_usd"], 1.25);
    assert_eq!(project.git(format!("show {LANDED}:src/half.txt")), "half");
}

#[test]
fn work_that_is_followed_goes_on_when_the_daemon_is_killed() {
    let project = backlog(1);
    project.script(on("EP-001", [Act::Cost(1.0), Act::Hang]));
    let running = project.command(format!("{WORK} --json")).spawn();
    wait_until("the spend", || project.json("work status")["spent_usd"] == 1.0);
    project.script(Fake::new());
    project.kill_daemon();
    assert_eq!(running.wait().success().json()["spent_usd"], 1.25);
}
