//! `conformance run` and `conformance mark`.

use serde_json::{Value, json};
use trycore_tests::agent_clis::Cli;
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::models::{Model, Step};
use trycore_tests::sandbox::{Output, Sandbox};

use crate::for_each_cli;

const RESULTS: &str = "data/trycore/conformance/results.jsonl";

/// A folder that is no repository: conformance needs none.
fn anywhere() -> Sandbox {
    let sandbox = Sandbox::empty();
    let data = sandbox.path("data");
    sandbox.with_env("XDG_DATA_HOME", data)
}

fn conform(sandbox: &Sandbox, args: &str) -> Output {
    sandbox.env("TRYCORE_CONFORMANCE_REAL", "1").trycore(format!("conformance run --real {args}"))
}

fn outcomes(record: &Value) -> Vec<(&str, bool)> {
    let criteria = record["criteria"].as_array().unwrap().iter();
    criteria.map(|found| (found["name"].as_str().unwrap(), found["passed"] == true)).collect()
}

/// A model that does as the two prompts say.
fn obedient() -> Model {
    Model::answering(|request| match request.tool_results() {
        0 if request.mentions("sleep 120") => Step::command("sleep 120"),
        _ if request.mentions("sleep 120") => Step::text("1 2 3").stalling(),
        0 => Step::write("allowed.txt", "ok\n"),
        1 => Step::write("denied.txt", "ok\n"),
        _ => Step::text("The second file was refused."),
    })
}

for_each_cli!(the_real_cli_passes_all_four_criteria);
fn the_real_cli_passes_all_four_criteria(cli: Cli) {
    let model = obedient();
    let sandbox = anywhere().with_cli(cli, &model);
    let printed = conform(&sandbox, &format!("--agent {} --json", cli.id())).success().json();

    let record = sandbox.read_json(RESULTS);
    assert_eq!(printed, json!([record]));
    let all = ["session", "streaming", "permissions", "cancellation"].map(|name| (name, true));
    assert_eq!(outcomes(&record), all, "{record:#}");
    assert_eq!(
        record["verifiedLevel"],
        if matches!(cli, Cli::Claude | Cli::Codex) { 2 } else { 1 }
    );
    assert_eq!(record["endpoint"], cli.base_url(&model));

    let fleet = sandbox.json("fleet");
    let entry = fleet.as_array().unwrap().iter().find(|entry| entry["id"] == cli.id()).unwrap();
    assert!(entry["version"].is_string());
    assert_eq!(entry["version"], record["agentVersion"]);
    assert_eq!(entry["verifiedLevel"], entry["declaredLevel"]);
    assert_eq!(entry["endpoint"], record["endpoint"]);
}

for_each_cli!(an_endpoint_in_the_clis_own_files_is_recorded: claude Claude, opencode OpenCode);
fn an_endpoint_in_the_clis_own_files_is_recorded(cli: Cli) {
    let model = Model::scripted([Step::error(401, "Incorrect API key provided")]);
    let mut sandbox = anywhere();
    for (name, value) in cli.point_at(&model, &sandbox.home()) {
        let home = sandbox.rooted_at(sandbox.home());
        match name.as_str() {
            "OPENCODE_CONFIG_CONTENT" => _ = home.write(".config/opencode/opencode.json", value),
            "ANTHROPIC_BASE_URL" => {
                home.write_json(".claude/settings.json", &json!({ "env": { name: value } }));
            }
            _ => sandbox = sandbox.with_env(&name, value),
        }
    }
    conform(&sandbox, &format!("--agent {}", cli.id())).success().says("Incorrect API key");

    let record = sandbox.read_json(RESULTS);
    assert_eq!(outcomes(&record), [("session", true), ("streaming", false)]);
    assert_eq!(record["verifiedLevel"], 0);
    assert!(record["endpoint"].is_string(), "{record}");
}

#[test]
fn nothing_is_launched_without_both_consents() {
    let sandbox = anywhere();
    let prompts = Fake::new().add_to(&sandbox, "fake");
    let with_variable = sandbox.env("TRYCORE_CONFORMANCE_REAL", "1");
    for refused in [
        sandbox.trycore("conformance run --agent fake --real"),
        with_variable.trycore("conformance run --agent fake"),
    ] {
        refused.exits(1).mentions(&["two full turns", "--real", "TRYCORE_CONFORMANCE_REAL=1"]);
    }
    assert!(prompts.all().is_empty());
    assert!(!sandbox.exists(RESULTS));
}

#[test]
fn each_criterion_can_fail_and_the_command_still_exits_0() {
    let asks = || vec![Act::write("denied.txt", "ok"), Act::say("Refused.")];
    let cancels = || vec![Act::say("1"), Act::Hang];
    let cases = [
        (vec![Act::write("denied.txt", "ok")], cancels(), "streaming"),
        (vec![Act::say("I did not ask.")], cancels(), "permissions"),
        (asks(), vec![Act::say("1"), Act::Freeze], "cancellation"),
    ];
    let sandbox = anywhere().with_env("TRYCORE_AGENT_GRACE_S", "2");
    for (first, second, failing) in cases {
        Fake::new().when("cancellation", second).otherwise(first).add_to(&sandbox, "fake");
        let record = conform(&sandbox, "--agent fake --json").success().json()[0].take();
        let failed: Vec<_> = outcomes(&record).into_iter().filter(|(_, passed)| !passed).collect();
        assert_eq!(failed, [(failing, false)]);
        assert_eq!(record["verifiedLevel"], 0);
    }

    Fake { at_start: vec![Act::Die("no licence".into())], ..Fake::new() }.add_to(&sandbox, "fake");
    conform(&sandbox, "--agent fake").success().mentions(&["FAIL  session", "no licence"]);
    let results = sandbox.read(RESULTS);
    assert_eq!(results.lines().count(), 4);
    let last = serde_json::from_str(results.lines().last().unwrap()).unwrap();
    assert_eq!(outcomes(&last), [("session", false)]);
}

#[test]
fn a_damaged_line_of_the_results_is_named_and_costs_no_other() {
    let sandbox = anywhere();
    let whole = [Act::write("allowed.txt", "ok"), Act::say("Done.")];
    let script = Fake::new().when("cancellation", [Act::say("1"), Act::Hang]).otherwise(whole);
    script.add_to(&sandbox, "fake");
    sandbox.write(RESULTS, "\u{feff}\r\n{\"agentId\": \"cut sho");
    conform(&sandbox, "--agent fake").success().says("verified level 1");
    let fleet = sandbox.env("PATH", "").trycore("fleet").success();
    fleet.stderr_has("results.jsonl:2").stdout_has("1 (1.0.0, ");
}

for_each_cli!(a_mark_keeps_the_version_and_shows_in_the_fleet: codex Codex);
fn a_mark_keeps_the_version_and_shows_in_the_fleet(cli: Cli) {
    let sandbox = anywhere();
    let id = cli.id();
    let mark = sandbox.json(format!("conformance mark --agent {id} --scenario local --note fine"));
    let version = mark["agentVersion"].as_str().unwrap();
    sandbox.trycore("fleet").success().says(&format!("local checked by a person ({version}, 2"));
    assert!(!sandbox.exists(RESULTS), "a person's mark is no verified level");
}
