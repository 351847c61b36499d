//! `trycore mcp`.

use serde_json::{Value, json};
use trycore_tests::agent_clis::Cli;
use trycore_tests::fake_hub::{Dialect, FakeHub};
use trycore_tests::models::{Model, Step};
use trycore_tests::sandbox::{Repo, Sandbox};

use crate::support::Peer;

fn connect(repo: &Repo) -> Peer {
    let mut server = Peer::start(repo.command("mcp"));
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    assert_eq!(server.ask("initialize", hello)["result"]["serverInfo"]["name"], "trycore");
    server.notify("notifications/initialized");
    server
}

/// The tool's text, as an error if it failed.
fn call(server: &mut Peer, tool: &str, arguments: Value) -> Result<String, String> {
    let result = &server.ask("tools/call", json!({"name": tool, "arguments": arguments}))["result"];
    let text = result["content"][0]["text"].as_str().unwrap().to_owned();
    if result["isError"] == true { Err(text) } else { Ok(text) }
}

#[test]
fn every_tool_reaches_its_op_and_none_is_a_persons_verb() {
    let (repo, hub) = (Sandbox::new(), FakeHub::start(Dialect::Live));
    hub.add_epic("EP-001");
    hub.add_epic("EP-002");
    hub.enrol(&repo);
    repo.trycore("stop").success();
    let pass = |gate| ("gate", json!({"gate": gate, "verdict": "pass", "evidence": "ran"}));
    let calls = [
        ("mode", json!({})),
        ("sync", json!({})),
        ("claim", json!({})),
        ("status", json!({})),
        ("next_step", json!({})),
        ("wiring_seed", json!({"items": [{"item_id": "a", "kind": "hu_ac", "ref": "HU-1"}]})),
        ("wiring_update", json!({"item_id": "a", "status": "passing", "evidence": "ran"})),
        ("progress", json!({"note": "--file=README.md"})),
        ("checkpoint", json!({"note": "half"})),
        ("fact", json!({"name": "foundation", "value": "true"})),
        ("fact", json!({"name": "project-kind", "value": "brownfield"})),
        ("propose_asset", json!({"type_key": "arch.adr", "path": "docs/1.md", "content": "x"})),
        ("release_verdict", json!({"line": "R1", "gate": "ux", "verdict": "na"})),
        pass("wiring_verified"),
        pass("dod"),
        ("phase", json!({"to": "pr"})),
        ("submit", json!({"pr_url": "https://example.com/1"})),
        ("archive", json!({})),
        ("claim", json!({})),
        ("escalate", json!({"reason": "stuck", "gate": "dor"})),
    ];
    let mut server = connect(&repo);
    for (tool, arguments) in &calls {
        call(&mut server, tool, arguments.clone()).unwrap_or_else(|text| panic!("{tool}: {text}"));
    }
    repo.drain();
    assert_eq!(hub.with_slice("EP-001", |slice| slice.phase.clone()), "archived");
    assert_eq!(hub.notes(), ["--file=README.md"]);
    assert_eq!(hub.payloads("slice_escalated").len(), 1);

    for tool in server.ask("tools/list", json!({}))["result"]["tools"].as_array().unwrap() {
        let mut known =
            calls.iter().map(|(name, _)| *name).chain(["propose_epic", "verify", "done"]);
        assert!(known.any(|name| tool["name"] == name), "unexpected tool {tool}");
        assert_eq!(tool["inputSchema"]["type"], "object");
        let only_reads = ["status", "mode", "next_step"].iter().any(|name| tool["name"] == *name);
        assert_eq!(tool["annotations"]["readOnlyHint"], only_reads, "{tool}");
    }
}

#[test]
fn an_agent_takes_a_named_epic_and_proposes_another_through_it() {
    let repo = Sandbox::initialised();
    repo.add_epic("A");
    repo.trycore("hub epic add B --title t --depends-on A").success();
    let mut server = connect(&repo);
    assert!(call(&mut server, "claim", json!({"epic": "B"})).unwrap_err().contains("needs A"));
    call(&mut server, "claim", json!({"epic": "A"})).unwrap();
    call(&mut server, "propose_epic", json!({"title": "Refunds", "depends_on": ["A"]})).unwrap();
    repo.trycore("hub inbox").says("Refunds");
    repo.trycore("hub board").lacks("Refunds");
}

#[test]
fn a_slice_is_verified_and_finished_through_it_at_a_hub_that_is_not_ours() {
    let (repo, hub) = (Sandbox::new(), FakeHub::start(Dialect::Live));
    hub.add_epic("EP-001");
    hub.enrol(&repo);
    repo.write(".trycore/config.toml", "[commands]\ntest = 'git grep Shop README.md'\n");
    repo.commit_all("Declare the test");
    repo.git("switch -q -c feature/ep-001");
    let mut server = connect(&repo);
    call(&mut server, "claim", json!({})).unwrap();
    repo.write("README.md", "");
    assert!(call(&mut server, "verify", json!({})).unwrap_err().contains("exit code 6"));
    repo.write("README.md", "# Shop, by card\n");
    repo.commit_all("Mention cards");
    call(&mut server, "done", json!({"summary": "Mentions cards"})).unwrap();
    repo.drain();
    assert_eq!(hub.with_slice("EP-001", |slice| slice.phase.clone()), "archived");
    assert_eq!(repo.rejected(), Vec::<Value>::new());
}

#[test]
fn refusals_and_wrong_arguments_come_back_as_text_that_the_model_can_act_on() {
    let repo = Sandbox::initialised();
    let mut server = connect(&repo);
    assert!(call(&mut server, "claim", json!({})).unwrap().contains("NO_WORK"));
    assert!(call(&mut server, "submit", json!({})).unwrap_err().contains("exit code 4"));
    assert!(call(&mut server, "gate", json!({"gate": "tdd"})).unwrap_err().contains("verdict"));
    call(&mut server, "fact", json!({"name": "scaffold-confirmed", "value": "true"})).unwrap_err();
    assert_eq!(server.ask("tools/call", json!({"name": "uninstall"}))["error"]["code"], -32602);
}

#[test]
fn in_a_clone_that_is_not_set_up_a_tool_says_so() {
    let repo = Sandbox::new();
    assert!(call(&mut connect(&repo), "claim", json!({})).unwrap_err().contains("trycore init"));
    assert!(!repo.exists(".git/trycore"));
}

#[test]
fn claude_code_claims_and_closes_a_gate_through_it() {
    let Some(claude) = Cli::Claude.find() else { return };
    let verdict = json!({"gate": "dor", "verdict": "pass", "evidence": "ready"});
    let model = Model::scripted([
        Step::tool("mcp__trycore__claim", json!({})),
        Step::tool("mcp__trycore__gate", verdict),
        Step::text("Done."),
    ]);
    let repo = Sandbox::initialised().with_cli(Cli::Claude, &model);
    repo.trycore("hub epic add EP-001 --title Cart").success();
    repo.program(&claude.path, "mcp add trycore -- trycore mcp").run().success();

    repo.program(&claude.path, "-p go --allowedTools mcp__trycore").run().success();
    assert!(model.turns()[1].mentions("EP-001"));
    assert_eq!(repo.status()["slice"]["gates"]["dor"], true);
}

#[cfg(target_os = "linux")]
#[test]
fn codex_is_sent_from_its_sandbox_to_the_tools_and_needs_no_approval_for_them() {
    let Some(codex) = Cli::Codex.find() else { return };
    let repo = Sandbox::initialised();
    let verdict = json!({"gate": "dor", "verdict": "pass", "evidence": "ready"});
    let model = Model::scripted([
        Step::command(format!("{} ops claim", repo.shim().display())),
        Step::tool("mcp__trycore__claim", json!({})),
        Step::tool("mcp__trycore__gate", verdict),
        Step::text("Done."),
    ]);
    let repo = repo.with_cli(Cli::Codex, &model);
    repo.trycore("hub epic add EP-001 --title Cart").success();
    let sockets = format!("TRYCORE_RUNTIME_DIR={}", repo.runtime_dir().display());
    let add = repo.program(&codex.path, ["mcp", "add", "trycore", "--env", &sockets]);
    add.args("-- trycore mcp").run().success();

    let output = repo.program(&codex.path, "exec -s workspace-write go").run().success();
    assert!(model.turns()[1].mentions("codex mcp add trycore"), "{output}");
    assert_eq!(repo.status()["slice"]["gates"]["dor"], true, "{output}");
}
