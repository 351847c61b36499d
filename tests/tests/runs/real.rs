//! The real Claude Code and OpenCode, on scripted models, in a small Node project.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use trycore_tests::agent_clis::Cli;
use trycore_tests::models::{Model, Request, Step};
use trycore_tests::runs::CONFIG;
use trycore_tests::runs::script::{self, RESULT, job};
use trycore_tests::sandbox::{Sandbox, files_under, program, wait_until};

use crate::notifier::{self, Inbox};
use crate::queue::verdicts;

const KEY: &str = "dummy-key-that-is-never-stored";
const PATIENCE: Duration = Duration::from_mins(10);

/// A module of the project, its function's body, and a call with what it must return.
type Part = (&'static str, &'static str, &'static str);
const API: Part = ("total", "prices => prices.reduce((a, b) => a + b, 0)", "f([2, 3]), 5");
const WEB: Part = ("label", "cents => `$${(cents / 100).toFixed(2)}`", "f(250), '$2.50'");

fn test_of((name, _, call): Part) -> String {
    let (test, assert) = ("require('node:test')", "require('node:assert')");
    format!(
        "const f = require('../src/{name}');\n{test}('{name}', () => {assert}.equal({call}));\n"
    )
}

/// None if a program is missing.
fn shop(clis: &[Cli]) -> Option<Sandbox> {
    program("node")?;
    clis.iter().try_for_each(|cli| cli.find().map(drop))?;
    let offline = clis.iter().flat_map(|cli| cli.offline());
    let repo = offline.fold(Sandbox::new(), |repo, (name, value)| repo.with_env(&name, value));
    // On a loaded machine a CLI can take longer to start than it is given.
    let repo = repo.with_env("SCRIPTED_KEY", KEY).with_env("TRYCORE_AGENT_HANDSHAKE_S", "300");
    repo.init();
    repo.write("src/name.js", "module.exports = () => 'shop';\n");
    repo.write("test/name.test.js", test_of(("name", "", "f(), 'shop'")));
    repo.write(CONFIG, "[commands]\ntest = 'node --test'\n");
    repo.commit_all("Add the shop");
    Some(repo)
}

fn add_profile(repo: &Sandbox, cli: Cli, model: &Model) {
    let (id, url) = (cli.id(), cli.base_url(model));
    let more = match cli {
        Cli::OpenCode => "--model m1 --key-command 'printenv SCRIPTED_KEY'",
        _ => "--key-env SCRIPTED_KEY",
    };
    repo.trycore(format!("profile add {id} ci --base-url {url} {more}")).success();
    repo.trycore(format!("profile use {id} ci")).success();
}

/// Claude Code leads `api`, and OpenCode leads `web`.
fn form_team(repo: &Sandbox, claude: &Model, opencode: &Model) {
    repo.trycore("team create shop").success();
    for (cli, model, domain) in [(Cli::Claude, claude, "api"), (Cli::OpenCode, opencode, "web")] {
        add_profile(repo, cli, model);
        repo.trycore(["agent", "create", cli.id(), "dev"]).success();
        repo.trycore(format!("team domain shop {domain} {}/dev", cli.id())).success();
    }
    repo.trycore("team orchestrator shop claude-code/dev").success();
}

/// The step that follows those which the conversation has had answered.
fn step_of(request: &Request, steps: Vec<Step>) -> Step {
    steps.into_iter().nth(request.tool_results()).unwrap_or(Step::text("It is done."))
}

fn building(part @ (name, body, _): Part) -> Vec<Step> {
    vec![
        Step::write(format!("src/{name}.js"), format!("module.exports = {body};\n")),
        Step::write(format!("test/{name}.test.js"), test_of(part)),
        Step::command(format!("node --test test/{name}.test.js")),
    ]
}

fn by_domain(request: &Request) -> Step {
    let parts = [("task api", API), ("task web", WEB)];
    let part = parts.into_iter().find(|(name, _)| request.mentions(&job(name)));
    step_of(request, part.map(|(_, part)| building(part)).unwrap_or_default())
}

fn sessions(model: &Model, name: &str) -> usize {
    let begins = |turn: &&Request| turn.mentions(&job(name)) && turn.tool_results() == 0;
    model.turns().iter().filter(begins).count()
}

#[track_caller]
fn assert_branch_passes(repo: &Sandbox, tests: usize) {
    assert_eq!(repo.run()["status"], "completed");
    let clone = repo.clone_repo("check");
    clone.git(["switch", "-q", &repo.branch()]);
    let tested = clone.program("node", "--test --test-reporter=tap").run().success();
    tested.says(&format!("# pass {tests}\n"));
}

/// Each model holds its first reply until the other has been asked, so the tasks must overlap.
#[test]
fn claude_code_and_opencode_build_two_domains_in_parallel() {
    let Some(repo) = shop(&[Cli::Claude, Cli::OpenCode]) else { return };
    let asked = Arc::new([false, false].map(AtomicBool::new));
    let [claude, opencode] = [0, 1].map(|own| {
        let asked = asked.clone();
        Model::answering(move |request| {
            asked[own].store(true, Ordering::SeqCst);
            wait_until("the other CLI", || asked[1 - own].load(Ordering::SeqCst));
            by_domain(request)
        })
    });
    form_team(&repo, &claude, &opencode);
    let output = repo.command("run start shop 'Add a cart'").deadline(PATIENCE).run().success();
    output.says("2 of 2 tasks delivered").says("paid by").lacks("may not");
    assert_branch_passes(&repo, 3);
    assert_eq!((sessions(&claude, "task api"), sessions(&opencode, "task web")), (1, 1));
    assert_eq!((sessions(&claude, "summary"), sessions(&opencode, "report web")), (1, 1));
    assert!(claude.turns().iter().any(|turn| turn.mentions("pass 1")), "the agent ran no test");
    let turns = [claude.turns(), opencode.turns()].concat();
    assert!(turns.iter().all(|turn| turn.key.as_deref() == Some(KEY)));
    for file in files_under(&repo.path(".git/trycore")) {
        let content = std::fs::read(&file).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&content).contains(KEY), "{}", file.display());
    }
}

#[test]
fn after_a_sigkill_the_run_resumes_without_repeating_a_finished_task() {
    let Some(repo) = shop(&[Cli::Claude, Cli::OpenCode]) else { return };
    let killed = Arc::new(AtomicBool::new(false));
    let was_killed = killed.clone();
    let opencode = Model::answering(move |request| match was_killed.load(Ordering::SeqCst) {
        true => by_domain(request),
        false => Step::text("Thinking").stalling(),
    });
    let claude = Model::answering(by_domain);
    form_team(&repo, &claude, &opencode);
    let running = repo.command("run start shop 'Add a cart'").deadline(PATIENCE).spawn();
    opencode.await_turns(1);
    repo.await_event("task.completed");
    killed.store(true, Ordering::SeqCst);
    repo.kill_daemon();
    running.wait().success().says("resumed after the daemon died");
    assert_branch_passes(&repo, 3);
    assert_eq!((sessions(&claude, "task api"), sessions(&opencode, "task web")), (1, 2));
}

#[test]
fn a_401_from_either_provider_falls_back_to_the_other() {
    let Some(repo) = shop(&[Cli::Claude, Cli::OpenCode]) else { return };
    let working = Model::answering(by_domain);
    let refusing = Model::scripted([Step::error(401, "invalid x-api-key")]);
    form_team(&repo, &working, &working);
    repo.trycore("team remove-domain shop web").success();
    for (refused, other) in [(Cli::Claude, Cli::OpenCode), (Cli::OpenCode, Cli::Claude)] {
        add_profile(&repo, refused, &refusing);
        add_profile(&repo, other, &working);
        repo.trycore(format!("team domain shop api {}/dev", refused.id())).success();
        repo.trycore(format!("team add-member shop api {}/dev", other.id())).success();
        let output = repo.command("run start shop 'Add a cart'").deadline(PATIENCE).run();
        output.success().says(&format!("{}/dev was refused (auth)", refused.id()));
        assert_eq!(repo.json("run task api")["agent"], format!("{}/dev", other.id()));
        assert_eq!(repo.events("agent.refused").len(), 1);
    }
    assert_branch_passes(&repo, 2);
}

/// Its first design is never written down.
fn through_four_stages(request: &Request) -> Step {
    let stage = |name: &str, mut result: Value| {
        result["summary"] = json!(format!("The {name} of the cart."));
        let document = Step::write(format!(".trycore/out/{name}.md"), "See [src: src/name.js:1].");
        vec![document, Step::write(RESULT, result.to_string())]
    };
    let paths = ["src", "test"];
    let task = json!({ "id": "T1", "title": "Add totals", "domain": "main", "paths": paths });
    let is = |name| request.mentions(&job(name));
    let steps = if is("what") {
        stage("what", json!({ "paths": paths, "questions": [script::question()] }))
    } else if is("design") && request.mentions("design.md was not written") {
        stage("design", json!({}))
    } else if is("plan") {
        stage("plan", json!({ "tasks": [task] }))
    } else if is("task T1") {
        building(API)
    } else {
        Vec::new()
    };
    step_of(request, steps)
}

#[test]
fn claude_code_takes_a_slice_through_four_stages_under_one_run_auto() {
    let Some(repo) = shop(&[Cli::Claude]) else { return };
    let model = Model::answering(through_four_stages);
    add_profile(&repo, Cli::Claude, &model);
    let inbox = Inbox::install(&repo, notifier::OBEYS);
    repo.write(CONFIG, repo.read(CONFIG) + notifier::SETTINGS);
    repo.commit_all("Add a notifier");
    repo.trycore("hub epic add EP-1 --title 'A cart'").success();
    repo.trycore("run new cart --from-queue --gates what:auto,build:auto").success();

    let auto = "run auto --wait-answers 10m --wait-gates 10m --retry-failed 1 --max-usd 5";
    repo.command(auto)
        .deadline(PATIENCE)
        .run()
        .success()
        .says("design is retried")
        .lacks("may not");
    let expected =
        "question.raised stage.done stage.done gate.requested stage.done stage.done run.finished";
    assert_eq!(inbox.kinds().join(" "), expected);
    let signatures = repo.events("gate.approved").into_iter();
    let authorities: Value = signatures.map(|mut it| it["signature"]["authority"].take()).collect();
    assert_eq!(authorities, json!(["auto", "auto", "person", "auto"]));
    assert!(model.turns().last().unwrap().mentions("it binds you: B) Members only"));
    assert_branch_passes(&repo, 2);
    let measured = ["dor", "coherence_link", "tdd", "tdd", "wiring_verified", "dod"];
    assert_eq!(verdicts(&repo), json!(measured.map(|gate| [gate, "PASS"])));

    let cost = repo.json("cost");
    let stages = cost["parts"].as_array().unwrap().iter();
    let stages: Vec<f64> = stages.map(|stage| stage["cost_usd"].as_f64().unwrap()).collect();
    assert!(stages.len() == 4 && stages.iter().all(|usd| *usd > 0.0), "{cost}");
    assert!((stages.iter().sum::<f64>() - cost["cost_usd"].as_f64().unwrap()).abs() < 1e-5);
    repo.trycore("ship").success().says("- [x] Add totals");
}
