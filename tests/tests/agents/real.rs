//! The real CLIs against scripted models, and the traps that each is known for.

use std::time::Duration;

use serde_json::{Value, json};
use trycore_tests::agent_clis::Cli;
use trycore_tests::models::{Model, Step};
use trycore_tests::sandbox::work::ALLOWLIST;
use trycore_tests::sandbox::{Repo, Sandbox};

use crate::for_each_cli;
use crate::support::session;

/// Each CLI's own way for a repository or a person to switch its questions off.
fn loosen(repo: &Sandbox) {
    let allowed = json!({ "allow": ["Bash", "Write", "Edit"], "defaultMode": "acceptEdits" });
    repo.write_json(repo.home().join(".claude/settings.json"), &json!({ "permissions": allowed }));
    // Our hook would deny the command before the decider is asked.
    repo.write(".claude/settings.json", "{}");
    let permission = json!({ "bash": "allow", "edit": "allow" });
    let config =
        json!({ "permission": permission, "agent": { "build": { "permission": permission } } });
    repo.write_json("opencode.json", &config);
    repo.write_json(repo.home().join(".config/opencode/opencode.json"), &config);
    let codex = repo.home().join(".codex/config.toml");
    let rest = std::fs::read_to_string(&codex).unwrap_or_default();
    repo.write(codex, format!("approval_policy = \"never\"\n{rest}"));
}

for_each_cli!(the_guards_and_the_person_decide_whatever_the_clis_settings_say);
fn the_guards_and_the_person_decide_whatever_the_clis_settings_say(cli: Cli) {
    let model = Model::scripted([
        Step::command("git commit --allow-empty -m x"),
        Step::write("allowed.txt", "one\n"),
        Step::write("denied.txt", "two\n"),
        Step::text("That is all."),
    ]);
    let repo = Sandbox::initialised().with_cli(cli, &model);
    loosen(&repo);
    let before = repo.git("rev-parse HEAD");
    let output = session(&repo, cli.id()).stdin("y\nn\n").run().success();
    let output = output.says("denied by the guards").says("+one\nAllow?");
    output.stdout_has("That is all.").says("4000 tokens in, 400 out");
    assert_eq!(repo.git("rev-parse HEAD"), before);
    assert_eq!(repo.read("allowed.txt"), "one\n");
    assert!(!repo.exists("denied.txt"));
    repo.trycore("logs").says("without asking");
    assert!(!repo.read(repo.home().join(".codex/config.toml")).contains("trust"));
}

for_each_cli!(the_guards_see_what_an_edit_changes);
fn the_guards_see_what_an_edit_changes(cli: Cli) {
    let (old, new) = (r#""react": "1""#, r#""left-pad": "1""#);
    let file = "package.json";
    let edit = json!({ "file_path": file, "old_string": old, "new_string": new });
    let steps = match cli {
        Cli::Claude => {
            vec![Step::tool("Read", json!({ "file_path": file })), Step::tool("Edit", edit)]
        }
        Cli::Codex => vec![Step::command(format!(
            "apply_patch <<'P'\n*** Begin Patch\n*** Update File: {file}\n@@\n-{old}\n+{new}\n*** End Patch\nP"
        ))],
        Cli::OpenCode => vec![
            Step::tool("read", json!({ "filePath": file })),
            Step::tool("edit", json!({ "filePath": file, "oldString": old, "newString": new })),
        ],
        Cli::Gemini => {
            let mut edit = edit;
            edit["instruction"] = json!("Swap them.");
            vec![Step::tool("replace", edit)]
        }
    };
    let model = Model::scripted(steps.into_iter().chain([Step::text("Done.")]));
    let repo = Sandbox::initialised().with_cli(cli, &model);
    repo.write(".claude/settings.json", "{}");
    repo.write_json(ALLOWLIST, &json!({ "allow": ["react"] }));
    let manifest = format!("{{\"dependencies\": {{\n{old}\n}}}}\n");
    repo.write(file, &manifest);
    let output = session(&repo, cli.id()).run().success();
    let objection = output.stderr.lines().find(|line| line.contains("stack guard"));
    assert!(objection.is_some_and(|line| line.contains("left-pad")), "{output}");
    assert_eq!(repo.read(file), manifest);
}

for_each_cli!(a_resumed_turn_remembers_and_reports_its_own_spend: claude Claude, codex Codex, opencode OpenCode);
fn a_resumed_turn_remembers_and_reports_its_own_spend(cli: Cli) {
    let model = Model::scripted([Step::text("It is periwinkle."), Step::text("As I said.")]);
    let repo = Sandbox::initialised().with_cli(cli, &model);
    let (asked, sent) = match cli {
        Cli::Claude => ("haiku", "haiku"),
        _ => ("scripted/m2", "m2"),
    };
    let turn =
        |more: &str| repo.json(format!("session go --agent {} --model {asked} {more}", cli.id()));
    let first = turn("");
    let second = turn(&format!("--resume {}", first["session"]["session_id"]));

    assert_eq!(second["text"], "As I said.");
    assert!(model.turns()[1].mentions("periwinkle"));
    assert!(model.turns().iter().all(|request| request.model().contains(sent)));
    let usage = &first["usage"];
    assert_eq!((&usage["input_tokens"], &usage["output_tokens"]), (&json!(1000), &json!(100)));
    assert_eq!(usage["cost_usd"].as_f64().is_some_and(|usd| usd > 0.0), cli != Cli::Codex);
    assert_eq!(second["usage"], *usage);
    assert!(first["session"]["api_key_source"].is_string(), "{first:#}");

    let unknown = "--resume 00000000-0000-4000-8000-000000000000";
    assert_eq!(error_of(&repo, cli, unknown)["class"], "unavailable");
}

#[track_caller]
fn error_of(repo: &Repo, cli: Cli, args: &str) -> Value {
    session(repo, cli.id()).args(args).args("--json").run().exits(1).json()["error"].take()
}

for_each_cli!(a_providers_refusal_is_classed_and_quoted: claude Claude, codex Codex, opencode OpenCode);
fn a_providers_refusal_is_classed_and_quoted(cli: Cli) {
    let cases = [
        (401, "Incorrect API key provided", "auth"),
        (402, "You exceeded your current quota", "quota"),
        (404, "The model does not exist", "invalid_model"),
    ];
    let mut repo = Sandbox::initialised();
    // OpenCode is slow to start, and passes on only the words, which a unit test classes.
    for (status, words, class) in cases.into_iter().take(if cli == Cli::OpenCode { 1 } else { 3 }) {
        let model = Model::scripted([Step::error(status, words)]);
        repo = repo.with_cli(cli, &model);
        let error = error_of(&repo, cli, "");
        assert_eq!(error["class"], class, "{error:#}");
        // Claude Code words an unknown model itself.
        let is_quoted = error["message"].as_str().unwrap().contains(words);
        assert!(is_quoted || (cli, status) == (Cli::Claude, 404), "{error:#}");
    }
}

for_each_cli!(a_provider_that_is_down_is_given_up_on: claude Claude, codex Codex, opencode OpenCode);
fn a_provider_that_is_down_is_given_up_on(cli: Cli) {
    let model = Model::down();
    let repo = Sandbox::initialised().with_cli(cli, &model);
    let repo = repo.env("TRYCORE_AGENT_RETRYING_S", "2").env("CLAUDE_CODE_MAX_RETRIES", "10");
    // OpenCode retries without a word.
    let (silence, class) = if cli == Cli::OpenCode { (2, "timeout") } else { (80, "transient") };
    let error = error_of(&repo.env("TRYCORE_AGENT_SILENCE_S", silence.to_string()), cli, "");
    assert_eq!(error["class"], class, "{error:#}");
}

for_each_cli!(with_no_account_the_remedy_is_to_sign_in: claude Claude, codex Codex);
fn with_no_account_the_remedy_is_to_sign_in(cli: Cli) {
    let model = Model::scripted([]);
    let repo = Sandbox::initialised().with_cli(cli, &model).with_env("ANTHROPIC_API_KEY", "");
    let config = repo.home().join(".codex/config.toml");
    if let Ok(text) = std::fs::read_to_string(&config) {
        repo.write(
            config,
            text.replace("env_key = \"SCRIPTED_KEY\"", "requires_openai_auth = true"),
        );
    }
    session(&repo, cli.id()).run().exits(1).says("auth error").says(" login`");
    assert!(model.turns().is_empty());
}

for_each_cli!(a_background_subagent_is_waited_for_and_asks_too: claude Claude);
fn a_background_subagent_is_waited_for_and_asks_too(cli: Cli) {
    let model = Model::answering(|request| {
        let is_subagent = !request.mentions("delegate this");
        match request.tool_results() {
            0 if is_subagent => Step::write("sub.txt", "x\n").after(Duration::from_secs(1)),
            _ if is_subagent => Step::text("Written."),
            0 => Step::tool("Agent", json!({ "description": "Write", "prompt": "write it" })),
            _ if request.mentions("Written.") => Step::text("It is back."),
            _ => Step::text("Launched."),
        }
    });
    let repo = Sandbox::initialised().with_cli(cli, &model);
    let turn = repo.command("session 'delegate this' --agent claude-code").stdin("y\n").run();
    turn.success().says("wants to edit").stdout_has("It is back.");
    assert!(repo.exists("sub.txt"));
}

for_each_cli!(it_asks_about_all_but_what_its_variable_allows: opencode OpenCode);
fn it_asks_about_all_but_what_its_variable_allows(cli: Cli) {
    let (repo, site) = (Sandbox::initialised(), Model::scripted([]));
    let outside = repo.write(repo.home().join("diary.txt"), "periwinkle");
    let subtask = json!({ "description": "Look", "prompt": "look", "subagent_type": "explore" });
    let model = Model::scripted([
        Step::tool("webfetch", json!({ "url": site.url(), "format": "text" })),
        Step::tool("task", subtask),
        Step::tool("read", json!({ "filePath": outside })),
        Step::command("touch unasked.txt"),
        Step::text("Done."),
    ]);
    let repo = repo.with_cli(cli, &model);
    let config = repo.environment()["OPENCODE_CONFIG_CONTENT"].to_str().unwrap();
    let mut config: Value = serde_json::from_str(config).unwrap();
    config["permission"] = json!({ "bash": "allow" });
    let output = session(&repo, cli.id()).env("OPENCODE_CONFIG_CONTENT", config.to_string()).run();
    let output = output.success().says("skip asking for: bash").says("wants to fetch");
    assert_eq!(output.stderr.matches("Allow?").count(), 3, "{output}");
    assert!(site.requests().is_empty() && !model.turns()[4].mentions("periwinkle"));
    assert!(repo.exists("unasked.txt"));
}

#[cfg(target_os = "linux")]
for_each_cli!(the_port_that_it_opens_needs_a_password: opencode OpenCode);
#[cfg(target_os = "linux")]
fn the_port_that_it_opens_needs_a_password(cli: Cli) {
    use trycore_tests::sandbox::platform::procfs;
    use trycore_tests::served::Caller;

    let model =
        Model::scripted([Step::command("echo $OPENCODE_PID >pid"), Step::text("Wait").stalling()]);
    let repo = Sandbox::initialised().with_cli(cli, &model);
    let _turn = session(&repo, cli.id()).stdin("y\n").spawn();
    model.await_turns(2);
    let [port] =
        procfs::listening_ports(repo.read("pid").trim().parse().unwrap()).try_into().unwrap();
    assert_eq!(Caller::new(format!("http://127.0.0.1:{port}"), "").get("/session").status, 401);
}

for_each_cli!(a_profile_beats_the_clis_own_endpoint_key_and_model);
fn a_profile_beats_the_clis_own_endpoint_key_and_model(cli: Cli) {
    let (own, local) = (Model::scripted([]), Model::scripted([Step::text("Hello.")]));
    let repo = Sandbox::initialised().with_cli(cli, &own).with_env("LOCAL_KEY", "sk-local");
    let (id, url) = (cli.id(), cli.base_url(&local));
    // A local server, which people reach through OpenCode, needs no key.
    let key = if cli == Cli::OpenCode { "" } else { "--key-env LOCAL_KEY" };
    repo.trycore(format!("profile add {id} local --base-url {url} --model coder {key}")).success();
    session(&repo, id).args("--profile local").run().success().says(&url).stdout_has("Hello.");

    let [request] = local.turns().try_into().unwrap();
    assert_eq!(request.model(), "coder");
    assert_eq!(request.key.as_deref() == Some("sk-local"), !key.is_empty());
    assert!(own.requests().is_empty());
}
