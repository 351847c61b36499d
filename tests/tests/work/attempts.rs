//! Failures, conflicts and questions, and trouble that no epic is to blame for.

use serde_json::json;
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::landing::{LANDED, codes};
use trycore_tests::runs::script::{self, build};

use crate::{WORK, await_news, backlog, obey, on, work};

#[test]
fn three_failures_park_an_epic_until_a_person_acts() {
    let project = backlog(2);
    project.trycore("add 'After it' --depends-on EP-001").success();
    project.script(on("EP-001", build("src/a.txt", "BROKEN")));
    for _ in 0..2 {
        let digest = work(&project, "", 4);
        let lists = ["landed", "parked", "waiting"].map(|list| codes(&digest[list]).concat());
        assert_eq!(lists, ["EP-002", "EP-001", "EP-003"]);
        assert_eq!(project.prompts("task EP-001").len(), 3);
    }
    assert_eq!(project.json("hub board")["epics"][0]["proof"], "failed");
    let turns = project.prompts("task EP-001");
    assert!(turns[1].text.contains("a file is broken"));
    assert_eq!(turns[1].session_id, turns[0].session_id);

    project.script(on("EP-001", build("src/a.txt", "mended")));
    project.trycore("work retry EP-002").exits(2).says("EP-002 is not parked");
    project.trycore("work retry ep-001 --note 'Use glue'").success();
    assert_eq!(work(&project, "", 0)["spent_usd"], 1.5);
    let last = project.prompts("task EP-001").remove(3).text;
    assert!(last.contains("a file is broken") && last.contains("Use glue"), "{last}");
}

#[test]
fn a_conflict_goes_back_to_the_agent_on_what_has_landed() {
    let project = backlog(2);
    let go = project.scratch("go");
    let late = [vec![Act::AwaitFile(go.clone())], build("src/lib.txt", "late\n")].concat();
    project.script(
        on("EP-001", build("src/lib.txt", "early\n"))
            .when("It conflicts with", build("src/lib.txt", "early\nlate\n"))
            .when(&script::job("task EP-002"), late),
    );
    let mut running = project.command(WORK).spawn();
    project.await_job("task EP-002");
    await_news(&mut running, "EP-001 has landed");
    project.write(go, "");
    running.wait().success().says("EP-002 failed attempt 1 of 3: It conflicts with");
    assert_eq!(project.git(format!("show {LANDED}:src/lib.txt")), "early\nlate");
}

#[test]
fn a_reviewer_sends_the_work_back_until_it_signs() {
    let project = backlog(1);
    project.configure("[work]\nreview = true");
    let verdict =
        |verdict, reason| [script::result(json!({ "verdict": verdict, "reasons": [reason] }))];
    let mended = [build("src/a.txt", "with tax"), vec![Act::say("Tax is added.")]].concat();
    project.script(
        Fake::new()
            .when("- Tax is left out", mended)
            .when("Tax is added.", verdict("sign", "It has tax"))
            .when(&script::job("signer build"), verdict("refuse", "Tax is left out")),
    );
    project.trycore(WORK).success().says("attempt 1 of 3: the reviewer objects: Tax is left out");
    assert_eq!(project.prompts("signer build").len(), 2);
    assert_eq!(project.git(format!("show {LANDED}:src/a.txt")), "with tax");
    assert_eq!(project.git(format!("show {LANDED}:src/task-EP-001.txt")), "built");
}

#[test]
fn a_providers_outage_pauses_the_work_and_costs_no_attempt() {
    let project = backlog(2);
    let go = project.scratch("go");
    project
        .script(Fake::new().otherwise([Act::AwaitFile(go.clone()), Act::fail(529, "Overloaded")]));
    let mut running = project.command(WORK).spawn();
    for job in ["task EP-001", "task EP-002"] {
        project.await_job(job);
    }
    project.write(go, "");
    await_news(&mut running, "Paused until");
    project.script(Fake::new());
    running.wait().success().lacks("failed attempt");
}

#[test]
fn an_install_that_stops_working_pauses_the_work_before_any_turn() {
    let project = backlog(2);
    let offline = project.write(project.scratch("offline"), "");
    let only_in_worktrees =
        format!("case $PWD in */task-*) test ! -e {};; esac", offline.display());
    project.write("install.sh", only_in_worktrees);
    project.configure("install = 'sh install.sh'");
    let mut running = project.command(format!("{WORK} --agents 1")).spawn();
    await_news(&mut running, "install (`sh install.sh`) exited with 1");
    assert!(project.prompts("task EP-001").is_empty());
    std::fs::remove_file(offline).unwrap();
    running.wait().success().says("Paused until").lacks("failed attempt");
}

#[test]
fn a_usage_limit_pauses_the_work_and_blames_no_epic() {
    let project = backlog(1);
    project.script(Fake::new().otherwise([Act::fail(429, "You have reached your usage limit")]));
    let mut running = project.command(WORK).spawn();
    await_news(&mut running, "Paused until");
    project.script(Fake::new());
    running.wait().success().lacks("failed attempt");
}

#[test]
fn a_provider_that_keeps_refusing_ends_the_work_and_parks_nothing() {
    let project = backlog(2);
    project.script(Fake::new().otherwise([Act::fail(401, "Invalid API key")]));
    let digest = work(&project, "--agents 1", 4);
    assert_eq!((codes(&digest["parked"]).len(), codes(&digest["waiting"]).len()), (0, 2));
    assert!(digest["trouble"].as_str().unwrap().contains("Invalid API key"));
}

#[test]
fn epics_that_a_provider_always_fails_on_keep_no_other_from_a_worker() {
    let project = backlog(3);
    let failing = [Act::fail(500, "Internal error")];
    project.script(on("EP-001", failing.clone()).when(&script::job("task EP-002"), failing));
    let mut running = project.command(format!("{WORK} --agents 1")).spawn();
    await_news(&mut running, "EP-003 has landed");
    project.script(Fake::new());
    running.wait().success().says("3 landed").lacks("failed attempt");
}

#[test]
fn a_test_that_prints_the_words_for_a_full_disk_still_parks_its_epic() {
    let project = backlog(1);
    project.script(on("EP-001", build("src/a.txt", "BROKEN: no space left on device")));
    let digest = work(&project, "", 4);
    assert_eq!(
        (&digest["parked"][0]["kind"], &digest["trouble"]),
        (&json!("failure"), &json!(null))
    );
}

#[test]
fn an_epic_that_has_broken_the_install_gets_a_turn_to_mend_it_after_a_retry() {
    let project = backlog(1);
    project.configure("install = 'test ! -s src/missing-package.txt'");
    let declined =
        script::result(json!({ "status": "blocked", "summary": "It will not install." }));
    project.script(on("EP-001", [Act::write("src/missing-package.txt", "x"), declined]));
    let digest = work(&project, "", 4);
    project.script(on("EP-001", build("src/missing-package.txt", "")));
    obey(&project, &digest["parked"][0]["command"]);
    assert_eq!(codes(&work(&project, "", 0)["landed"]), ["EP-001"]);
}
