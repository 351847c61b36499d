//! The ops of a slice in runtime mode: what each sends, and its exit codes.

use serde_json::{Value, json};
use trycore_tests::fake_hub::{Dialect, Enrolled, Fault, Route};
use trycore_tests::sandbox::work::{USUAL_GATES, column};
use trycore_tests::sandbox::{Sandbox, skip};

const PHASES_TO_PR: [&str; 9] =
    ["change", "red", "green", "refactor", "smoke", "api", "data", "dod", "pr"];

#[test]
fn a_whole_slice_is_accepted_in_each_dialect() {
    for dialect in Dialect::ALL {
        let team = Enrolled::working(dialect);
        team.git("checkout -q -b feature/pay");
        let sha = team.commit_all("Pay by card");
        team.close_gates();
        team.ops("checkpoint --note 'cards work'").success();
        team.ops("submit --pr-url https://example.com/pr/1 --openspec-change pay").success();
        team.ops("archive --epic EP-001").success();
        team.drain();

        let verdict = |gate| json!({"gate": gate, "verdict": "PASS", "evidence": "12 tests pass"});
        assert_eq!(team.hub.payloads("gate_verdict"), USUAL_GATES.map(verdict));
        let checkpoint =
            json!({"branch": "feature/pay", "commit_sha": sha, "summary": "cards work"});
        assert_eq!(team.hub.payloads("checkpoint_recorded"), [checkpoint]);
        assert_eq!(column(&team.hub.payloads("phase_advanced"), "to"), PHASES_TO_PR);
        assert_eq!(team.hub.applied_types().last().unwrap(), "slice_archived");
        let own_routes = [Route::Verdict, Route::Checkpoint, Route::Submit];
        assert_eq!(own_routes.map(|route| team.hub.count(route)), [6, 1, 1]);
        assert_eq!(team.rejected(), Vec::<Value>::new());
        assert_eq!(team.status()["slice"], json!(null));
    }
}

#[test]
fn wiring_is_seeded_updated_and_shown_as_the_next_step() {
    for dialect in Dialect::ALL {
        let team = Enrolled::working(dialect);
        let items = json!([
            {"id": "AC1", "kind": "hu_ac", "ref": "HU-001#card", "status": "passing"},
            {"item_id": "web→api"},
        ]);
        team.write_json("wiring.json", &json!({"items": items}));
        team.ops("wiring seed --file wiring.json").success();
        team.ops("next-step").success().says("AC1");
        team.ops("wiring update AC1 passing --kind hu_ac --evidence 'ran it'").success();
        team.drain();
        team.refresh();
        team.ops("next-step").success().says("web→api");

        let seeded = json!({"items": [
            {"item_id": "AC1", "kind": "hu_ac", "ref": "HU-001#card"},
            {"item_id": "web→api", "kind": "", "ref": ""},
        ]});
        assert_eq!(team.hub.payloads("wiring_checklist_seeded"), [seeded]);
        let update = &team.hub.payloads("wiring_item_updated")[0];
        assert_eq!([&update["item_id"], &update["status"]], ["AC1", "passing"]);
        assert_eq!([&update["kind"], &update["evidence"]], ["hu_ac", "ran it"]);
    }
}

#[test]
fn a_wiring_file_may_be_a_bare_list_saved_on_windows_but_not_an_empty_one() {
    let team = Enrolled::working(Dialect::Live);
    team.write("wiring.json", "\u{feff}[\r\n{\"id\": \"AC1\"}\r\n]\r\n");
    team.ops("wiring seed --file wiring.json").success();
    team.command("ops wiring seed --file -").stdin(r#"[{"kind": "hu_ac"}]"#).run().exits(6);
    team.drain();
    assert_eq!(team.hub.applied_types(), ["wiring_checklist_seeded"]);
}

#[test]
fn progress_takes_text_a_file_or_stdin_and_keeps_it_as_written() {
    let team = Enrolled::working(Dialect::Live);
    let awkward = "año \"2\" $(date) `x` \\ '; DROP TABLE outbox; --\nsecond line";
    team.note(awkward);
    team.write("docs/note.txt", "from a file");
    team.at("docs").ops("progress --file note.txt").success();
    team.command("ops progress --file -").stdin("from stdin").run().success();
    team.drain();
    assert_eq!(team.hub.notes(), [awkward, "from a file", "from stdin"]);
}

#[test]
fn phase_sends_each_missing_step_once() {
    for dialect in Dialect::ALL {
        let team = Enrolled::working(dialect);
        team.ops("phase red").success();
        team.ops("phase red").success();
        team.drain();
        team.hub.go_offline();
        team.ops("phase green").success();
        team.ops("phase smoke").success();
        assert_eq!(team.status()["slice"]["phase"], "smoke");
        team.hub.heal();
        team.drain();
        assert_eq!(column(&team.hub.payloads("phase_advanced"), "to"), PHASES_TO_PR[..5]);
        assert_eq!(team.rejected(), Vec::<Value>::new());
    }
}

#[test]
fn an_escalation_carries_gate_and_phase_in_its_text() {
    let team = Enrolled::working(Dialect::Live);
    team.ops("escalate 'the sandbox bank is down' --gate tdd").success();
    team.drain();
    let cause = "[gate: tdd] [fase: dor] the sandbox bank is down";
    assert_eq!(team.hub.payloads("slice_escalated"), [json!({"cause": cause})]);
}

#[test]
fn facts_need_no_slice_and_a_persons_facts_are_refused() {
    let team = Enrolled::idle(Dialect::Live);
    team.ops("fact project-kind greenfield --source auto").success();
    team.ops("fact harness-phase building").success();
    team.ops("fact foundation --required true --epic EP-001").success();
    team.ops("fact design-source-applies false").success();
    team.ops("fact scaffold-confirmed").exits(6);
    team.ops("fact design-source").exits(6);
    team.drain();
    let fact = |name, value| json!({"fact": name, "value": value, "source": "AGENT"});
    let expected = [
        fact("project_kind", json!("greenfield")),
        fact("harness_phase", json!("building")),
        fact("foundation", json!(true)),
        fact("design_source_applies", json!(false)),
    ];
    assert_eq!(team.hub.payloads("project_fact_updated"), expected);
}

#[test]
fn failing_a_gate_that_had_passed_is_accepted_and_opens_it_again() {
    let team = Enrolled::working(Dialect::Live);
    team.pass("dor").success();
    team.ops("gate dor fail --evidence 'a story has no acceptance scenario'").success();
    assert_eq!(column(&team.hub.payloads("gate_verdict"), "verdict"), ["PASS", "FAIL"]);
    team.ops("next-step").success().says("gate dor ");
}

#[test]
fn na_sends_nothing() {
    let team = Enrolled::working(Dialect::Live);
    team.ops("gate journey_smoke na").success();
    team.drain();
    assert_eq!(team.hub.count(Route::Verdict) + team.hub.count(Route::Events), 0);
}

#[test]
fn na_outlives_the_agents_record_until_its_gate_is_judged() {
    let team = Enrolled::working(Dialect::Live);
    let smoke = || team.json("ops status")["slice"]["gates"]["journey_smoke"].clone();
    team.ops("gate journey_smoke na").success();
    team.kill_daemon();
    team.write(".git/trycore/agents/main-clone.json", "");
    assert_eq!(smoke(), Value::Null);

    team.ops("gate journey_smoke fail --evidence 'it does apply'").success();
    team.kill_daemon();
    assert_eq!(smoke(), false);
}

#[test]
fn help_is_printed_with_exit_0_also_outside_a_repository() {
    for repo in [Sandbox::initialised(), Sandbox::empty()] {
        repo.ops("--help").success().stdout_has("next-step");
        repo.ops("gate --help").success().stdout_has("--evidence");
        repo.ops("progress -h").success().stdout_has("--file");
    }
}

#[test]
fn a_mistyped_variable_is_named_and_ignored() {
    let repo = Sandbox::initialised();
    let mistyped = repo.env("TRYCORE_RUNTIME_MODE", "runtme");
    mistyped.ops("mode").success().stdout_has("runtime").stderr_has("TRYCORE_RUNTIME_MODE");
    mistyped.trycore("doctor").exits(1).says("runtme");
    repo.env("BUILD_CONFIG_FILE", "gone.json").ops("mode").success().stderr_has("gone.json");
    repo.env("TRYCORE_HUB_TIMEOUT_S", "5s").trycore("doctor").exits(1).says("HUB_TIMEOUT_S");
}

#[test]
fn branches_are_known_in_a_reftable_too() {
    let repo = Sandbox::empty();
    if repo.program("git", "init -q -b main --ref-format=reftable").run().code != Some(0) {
        return skip("this git has no reftable");
    }
    repo.write("README.md", "# Shop\n");
    repo.commit_all("Begin");
    repo.init().success();
    repo.add_epic("EP-1");
    let branch = repo.json("ops claim")["branch"].as_str().unwrap().to_owned();
    repo.git(["branch", &branch]);
    repo.ops("next-step").success().says(&format!("git switch {branch}"));
    repo.git(["switch", "-q", &branch]);
    repo.ops("next-step").success().lacks("git switch");
    repo.ops("checkpoint").success().says(&branch);
}

#[test]
fn nothing_inside_a_run_decides_for_a_person() {
    let repo = Sandbox::initialised();
    let inside = repo.env("TRYCORE_RUN", "a-run");
    for decision in ["hub epic add EP-1 --title cart", "outbox drop --all"] {
        inside.trycore(decision).exits(1).says("only a person");
    }
    inside.trycore("run new cart --goal cart").exits(2).says("only a person");
    inside.trycore("hub board").success().lacks("EP-1");
}

#[test]
fn a_refused_act_is_rc_6_listed_and_never_sent_again() {
    for dialect in Dialect::ALL {
        let team = Enrolled::working(dialect);
        team.pass("dod").exits(6).stderr_has("dod before wiring_verified");
        team.drain();
        assert_eq!((team.hub.count(Route::Verdict), team.hub.count(Route::Events)), (1, 0));
        assert!(column(&team.rejected(), "reason")[0].contains("dod before wiring_verified"));
        assert!(team.status_line("rechazados").contains("dod before wiring_verified"));
    }
}

#[test]
fn offline_an_act_is_queued_and_later_goes_as_an_event() {
    for dialect in Dialect::ALL {
        let team = Enrolled::working(dialect);
        team.close_gates();
        team.hub.go_offline();
        for act in ["gate api pass --evidence ok", "checkpoint --note wip", "submit"] {
            team.ops(act).exits(5);
        }
        for act in ["progress x", "wiring update AC1 failing", "fact harness-phase building"] {
            team.ops(act).success();
        }
        assert!(team.status_line("cola").starts_with("6 evento(s)"));
        let queued = team.pending();

        team.hub.heal();
        team.drain();
        let late = team.hub.applied().split_off(USUAL_GATES.len());
        assert!(late.iter().all(|event| event.route == Route::Events), "{late:?}");
        let ids: Vec<_> = late.into_iter().filter_map(|event| event.id).collect();
        assert_eq!(ids, column(&queued, "client_event_id"));
        let types = ["gate_verdict", "checkpoint_recorded", "slice_submitted", "progress_noted"];
        assert_eq!(column(&queued, "event_type")[..4], types);
    }
}

#[test]
fn acts_on_a_slice_are_rc_4_without_one() {
    let team = Enrolled::idle(Dialect::Live);
    team.write("wiring.json", r#"[{"id": "AC1"}]"#);
    let acts = [
        "next-step",
        "gate dor pass --evidence ok",
        "wiring seed --file wiring.json",
        "wiring update AC1 failing",
        "progress x",
        "checkpoint",
        "phase red",
        "submit",
        "archive",
        "escalate stuck",
    ];
    for act in acts {
        team.ops(act).exits(4).says("claim");
    }
    assert!(team.pending().is_empty() && team.hub.applied().is_empty());
    assert!(team.status_line("slice").contains("ninguno reclamado"));
}

#[test]
fn missing_arguments_are_rc_2_and_bad_values_rc_6() {
    let team = Enrolled::working(Dialect::Live);
    let incomplete = [
        "",
        "frobnicate",
        "gate",
        "gate tdd",
        "wiring",
        "wiring seed",
        "wiring update AC1",
        "progress",
        "progress --file missing.txt",
        "phase",
        "fact",
        "escalate",
        "propose-asset --type-key arch.adr --path docs/a.md",
        "release",
        "release verdict v1",
    ];
    for args in incomplete {
        assert!(!team.ops(args).exits(2).text().is_empty());
    }
    let wrong = [
        "gate speed pass --evidence ok",
        "gate tdd maybe",
        "wiring update AC1 green",
        "phase purple",
        "phase archived",
        "fact project-kind bluefield",
        "release verdict v1 speed pass",
        "release front-integration f1 --merge-status perhaps",
    ];
    for args in wrong {
        assert!(!team.ops(args).exits(6).stderr.is_empty());
    }
    assert!(team.pending().is_empty() && team.hub.applied().is_empty());
}

#[test]
fn a_resume_hint_comes_before_any_gate() {
    for dialect in Dialect::ALL {
        let team = Enrolled::working(dialect);
        team.hub.with_slice("EP-001", |slice| slice.resume_hint = Some("finish the form".into()));
        team.refresh();
        team.hub.go_offline();
        team.ops("next-step").success().says("resume_hint: finish the form");
    }
}

#[test]
fn the_last_step_speaks_of_a_pull_request_only_where_there_is_a_remote() {
    let team = Enrolled::working(Dialect::Live);
    team.git("checkout -q -b feature/pay-by-card");
    team.close_gates();
    team.ops("next-step").success().says("submit").lacks("git push");
    team.git("remote add origin ../origin.git");
    team.ops("next-step").success().says("submit").mentions(&["pull request", " PR"]);
}

#[test]
fn status_keeps_the_labels_that_skills_read() {
    for dialect in Dialect::ALL {
        let team = Enrolled::working(dialect);
        let status = team.ops("status").success();
        let labels = "modo proyecto hechos slice gates wiring rama contexto grafo lease cola \
                      rechazados nudges";
        for label in labels.split(' ') {
            assert!(status.stdout.lines().any(|line| line.starts_with(label)), "{label}\n{status}");
        }
        let facts = [
            "scaffold_confirmed=true",
            "design_source_confirmed=false",
            "(aplica=false)",
            "project_kind=brownfield",
            "foundation_done=false",
        ];
        assert!(facts.iter().all(|fact| status.stdout.to_lowercase().contains(fact)), "{status}");
        let gates: Value = serde_json::from_str(&team.status_line("gates")).unwrap();
        assert_eq!(gates["tdd"], false);
        assert_eq!(team.status_line("rechazados"), "ninguno");
    }
}

#[test]
fn status_without_refresh_and_next_step_stay_off_the_network() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.with_slice("EP-001", |slice| slice.resume_hint = Some("only at the hub".into()));
    team.hub.fail_all(Fault::Hang);
    let before = team.hub.requests().len();
    team.ops("status --no-refresh").success().says("EP-001");
    team.ops("next-step").success().lacks("only at the hub");
    // The daemon's own refresh may fall in between, but only once.
    assert!(team.hub.requests().len() <= before + 1);
    team.hub.heal();
}

#[test]
fn ops_that_report_take_json() {
    let team = Enrolled::idle(Dialect::Live);
    for op in ["ops claim", "ops status"] {
        assert!(team.json(op).to_string().contains("EP-001"));
    }
    assert!(team.json("ops next-step").to_string().contains("dor"));
}

#[test]
fn the_gates_that_a_submit_needs_cannot_be_marked_away() {
    let team = Enrolled::working(Dialect::Live);
    for gate in USUAL_GATES {
        team.ops(["gate", gate, "na"]).success();
    }
    team.ops("next-step").success().says("gate wiring_verified pass");
}

#[test]
fn gates_that_the_hub_does_not_list_yet_are_open() {
    let team = Enrolled::idle(Dialect::Later);
    team.hub.with_slice("EP-001", |slice| slice.gates.clear());
    team.ops("claim").success();
    team.ops("next-step").success().says("gate dor pass");
}
