//! What ops tell an agent that has the embedded hub and no harness.

use serde_json::json;
use trycore_tests::sandbox::Sandbox;

fn with_an_epic() -> Sandbox {
    let repo = Sandbox::initialised();
    repo.add_epic("EP-1");
    repo
}

#[test]
fn english_labels_come_before_the_spanish_ones() {
    let repo = with_an_epic();
    for (op, english, spanish) in
        [("claim", "\nopen gates: ", "\ngates abiertos: "), ("status", "\nqueue: ", "\nmodo: ")]
    {
        let printed = repo.ops(op).success().says(english).says(spanish).stdout;
        assert!(printed.find(english) < printed.find(spanish), "{printed}");
    }
}

#[test]
fn next_step_leads_through_red_and_green() {
    let repo = with_an_epic();
    repo.ops("claim").success();
    repo.pass("dor").success();
    repo.pass("coherence_link").success();
    repo.ops("next-step").says("ops phase red").says("ops phase green");
    repo.ops("phase red").success();
    repo.ops("next-step").says("Now, in phase red").says("ops phase green");

    repo.command("ops wiring seed --file -").stdin(r#"[{"id": "AC1"}]"#).run().success();
    repo.ops("phase green").success();
    repo.ops("next-step").says("Wire AC1").says("Now, in phase green").lacks("phase red");
}

#[test]
fn each_wiring_item_passes_by_the_command_that_next_step_gives() {
    let repo = with_an_epic();
    repo.ops("claim").success();
    let items = json!([
        {"id": "web  to api"}, {"item": "It posts"}, {"item": "It posts"}, {"item": "--dry-run works"},
    ]);
    repo.command("ops wiring seed --file -").stdin(items.to_string()).run().success();
    for name in ["'web  to api'", "'It posts'", "'It posts (3)'", "'dry-run works'"] {
        repo.drain();
        repo.ops("status").success();
        repo.ops("next-step").says(&format!("wiring update {name} passing"));
        repo.ops(format!("wiring update {name} passing --evidence seen")).success();
    }
    repo.ops("next-step").success().lacks("wiring update");
}

#[test]
fn every_op_takes_json_whether_or_not_it_succeeds() {
    let repo = with_an_epic();
    let refusal = repo.ops("progress --json early").exits(4).stderr_has("claim").json();
    assert_eq!((&refusal["ok"], &refusal["exit_code"]), (&json!(false), &json!(4)));
    repo.ops("claim").success();
    repo.write("wiring.json", r#"[{"id": "AC1"}]"#);
    for op in [
        "gate dor pass --evidence ready",
        "wiring seed --file wiring.json",
        "wiring update AC1 failing",
        "progress begun",
        "checkpoint",
        "fact harness-phase building",
        "sync",
        "register",
        "release close-hint 1.0",
        "release verdict 1.0 smell pass --evidence read",
    ] {
        let outcome = repo.json(format!("ops {op}"));
        assert!(outcome["ok"] == true && outcome["message"] != "", "{op}: {outcome}");
    }
    assert_eq!(repo.json("ops phase red")["slice"]["phase"], "red");
    assert_eq!(repo.ops("submit --json").exits(6).json()["exit_code"], 6);
    assert_eq!(repo.json("ops archive")["slice"], json!(null));
    let nothing = repo.ops("claim --json").exits(7).json();
    assert!(nothing["message"].as_str().unwrap().starts_with("NO_WORK"), "{nothing}");

    repo.write("adr.md", "We use SQLite.");
    let asset = "propose-asset --type-key arch.adr --path docs/adr.md --content-file adr.md";
    for op in [asset, "propose-epic --title Refunds"] {
        assert_eq!(repo.json(format!("ops {op}"))["status"], "PROPOSED");
    }
    repo.add_epic("EP-2");
    repo.ops("claim").success();
    assert_eq!(repo.json("ops escalate stuck")["slice"]["epic_code"], "EP-2");
}

#[test]
fn a_second_session_in_the_worktree_is_told_of_the_first() {
    let repo = with_an_epic();
    let first = repo.session();
    first.session_start("startup").success();
    for _ in 0..2 {
        first.ops("claim").success().lacks("Another session");
    }

    let second = repo.session();
    let told = format!("Another session (process {}) is working on EP-1", first.pid());
    assert!(second.session_start("startup").additional_context().contains(&told));
    second.ops("claim").success().stderr_has(&told);
    drop(first);
    second.ops("claim").success().lacks("Another session");
}
