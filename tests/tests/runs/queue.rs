//! Runs whose goal is a slice of the hub.

use serde_json::{Value, json};
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::runs::{ALL_AUTO, Project, script};
use trycore_tests::sandbox::{Sandbox, is_alive, wait_until};

use crate::on;

const EPIC: &str = "hub epic add EP-1 --title 'A cart' --description 'Shoppers keep things.' \
                    --story 'Totals include tax' --scope 'src/**'";

fn claim(project: &Project, options: &str) {
    project.trycore(EPIC).success();
    project.trycore(format!("run new cart --from-queue --team shop {options}")).success();
}

/// The payloads of the events of one type that the hub has taken.
pub fn at_hub(repo: &Sandbox, event_type: &str) -> Vec<Value> {
    repo.drain();
    assert_eq!(repo.status()["outbox"]["rejected"], 0);
    let events = repo.json("hub events");
    let events = events.as_array().unwrap().iter();
    events.filter(|it| it["event_type"] == event_type).map(|it| it["payload"].clone()).collect()
}

pub fn verdicts(repo: &Sandbox) -> Value {
    let all = at_hub(repo, "gate_verdict").into_iter();
    all.map(|it| json!([it["gate"], it["verdict"]])).collect()
}

#[test]
fn the_hub_sees_progress_checkpoints_and_only_the_verdicts_that_were_measured() {
    let project = Project::new();
    project.trycore("run new cart --from-queue --team shop").exits(2).says("NO_WORK");
    claim(&project, ALL_AUTO);
    project
        .trycore("run new again --from-queue --team shop")
        .exits(2)
        .says("already works on EP-1");
    project.trycore("run auto").success();
    let prompt = project.await_job("what").text;
    for told in ["EP-1: A cart", "Shoppers keep things.", "Totals include tax", "- src/**"] {
        assert!(prompt.contains(told), "{prompt}");
    }
    let measured = ["dor", "coherence_link", "tdd", "tdd", "wiring_verified", "dod"];
    assert_eq!(verdicts(&project), json!(measured.map(|gate| [gate, "PASS"])));
    let (checkpoints, branch) = (at_hub(&project, "checkpoint_recorded"), project.branch());
    assert_eq!(checkpoints[1]["branch"], branch);
    assert_eq!(checkpoints[1]["commit_sha"], project.git(["rev-parse", &branch]));
    assert!(json!(at_hub(&project, "progress_noted")).to_string().contains("02-how/design begins"));
}

#[test]
fn a_finished_run_closes_its_slice_and_the_next_starts_from_what_landed() {
    let project = Project::new();
    claim(&project, "--gates what:auto,plan:auto");
    project.trycore("hub epic add EP-2 --title 'A list' --depends-on EP-1").success();
    project.trycore("run auto").exits(4);
    project.trycore("approve").success().says("EP-1 is archived");
    assert_eq!(project.git("show trycore/landed:src/task-T2.txt"), "built");

    project
        .script(Fake::new().when("# trycore: task ", script::build("src/list-{folder}.txt", "x")));
    project.trycore(format!("run new list --from-queue --team shop {ALL_AUTO}")).success();
    project.trycore("run auto").success().says("EP-2 is archived");
    project.git(format!("cat-file -e {}:src/task-T2.txt", project.branch()));
    project.git("cat-file -e trycore/landed:src/list-task-T2.txt");
}

#[test]
fn a_gate_that_the_epic_asks_for_keeps_the_slice_open_until_it_is_passed() {
    let project = Project::new();
    project.trycore(format!("{EPIC} --gate fidelity")).success();
    project.trycore(format!("run new cart --from-queue --team shop {ALL_AUTO}")).success();
    project.trycore("run auto").success().says("still open").says("fidelity");
    project.trycore("run new again --from-queue --team shop").exits(2).says("has built EP-1");
    project.pass("fidelity").success();
    project.trycore("run resume").success().says("EP-1 is archived");
}

#[test]
fn a_failed_build_is_a_failing_verdict_and_an_escalation() {
    let project = Project::new();
    project.script(on("task T2", script::build("src/t2.txt", "BROKEN")));
    claim(&project, ALL_AUTO);
    project.trycore("run auto").exits(5);
    assert_eq!(verdicts(&project)[2], json!(["tdd", "FAIL"]));
    let escalations = at_hub(&project, "slice_escalated");
    assert!(escalations[0]["cause"].as_str().unwrap().contains("1 of 2 tasks delivered"));
}

#[test]
fn a_waiting_run_keeps_its_lease_across_daemons() {
    let sandbox = Sandbox::new().with_env("TRYCORE_HEARTBEAT_INTERVAL_S", "0.3");
    sandbox.init();
    let project = Project::within(sandbox);
    claim(&project, "");
    project.trycore("run auto").exits(4);
    project.kill_daemon();
    project.start_daemon();
    let expiry = || project.status()["lease"]["expires_at"].take();
    for _ in 0..2 {
        let before = expiry();
        wait_until("a renewal", || expiry() != before);
    }
}

#[test]
fn a_lost_lease_stops_the_work_and_leaves_a_checkpoint() {
    let sandbox = Sandbox::new().with_env("TRYCORE_HEARTBEAT_INTERVAL_S", "0.3");
    sandbox.init();
    let project = Project::within(sandbox);
    project.script(on("task T2", [Act::write("src/half.txt", "half"), Act::Cost(1.0), Act::Hang]));
    claim(&project, ALL_AUTO);
    let running = project.command("run auto").spawn();
    let agent = project.await_job("task T2").pid;
    wait_until("the half", || project.run()["spent_usd"] == 1.55);
    project.drain();
    project.trycore("hub epic release EP-1").success();
    running.wait().exits(2).says("lease is lost");
    assert!(!is_alive(agent));
    let last = at_hub(&project, "checkpoint_recorded").pop().unwrap();
    let unmerged = format!("{}--task-T2", project.branch());
    assert!(last["summary"].as_str().unwrap().contains(&unmerged), "{last}");
    assert_eq!(project.git(format!("show {unmerged}:src/half.txt")), "half");
    project.trycore("run resume").exits(2);

    project.script(on("task T2", []));
    project.ops("claim").success();
    project.trycore("run resume").success();
}

#[test]
fn a_slice_that_conflicts_at_landing_is_built_again_on_todays_base() {
    let project = Project::new();
    // A reopened slice is in a phase of code, where the scaffold guard applies.
    project.trycore("hub fact scaffold_confirmed true").success();
    claim(&project, "--gates what:auto,plan:auto");
    project.trycore("run auto").exits(4);
    project.write("src/task-T1.txt", "mine\n");
    project.commit_all("Take that file");
    project.trycore("approve").success().says("src/task-T1.txt");

    project.trycore(format!("run new again --from-queue --team shop {ALL_AUTO}")).success();
    project.trycore("run auto").success();
    project.git("merge-base --is-ancestor main trycore/landed");
    assert_eq!(project.git("show trycore/landed:src/task-T1.txt"), "built");
}
