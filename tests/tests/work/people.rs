//! What a person does about a parked epic.

use trycore_tests::agent_clis::fake::Fake;
use trycore_tests::landing::{LANDED, codes};
use trycore_tests::runs::script::{self, build};

use crate::{WORK, asking, await_news, backlog, obey, on, work};

#[test]
fn a_question_frees_its_worker_and_a_watching_work_takes_the_answer_up() {
    let project = backlog(2);
    project.script(
        Fake::new()
            .when("it binds you: B) Members only", build("src/a.txt", "members"))
            .when(&script::job("task EP-001"), [script::result(asking())]),
    );
    let mut running = project.command(format!("{WORK} --agents 1 --watch")).spawn();
    await_news(&mut running, "1 landed on trycore/landed, 1 parked");
    obey(&project, &project.json("work status")["parked"][0]["command"]);
    await_news(&mut running, "EP-001 has landed");
    project.trycore("add 'One more'").success();
    await_news(&mut running, "EP-003 has landed");
    project.trycore("work stop").success();
    running.wait().exits(130);
    assert_eq!(project.json("run list").as_array().unwrap().len(), 3);
}

#[test]
fn an_answer_at_the_hub_reaches_the_agent() {
    let project = backlog(1);
    project.script(
        Fake::new()
            .when("it binds you: Only on Sundays", build("src/a.txt", "Sundays"))
            .otherwise([script::result(asking())]),
    );
    assert_eq!(work(&project, "", 4)["parked"][0]["kind"], "question");
    project.trycore("hub epic release EP-001 --note 'Only on Sundays'").success();
    work(&project, "", 0);
}

#[test]
fn a_gate_that_the_epic_asks_for_is_passed_by_a_person_alone() {
    let project = backlog(0);
    project.trycore("add 'A screen' --gate fidelity").success();
    project.script(Fake::new().when("Make it blue", build("src/blue.txt", "blue")));
    assert_eq!(work(&project, "", 4)["parked"][0]["kind"], "gate");
    project.trycore("work retry EP-001").success();
    assert_eq!(work(&project, "", 4)["spent_usd"], 0.25);

    project.trycore("reject --note 'Make it blue'").success();
    let digest = work(&project, "", 4);
    obey(&project, &digest["parked"][0]["command"]);
    assert_eq!(work(&project, "", 0)["spent_usd"], 0.5);
    assert_eq!(project.git(format!("show {LANDED}:src/blue.txt")), "blue");
    project.trycore("hub events --json").success().says("approved run");
}

#[test]
fn a_finding_holds_its_dependents_and_a_retry_sends_it_back() {
    let project = backlog(1);
    project.trycore("add 'After it' --depends-on EP-001").success();
    let check = project.read("test.sh");
    let honest = [build("test.sh", &check), build("src/a.txt", "a")].concat();
    project.script(
        Fake::new()
            .when("Leave the check alone", honest)
            .when(&script::job("task EP-001"), build("test.sh", "true\n")),
    );
    let digest = work(&project, "", 4);
    assert_eq!(digest["parked"][0]["command"], "trycore land --accept EP-001");
    assert_eq!(codes(&digest["waiting"]), ["EP-002"]);
    project.trycore("work retry EP-001 --note 'Leave the check alone'").success();
    assert_eq!(codes(&work(&project, "", 0)["landed"]), ["EP-001", "EP-002"]);
}

#[test]
fn an_epic_that_its_agent_declines_is_not_tried_again() {
    let project = backlog(1);
    let declined = serde_json::json!({ "status": "blocked", "summary": "There is no such API." });
    project.script(on("EP-001", [script::result(declined)]));
    project.trycore(WORK).exits(4).says("There is no such API.").says("trycore work retry EP-001");
    assert_eq!(project.prompts("task EP-001").len(), 1);
}

#[test]
fn the_digest_keeps_the_telling_end_of_a_long_reason_and_marks_the_cut() {
    let project = backlog(2);
    let tests =
        |case: &str| (1..=20).map(|it| format!("{case}_{it}():\n    pass\n")).collect::<String>();
    project.write("tests/test_cart.py", tests("def test"));
    project.commit_all("Add tests");
    project.script(
        on("EP-001", build("tests/test_cart.py", ""))
            .when(&script::job("task EP-002"), build("src/a.txt", &tests("BROKEN"))),
    );
    work(&project, "", 4);
    let page = project.trycore("work status").success();
    let page =
        page.says("accept it:\n    tests-removed").says("exited with 1\n    … 10 more lines");
    page.says("BROKEN_20").lacks("BROKEN_1(");
}
