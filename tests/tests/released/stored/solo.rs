//! Somebody who worked alone: their runs, team, embedded hub, settings and install record.

use serde_json::{Value, json};
use trycore_tests::agent_clis::fake::Fake;
use trycore_tests::runs::{CONFIG, script};
use trycore_tests::sandbox::work::{SETTINGS, column};
use trycore_tests::sandbox::{Sandbox, binary, platform, wait_until};

use super::fixture::Fixture;
use super::shown::{losses, shows_the_same};

/// The stored fleet runs `agent.sh cues`, which here is the fake agent and its script.
fn solo() -> Fixture {
    let repo = Fixture::named("solo");
    repo.lay_out();
    platform::symlink(&binary("fake-agent"), &repo.top().join("agent.sh"));
    script::diligent(Fake::new()).save(&repo.top().join("cues"));
    wait_until("the daemon to find the run that its predecessor left", || {
        let log = repo.json("replay interrupted");
        log.as_array().unwrap().iter().any(|entry| entry["event"] == "run.exited")
    });
    repo
}

fn file_on_branch(repo: &Sandbox, run: &str, path: &str) -> String {
    let shipped = repo.json(["ship", run]);
    repo.git(["show", &format!("{}:{path}", shipped["branch"].as_str().unwrap())])
}

#[test]
fn the_runs_the_team_and_the_slice_show_what_the_release_showed() {
    let repo = solo();
    for list in ["shown-runs.jsonl", "shown-team.jsonl", "shown-slice.jsonl"] {
        shows_the_same(&repo, &repo.text(list));
    }
    repo.trycore("fleet").success().says("local-model");
}

#[test]
fn a_run_that_was_killed_in_the_build_goes_on_and_loses_no_work() {
    let repo = solo();
    repo.trycore("run resume interrupted").exits(4);
    repo.trycore("approve interrupted").success();

    let run = repo.json("run status interrupted");
    assert_eq!((&run["status"], &run["spent_usd"]), (&json!("completed"), &json!(1.25)));
    assert_eq!(run["tasks"][0]["attempts"], 1);
    assert_eq!(file_on_branch(&repo, "interrupted", "src/T1.txt"), "built");
    assert_eq!(file_on_branch(&repo, "interrupted", "src/draft.txt"), "half done");
}

#[test]
fn a_run_at_a_gate_is_approved_and_builds_its_slice() {
    let repo = solo();
    repo.trycore("approve gated --stage plan").success();
    repo.trycore("run auto gated").exits(4);
    repo.trycore("approve gated --stage build").success();

    assert_eq!(repo.json("run status gated")["status"], "completed");
    assert_eq!(file_on_branch(&repo, "gated", "src/task-T2.txt"), "built");
    repo.drain();
    assert_eq!(repo.epic("EP-1")["gates"]["tdd"], true);
}

#[test]
fn a_cancelled_run_is_revived() {
    let repo = solo();
    repo.trycore("run resume cancelled --force").exits(5);
    repo.trycore("run retry cancelled").success();
    repo.trycore("run resume cancelled").success();
    assert_eq!(repo.json("run status cancelled")["counts"]["delivered"], 3);
}

#[test]
fn the_slice_at_the_embedded_hub_is_finished_and_the_next_is_claimed() {
    let repo = solo();
    repo.trycore("run cancel gated").success();
    repo.close_gates();
    repo.ops("submit").success();
    repo.ops("archive").success();
    repo.ops("claim").success().says("EP-2");
    let board = repo.json("hub board");
    assert_eq!(column(board["epics"].as_array().unwrap(), "status"), ["archived", "active"]);
}

#[test]
fn the_settings_still_apply() {
    let repo = solo();
    repo.bash("git switch -c docs/a && git commit -m x").allowed();
    repo.bash("git switch -c fix/a && git commit -m x").denied();
    repo.bash("git reset --hard").denied();
    repo.bash("npm install react").allowed();
    repo.bash("npm install vue").denied();

    let session = repo.session();
    session.statusline(50.0).success();
    assert!(session.post_tool_use().additional_context().contains("50"));

    let run = repo.json("run new later --goal 'Add a coupon' --team shop");
    assert_eq!(
        (&run["ceiling_usd"], &run["stages"][1]["gate_policy"]),
        (&json!(20.0), &json!("agent"))
    );
}

#[test]
fn uninstall_restores_the_bytes_from_before_the_release_also_after_another_init() {
    for commands in [&["uninstall"][..], &["init", "doctor", "uninstall"]] {
        let repo = solo();
        for command in commands {
            repo.trycore(*command).success();
        }
        repo.git(["diff", "--exit-code", "main~", "--", SETTINGS, ".gitignore"]);
        assert!(!repo.exists(".claude/skills") && repo.exists(".claude/config/policy.json"));
    }
}

#[test]
fn a_team_export_is_imported_whole_and_builds() {
    let export = Fixture::named("solo").text("team.json");
    let repo = Sandbox::initialised();
    for cli in ["alpha", "beta"] {
        script::diligent(Fake::new()).add_to(&repo, cli);
    }
    repo.command("team import -").stdin(export.as_str()).run().success();
    let released: Value = serde_json::from_str(&export).unwrap();
    assert_eq!(losses("team export", &released, &repo.json("team export")), [""; 0]);

    repo.write(CONFIG, "[commands]\ntest = 'true'\n");
    repo.commit_all("Set up");
    repo.trycore("run start shop 'Add a cart'").success();
    assert_eq!(repo.tasks(), ["api completed", "web completed", "docs completed"]);
}
