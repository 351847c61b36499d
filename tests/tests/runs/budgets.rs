//! Ceilings, and what was spent.

use serde_json::json;
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::runs::{ALL_AUTO, Project, script};

use crate::on;

#[test]
fn cost_is_shown_by_stage_attempt_and_task_beside_its_ceiling() {
    let project = Project::new();
    project.script(on("design", [Act::Cost(0.3)]));
    let id = project.staged(&format!("{ALL_AUTO} --budget 20"));
    project.trycore("run auto").exits(5);
    project.script(Fake::new());
    project.trycore("run auto").success();
    let cost = project.json("cost");
    let figures =
        |part: &serde_json::Value| json!([part["name"], part["cost_usd"], part["ceiling_usd"]]);
    let of_parts = |whole: &serde_json::Value| {
        json!(whole["parts"].as_array().unwrap().iter().map(figures).collect::<Vec<_>>())
    };
    assert_eq!(figures(&cost), json!([id, 1.1, 20.0]));
    let stages = json!([
        ["01-what/what", 0.1, 15.0],
        ["02-how/design", 0.4, 15.0],
        ["03-plan/plan", 0.1, 15.0],
        ["04-build/build", 0.5, 20.0],
    ]);
    assert_eq!(of_parts(&cost), stages);
    assert_eq!(
        of_parts(&cost["parts"][1]),
        json!([["attempt 1", 0.3, null], ["attempt 2", 0.1, null]])
    );
    let tasks = json!([[format!("{id}.T1"), 0.25, 10.0], [format!("{id}.T2"), 0.25, 10.0]]);
    assert_eq!(of_parts(&project.json("cost --stories")), tasks);
    project.trycore("cost").success().says("$1.10").says("$20.00");
}

#[test]
fn a_spent_budget_refuses_across_restarts_until_a_person_raises_it() {
    let project = Project::new();
    project.staged(&format!("{ALL_AUTO} --budget 0.2"));
    project.trycore("run auto").exits(2).says("$0.20 of $0.20").says("trycore budget raise");
    project.kill_daemon();
    project.trycore("run auto --retry-failed 3").exits(2);
    assert_eq!(project.events("turn.started").len(), 2);
    project.trycore("budget raise 0.1").exits(1).says("higher");
    project.trycore("budget raise 5").success().says("Test lets the run spend $5.00");
    project.trycore("run auto").success();
}

#[test]
fn max_usd_counts_what_earlier_launches_spent() {
    let project = Project::new();
    project.staged(ALL_AUTO);
    project.trycore("next").success();
    project.trycore("stop").success();
    project.trycore("run auto --max-usd 0.1").exits(2).says("--max-usd is reached");
    assert_eq!(project.events("turn.started").len(), 1);
}

#[test]
fn max_usd_stops_a_turn_that_passes_it() {
    let project = Project::new();
    project.script(on("what", [Act::Cost(0.6), Act::Hang]));
    project.staged("");
    project.trycore("run auto --max-usd 0.5").exits(2).says("$0.60 of $0.50");
}

#[test]
fn a_task_that_outgrows_its_share_goes_on_with_what_the_other_left() {
    let project = Project::new();
    let again = Fake::new().when("## Earlier attempts", script::build("src/web.txt", "web"));
    let go = project.scratch("go");
    let waits = [vec![Act::AwaitFile(go.clone())], script::build("src/api.txt", "api")].concat();
    let dear = again.when(&script::job("task web"), [Act::Cost(1.1), Act::Hang]);
    project.script(dear.when(&script::job("task api"), waits));
    let running = project.command("run start shop goal --budget 2").spawn();
    project.await_event("task.result");
    std::fs::write(go, "").unwrap();
    running.wait().success().says("stopped at its ceiling");
    assert_eq!(project.run()["spent_usd"], 1.6);
}

#[test]
fn a_stage_and_a_turn_have_ceilings_of_their_own() {
    let project = Project::new();
    project.configure("[stages.what]\nturn_usd = 1\nusd = 2");
    project.script(on("what", [Act::Cost(1.5), Act::Hang]));
    project.staged(ALL_AUTO);
    project.trycore("next").exits(5).says("the turn reached its ceiling of $1.00");
    project.trycore("next").exits(2).says("the ceiling of stage what is reached");
    project.trycore("budget raise 9 --stage what").success();
    project.trycore("budget raise 3 --turn").success();
    let what = &project.json("budget show")["parts"][0];
    assert_eq!(
        json!([what["cost_usd"], what["ceiling_usd"], what["parts"][0]["ceiling_usd"]]),
        json!([3.0, 9.0, 3.0])
    );
    project.script(Fake::new());
    project.trycore("next").success();
}

#[test]
fn unknown_cost_is_never_zero_and_tokens_stand_in() {
    let project = Project::new();
    project.configure("[budget]\ntokens = 1000");
    let mut unpriced = script::stage("what", json!({ "paths": ["src"] }));
    unpriced.retain(|act| !matches!(act, Act::Cost(_)));
    project.script(on("what", unpriced));
    project.staged(ALL_AUTO);
    project.trycore("run auto").exits(4).says("budget: the run is over its ceiling");
    assert_eq!(project.run()["spent_usd"], json!(null));
    project.trycore("cost").says("unknown (1100 tokens)");
    project.trycore("approve").success();
    project.trycore("run auto").exits(2).says("1100 of 1000 tokens");
    project.trycore("budget raise --tokens 5000").success();
    project.trycore("run auto").success();
    project.trycore("run status").says("$0.70 + unknown (1 turn)");
}
