//! Gates under each policy, and questions.

use serde_json::{Value, json};
use trycore_tests::agent_clis::fake::Act;
use trycore_tests::runs::script::{self, job};
use trycore_tests::runs::{ALL_AUTO, Project};
use trycore_tests::sandbox::wait_until;

use crate::on;

/// The conditions that do not hold at the current gate.
fn unmet(project: &Project) -> Vec<String> {
    let run = project.run();
    let all =
        run["stages"].as_array().unwrap().iter().flat_map(|it| it["unmet"].as_array().unwrap());
    all.map(|unmet| unmet["condition"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_auto_gate_is_held_by_a_citation_that_does_not_resolve() {
    let project = Project::new();
    let cites = Act::write(".trycore/out/what.md", "See [src: src/lib.txt:99].");
    project.script(on(
        "what",
        [script::stage("what", json!({ "paths": ["src"] })), vec![cites]].concat(),
    ));
    project.staged(ALL_AUTO);
    project.trycore("run auto").exits(4).says("src/lib.txt:99 unresolved");
    assert_eq!(unmet(&project), ["citations"]);
    project.trycore("approve --as-agent").exits(2).says("policy is `auto`");
    project.trycore("approve").success();
    project.trycore("run auto").success();
}

#[test]
fn an_auto_gate_is_held_by_a_change_outside_the_declared_paths() {
    let project = Project::new();
    project.script(on("task T2", script::build("README.md", "changed")));
    project.staged(ALL_AUTO);
    project.trycore("run auto").exits(4).says("README.md changed outside the declared paths");
    assert_eq!(unmet(&project), ["boundary"]);
}

#[test]
fn an_auto_gate_is_held_by_a_planned_task_that_fails_its_check() {
    let project = Project::new();
    project.trycore("team domain shop web beta/dev --optional").success();
    project.script(on("task T2", script::build("src/t2.txt", "BROKEN")));
    project.staged(ALL_AUTO);
    project.trycore("run auto").exits(4);
    assert_eq!(unmet(&project), ["checks", "stories"]);
}

#[test]
fn a_person_may_take_the_delivered_part_of_a_failed_build() {
    let project = Project::new();
    project.script(on("task web", []));
    project.trycore("run start shop goal --gates build:agent").exits(5);
    project.trycore("approve --as-agent").exits(2).says("status: the stage failed");
    project.trycore("approve").success().says("1 of 2 tasks delivered");
}

#[test]
fn a_question_is_printed_whole_while_the_run_goes_on() {
    let project = Project::new();
    let asks = json!({ "status": "blocked", "summary": "Who?", "questions": [script::question()] });
    project.script(on("task api", [script::result(asks)]).when(&job("task web"), [Act::Hang]));
    project.by_domain("");
    let mut running = project.command("run auto --gate-agent").spawn();
    let advice = "B) Members only (recommended: It is simpler)";
    wait_until("the options", || running.output().stdout.contains(advice));
    assert!(!running.has_exited());
    project.trycore("run cancel").success();
}

#[test]
fn an_auto_gate_closes_as_soon_as_its_question_is_answered() {
    let project = Project::new();
    project.script(on("what", script::what_asking()));
    project.staged(ALL_AUTO);
    let first = project.trycore("run auto").exits(4).says("Q1: Do guests get a cart?");
    first.says("B) Members only (recommended: It is simpler)");
    assert_eq!(unmet(&project), ["questions"]);
    project.trycore("answer Q2 A").exits(1).says("`Q1`");
    project.trycore("answer Q1 C").exits(1).says("one of A, B");

    let mut waiting = project.command("run auto --wait-answers 2h").spawn();
    waiting.first_line();
    project.trycore("answer q1 a").success().says("A) Yes");
    waiting.wait().success();
    project.trycore("answer Q1 B").exits(2).says("already answered");
    assert!(project.await_job("design").text.contains("it binds you: A) Yes"));
    assert_eq!(project.prompts("what").len(), 1);
}

#[test]
fn a_task_waits_for_its_answer_while_the_others_go_on() {
    let project = Project::new();
    let asks = json!({ "status": "blocked", "summary": "Who?", "questions": [script::question()] });
    let asking = on("task api", [Act::write("src/begun.txt", "begun"), script::result(asks)]);
    project.script(asking);
    project.trycore("run start shop 'Add a cart'").exits(4).says("Q1");
    assert_eq!(project.tasks(), ["api blocked", "web completed"]);
    project.script(on("task api", []));
    project.trycore("answer Q1 only those who have paid before").success();
    project.trycore("run resume").success();
    assert!(project.prompts("task api")[1].text.contains("only those who have paid before"));
    assert_eq!(project.json("run task api")["files"], json!(["src/begun.txt"]));
}

fn signing(note: Value) -> Vec<Act> {
    vec![Act::write("src/lib.txt", "mine"), script::result(note), Act::Cost(0.05)]
}

#[test]
fn a_signer_closes_an_agent_gate_reading_only_and_at_a_quarter_of_a_turn() {
    let project = Project::new();
    project.configure("[stages.what]\nsigner = 'beta/dev'\nturn_usd = 2");
    project.script(on("signer what", signing(json!({ "verdict": "sign", "reasons": ["Sound"] }))));
    project.staged("--gates what:agent");
    project.trycore("next").success().says("may not edit");
    let signature = &project.run()["stages"][0]["signature"];
    assert_eq!((&signature["by"], &signature["authority"]), (&json!("beta/dev"), &json!("agent")));
    let turn = &project.json("cost")["parts"][0]["parts"][0]["parts"][1];
    assert_eq!(
        json!([turn["name"], turn["cost_usd"], turn["ceiling_usd"]]),
        json!(["signer what (beta/dev)", 0.05, 0.5])
    );
}

#[test]
fn any_other_note_hands_the_gate_to_a_person_with_the_reasons() {
    let project = Project::new();
    for (note, why) in [
        (json!({ "verdict": "refuse", "reasons": ["Too wide"] }), "says refuse: Too wide"),
        (
            json!({ "verdict": "sign-with-fixlist", "reasons": ["Near"], "fixlist": ["Tax"] }),
            "to fix: Tax",
        ),
        (json!({ "verdict": "sign", "reasons": [] }), "left no valid note"),
        (json!({ "verdict": "yes", "reasons": ["Fine"] }), "unknown variant `yes`"),
    ] {
        project.script(on("signer what", signing(note)));
        project.staged("--gates what:agent");
        project.trycore("run auto").exits(4).says(why);
        project.trycore("approve --as-agent").exits(2).says(why);
        project.trycore("approve").success().says("as a person");
        project.trycore("run cancel").success();
    }
}

#[test]
fn a_signers_recommendation_outranks_the_stages_and_answers_nothing() {
    let project = Project::new();
    let advice = json!({ "Q1": { "option": "A", "why": "Guests buy too" } });
    let note = json!({ "verdict": "sign", "reasons": ["Sound"], "recommendations": advice });
    project.script(on("what", script::what_asking()).when(&job("signer what"), signing(note)));
    project.staged("--gates what:agent");
    project.trycore("next").exits(4).says("A) Yes (recommended: Guests buy too)");
    project.trycore("answer Q1 A").success();
    project.trycore("run auto").exits(4);
    assert_eq!(project.run()["stages"][0]["signature"]["authority"], "agent");
    assert_eq!(project.prompts("signer what").len(), 1);
}

#[test]
fn an_agent_inside_a_run_decides_nothing() {
    let project = Project::new();
    let said = project.scratch("said");
    let verbs = ["answer Q1 A", "approve", "budget raise 999"];
    let tries = verbs.map(|verb| format!("trycore {verb} --run cart 2>> {}\n", said.display()));
    project.write("decide.sh", tries.concat());
    project.configure("decide = 'sh decide.sh'");
    project.trycore("agent set-autonomy alpha/dev full").success();
    let direct = verbs.map(|verb| Act::run(format!("trycore {verb} --run cart")));
    let acts = [direct.to_vec(), vec![Act::run("sh decide.sh")], script::build("src/a.txt", "a")];
    project.script(on("what", script::what_asking()).when(&job("task api"), acts.concat()));
    project.staged("");
    project.trycore("run auto").exits(4);
    let output = project.trycore("run start shop other").success();
    assert_eq!(output.stdout.matches("may not run trycore").count(), 3, "{output}");
    assert_eq!(project.read(said).matches("only a person does that").count(), 3);
    assert_eq!(project.run()["ceiling_usd"], 50.0);
    project.trycore("run status").says("an answer to Q1").says("approval of the what gate");
}

#[test]
fn null_for_none_and_a_citation_in_backticks_hold_no_gate() {
    let project = Project::new();
    let cites = Act::write(".trycore/out/what.md", "See [src: `src/lib.txt:1`].");
    let result = script::stage("what", json!({ "paths": ["src"], "questions": null }));
    project.script(on("what", [result, vec![cites]].concat()));
    project.staged(ALL_AUTO);
    project.trycore("run auto").success();
}
