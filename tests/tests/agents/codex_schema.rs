//! Our messages to Codex, against the schema that the installed Codex generates.

use std::collections::BTreeSet;
use std::path::Path;

use boon::{Compiler, Schemas};
use serde_json::{Value, json};
use trycore_tests::agent_clis::Cli;
use trycore_tests::models::{Model, Step};
use trycore_tests::sandbox::{Sandbox, platform};

use crate::support::{await_output, press_ctrl_c, session};

/// Codex ignores a parameter that it does not know, so here such a one fails.
fn check(folder: &Path, schema: &str, message: &Value) -> Result<(), String> {
    let text = std::fs::read_to_string(folder.join(format!("{schema}.json"))).unwrap();
    let mut schema: Value = serde_json::from_str(&text).unwrap();
    let definitions = schema.get_mut("definitions").and_then(Value::as_object_mut);
    for (name, definition) in definitions.into_iter().flatten() {
        if name.ends_with("Params") || name.ends_with("Capabilities") {
            definition["additionalProperties"] = json!(definition["properties"].is_null());
        }
    }
    let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
    compiler.add_resource("urn:codex", schema).unwrap();
    let index = compiler.compile("urn:codex", &mut schemas).unwrap();
    schemas.validate(message, index).map_err(|error| format!("{message}: {error:#}"))
}

#[test]
fn every_message_that_we_send_fits_it() {
    let Some(codex) = Cli::Codex.find() else { return };
    let model = Model::scripted([
        Step::command("touch a"),
        Step::write("b", "b\n"),
        Step::text("Done."),
        Step::text("Counting ").stalling(),
    ]);
    let repo = Sandbox::initialised().with_cli(Cli::Codex, &model);
    let [schemas, sent, bin] = ["schemas", "sent.jsonl", "bin"].map(|name| repo.top().join(name));
    let generate = repo.program(&codex.path, "app-server generate-json-schema --out");
    generate.args([schemas.to_str().unwrap()]).run().success();
    let tap = repo.write(bin.join("codex"), "#!/bin/sh\ntee -a \"$SENT\" | \"$CODEX\" \"$@\"\n");
    platform::set_mode(&tap, 0o755);
    let path = format!("{}:{}", bin.display(), repo.environment()["PATH"].display());
    let tapped = repo.env("PATH", path).env("SENT", &sent).env("CODEX", &codex.path);

    let first = session(&tapped, "codex-cli").args("--json").stdin("y\nn\n").run().success().json();
    let resume = format!("--model other --resume {}", first["session"]["session_id"]);
    let mut second = session(&tapped, "codex-cli").args(resume).spawn();
    await_output(&mut second, "Counting");
    press_ctrl_c(second.pid());
    second.wait().exits(13);

    let mut seen = BTreeSet::new();
    for line in repo.read(&sent).lines() {
        let message: Value = serde_json::from_str(line).unwrap();
        let result = &message["result"];
        let fits = match (message["method"].is_string(), message["id"].is_null()) {
            (true, true) => check(&schemas, "ClientNotification", &message),
            (true, false) => check(&schemas, "ClientRequest", &message),
            (false, _) => check(&schemas, "CommandExecutionRequestApprovalResponse", result)
                .and(check(&schemas, "FileChangeRequestApprovalResponse", result)),
        };
        fits.unwrap();
        seen.extend(message["method"].as_str().or(result["decision"].as_str()).map(str::to_owned));
    }
    let expected = "accept account/read config/read decline initialize initialized \
                    thread/resume thread/start turn/interrupt turn/start";
    assert_eq!(Vec::from_iter(seen).join(" "), expected);
    let misspelt =
        json!({ "id": 1, "method": "thread/start", "params": { "sandbx": "read-only" } });
    assert!(check(&schemas, "ClientRequest", &misspelt).is_err());
}
