//! `doctor` passes a healthy repository, and names each ailment with its remedy.

use jiff::SignedDuration;
use trycore_tests::fake_hub::{Dialect, Enrolled, Fault, Route};
use trycore_tests::sandbox::work::{ALLOWLIST, BUILD_CONFIG, POLICY, SETTINGS};
use trycore_tests::sandbox::{Output, Repo, Sandbox};

/// The lines of a failing report that a healthy one lacked, so that a check's name alone, which
/// is printed either way, satisfies no test.
#[track_caller]
fn diagnosis(repo: &Repo, ail: impl FnOnce()) -> Output {
    let healthy = repo.trycore("doctor").success().text();
    ail();
    let report = repo.trycore("doctor").exits(1);
    let text = report.text();
    let news: Vec<_> = text.lines().filter(|line| !healthy.contains(line)).collect();
    Output { stdout: news.join("\n"), stderr: String::new(), ..report }
}

#[test]
fn a_fresh_repository_is_healthy() {
    let repo = Sandbox::initialised();
    repo.trycore("doctor").success();
    assert!(repo.json("doctor").to_string().contains("token"));
    Sandbox::new().trycore("doctor").exits(1).says("trycore init");
}

#[test]
fn a_refused_token() {
    let team = Enrolled::idle(Dialect::Live);
    diagnosis(&team, || team.hub.with(|model| model.agents.clear())).mentions(&["token"]);
}

#[test]
fn a_clock_that_differs_from_the_hubs() {
    let team = Enrolled::idle(Dialect::Live);
    let skew = || team.hub.with(|model| model.clock_skew = SignedDuration::from_hours(2));
    diagnosis(&team, skew).mentions(&["clock"]);
}

#[test]
fn a_lock_behind_the_hubs_manifest() {
    let team = Enrolled::idle(Dialect::Live);
    let publish = || {
        team.hub.fail(Route::File, Fault::status(500));
        team.hub.publish("rules/style.md", "Be brief.");
    };
    diagnosis(&team, publish).says("sync");
}

#[test]
fn a_governed_file_that_has_drifted() {
    let team = Enrolled::idle(Dialect::Live);
    team.hub.publish("rules/style.md", "Be brief.");
    team.ops("claim").success();
    let edit = || {
        team.hub.fail(Route::File, Fault::status(500));
        team.write(".claude/rules/style.md", "Be long.");
    };
    diagnosis(&team, edit).says("rules/style.md");
}

#[test]
fn the_outbox_is_flushed_and_what_is_refused_or_stuck_is_reported() {
    let team = Enrolled::working(Dialect::Live);
    team.hub.fail(Route::Events, Fault::status(503));
    team.note("queued");
    team.trycore("doctor").exits(1).mentions(&["outbox"]);
    team.hub.heal();
    team.trycore("doctor").success();
    assert_eq!(team.hub.notes(), ["queued"]);
    diagnosis(&team, || drop(team.pass("dod").exits(6))).says("outbox list");
}

#[test]
fn a_lost_lease() {
    let team = Enrolled::with_short_lease(Dialect::Live).claimed();
    let agent = team.session();
    agent.session_start("startup").success();
    let lose = || {
        team.reassign();
        team.await_lost_lease();
    };
    diagnosis(&team, lose).mentions(&["lease"]).says("claim");
}

#[cfg(unix)]
#[test]
fn credentials_that_others_can_read() {
    use trycore_tests::sandbox::{platform, work::CREDENTIALS};

    let repo = Sandbox::initialised();
    diagnosis(&repo, || platform::set_mode(&repo.path(CREDENTIALS), 0o644))
        .says("runtime.credentials")
        .says("600");
}

#[test]
fn settings_that_do_not_parse() {
    for name in [POLICY, BUILD_CONFIG, ALLOWLIST, SETTINGS] {
        let repo = Sandbox::initialised();
        diagnosis(&repo, || drop(repo.write(name, "{\n  oops\n}")))
            .says(name.rsplit('/').next().unwrap())
            .says("line 2 column 3");
    }
}

#[test]
fn a_hook_command_that_is_missing_or_not_installed() {
    let repo = Sandbox::initialised();
    let settings = repo.read(SETTINGS);
    let misspelt = settings.replace("\"trycore\"", "\"/nowhere/trycore\"");
    diagnosis(&repo, || drop(repo.write(SETTINGS, misspelt))).says("/nowhere/trycore");
    repo.write(SETTINGS, settings);
    diagnosis(&repo, || drop(repo.write(SETTINGS, "{}"))).says("trycore init");
}

#[test]
fn a_version_that_the_hub_refuses() {
    let team = Enrolled::idle(Dialect::Live);
    let refusal = serde_json::json!({"error": "incompatible_version", "min_version": "0.42.0"});
    let fault = Fault::Answer(Dialect::Live.coded_error(409, refusal));
    diagnosis(&team, || team.hub.fail(Route::Register, fault)).says("0.42.0");
}
