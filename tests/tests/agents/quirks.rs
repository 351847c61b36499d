//! What one real CLI would do differently under trycore than its user expects.

use serde_json::json;
use trycore_tests::agent_clis::Cli;
use trycore_tests::models::{Model, Step};
use trycore_tests::sandbox::Sandbox;

use crate::for_each_cli;
use crate::support::session;

for_each_cli!(a_linked_worktree_has_its_clones_trust_and_a_command_its_folder: gemini Gemini);
fn a_linked_worktree_has_its_clones_trust_and_a_command_its_folder(cli: Cli) {
    let call = json!({ "command": "git commit --allow-empty -m x", "dir_path": "inner" });
    let steps = [Step::tool("run_shell_command", call), Step::text("Done.").cached(900)];
    let model = Model::scripted(steps);
    let repo = Sandbox::initialised().with_cli(cli, &model);
    repo.write("GEMINI.md", "Say periwinkle.");
    repo.commit_all("Add instructions");
    let trusted = json!({ repo.root().to_str().unwrap(): "TRUST_FOLDER" });
    repo.write_json(repo.home().join(".gemini/trustedFolders.json"), &trusted);
    let linked = repo.worktree("task");
    // A commit is allowed on the worktree's branch, and not on the main branch of this one.
    repo.another_repo("task/inner");

    let turn = session(&linked, cli.id()).without_env("GEMINI_CLI_TRUST_WORKSPACE").run();
    assert!(model.turns()[0].body.to_string().contains("periwinkle"), "{turn}");
    // Its count of the input holds the cached tokens already.
    turn.success().says("denied by the guards").says("2000 tokens in");
}

for_each_cli!(it_reads_claude_md_where_there_is_no_agents_md: opencode OpenCode);
fn it_reads_claude_md_where_there_is_no_agents_md(cli: Cli) {
    let model = Model::scripted([Step::text("Done.")]);
    let repo = Sandbox::initialised().with_cli(cli, &model);
    repo.write("CLAUDE.md", "Say periwinkle.");
    session(&repo, cli.id()).run().success();
    assert!(model.turns()[0].mentions("periwinkle"));
}

for_each_cli!(a_profiles_key_beats_its_settings_and_it_schedules_nothing: claude Claude);
fn a_profiles_key_beats_its_settings_and_it_schedules_nothing(cli: Cli) {
    let job = json!({ "cron": "* * * * *", "prompt": "again", "durable": true });
    let model = Model::scripted([Step::tool("CronCreate", job), Step::text("Done.")]);
    let repo = Sandbox::initialised().with_cli(cli, &model).with_env("LOCAL_KEY", "sk-local");
    let settings = json!({ "env": { "ANTHROPIC_API_KEY": "sk-other" } });
    repo.write_json(repo.home().join(".claude/settings.json"), &settings);
    let profile = format!("claude-code local --base-url {} --key-env LOCAL_KEY", model.url());
    repo.trycore(format!("profile add {profile}")).success();

    session(&repo, cli.id()).args("--profile local").run().success();
    assert_eq!(model.turns()[0].key.as_deref(), Some("sk-local"));
    assert!(!repo.exists(".claude/scheduled_tasks.json"));
}

for_each_cli!(it_asks_about_a_line_that_has_no_command: opencode OpenCode);
fn it_asks_about_a_line_that_has_no_command(cli: Cli) {
    let lines = ["> README.md", "cd . > README.md", "env > seen.txt"];
    let model = Model::scripted(lines.map(Step::command).into_iter().chain([Step::text("Done.")]));
    let repo = Sandbox::initialised().with_cli(cli, &model);
    let before = repo.read("README.md");
    let turn = session(&repo, cli.id()).stdin("n\nn\ny\n").run().success();
    turn.says("run > README.md").says("run cd . > README.md").lacks(": ; ");
    assert_eq!(repo.read("README.md"), before);
    assert!(!repo.read("seen.txt").contains("\nnpm_config_fetch"));
    assert!(model.turns()[3].mentions("cd . > README.md") && !model.turns()[3].mentions(": ; "));
}
