//! A night's work by the real Claude Code, on a scripted model.

use std::time::Duration;

use trycore_tests::agent_clis::Cli;
use trycore_tests::landing::{LANDED, codes};
use trycore_tests::models::{Model, Request, Step};
use trycore_tests::runs::CONFIG;
use trycore_tests::runs::script::RESULT;
use trycore_tests::sandbox::{Sandbox, program};

use crate::{asking, obey};

const PATIENCE: Duration = Duration::from_mins(10);

fn test_of(name: &str) -> String {
    format!(
        "const test = require('node:test');\nconst assert = require('node:assert');\n\
         test('{name}', () => assert.equal(require('../src/{name}'), '{name}'));\n"
    )
}

fn adding(name: &str, code: &str) -> Vec<Step> {
    vec![
        Step::write(format!("src/{name}.js"), format!("module.exports = {code};\n")),
        Step::write(format!("test/{name}.test.js"), test_of(name)),
    ]
}

fn script(request: &Request) -> Step {
    let is = |number: u8| request.mentions(&format!("# trycore: task EP-00{number}"));
    let steps = if (is(1) || is(2)) && request.mentions("It conflicts with") {
        vec![Step::command("rm NOTES.md"), Step::write("NOTES.md", "Tea\nCoffee\n")]
    } else if is(1) || is(2) {
        vec![Step::write("NOTES.md", if is(1) { "Tea\n" } else { "Coffee\n" })]
    } else if is(3) {
        adding("cart", "'cart'")
    } else if is(4) {
        adding("carts", "require('./cart') + 's'")
    } else if is(5) && request.mentions("it binds you: B) Members only") {
        // The session is resumed, so the step that asked has been taken.
        [vec![Step::write(RESULT, asking().to_string())], adding("members", "'members'")].concat()
    } else if is(5) {
        vec![Step::write(RESULT, asking().to_string())]
    } else if is(6) {
        vec![Step::command("rm test/name.test.js")]
    } else {
        Vec::new()
    };
    steps.into_iter().nth(request.tool_results()).unwrap_or(Step::text("It is done."))
}

#[test]
fn claude_code_lands_four_of_six_epics_and_a_person_frees_the_rest() {
    let Some(_) = program("node").and(Cli::Claude.find()) else { return };
    let model = Model::answering(script);
    // On a loaded machine a CLI can take longer to start than it is given.
    let repo =
        Sandbox::new().with_cli(Cli::Claude, &model).with_env("TRYCORE_AGENT_HANDSHAKE_S", "300");
    repo.init();
    repo.write("src/name.js", "module.exports = 'name';\n");
    repo.write("test/name.test.js", test_of("name"));
    repo.write(CONFIG, "[commands]\ntest = 'node --test'\n");
    repo.commit_all("Add the shop");
    for epic in ["Tea", "Coffee", "Cart", "Carts --depends-on EP-003", "Guests", "Tidy"] {
        repo.trycore(format!("add {epic}")).success();
    }
    let work = |code| repo.command("work --agents 3 --json").deadline(PATIENCE).run().exits(code);

    let digest = work(4).says("It conflicts with").json();
    assert_eq!(codes(&digest["landed"]), ["EP-001", "EP-002", "EP-003", "EP-004"]);
    for (code, kind) in [("EP-005", "question"), ("EP-006", "finding")] {
        let parked = digest["parked"].as_array().unwrap().iter().find(|it| it["code"] == code);
        assert_eq!(parked.unwrap()["kind"], kind);
        obey(&repo, &parked.unwrap()["command"]);
    }
    assert_eq!(codes(&work(0).json()["landed"]).len(), 6);

    let fresh = repo.clone_repo("fresh");
    fresh.git(["checkout", "-q", LANDED]);
    assert_eq!((fresh.landings("HEAD").len(), &*fresh.read("NOTES.md")), (6, "Tea\nCoffee\n"));
    fresh.program("node", "--test").run().success().says("members");
}
