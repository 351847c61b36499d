//! The two ceilings.

use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::landing::codes;
use trycore_tests::runs::script::build;

use crate::{backlog, obey, on, work};

#[test]
fn no_restart_resets_the_budget() {
    let project = backlog(3);
    work(&project, "--agents 1 --budget 0.4", 2);
    project.kill_daemon();
    assert_eq!(work(&project, "", 2)["spent_usd"], 0.5);
    assert!(project.prompts("task EP-003").is_empty());
    let page = project.trycore("work status").success().stdout;
    let (_, command) = page.trim_end().split_once("To go on: ").unwrap();
    assert_eq!(command, "trycore work --team shop --budget 1");
    obey(&project, &command.into());
    assert_eq!(codes(&project.json("work status")["landed"]).len(), 3);
}

#[test]
fn workers_share_one_budget() {
    let project = backlog(4);
    let digest = work(&project, "--agents 4 --budget 0.5", 2);
    assert_eq!((&digest["spent_usd"], codes(&digest["waiting"]).len()), (&0.5.into(), 2));
}

#[test]
fn the_tokens_of_a_cli_that_reports_no_cost_count_against_the_budget() {
    let project = backlog(3);
    project.script(Fake::new().otherwise([Act::write("src/{folder}.txt", "built")]));
    let digest = work(&project, "--agents 1 --budget 0.002", 2);
    assert_eq!(
        (&digest["unpriced_tokens"], codes(&digest["waiting"])),
        (&2200.into(), vec!["EP-003"])
    );
}

#[test]
fn a_new_backlog_has_a_new_budget_though_an_old_epic_is_parked() {
    let project = backlog(1);
    project.script(on("EP-001", build("src/a.txt", "BROKEN")));
    assert_eq!(work(&project, "--budget 5", 4)["spent_usd"], 0.75);
    assert_eq!(work(&project, "", 4)["spent_usd"], 0.75);
    project.trycore("add Tomorrow").success();
    let digest = work(&project, "", 4);
    assert_eq!((&digest["spent_usd"], &digest["budget_usd"]), (&0.25.into(), &50.0.into()));
}

#[test]
fn an_epic_is_parked_at_its_ceiling_until_a_retry_or_a_higher_one() {
    let project = backlog(1);
    project.script(on("EP-001", build("src/a.txt", "BROKEN")));
    let digest = work(&project, "--epic-budget 0.25", 4);
    assert_eq!(digest["parked"][0]["kind"], "ceiling");
    assert_eq!(project.prompts("task EP-001").len(), 1);
    obey(&project, &digest["parked"][0]["command"]);
    assert_eq!(work(&project, "", 4)["spent_usd"], 0.5);
    project.script(on("EP-001", build("src/a.txt", "mended")));
    assert_eq!(work(&project, "--epic-budget 5", 0)["spent_usd"], 0.75);
}
