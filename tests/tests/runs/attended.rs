//! The host lock: a person's own session does the turns.

use std::path::Path;

use serde_json::json;
use trycore_tests::agent_clis::fake::Act;
use trycore_tests::runs::{ALL_AUTO, Project, script};

/// Prepares a turn, which must be for `job`, and does what `acts` write.
fn take_turn(project: &Project, job: &str, acts: Vec<Act>) -> String {
    let turn = project.json("next --prepare")["turn"].take();
    let prompt = turn["prompt"].as_str().unwrap().to_owned();
    assert!(prompt.starts_with(&script::job(job)), "{prompt}");
    for act in acts {
        if let Act::Write { path, content } = act {
            project.write(Path::new(turn["folder"].as_str().unwrap()).join(path), content);
        }
    }
    prompt
}

#[test]
fn a_persons_session_does_every_turn_and_the_engine_checks_each() {
    let project = Project::new();
    let id = project.staged(&format!("{ALL_AUTO} --budget 0.01"));
    project.trycore("next --prepare").exits(1).says("run attend host");
    project.trycore(["run", "attend", "host", &id]).success();
    project.trycore("drive").success().says(&format!("trycore next --prepare --run {id}"));
    let log = project.json("replay");
    project.trycore("run auto").exits(1).says("attended");
    project.trycore("next --commit").exits(2).says("no turn is prepared");
    assert_eq!(project.json("replay"), log);

    take_turn(&project, "what", Vec::new());
    project.trycore("next --commit").exits(5).says("what.md was not written");
    let again = take_turn(&project, "what", script::stage("what", json!({ "paths": ["src"] })));
    assert!(again.contains("what.md was not written"));
    project.trycore("next --prepare").success().says("Folder: ").says("# trycore: what");
    project.trycore("next --commit").success();
    take_turn(&project, "design", script::stage("design", json!({})));
    project.trycore("next --commit").success();
    let tasks = [script::task("A", "api", &[]), script::task("B", "web", &[])];
    take_turn(&project, "plan", script::plan(&tasks));
    project.trycore("next --commit").success();

    take_turn(&project, "task A", script::build("src/a.txt", "a"));
    assert_eq!(project.tasks(), ["A in_progress", "B ready"]);
    project.kill_daemon();
    project.trycore("next --commit").success();
    take_turn(&project, "task B", script::build("src/b.txt", "BROKEN"));
    project.trycore("next --commit").exits(5);
    take_turn(&project, "task B", script::build("src/b.txt", "b"));
    project.trycore("next --commit").success().says("2 of 2 tasks delivered");
    assert!(project.events("turn.started").iter().all(|turn| turn["agent"] == "host"));
    assert_eq!(project.run()["spent_usd"], json!(null));
}

#[test]
fn a_released_run_goes_on_from_what_the_person_left() {
    let project = Project::new();
    let id = project.by_domain("");
    project.trycore("run attend host").success();
    take_turn(&project, "task api", script::build("src/mine.txt", "mine"));
    project.trycore("run attend --none host x").exits(1);
    project.trycore(["run", "attend", "--none", &id]).success();
    project.trycore("drive").exits(1);
    project.trycore("run resume").success();
    assert_eq!(project.json("run task api")["files"], json!(["src/mine.txt", "src/task-api.txt"]));
}
