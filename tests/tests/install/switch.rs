//! A repository that uses the harness switches with one command, and back.

use serde_json::{Value, json};
use trycore_tests::agent_clis::Cli;
use trycore_tests::fake_hub::{Dialect, FakeHub};
use trycore_tests::models::{Model, Step};
use trycore_tests::sandbox::{Repo, Sandbox, files_under, wait_until};

use crate::harness::{self, EPIC, STATE, queue, queued, script, script_path};
use crate::support::*;

fn slice_ops(repo: &Repo, args: &str) {
    script(repo, "slice-ops", args).success().lacks("old slice-ops");
}

fn ids(events: &[Value]) -> Vec<&str> {
    events.iter().map(|event| event["client_event_id"].as_str().unwrap()).collect()
}

/// Switches, lets `work` use the old script paths, and switches back.
fn there_and_back(repo: &Sandbox, mode: &str, work: impl FnOnce()) {
    let before = snapshot(repo.root());
    assert_eq!(repo.json("init")["mode"], mode);
    assert_eq!(script(repo, "slice-ops", "mode").stdout.trim(), mode);
    let changed = repo.git("status --porcelain");
    assert!(changed.lines().all(|line| line.contains(".claude/hooks/build/")), "{changed}");
    work();

    repo.trycore("uninstall").success();
    assert_eq!(snapshot(repo.root()), before);
    script(repo, "slice-ops", "status").says("old slice-ops status");
}

#[test]
fn a_legacy_repo_works_from_its_state_file_and_gets_its_queue_back() {
    let repo = harness::repo_in("legacy");
    let note =
        json!({"type": "progress_note_recorded", "slice_id": "s1", "payload": {"note": "old"}});
    let waiting = queue(&repo, 1, note);
    let history = repo.read_json(STATE)["history"].clone();

    there_and_back(&repo, "legacy", || {
        repo.git("checkout -qb feature/ep-evo-004-cupones");
        assert!(repo.session_start("startup").text().contains(EPIC));
        slice_ops(&repo, "next-step");
        slice_ops(&repo, "progress 'two words'");
        slice_ops(&repo, "wiring update coupon passing --evidence ran");
        script(&repo, "slice-ops", "claim").exits(3).says("LEGACY");
    });

    let state = repo.read_json(STATE);
    let log = state["active_slice"]["progress_log"].as_array().unwrap();
    assert!(log.iter().any(|entry| entry["note"] == "two words"));
    assert_eq!(state["history"], history);
    assert_eq!(ids(&queued(&repo)), [waiting]);
}

#[test]
fn a_dual_repo_mirrors_and_gets_back_what_the_hub_missed() {
    let (repo, hub) = (harness::repo_in("dual"), FakeHub::start(Dialect::Live));
    hub.add_epic(EPIC);
    let token = harness::enrol(&repo, &hub);
    let fact = json!({"fact": "project_kind", "value": "brownfield", "source": "AGENT"});
    let old = queue(&repo, 1, json!({"event_type": "project_fact_updated", "payload": fact}));

    there_and_back(&repo, "dual", || {
        slice_ops(&repo, "gate tdd pass --evidence ran");
        slice_ops(&repo, "progress mirrored");
        repo.drain();
        hub.go_offline();
        slice_ops(&repo, "progress missed");
    });

    assert_eq!(hub.applied()[0].id, Some(old));
    assert_eq!(hub.payloads("gate_verdict")[0]["gate"], "tdd");
    assert_eq!(hub.notes(), ["mirrored"]);
    assert_eq!(repo.read_json(CREDENTIALS)["project_token"], token);
    // The harness cannot send a mirror from its queue, so that one is set aside.
    assert!(queued(&repo).is_empty());
    let set_aside = files_under(&repo.path(harness::OUTBOX).join("rejected"));
    assert!(matches!(&set_aside[..], [one] if repo.read(one).contains("missed")), "{set_aside:?}");

    hub.heal();
    repo.init();
    repo.trycore("outbox retry").success();
    assert_eq!(hub.notes(), ["mirrored", "missed"]);
}

#[test]
fn a_runtime_repo_finishes_its_slice_and_gets_back_what_the_hub_missed() {
    let (repo, hub) = (harness::repo_in("runtime"), FakeHub::start(Dialect::Live));
    hub.add_epic("EP-001");
    hub.add_epic("EP-002");
    hub.with_slice("EP-001", |slice| slice.holder = Some("ada".into()));
    harness::enrol(&repo, &hub);
    let old = [
        ("verdict_reported", json!({"gate": "dor", "status": "pass", "evidence": "ready"})),
        (
            "checkpoint_created",
            json!({"branch": "feature/a", "commit_sha": "a1b2c3d", "note": "x"}),
        ),
        ("progress_note_recorded", json!({"note": "old", "by": "ada"})),
    ];
    let old = old.into_iter().zip(1..).map(|((kind, payload), number)| {
        Some(queue(
            &repo,
            number,
            json!({"type": kind, "slice_id": "slice-EP-001", "payload": payload}),
        ))
    });
    let old: Vec<_> = old.collect();

    there_and_back(&repo, "runtime", || {
        script(&repo, "context-sync", "").success().lacks("old context-sync");
        for gate in ["coherence_link", "tdd", "journey_smoke", "wiring_verified", "dod"] {
            slice_ops(&repo, &format!("gate {gate} pass --evidence ran"));
        }
        ["phase pr", "submit", "archive", "claim"].iter().for_each(|op| slice_ops(&repo, op));
        script(&repo, "release-ops", "verdict R1 security pass --evidence audit")
            .success()
            .lacks("old ");
        hub.go_offline();
        slice_ops(&repo, "progress missed");
        script(&repo, "slice-ops", "gate dor pass --evidence missed").exits(5);
    });

    let applied = hub.applied();
    assert_eq!(applied[..3].iter().map(|event| event.id.clone()).collect::<Vec<_>>(), old);
    assert!(applied.iter().all(|event| event.agent == "ada"));
    assert_eq!(hub.with_slice("EP-001", |slice| slice.phase.clone()), "archived");
    let handed_back = queued(&repo);
    let kinds: Vec<_> = handed_back.iter().map(|event| &event["type"]).collect();
    assert_eq!(kinds, ["progress_noted", "gate_verdict"]);

    hub.heal();
    repo.init();
    repo.drain();
    let delivered = hub.applied().split_off(applied.len());
    assert_eq!(
        delivered.iter().flat_map(|e| e.id.as_deref()).collect::<Vec<_>>(),
        ids(&handed_back)
    );
}

#[test]
fn only_what_trycore_serves_steps_aside() {
    let repo = harness::repo_in("legacy");
    repo.init();
    for name in harness::hook_scripts().chain(["heartbeat"]) {
        let is_served = !["lint-typecheck", "coherence-flag"].contains(&name);
        assert_eq!(script(&repo, name, "").success().stdout.is_empty(), is_served, "{name}");
    }
    script(&repo, "slice-ops", "graph-check --all").says("old slice-ops graph-check --all");
    repo.at(".claude/hooks/build").program("bash", "slice-ops.sh mode").run().says("legacy");
    let sourcing = format!(". {}; echo went on", script_path("heartbeat"));
    repo.program("bash", ["-c", &sourcing]).run().says("went on");

    let local = repo.read_json(LOCAL_SETTINGS);
    assert_eq!(hooks(&local, "PreToolUse"), ["trycore hook PreToolUse"]);
    assert_eq!(local["statusLine"]["command"], "trycore statusline");
}

#[test]
fn the_committed_scripts_go_on_as_before_wherever_trycore_does_not_run() {
    let repo = harness::repo_in("legacy");
    repo.init();
    repo.commit_all("Add the preambles");
    let not_set_up = repo.clone_repo("teammate");
    let [without_trycore, lost_trycore] =
        [&not_set_up, &repo].map(|r| r.env("PATH", "/usr/bin:/bin"));

    for clone in [&not_set_up, &without_trycore, &lost_trycore] {
        for name in harness::hook_scripts().chain(["slice-ops", "release-ops", "heartbeat"]) {
            assert_eq!(
                script(clone, name, "status").success().text(),
                format!("old {name} status\n")
            );
        }
    }
    assert!(!not_set_up.exists(".git/trycore"));
}

#[test]
fn team_replaces_the_served_entries_and_uninstall_brings_them_back() {
    let repo = harness::repo_in("legacy");
    let original = repo.read_json(SETTINGS);
    repo.init();
    repo.trycore("init --team").success();

    let settings = repo.read_json(SETTINGS);
    assert_eq!(
        hooks(&settings, "PreToolUse"),
        [harness::OTHER_TOOLS_GUARD, "trycore hook PreToolUse"]
    );
    let [lint, coherence] = ["lint-typecheck", "coherence-flag"].map(harness::command);
    assert_eq!(hooks(&settings, "PostToolUse"), [&lint, &coherence, "trycore hook PostToolUse"]);
    assert_eq!(settings["statusLine"]["command"], "trycore statusline");
    assert_eq!(hooks(&repo.read_json(LOCAL_SETTINGS), "Stop"), [""; 0]);

    repo.edit_json(SETTINGS, |settings| settings["model"] = json!("opus"));
    repo.trycore("uninstall").success();
    let restored = repo.read_json(SETTINGS);
    for event in ["SessionStart", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"] {
        assert_eq!(hooks(&restored, event), hooks(&original, event));
    }
    assert_eq!(
        (&restored["statusLine"], &restored["model"]),
        (&original["statusLine"], &json!("opus"))
    );
}

#[test]
fn a_repo_with_a_hub_asks_for_credentials_that_this_clone_lacks() {
    let repo = harness::repo_in("runtime");
    repo.trycore("init").exits(1).stderr_has("--runtime-url");
    assert_eq!(repo.git("status --porcelain"), "");
}

#[test]
fn changing_the_mode_keeps_the_other_settings() {
    let repo = harness::repo_in("legacy");
    repo.init();
    repo.trycore("init --mode dual").success();
    let config = json!({"boundaries": ["api"], "runtime": {"mode": "dual", "hub": "embedded"}});
    assert_eq!(repo.read_json(CONFIG), config);
    assert_eq!(repo.status()["mode"], "dual");
}

#[test]
fn a_running_heartbeat_leaves_and_another_process_with_its_pid_is_left_alone() {
    let repo = harness::repo_in("legacy");
    let sessions = ".claude/state/heartbeat-sessions.json";
    let beats =
        format!("#!/bin/bash\necho up\nwhile grep -q '[0-9]' {sessions}; do sleep 0.1; done\n");
    let heartbeat = write_program(&repo, script_path("heartbeat"), &beats);
    repo.write_json(sessions, &json!({"ppids": [std::process::id()]}));
    let mut heartbeat = repo.program(heartbeat, "--daemon").spawn();
    heartbeat.first_line();
    let mut bystander = repo.program("sleep", "600").spawn();

    repo.write(".claude/state/heartbeat.pid", bystander.pid().to_string());
    repo.init().lacks("still runs");
    assert!(!bystander.has_exited());

    repo.write(".claude/state/heartbeat.pid", format!("{}\n", heartbeat.pid()));
    repo.init().lacks("still runs");
    wait_until("the heartbeat to leave", || heartbeat.has_exited());
}

#[test]
fn a_worktree_is_guarded_by_the_main_clones_hooks_and_told_to_switch_its_scripts() {
    let repo = harness::repo_in("legacy");
    let worktree = repo.worktree("side");
    repo.init().stderr_has(worktree.root().to_str().unwrap());
    script(&worktree, "gitflow-guard", "").says("old gitflow-guard");

    worktree.init().lacks("beside trycore");
    script(&worktree, "gitflow-guard", "").silent();
    assert!(!worktree.exists(LOCAL_SETTINGS));

    let Some(claude) = Cli::Claude.find() else { return };
    let model = Model::scripted([Step::command("git push origin main"), Step::text("Done.")]);
    let repo = repo.with_cli(Cli::Claude, &model);
    repo.at(worktree.root()).program(claude.path, "-p go --allowedTools Bash").run().success();
    assert!(model.turns()[1].mentions("[trycore hook PreToolUse]"), "{}", model.turns()[1].text());
}
