//! Workspaces, profiles, agents and teams.

use serde_json::json;
use trycore_tests::runs::Project;
use trycore_tests::sandbox::Sandbox;

#[test]
fn the_whole_tree_is_built_by_commands_and_drawn() {
    let project = Project::new();
    for command in [
        "workspace describe alpha --display-name Alpha --focus backends",
        "profile add alpha work --model m2 --key-env WORK_KEY",
        "profile add beta local --base-url http://127.0.0.1:9/v1",
        "profile use beta local",
        "agent create alpha boss work",
        "agent create beta helper",
        "agent set-model beta/helper m1",
        "agent set-orchestrator alpha/boss",
        "team create store --description 'Builds the store'",
        "team domain store api alpha/boss --path src/api",
        "team domain store docs beta/helper --optional --auto",
        "team add-member store api beta/helper tests",
        "team orchestrator store beta/dev --domain docs",
    ] {
        project.trycore(command).success();
    }
    let tree = project.env("WORK_KEY", "k").trycore("team show store").success().stdout;
    let expected = "\
store: Builds the store
├─ orchestrator: alpha/boss (work, m2): no record yet
├─ api [src/api]
│  ├─ lead: alpha/boss (work, m2): no record yet
│  └─ member for tests: beta/helper (local, m1): no record yet
└─ docs [optional, auto]
   ├─ orchestrator: beta/dev (local, default model): no record yet
   └─ lead: beta/helper (local, m1): no record yet

alpha: no record yet
beta: no record yet
";
    assert_eq!(tree, expected);
    project.trycore("agent show alpha/boss").success().says("WORK_KEY is not set");
    project.trycore("workspace show alpha").success().says("Alpha").says("backends");
    project.trycore("profile list").success().says("beta/local (in use)").says("$WORK_KEY");
    project.trycore("team list").success().says("api, docs");
    let workspaces = project.json("workspace list");
    assert_eq!(workspaces[0]["id"], "claude-code");
    project.trycore("agent set-model beta/helper clear").success();
    assert_eq!(project.json("agent show beta/helper")["model"], json!(null));
}

#[test]
fn the_other_spellings_do_what_the_usual_ones_do() {
    let project = Project::new();
    assert_eq!(project.json("workspace"), project.json("workspace list"));
    for command in [
        "provider claude profile work",
        "provider claude profile work",
        "agent create claude boss",
        "agent create openai coder",
        "agent set-role claude boss 'Plans the work'",
        "agent set-orchestrator claude boss",
        "agent set-model claude boss opus",
        "team add-member shop api openai/coder",
    ] {
        project.trycore(command).success();
    }
    project.trycore("profile list").says("claude-code/work (in use)");
    let boss = project.json("agent show claude-code/boss");
    assert_eq!((&boss["role"], &boss["model"]), (&json!("Plans the work"), &json!("opus")));
    assert_eq!(project.json("agent show claude boss"), boss);
    assert_eq!(project.json("agent list claude"), json!([boss]));
    project.trycore("agent list openai").success().says("codex-cli/coder").lacks("alpha");
    project.trycore("agent list alpah").exits(1).says("`alpha`");

    let run = project.json("orchestrate shop add a cart");
    assert_eq!(run["goal"], "add a cart");
    assert_eq!(run["tasks"][0]["title"], "add a cart (the api part)");
    project.trycore("run start shop add a list --parallel 1").success();
    project.trycore("-h").lacks("provider");
    project.trycore("run auto -h").lacks("--gate-agent");
}

#[test]
fn an_agents_role_and_prompt_reach_its_turn_and_its_tools_bind_it() {
    let project = Project::new();
    project.trycore("agent set-role alpha/dev 'You keep the API small.'").success();
    project.trycore("agent set-prompt alpha/dev 'Prefer plain functions.'").success();
    project.trycore("agent set-capabilities alpha/dev sql,http").success();
    project.trycore("agent set-tools beta/dev command").success();
    project.trycore("run start shop 'Add a cart'").exits(5).says("tools do not include `edit`");
    let prompt = project.await_job("task api").text;
    for said in ["You keep the API small.", "Prefer plain functions.", "sql, http"] {
        assert!(prompt.contains(said), "{prompt}");
    }
    assert_eq!(project.tasks(), ["api completed", "web failed"]);
}

#[test]
fn an_unknown_name_is_named_with_the_nearest() {
    let project = Project::new();
    let id = project.by_domain("");
    for (command, nearest) in [
        ("team show shpo", "`shop`"),
        ("orchestrate sop goal", "`shop`"),
        ("agent show alpha/deb", "`alpha/dev`"),
        ("team domain shop docs beta/dav", "`beta/dev`"),
        ("team add-member shop wbe alpha/dev", "`web`"),
        ("agent create claud-code x", "`claude-code`"),
        ("workspace disable opencod", "`opencode`"),
        ("run status add-a-crat", &format!("`{id}`")),
        ("run task apy", &format!("`{id}.api`")),
        ("run domain add-a-cart wob", "`web`"),
        ("run reassign api alpha/chef", "`alpha/chief`"),
    ] {
        project.trycore(command).exits(1).stderr_has("there is no").stderr_has(nearest);
    }
}

#[test]
fn a_bad_edit_is_refused_and_changes_nothing() {
    let project = Project::new();
    let before = project.trycore("team export").success().stdout;
    for (command, why) in [
        ("team create ../up", "cannot name a team"),
        ("team create shop", "exists"),
        ("agent create alpha dev", "exists"),
        ("agent create alpha new absent", "there is no profile"),
        ("agent remove alpha/dev", "is in team `shop`"),
        ("team domain shop api alpha/dev --path ../x", "not relative"),
        ("profile add alpha p --key-env sk-pasted-key", "never the key"),
        ("profile add alpha p --key-command 'pass show | head'", "no shell"),
        ("profile add alpha p --base-url https://me:secret@127.0.0.1", "no password"),
    ] {
        project.trycore(command).exits(1).stderr_has(why).lacks("sk-pasted").lacks("secret");
    }
    project.command("team import -").stdin("{\"teems\": {}}").run().exits(1).says("teems");
    assert_eq!(project.trycore("team export").stdout, before);
}

#[test]
fn a_team_travels_to_another_repository_with_only_what_it_needs() {
    let project = Project::new();
    project.trycore("profile add alpha work --key-env WORK_KEY").success();
    project.trycore("agent set-profile alpha/dev work").success();
    project.trycore("agent create beta idle").success();
    let export = project.trycore("team export shop").success().stdout;
    let other = project.another_repo("other");
    other.init();
    other.write("team.json", format!("\u{feff}{}", export.replace('\n', "\r\n")));
    other.trycore("team import team.json").success().says("1 team, 3 agents and 1 profile");
    assert_eq!(other.json("team show shop"), project.json("team show shop"));

    other.trycore("agent set-model alpha/dev m2").success();
    other.trycore("team import team.json").exits(1).says("--replace");
    other.trycore("team import team.json --replace").success();
    assert_eq!(other.trycore("team export").stdout, export);
}

#[test]
fn a_session_takes_a_profile() {
    let project = Project::new();
    project.trycore("profile add alpha big --model m2").success();
    project.trycore("profile add alpha keyed --key-env WORK_KEY").success();
    let model = |flags: &str| {
        project.json(format!("session hello --agent alpha {flags}"))["session"]["model"].take()
    };
    assert_eq!(
        [model(""), model("--profile big"), model("--profile big --model m1")],
        ["m1", "m2", "m1"]
    );
    project.trycore("profile use alpha big").success();
    assert_eq!(model(""), "m2");
    project.trycore("session hello --agent alpha --profile bog").exits(1).says("`alpha/big`");
    project
        .trycore("session hello --agent alpha --profile keyed")
        .exits(1)
        .says("WORK_KEY is not set");
}

fn complete(repo: &Sandbox, line: &str) -> Vec<String> {
    let words = ["--", "trycore"].into_iter().chain(line.split(' '));
    let output = repo.command(words.collect::<Vec<_>>()).env("COMPLETE", "fish").run().success();
    let names = output.stdout.lines().filter_map(|line| line.split('\t').next());
    names.filter(|name| !name.starts_with('-')).map(str::to_owned).collect()
}

#[test]
fn the_shell_completes_teams_agents_domains_runs_and_tasks() {
    let project = Project::new();
    let id = project.by_domain("");
    assert_eq!(complete(&project, "run start s"), ["shop"]);
    assert_eq!(complete(&project, "agent show alpha/"), ["alpha/chief", "alpha/dev"]);
    assert_eq!(complete(&project, "team add-member shop "), ["api", "web"]);
    assert_eq!(complete(&project, "run status "), [id.as_str()]);
    assert_eq!(complete(&project, "run task "), [format!("{id}.api"), format!("{id}.web")]);
    assert_eq!(complete(&Sandbox::new(), "run status "), [""; 0]);
}
