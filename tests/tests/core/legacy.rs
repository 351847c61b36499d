//! Legacy mode: everything works from `build-state.json`, and there is no hub.

use std::fs;

use serde_json::{Value, json};
use trycore_tests::fake_hub::{Dialect, Enrolled};
use trycore_tests::sandbox::work::{BUILD_CONFIG, BUILD_STATE};
use trycore_tests::sandbox::{Sandbox, fixture};

use crate::nudges::shown;

const BRANCH: &str = "feature/ep-evo-004-cupones";

fn sample() -> String {
    fs::read_to_string(fixture("state/build-state.json")).unwrap()
}

fn legacy() -> Sandbox {
    let repo = Sandbox::new();
    repo.git(["checkout", "-q", "-b", BRANCH]);
    repo.write(BUILD_STATE, sample());
    repo.trycore("init --mode legacy").success();
    repo
}

fn slice(repo: &Sandbox) -> Value {
    repo.read_json(BUILD_STATE)["active_slice"].take()
}

#[test]
fn ops_that_need_a_hub_are_rc_3() {
    let repo = legacy();
    assert_eq!(repo.ops("mode").success().stdout.trim(), "legacy");
    let refused = [
        "claim",
        "gate tdd pass --evidence ok",
        "phase refactor",
        "submit",
        "archive",
        "escalate stuck",
        "fact project-kind brownfield",
        "fact scaffold-confirmed",
        "propose-asset --type-key k --path p --content-file README.md",
        "release verdict v1 smell pass",
        "release front-integration f1 --merge-status merged",
    ];
    for op in refused {
        repo.ops(op).exits(3).says("LEGACY:");
    }
    for op in ["status", "sync", "release close-hint v1"] {
        repo.ops(op).success();
    }
    repo.ops("next-step").success().says("web→api");
    assert_eq!(repo.read(BUILD_STATE), sample());
}

#[test]
fn a_repository_switched_back_to_legacy_leaves_its_hub_alone() {
    let team = Enrolled::idle(Dialect::Live);
    team.trycore("stop").success();
    team.edit_json(BUILD_CONFIG, |config| config["runtime"]["mode"] = json!("legacy"));
    team.write(BUILD_STATE, sample());
    let before = team.hub.requests().len();
    team.session_start("startup").success().says("EP-EVO-004");
    team.note("local");
    team.ops("sync").success();
    team.refresh();
    team.stop_hook().success();
    team.trycore("stop").success();
    assert_eq!(team.hub.requests().len(), before);
    assert_eq!(team.env("TRYCORE_RUNTIME_MODE", "dual").ops("mode").stdout.trim(), "dual");
}

#[test]
fn a_write_keeps_unknown_keys_their_order_and_accents() {
    let repo = legacy();
    repo.note("Cupón añadido");
    let mut state = repo.read_json(BUILD_STATE);
    let entry = state["active_slice"]["progress_log"].as_array_mut().unwrap().pop().unwrap();
    assert_eq!(entry["note"], "Cupón añadido");
    assert!(entry["at"].is_string() && entry["by"].is_string());
    for stamp in ["updated_at", "updated_by"] {
        let original: Value = serde_json::from_str(&sample()).unwrap();
        state["active_slice"][stamp] = original["active_slice"][stamp].clone();
    }
    assert_eq!(format!("{state:#}"), sample().replace('\r', "").trim_end());
    assert!(repo.read(BUILD_STATE).contains("\"Cupones de envío\",\r\n"));
}

#[test]
fn wiring_and_checkpoints_go_to_the_file() {
    let repo = legacy();
    repo.ops("wiring update web→api passing --evidence 'curl ok'").success();
    repo.ops("wiring update new-item failing --kind hu_ac").success();
    let checklist = slice(&repo)["wiring_checklist"].take();
    assert_eq!([&checklist[2]["status"], &checklist[2]["ref"]], ["passing", "POST /cupones"]);
    assert_eq!([&checklist[3]["id"], &checklist[3]["status"]], ["new-item", "failing"]);

    repo.command("ops wiring seed --file -").stdin(r#"[{"item_id": "only"}]"#).run().success();
    let checklist = slice(&repo)["wiring_checklist"].take();
    assert_eq!((&checklist[0]["id"], checklist.get(1)), (&json!("only"), None));

    repo.ops("checkpoint --note 'next: the form'").success();
    let continuity = slice(&repo)["session_continuity"].take();
    assert!(continuity["last_session"].as_str().unwrap().starts_with(&format!("{BRANCH}@")));

    repo.edit_json(BUILD_STATE, |state| state["active_slice"] = json!(null));
    repo.ops("progress x").exits(4);
}

#[test]
fn an_agents_edit_between_writes_is_kept() {
    let repo = legacy();
    for round in 0..5 {
        repo.note("ours");
        repo.edit_json(BUILD_STATE, |state| state["active_slice"]["notes"] = json!(round));
        repo.note("ours");
        assert_eq!(slice(&repo)["notes"], round);
    }
    assert_eq!(slice(&repo)["progress_log"].as_array().unwrap().len(), 12);
}

#[test]
fn a_file_saved_on_windows_is_read_and_a_broken_one_is_never_overwritten() {
    let repo = legacy();
    repo.write(BUILD_STATE, format!("\u{feff}{}", sample().replace('\n', "\r\n")));
    repo.session_start("startup").success().says("EP-EVO-004");

    let broken = sample().replacen("true,", "true,,", 1);
    repo.write(BUILD_STATE, &broken);
    repo.ops("progress x").exits(1).says("build-state.json").says("line 5");
    repo.session_start("startup").success().says("build-state.json").says("line 5");
    assert_eq!(repo.read(BUILD_STATE), broken);
}

#[test]
fn session_start_shows_the_slice_and_reopens_wiring_that_has_no_evidence() {
    let repo = legacy();
    let start = repo.session_start("startup").success().lacks("HU-018-AC1");
    for text in ["EP-EVO-004", "HU-018", "green", "tdd", "HU-018-AC2", "web→api", "EP-EVO-004-b"]
    {
        assert!(start.stdout.contains(text), "no {text}\n{start}");
    }
    assert_eq!(slice(&repo)["wiring_checklist"][1]["status"], "failing");

    repo.git("checkout -q -b fix/typo");
    repo.session_start("startup").success().mentions(&["paused"]);
    assert_eq!(slice(&repo)["branch_drift"], "fix/typo");
    repo.git(["checkout", "-q", BRANCH]);
    repo.session_start("startup").success();
    assert_eq!(slice(&repo).get("branch_drift"), None);
}

#[test]
fn the_guards_read_the_file_and_let_it_be_edited() {
    let repo = legacy();
    repo.write_tool("src/a.ts", "").allowed();
    repo.edit_json(BUILD_STATE, |state| state["active_slice"]["gates"]["fidelity"] = json!(false));
    repo.write_tool("src/a.ts", "").denied().mentions(&["design"]);
    repo.edit_json(BUILD_STATE, |state| state["scaffold"]["confirmed"] = json!(false));
    repo.write_tool("src/a.ts", "").denied().mentions(&["scaffold"]);
    repo.write_tool(BUILD_STATE, &sample()).allowed();
}

#[test]
fn the_monitor_writes_one_handoff_to_the_file() {
    let repo = legacy();
    let agent = repo.session();
    for remaining in [20.0, 15.0] {
        agent.statusline(remaining).success().lacks("⚠ stale");
        agent.post_tool_use().success();
    }
    let slice = slice(&repo);
    let continuity = &slice["session_continuity"];
    assert_eq!(continuity["critical_recorded"], true);
    assert!(continuity["stopped_at"].as_str().unwrap().contains("20%"), "{continuity}");
    assert!(continuity["resume_hint"].as_str().unwrap().contains("web→api"), "{continuity}");
    assert_eq!(slice["progress_log"].as_array().unwrap().len(), 3);
}

#[test]
fn nudges_are_worked_out_from_the_file() {
    let repo = legacy();
    let message = shown(&repo);
    for text in ["journey_smoke", "reflect", "EP-001", "EP-002"] {
        assert!(message.contains(text), "no {text} in {message}");
    }
    assert_eq!(shown(&repo), "");
}
