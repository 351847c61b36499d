//! The Claude Code plugin in `packaging/plugin`.

use std::path::Path;

use serde_json::Value;
use trycore_tests::agent_clis::Cli;
use trycore_tests::models::{Model, Step};
use trycore_tests::sandbox::{Repo, Sandbox};

use crate::support::*;

#[test]
fn the_committed_plugin_is_the_one_that_this_build_makes() {
    let folder = Sandbox::empty();
    folder.trycore("generate plugin .").success();
    let remedy = "run `trycore generate plugin packaging/plugin`";
    assert!(snapshot(folder.root()) == snapshot(&packaging("plugin")), "{remedy}");
}

#[test]
fn claude_code_validates_and_installs_it() {
    let Some(claude) = Cli::Claude.find() else { return };
    let model = Model::scripted([]);
    let repo = Sandbox::new().with_cli(Cli::Claude, &model);
    let plugin = |verb: &str, what: &Path| {
        repo.program(&claude.path, format!("plugin {verb}"))
            .args([what.to_str().unwrap()])
            .run()
            .success()
    };
    plugin("validate --strict", &packaging("plugin"));
    plugin("validate --strict", &packaging(""));
    plugin("marketplace add", &packaging(""));
    plugin("install", Path::new("trycore@trycore"));
}

/// What each hook that did something answered, in a session that tries to commit on main.
fn answers(repo: &Repo, claude: &Path) -> Vec<String> {
    let flags =
        "-p go --allowedTools Bash --output-format stream-json --verbose --include-hook-events";
    let run =
        repo.program(claude, flags).args(["--plugin-dir", packaging("plugin").to_str().unwrap()]);
    let stream = run.run().success().stdout;
    let events = stream.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let acted = events.filter(|event| event["subtype"] == "hook_response" && event["output"] != "");
    acted.map(|event| event["hook_event"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_hook_acts_once_with_the_plugin_and_any_kind_of_init() {
    let Some(claude) = Cli::Claude.find() else { return };
    let model = Model::answering(|request| match request.tool_results() {
        0 => Step::command("git commit --allow-empty -m x"),
        _ => Step::text("Done."),
    });
    // In a subfolder Claude Code reads no shared settings, so there the plugin is alone.
    for (flags, folder) in [("", "."), ("--local", "."), ("", "sub"), ("--local", "sub")] {
        let repo = Sandbox::new().with_cli(Cli::Claude, &model);
        repo.write("sub/file", "");
        repo.trycore(format!("init {flags}")).success();
        let acted = answers(&repo.at(folder), &claude.path);
        assert_eq!(acted, ["SessionStart", "PreToolUse"], "init {flags}, started in {folder}");
        assert_eq!(repo.git("rev-list --count HEAD"), "1");
    }
}
