//! Who gets a task: profiles and models, refusals by a provider, and `--auto`.

use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::runs::{Project, script};

use crate::on;

fn refusing(status: u16, words: &str) -> Fake {
    Fake::new().otherwise([Act::fail(status, words)])
}

#[test]
fn a_refused_task_falls_back_to_a_member_and_the_agent_is_not_asked_again() {
    for (status, words, class) in [
        (401, "Invalid API key", "auth"),
        (429, "You have reached your usage limit", "quota"),
        (404, "model not found", "invalid_model"),
    ] {
        let project = Project::new();
        project.trycore("team add-member shop web alpha/dev").success();
        project.script_of("beta", refusing(status, words));
        project.trycore("run start shop 'Add a cart'").success().says(words);
        assert_eq!(project.json("run task web")["agent"], "alpha/dev");
        let refusals = project.events("agent.refused");
        assert_eq!((refusals.len(), refusals[0]["error"]["class"].as_str()), (1, Some(class)));
    }
}

#[test]
fn with_no_member_left_the_task_is_blocked_in_the_providers_words() {
    let project = Project::new();
    project.script_of("beta", refusing(401, "Invalid API key"));
    project.trycore("run start shop 'Add a cart'").exits(5).says("Invalid API key");
    assert_eq!(project.tasks(), ["api completed", "web blocked"]);
    assert_eq!(project.json("run report")["recommendation"], "reassign");
    project.script(Fake::new());
    project.trycore("run resume").success();
}

#[test]
fn a_usage_limit_is_waited_out() {
    let project = Project::new();
    project.script_of("beta", refusing(429, "You have reached your usage limit"));
    let running = project.command("run start shop 'Add a cart' --wait-quota 10m").spawn();
    project.await_job("task web");
    project.await_event("quota.waiting");
    project.script(Fake::new());
    running.wait().success().says("2 of 2 tasks delivered");
}

#[test]
fn whatever_is_missing_or_disabled_blocks_with_the_reason() {
    let project = Project::new();
    project.trycore("profile add beta work --key-env WORK_KEY").success();
    for (spoil, why, mend) in [
        ("agent disable beta/dev", "beta/dev is disabled", "agent enable beta/dev"),
        ("team disable shop", "team shop is disabled", "team enable shop"),
        (
            "agent set-profile beta/dev work",
            "WORK_KEY is not set",
            "agent set-profile beta/dev clear",
        ),
        ("agent set-model beta/dev 'a b'", "invalid model", "agent set-model beta/dev clear"),
        (
            "agent set-autonomy beta/dev read-only",
            "read-only",
            "agent set-autonomy beta/dev standard",
        ),
        ("fleet remove beta", "beta is not installed", "run list"),
    ] {
        project.trycore(spoil).success();
        let web = &project.json("orchestrate shop goal")["tasks"][1];
        assert!(
            web["status"] == "blocked" && web["blocker"].as_str().unwrap().contains(why),
            "{web}"
        );
        project.trycore(mend).success();
    }
}

#[test]
fn the_model_is_the_stages_else_the_agents_else_the_profiles() {
    let project = Project::new();
    project.configure("[stages.what]\nmodel = 'm2'");
    for command in
        ["profile add alpha p --model m2", "profile use alpha p", "agent set-model alpha/chief m1"]
    {
        project.trycore(command).success();
    }
    project.staged(trycore_tests::runs::ALL_AUTO);
    project.trycore("run auto").success();
    let models = ["what", "design", "task T1", "task T2"].map(|job| project.await_job(job).model);
    assert_eq!(models, ["m2", "m1", "m2", "m1"]);
}

#[test]
fn an_agent_gets_the_environment_of_whoever_launches() {
    let project = Project::new();
    let says = ["COLOUR", "TRYCORE_ADMIN_TOKEN"].map(|name| Act::SayVariable(name.to_owned()));
    project.script(on("task api", [&script::build("src/a.txt", "a")[..1], &says].concat()));
    project.by_domain("");
    let launcher = project.env("COLOUR", "teal").env("TRYCORE_ADMIN_TOKEN", "token");
    launcher.trycore("run resume").success();
    assert_eq!(project.json("run task api")["summary"], "COLOUR=teal;TRYCORE_ADMIN_TOKEN=;");
}

#[test]
fn auto_picks_the_member_with_the_better_record_and_says_why() {
    let project = Project::new();
    project.script_of("beta", on("task web", script::build("src/web.txt", "BROKEN")));
    project.trycore("run start shop first").exits(5);
    let tree = project.trycore("team show shop").success();
    tree.says("alpha/dev (own login, default model): 1 of 1 delivered")
        .says("beta: 0 of 1 delivered, $0.25");

    project.trycore("team domain shop web beta/dev --auto").success();
    project.trycore("team add-member shop web alpha/dev").success();
    project
        .trycore("run start shop second")
        .success()
        .says("web goes to alpha/dev: the best by success");
}
