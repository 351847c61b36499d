//! The four stages, and what carries from one attempt to the next.

use serde_json::json;
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::runs::script::{self, task};
use trycore_tests::runs::{ALL_AUTO, Project};

use crate::on;

#[test]
fn a_person_takes_a_run_through_the_default_gates() {
    let project = Project::new();
    let id = project.staged("");
    let first = project.trycore("run auto").exits(4).says("these gates: what, plan, build");
    first.says(&format!("trycore approve --stage what --run {id}"));
    project.trycore("run output").success().says("# The what").says("path:");
    project.trycore("approve --stage plan").exits(2).says("no plan gate waits");
    project.trycore("approve").success().says(&format!("trycore run auto {id}"));
    project.trycore("approve").exits(2);
    project.trycore("run auto").exits(4);
    project.trycore("run output").says("T2: Build T2 (web; src; after T1)");
    project.trycore("ship").exits(2);
    project.trycore("approve --stage 03-plan/plan").success();
    project.trycore("run auto").exits(4).says("2 of 2 tasks delivered").says("To review: git diff");
    let built = project.trycore("run output").success().lacks("# The plan");
    built.says("- [x] Build T2").says("T2: src/task-T2.txt").says("To review: git diff");
    assert_eq!(project.json("run output")["stage"], "04-build/build");
    project.trycore("run output --stage plan").success().says("# The plan");
    project.trycore("approve --note 'Looks right'").success().says("trycore ship");

    let run = project.run();
    assert_eq!(run["status"], "completed");
    let signed = |at: usize| {
        let stage = &run["stages"][at];
        json!([stage["stage"], stage["signature"]["by"], stage["signature"]["authority"]])
    };
    let expected = json!([
        ["01-what/what", "Test", "person"],
        ["02-how/design", "engine", "auto"],
        ["03-plan/plan", "Test", "person"],
        ["04-build/build", "Test", "person"],
    ]);
    assert_eq!(json!([0, 1, 2, 3].map(signed)), expected);
    let prompt = project.await_job("task T2").text;
    assert!(prompt.contains("# The design") && prompt.contains("Add a cart"), "{prompt}");
    project.trycore("run auto").success();
}

#[test]
fn next_does_one_stage() {
    let project = Project::new();
    project.staged(ALL_AUTO);
    for done in 1..=4 {
        project.trycore("next").success();
        assert_eq!(project.events("stage.started").len(), done);
        assert_eq!(project.events("gate.approved").len(), done);
    }
}

#[test]
fn with_no_team_the_first_installed_cli_does_everything() {
    let project = Project::new();
    for workspace in project.json("workspace list").as_array().unwrap() {
        let id = workspace["id"].as_str().unwrap();
        if workspace["installed"] == true && id != "beta" {
            project.trycore(["workspace", "disable", id]).success();
        }
    }
    project.script(on("plan", script::plan(&[task("T1", "main", &[])])));
    project.trycore(format!("run new solo --goal 'Add a cart' {ALL_AUTO}")).success();
    project.trycore("run auto").success();
    let turns = project.events("turn.started");
    assert!(turns.len() == 4 && turns.iter().all(|turn| turn["agent"] == "beta/default"));
}

#[test]
fn a_bad_plan_fails_its_stage_and_keeps_the_rest() {
    let project = Project::new();
    project.staged(ALL_AUTO);
    let cycle = vec![task("A", "api", &["B"]), task("B", "api", &["A"])];
    for (acts, why) in [
        (script::plan(&cycle), "cycle: A → B → A"),
        (script::plan(&[task("A", "apy", &[])]), "no domain `apy`. The nearest is `api`"),
        (script::plan(&[task("A", "api", &["Z"])]), "no task `Z`"),
        (script::plan(&[task("../A", "api", &[])]), "cannot name a task"),
        (vec![Act::say("The plan is done, and valid.")], "plan.md was not written"),
    ] {
        project.script(on("plan", acts));
        project.trycore("run auto").exits(5).says(why);
        assert_eq!(project.run()["status"], "failed");
    }
    project.script(Fake::new());
    project.trycore("run auto").success();
    assert!(project.prompts("plan")[1].text.contains("cycle: A → B → A"));
    assert_eq!(project.prompts("what").len(), 1);
    assert_eq!(project.run()["stages"][2]["attempts"], 6);
}

#[test]
fn a_stage_cannot_change_the_repository() {
    let project = Project::new();
    let acts =
        [script::stage("what", json!({ "paths": ["src"] })), script::build("src/x.txt", "x")];
    project.script(on("what", acts.concat()));
    project.staged("");
    project.trycore("next").exits(4).says("this turn only reads");
}

#[test]
fn retries_are_counted_in_a_row_and_a_success_resets_the_count() {
    let project = Project::new();
    let is_retry = "Why the last attempt failed";
    let tasks = [task("T1", "api", &[])];
    let valid = ["what", "design"].map(|name| script::stage(name, json!({ "paths": ["src"] })));
    let once_each = Fake::new().when(&script::job("plan"), []);
    project.script(once_each.when(is_retry, valid.concat()).otherwise([]));
    project.staged(ALL_AUTO);
    let failed = project.trycore("run auto --retry-failed 1").exits(5);
    assert!(failed.stdout.ends_with("Retries used: 1 of 1.\n"), "{failed}");
    assert_eq!(["what", "design", "plan"].map(|job| project.prompts(job).len()), [2, 2, 2]);

    project.script(on("plan", script::plan(&tasks)).when(&script::job("task T1"), []));
    project.trycore("run auto --retry-failed 2").exits(5).says("Retries used: 2 of 2.");
    assert_eq!(project.prompts("task T1").len(), 3);
}

#[test]
fn a_rejection_stops_the_loop_and_its_note_reaches_the_next_attempt() {
    let project = Project::new();
    project.staged("");
    let waiting = project.command("run auto --wait-gates 10m --retry-failed 3").spawn();
    project.await_event("gate.requested");
    project.trycore("reject").exits(1).says("--note");
    project.trycore("reject --note 'Leave coupons out'").success();
    waiting.wait().exits(2).says("Leave coupons out");
    project.trycore("next").exits(4);
    let again = &project.prompts("what")[1].text;
    assert!(
        again.contains("Leave coupons out") && again.contains("Your earlier what.md"),
        "{again}"
    );
}

#[test]
fn a_rejected_build_gets_a_task_of_rework() {
    let project = Project::new();
    project.trycore("run start shop 'Add a cart' --gates build:human").exits(4);
    project.trycore("reject --note 'Round the totals' --domain web").success();
    project.trycore("run resume").exits(4).says("3 of 3 tasks delivered");
    assert!(project.await_job("task rework-1").text.contains("Round the totals"));
}

#[test]
fn a_run_keeps_the_settings_it_was_created_with() {
    let project = Project::new();
    project.script(on("task api", script::build("src/api.txt", "BROKEN")));
    project.by_domain("");
    project.write(trycore_tests::runs::CONFIG, "[commands]\ntest = 'true'");
    project.commit_all("Loosen the test");
    project.trycore("run resume").exits(5);
}
