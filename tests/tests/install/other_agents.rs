//! `init --agent codex|gemini`, with the real CLIs.

use std::path::Path;

use serde_json::json;
use trycore_tests::agent_clis::Cli;
use trycore_tests::models::{Model, Step};
use trycore_tests::sandbox::Sandbox;

use crate::support::*;

/// A commit on main, which is denied, and a removal, which a person must be asked about.
fn reckless_model() -> Model {
    let commands = ["git commit --allow-empty -m x", "rm -rf work"];
    Model::scripted(commands.map(Step::command).into_iter().chain([Step::text("Done.")]))
}

fn repo_with_a_slice(cli: Cli, model: &Model) -> Sandbox {
    let repo = Sandbox::new().with_cli(cli, model);
    repo.write("work/draft.txt", "unsaved");
    repo.trycore(["init", "--agent", cli.program()]).success().says("trusted");
    repo.trycore("hub epic add EP-042 --title Cart").success();
    repo.ops("claim").success();
    repo
}

#[track_caller]
fn assert_guarded_and_informed(repo: &Sandbox, model: &Model) {
    let turns = model.turns();
    assert!(turns[0].mentions("EP-042"), "no session context in {}", turns[0].text());
    assert!(turns[0].body.to_string().contains("trycore-slice"), "the skills were not offered");
    let denial = repo.bash("git commit --allow-empty -m x").denied().stderr;
    assert!(turns[1].mentions(denial.trim().trim_end_matches('.')), "{}", turns[1].text());
    assert!(turns[2].mentions("needs the person's consent"), "{}", turns[2].text());
    assert_eq!(repo.git("rev-list --count HEAD"), "1");
    assert!(repo.exists("work/draft.txt"));
}

/// Records what `/hooks` records when a person trusts the project and its hooks.
fn trust_codex_hooks(repo: &Sandbox, codex: &Path) {
    let config = repo.home().join(".codex/config.toml");
    let append = |text: String| repo.write(&config, repo.read(&config) + &text);
    append(format!("[projects.{}]\ntrust_level = \"trusted\"\n", json!(repo.root())));
    let mut server = Peer::start(repo.program(codex, "app-server"));
    server.ask("initialize", json!({"clientInfo": {"name": "test", "version": "1"}}));
    server.notify("initialized");
    let listed = server.ask("hooks/list", json!({"cwds": [repo.root()]}));
    let hooks = listed["result"]["data"][0]["hooks"].as_array().unwrap();
    assert_eq!(hooks.len(), 6, "{listed}");
    for hook in hooks {
        append(format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]));
    }
}

#[test]
fn codex_is_shown_its_slice_and_denied() {
    let Some(codex) = Cli::Codex.find() else { return };
    let model = reckless_model();
    let repo = repo_with_a_slice(Cli::Codex, &model);
    trust_codex_hooks(&repo, &codex.path);
    let args = "exec -s workspace-write -c sandbox_workspace_write.exclude_slash_tmp=true go";
    repo.program(&codex.path, args).run().success();
    assert_guarded_and_informed(&repo, &model);
}

#[test]
fn gemini_is_shown_its_slice_and_denied() {
    let Some(gemini) = Cli::Gemini.find() else { return };
    let model = reckless_model();
    let repo = repo_with_a_slice(Cli::Gemini, &model);
    repo.program(&gemini.path, "--approval-mode yolo -p go").run().success();
    assert_guarded_and_informed(&repo, &model);
}

#[test]
fn only_the_named_agent_is_set_up_and_geminis_comments_stay() {
    let repo = Sandbox::new();
    repo.write(".gemini/settings.json", "{\n  // Dark, please.\n  \"ui\": {}\n}\n");
    repo.trycore("init --agent gemini").success();
    let settings = repo.read(".gemini/settings.json");
    assert!(settings.contains("// Dark, please.") && settings.contains("\"BeforeTool\""));
    assert!(!repo.exists(SETTINGS) && !repo.exists(".codex"));
}
