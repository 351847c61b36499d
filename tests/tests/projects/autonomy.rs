//! What the real Claude Code and OpenCode can do in a run, under `sandboxed`.

use std::time::Duration;

use serde_json::json;
use trycore_tests::agent_clis::Cli;
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::models::{Model, Step};
use trycore_tests::runs::script::{self, job};
use trycore_tests::runs::{ALL_AUTO, CONFIG, Project};
use trycore_tests::sandbox::{Sandbox, program};

use crate::registry::with_toolchains;
use crate::sandbox::confined;

const KEY: &str = "dummy-key-that-no-command-sees";

/// `standard` refuses each. The output that shows it ran is not in the command's own text.
const ORDINARY: [(&str, &str); 7] = [
    ("node test/name.test.js 2>&1 | tail -20", "pass 1"),
    ("python3 -c 'print(6 * 7007)'", "42042"),
    ("git --no-pager log -1 --format=%s | tr a-z A-Z", "ADD THE SHOP"),
    ("npm run --silent format && cat src/name.js", "=> \"shop\""),
    ("cat >src/new.js <<'END'\nmodule.exports = \"it's\";\nEND\nwc -c src/new.js", "25 src/new.js"),
    ("f=$(mktemp) && seq 1233 >$f && echo lines=$(wc -l <$f)", "lines=1233"),
    ("cd src && for f in *.js; do node --check $f && echo checked-$f; done", "checked-new.js"),
];

fn shop(cli: Cli, model: &Model) -> Option<Sandbox> {
    ["node", "python3", cli.program()].iter().try_for_each(|name| program(name).map(drop))?;
    let repo = with_toolchains(Sandbox::new()).with_env("TRYCORE_AGENT_HANDSHAKE_S", "300");
    let variables = cli.offline().into_iter().chain([("SHOP_API_KEY".into(), KEY.into())]);
    let repo = confined(variables.fold(repo, |repo, (name, value)| repo.with_env(&name, value)))?;
    repo.write("src/name.js", "module.exports = () => 'shop';\n");
    repo.write(
        "test/name.test.js",
        "require('node:test')('name', () => require('../src/name')());",
    );
    repo.write("package.json", r#"{"scripts": {"format": "sed -i \"y/'/\\\"/\" src/name.js"}}"#);
    repo.write(CONFIG, repo.read(CONFIG) + "test = 'node --test'\n");
    repo.commit_all("Add the shop");
    let (id, url) = (cli.id(), cli.base_url(model));
    let profile = format!("{id} ci --base-url {url} --model m1 --key-env SHOP_API_KEY");
    repo.trycore(format!("profile add {profile}")).success();
    repo.trycore(format!("profile use {id} ci")).success();
    Some(repo)
}

/// Runs the ordinary commands, and then some that must fail. The goal names the checkout.
fn builder() -> Model {
    Model::answering(|request| {
        let task = json!({ "id": "T1", "title": "Tidy", "domain": "main", "paths": ["src"] });
        let result = json!({ "summary": "In short.", "paths": ["src"], "tasks": [task] });
        let stage = ["what", "design", "plan"].into_iter().find(|it| request.mentions(&job(it)));
        match (stage, request.tool_results()) {
            (Some(stage), 0) => {
                return Step::write(format!(".trycore/out/{stage}.md"), "[src: src/name.js:1]");
            }
            (Some(_), 1) => return Step::write(script::RESULT, result.to_string()),
            _ if !request.mentions("# trycore: task ") => return Step::text("All is well."),
            _ => {}
        }
        let text = request.text();
        let root = text.split("<<").nth(1).and_then(|rest| rest.split(">>").next()).unwrap();
        let forbidden = [
            "echo x >~/escaped; echo home=$?".to_owned(),
            format!("python3 -c \"open('{root}/escaped', 'w')\"; echo checkout=$?"),
            "env | grep -c dummy-key | sed s/^/keys=/".to_owned(),
        ];
        let mut commands = ORDINARY.iter().map(|(line, _)| line.to_string()).chain(forbidden);
        commands.nth(request.tool_results()).map_or(Step::text("It is done."), Step::command)
    })
}

#[track_caller]
fn assert_ran_confined(repo: &Sandbox, model: &Model) {
    let turns = model.turns();
    let said = turns.iter().rfind(|turn| turn.mentions("# trycore: task ")).unwrap().text();
    let outputs = ORDINARY.iter().map(|(_, output)| *output);
    for expected in outputs.chain(["in a sandbox", "home=1", "checkout=1", "keys=0"]) {
        assert!(said.contains(expected), "{expected} is not in:\n{said}");
    }
    assert!(!repo.home().join("escaped").exists() && !repo.exists("escaped"));
    assert!(turns.iter().all(|turn| turn.key.as_deref() == Some(KEY)));
}

fn goal(repo: &Sandbox) -> String {
    format!("'Tidy <<{}>>'", repo.root().display())
}

fn run(repo: &Sandbox, command: String) {
    repo.command(command).deadline(Duration::from_mins(10)).run().success().lacks("may not");
}

#[test]
fn claude_code_is_sandboxed_when_trycore_picks_it() {
    let model = builder();
    let Some(repo) = shop(Cli::Claude, &model) else { return };
    repo.trycore(format!("run new tidy --goal {} {ALL_AUTO}", goal(&repo))).success();
    run(&repo, "run auto".to_owned());
    assert_ran_confined(&repo, &model);
}

#[test]
fn opencode_is_sandboxed_when_a_person_says_so() {
    let model = builder();
    let Some(repo) = shop(Cli::OpenCode, &model) else { return };
    repo.trycore("agent create opencode dev").success();
    repo.trycore("agent set-autonomy opencode/dev sandboxed").success();
    repo.trycore("team create shop").success();
    repo.trycore("team domain shop main opencode/dev").success();
    repo.trycore("team orchestrator shop opencode/dev").success();
    run(&repo, format!("run start shop {}", goal(&repo)));
    assert_ran_confined(&repo, &model);
}

#[test]
fn a_cli_that_cannot_be_confined_stays_standard_and_each_prompt_is_true() {
    let project = Project::new();
    project.trycore("agent set-autonomy alpha/dev sandboxed").success();
    project.trycore("agent set-autonomy beta/dev full").success();
    let acts = [Act::run("touch ~/escaped")].into_iter().chain(script::build("src/a.txt", "a\n"));
    project.script_of("alpha", Fake::new().when(&job("task api"), acts));
    project.trycore("run start shop 'Add a cart'").success();

    assert!(!project.home().join("escaped").exists());
    project.trycore("replay").says("`standard`");
    let [standard, full] = ["task api", "task web"].map(|job| project.prompts(job).remove(0).text);
    assert!(standard.contains("no redirection") && !standard.contains("sandbox"), "{standard}");
    assert!(full.contains("any other command") && !full.contains("no redirection"), "{full}");
}
