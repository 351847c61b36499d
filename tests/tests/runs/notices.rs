//! What a notifier is given, and when. People write adapters against exactly this.

use serde_json::{Value, json};
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::runs::{ALL_AUTO, Project, script};
use trycore_tests::sandbox::wait_until;

use crate::notifier::{Inbox, OBEYS, SETTINGS};
use crate::on;

fn notified(also: &str, settings: &str) -> (Project, Inbox) {
    let project = Project::new();
    let inbox = Inbox::install(&project, also);
    project.configure(&format!("{SETTINGS}{settings}"));
    (project, inbox)
}

fn keys(object: &Value) -> String {
    let mut keys: Vec<&str> = object.as_object().unwrap().keys().map(String::as_str).collect();
    keys.sort_unstable();
    keys.join(" ")
}

#[test]
fn a_whole_run_is_steered_from_its_notices() {
    let (project, inbox) = notified(OBEYS, "");
    project.script(on("what", script::what_asking()));
    let id = project.staged("--budget 0.9");
    project.trycore("run auto").success();
    let expected = "question.raised gate.requested stage.done stage.done gate.requested stage.done \
                    budget.warned gate.requested stage.done run.finished";
    assert_eq!(inbox.kinds().join(" "), expected);
    for notice in inbox.all() {
        assert_eq!(keys(&notice), "at command detail kind root run stage summary version");
        assert_eq!(
            json!([notice["version"], notice["run"], notice["root"]]),
            json!([1, id, project.root()])
        );
        assert!(notice["summary"].as_str().unwrap().contains(" delivered. "), "{notice}");
        notice["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    }

    let told = |kind| {
        let notice = inbox.last(kind);
        json!([notice["stage"], notice["command"], notice["detail"]])
    };
    let (answer, mut question) = (format!("trycore answer Q1 B --run {id}"), script::question());
    (question["id"], question["answer_command"]) = (json!("Q1"), json!(answer));
    assert_eq!(
        told("question.raised"),
        json!(["01-what/what", answer, { "questions": [question] }])
    );
    let approve = format!("trycore approve --stage build --run {id}");
    let gate = json!({
        "cost_usd": 0.5, "approve_command": approve, "gate_policy": "human",
        "reject_command": format!("trycore reject --stage build --note 'what to change' --run {id}"),
        "stories": { "total": 2, "delivered": 2, "blocked": 0, "failed": 0, "open": 0 },
        "blocked_story": null, "blocked_reason": null,
    });
    assert_eq!(told("gate.requested"), json!(["04-build/build", approve, gate]));
    assert_eq!(
        keys(&inbox.all()[1]["detail"]),
        "approve_command cost_usd gate_policy reject_command"
    );
    assert_eq!(told("stage.done"), json!(["04-build/build", null, { "cost_usd": 0.5 }]));
    let warning = json!({ "spent_usd": 0.8, "ceiling_usd": 0.9 });
    assert_eq!(
        told("budget.warned"),
        json!(["04-build/build", format!("trycore budget show --run {id}"), warning])
    );
    let end = json!({ "exit_code": 0, "exit_family": "done", "spent_usd": 0.8 });
    assert_eq!(told("run.finished"), json!([null, null, end]));
    let sent = project.events("notify.sent");
    assert_eq!((sent.len(), keys(&sent[0]).as_str()), (10, "duration_ms exit_code kind"));
}

#[test]
fn each_wait_ends_in_its_timeout_notice_and_exit_4() {
    let (project, inbox) = notified("", "");
    project.script(on("what", script::what_asking()));
    let id = project.staged("--gates what:auto");
    project.trycore("run auto --wait-answers 1").exits(4);
    // Only a question holds the auto gate, so the gate is logged and not announced.
    assert_eq!(inbox.kinds(), ["question.raised", "question.timeout", "run.failed"]);
    assert_eq!(project.events("gate.requested").len(), 1);
    let (raised, timeout) = (inbox.last("question.raised"), inbox.last("question.timeout"));
    assert_eq!(timeout["command"], raised["command"]);
    assert_eq!(keys(&timeout["detail"]), "questions waited_ms");
    assert!(timeout["detail"]["waited_ms"].as_u64().unwrap() >= 1000);
    let failed = inbox.last("run.failed");
    assert_eq!(failed["command"], format!("trycore run status {id}"));
    assert_eq!(
        failed["detail"],
        json!({ "exit_code": 4, "exit_family": "waiting for a person", "spent_usd": 0.1 })
    );

    project.trycore("answer Q1 A").success();
    project.trycore("run auto --wait-gates 1s").exits(4);
    let with_cost = "approve_command cost_usd gate_policy reject_command waited_ms";
    assert_eq!(keys(&inbox.last("gate.timeout")["detail"]), with_cost);
    project.trycore("run auto --wait-gates 0").exits(4);
    assert_eq!(keys(&inbox.last("gate.timeout")["detail"]), with_cost.replace("cost_usd ", ""));
}

#[test]
fn a_held_gate_says_what_holds_it() {
    let (project, inbox) = notified("", "");
    project.trycore("team domain shop web beta/dev --optional").success();
    let refusal = [script::result(json!({ "verdict": "refuse", "reasons": ["Too wide"] }))];
    project.script(on("signer what", refusal).when(&script::job("task T2"), []));
    let id = project.staged("--gates what:agent,plan:auto,build:auto");
    project.trycore("run auto").exits(4);
    let held = &inbox.last("gate.requested")["detail"];
    assert_eq!(held["signer_held"], json!(["alpha/chief says refuse: Too wide"]));
    project.trycore("approve").success();
    project.trycore("run auto").exits(4);
    let held = &inbox.last("gate.requested")["detail"];
    let facts = json!([held["held_by"], held["blocked_story"], held["blocked_reason"]]);
    assert_eq!(
        facts,
        json!([["stories: T2 not delivered"], format!("{id}.T2"), "the agent changed nothing"])
    );
}

#[test]
fn a_status_notice_says_what_waits() {
    let (project, inbox) = notified("", "events = ['status']");
    let go = project.scratch("go");
    project.script(on("what", [vec![Act::AwaitFile(go.clone())], script::what_asking()].concat()));
    let id = project.staged("");
    project
        .trycore("run auto --notify-every 1 --wait-answers 1h --wait-gates 1h --detach")
        .success();
    let working = inbox.last("status");
    assert_eq!(working["command"], format!("trycore run status {id}"));
    assert_eq!(keys(&working["detail"]), "status_text waiting_on");

    std::fs::write(go, "").unwrap();
    wait_until("the gate", || inbox.last("status")["detail"]["waiting_on_gate"] == "01-what/what");
    let asking = inbox.last("status");
    assert_eq!(
        json!([asking["detail"]["waiting_on"], asking["detail"]["gate_policy"]]),
        json!([["Q1"], "human"])
    );
    project.trycore(&asking["command"].as_str().unwrap()["trycore ".len()..]).success();
    let approve = format!("trycore approve --stage what --run {id}");
    wait_until("the approve command", || inbox.last("status")["command"] == approve);
    assert!(inbox.kinds().iter().all(|kind| kind == "status"));
}

#[test]
fn a_cut_input_is_told_with_its_sizes() {
    let (project, inbox) = notified("", "[stages.design]\ninputs_max_bytes = 10");
    project.staged("--gates what:auto");
    project.trycore("run auto").exits(4);
    let summary = inbox.last("stage.done")["summary"].to_string();
    assert!(summary.contains("what.md was cut from 47 to 10 bytes"), "{summary}");
}

#[test]
fn a_run_that_delivers_nothing_says_so_everywhere_and_is_not_shipped() {
    let (project, inbox) = notified("", "");
    project.script(Fake::new().when("# trycore: task ", [Act::say("All done, and tested!")]));
    project.staged(ALL_AUTO);
    project.trycore("run auto").exits(5);
    let opening = "0 of 2 tasks delivered; T1 failed: the agent changed nothing";
    assert!(inbox.last("run.failed")["summary"].as_str().unwrap().starts_with(opening));
    assert!(project.run()["outcome"].as_str().unwrap().starts_with(opening));
    for command in ["run status", "run report"] {
        assert!(project.trycore(command).success().stdout.starts_with(opening), "{command}");
    }
    project.trycore("ship").exits(2).stderr_has("nothing to ship");

    project.trycore("approve").exits(2).says("delivered nothing").says("run retry");
    assert_eq!(project.run()["status"], "failed");
}

#[test]
fn a_notifier_that_fails_changes_nothing() {
    for (also, settings, why) in [
        ("echo 'no route' >&2; exit 7", "", "exited with 7. no route"),
        ("sleep 600", "timeout_s = 1", "was stopped after 1s"),
        ("rm bin/notify", "", "was not found"),
        (r"sed -i.old '1s/$/\r/' bin/notify", "", "ends in CRLF"),
    ] {
        let (project, _) = notified(also, settings);
        project.trycore("run start shop goal").success().says("notify.failed").says(why);
        project.trycore("notify test").exits(1);
    }
}

#[test]
fn doctor_and_notify_test_check_the_notifier() {
    let (project, inbox) = notified("", "events = ['question.raised']");
    project.trycore("doctor").says("notices go to `bin/notify`");
    project.at("src").trycore("notify test").success();
    assert_eq!(
        keys(&inbox.last("status")),
        "at command detail kind root run stage summary version"
    );

    project.configure(&format!("{SETTINGS}events = ['gate.asked']"));
    project.trycore("doctor").exits(1).says("gate.asked");
    project.trycore("notify test").exits(1).says("gate.asked");
    project.trycore("run start shop goal").success().stderr_has("gate.asked");
    assert_eq!(inbox.all().len(), 1);
    project.configure("[notify]\ncommand = 'bin/absent'");
    project.trycore("doctor").exits(1).says("bin/absent is missing");
    project.configure("");
    project.trycore("notify test").exits(1).says("no notifier");
}
