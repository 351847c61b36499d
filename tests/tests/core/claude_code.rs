//! The real Claude Code, driven by a scripted model, in a repository after only `trycore init`.

use std::time::Duration;

use serde_json::Value;
use trycore_tests::agent_clis::Cli;
use trycore_tests::models::{Model, Step};
use trycore_tests::sandbox::Sandbox;
use trycore_tests::sandbox::work::USUAL_GATES;

fn with_an_epic() -> Sandbox {
    let repo = Sandbox::initialised();
    repo.add_epic("EP-001");
    repo
}

/// Runs one session in which the model types `commands`, and returns the model and the stream.
/// None if Claude Code is not installed.
fn session(repo: &Sandbox, commands: &[&str]) -> Option<(Model, Vec<Value>)> {
    let claude = Cli::Claude.find()?;
    let steps = commands.iter().map(|command| Step::command(*command));
    let model = Model::scripted(steps.chain([Step::text("Done.").repeating()]));
    let variables = Cli::Claude.point_at(&model, &repo.home());
    let base = repo.env("CLAUDE_CODE_TMPDIR", repo.top().join("tmp"));
    let agent = variables.iter().fold(base, |agent, (name, value)| agent.env(name, value));

    let args = "-p go --output-format stream-json --verbose --allowedTools Bash";
    let output =
        agent.program(claude.path, args).deadline(Duration::from_secs(300)).run().success();
    assert_eq!(model.turns().len(), commands.len() + 1, "a Stop hook forced a turn\n{output}");
    Some((model, output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()))
}

/// The text of each tool call that failed or was denied.
fn failures(stream: &[Value]) -> Vec<String> {
    let blocks = stream.iter().filter_map(|event| event["message"]["content"].as_array()).flatten();
    blocks.filter(|block| block["is_error"] == true).map(|b| b["content"].to_string()).collect()
}

#[test]
fn it_takes_a_slice_from_claim_to_archive_over_two_sessions() {
    let repo = with_an_epic();
    let begin = ["trycore ops claim", "git checkout -b feature/ep-001"];
    let Some((model, stream)) = session(&repo, &begin) else { return };
    assert_eq!(failures(&stream), [""; 0]);
    assert!(!model.turns()[0].mentions("EP-001 \"") && model.turns()[1].mentions("EP-001"));

    let gates = USUAL_GATES.map(|gate| format!("trycore ops gate {gate} pass --evidence 'ran it'"));
    let mut finish: Vec<&str> = gates.iter().map(String::as_str).collect();
    finish.extend([
        "echo card > pay.txt && git add -A && git commit -m 'Pay by card'",
        "trycore ops checkpoint --note 'cards work'",
        "trycore ops submit",
        "trycore ops archive",
    ]);
    let (model, stream) = session(&repo, &finish).unwrap();
    assert_eq!(failures(&stream), [""; 0]);
    let opening = model.turns().remove(0);
    assert!(["EP-001", "Pay by card", "journey_smoke"].iter().all(|text| opening.mentions(text)));

    let epic = repo.epic("EP-001");
    assert_eq!(epic["phase"], "archived", "{epic}");
    assert!(USUAL_GATES.iter().all(|gate| epic["gates"][gate] == true), "{epic}");
    assert!(repo.json("hub events").to_string().contains(&repo.git("rev-parse HEAD")));
}

#[test]
fn it_is_denied_a_commit_on_main_allowed_one_on_a_branch_and_not_looped_on_stop() {
    let repo = with_an_epic();
    let commands = [
        "trycore ops claim",
        "git commit --allow-empty -m 'On main'",
        "git checkout -b feature/ep-001",
        "git commit --allow-empty -m 'On a branch'",
    ];
    let Some((_, stream)) = session(&repo, &commands) else { return };
    let failures = failures(&stream);
    assert!(failures.len() == 1 && failures[0].contains("feature/"), "{failures:?}");
    assert_eq!(repo.git("log --format=%s"), "On a branch\nBegin");

    let is_nudge =
        |event: &&Value| event["type"] == "system" && event.to_string().contains("Stop says");
    let nudge = stream.iter().find(is_nudge).expect("a word to the person about open gates");
    assert!(nudge.to_string().contains("tdd"), "{nudge}");
}
