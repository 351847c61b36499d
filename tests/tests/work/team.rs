//! A team's hub, and one that is not ours.

use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::fake_hub::{Dialect, Enrolled};
use trycore_tests::forges::GitHub;
use trycore_tests::landing::{LANDED, codes};
use trycore_tests::runs::Project;
use trycore_tests::runs::script::{self, build};
use trycore_tests::sandbox::{Sandbox, ServedHub, wait_until};

use crate::{WORK, asking, await_news, backlog, obey, on, work};

/// A project at a served hub, which has the epics `EP-001` and so on.
fn served(count: usize) -> (Project, ServedHub) {
    let sandbox = Sandbox::new();
    let hub = sandbox.serve_hub();
    hub.enrol(&sandbox);
    for number in 1..=count {
        hub.admin(format!("epic add EP-{number:03} --title Part")).success();
    }
    (Project::within(sandbox), hub)
}

#[test]
fn two_clones_share_a_backlog_and_build_nothing_twice() {
    let (ana, hub) = served(5);
    ana.configure("[land]\nremote = 'origin'");
    ana.git("clone -q --bare . ../origin.git");
    ana.git("remote add origin ../origin.git");
    ana.git("clone -q --no-local ../origin.git ../bo");
    let bo = ana.rooted_at(ana.top().join("bo"));
    hub.enrol(&bo);
    bo.command("team import -").stdin(ana.trycore("team export").success().stdout).run().success();
    let go = ana.scratch("go");
    let held = [vec![Act::AwaitFile(go.clone())], build("src/{folder}.txt", "built")].concat();
    ana.script(Fake::new().when("# trycore: task ", held));

    let both = [ana.command(WORK).spawn(), bo.command(WORK).spawn()];
    let turns = |number: usize| ana.prompts(&format!("task EP-{number:03}")).len();
    wait_until("two workers in each clone", || (1..=5).map(turns).sum::<usize>() == 4);
    ana.write(go, "");
    for running in both {
        running.wait().success();
    }
    let mut landed = ana.at("../origin.git").landings(LANDED);
    landed.sort();
    assert_eq!(landed, ["EP-001", "EP-002", "EP-003", "EP-004", "EP-005"]);
    assert_eq!((1..=5).map(turns).collect::<Vec<_>>(), [1; 5]);
}

#[test]
fn what_is_built_while_the_hub_is_away_lands_when_it_is_back() {
    let (project, mut hub) = served(2);
    let go = project.scratch("go");
    project
        .script(on("EP-001", [vec![Act::AwaitFile(go.clone())], build("src/a.txt", "a")].concat()));
    let mut running = project.command(format!("{WORK} --agents 1")).spawn();
    project.await_job("task EP-001");
    hub.kill();
    project.write(go, "");
    await_news(&mut running, "Paused until");
    wait_until("the build", || project.run()["status"] == "completed");
    hub.restart();
    running.wait().success().says("2 landed");
    assert_eq!(project.prompts("task EP-001").len(), 1);
}

#[test]
fn an_epic_waits_as_a_pull_request_until_the_forge_has_merged_it() {
    let project = backlog(1);
    project.git("clone -q --bare . ../origin.git");
    project.git("remote add origin ../origin.git");
    let Some(github) = GitHub::start(&project.scratch("origin.git")) else { return };
    let token = project.write("../token", &github.token);
    let forge = format!("api = '{}'\ntoken_command = 'cat {}'", github.api, token.display());
    project
        .configure(&format!("[land]\nvia = 'pull-request'\n[forge]\nrepo = 'ana/shop'\n{forge}"));
    project.git("push -q origin main");
    assert_eq!(work(&project, "", 4)["parked"][0]["kind"], "review");

    github.edit_pull(1, |pull| {
        (pull["state"], pull["merged_at"]) = ("closed".into(), "2026-01-01T00:00:00Z".into());
        pull["merge_commit_sha"] = pull["head"]["sha"].clone();
    });
    assert_eq!(codes(&work(&project, "", 0)["landed"]), ["EP-001"]);
    assert_eq!((github.pulls().len(), project.prompts("task EP-001").len()), (1, 1));
}

#[test]
fn a_foreign_hub_gets_one_worker_which_goes_on_after_an_answer() {
    let Enrolled { repo, hub } = Enrolled::idle(Dialect::Live);
    hub.add_epic("EP-002");
    let project = Project::within(repo);
    project.script(
        Fake::new()
            .when("it binds you", build("src/pay/a.txt", "members"))
            .when(&script::job("task EP-002"), build("src/pay/b.txt", "b"))
            .when(&script::job("task EP-001"), [script::result(asking())]),
    );
    let digest = work(&project, "--agents 3", 4);
    assert_eq!(codes(&digest["parked"]), ["EP-001"]);
    let running = project.command(format!("{WORK} --watch --detach")).run().success();
    running.says("Parked (question)");
    obey(&project, &digest["parked"][0]["command"]);
    wait_until("both", || codes(&project.json("work status")["landed"]) == ["EP-001", "EP-002"]);
    project.trycore("stop").success();
}
