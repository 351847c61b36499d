//! Manifests that lie, and governed files that were changed by hand.

use std::fs;

use trycore_tests::fake_hub::{Dialect, Enrolled, Fault, Route, sha256};
use trycore_tests::sandbox::work::CONTEXT_LOCK;
use trycore_tests::sandbox::{Output, files_under, platform};

pub fn sync(team: &Enrolled) -> Output {
    team.refresh();
    team.ops("sync").success()
}

pub fn is_sealed(team: &Enrolled) -> bool {
    team.exists(CONTEXT_LOCK)
        && team.read_json(CONTEXT_LOCK)["manifest_hash"] == team.hub.manifest_hash()
}

#[test]
fn a_path_that_could_lead_out_of_the_governed_folders_stops_the_sync() {
    let paths = [
        "TOP/absolute.md",
        "../escaped.md",
        "rules/../../escaped.md",
        "rules/../settings.json",
        "rules//double.md",
        "rules\\..\\backslash.md",
        "~/home.md",
        "C:/drive.md",
        "rules/nul\0.md",
    ];
    for path in paths {
        let team = Enrolled::idle(Dialect::Live);
        let path = &path.replace("TOP", team.top().to_str().unwrap());
        team.hub.publish("rules/good.md", "planted");
        team.hub.publish_unchecked(path, &sha256("planted"), "planted");
        sync(&team).says(&format!("unsafe path {:?}", path.replace('\0', "")));
        assert_nothing_planted(&team);
        assert!(!is_sealed(&team));
    }
}

#[test]
fn a_fair_path_outside_the_governed_folders_is_skipped() {
    let team = Enrolled::idle(Dialect::Live);
    let paths = [
        "settings.json",
        "state/runtime.credentials",
        "hooks/build/x.sh",
        "README.md#block",
        "CLAUDE.md#x -->",
    ];
    for path in paths {
        team.hub.publish_unchecked(path, &sha256("planted"), "planted");
    }
    team.hub.publish("rules/good.md", "good");
    sync(&team).says("settings.json");

    assert_nothing_planted(&team);
    assert_eq!(team.read(".claude/rules/good.md"), "good");
    assert!(is_sealed(&team), "entries that are skipped do not hold the seal up");
}

fn assert_nothing_planted(team: &Enrolled) {
    let is_planted = |file: &_| fs::read_to_string(file).is_ok_and(|text| text.contains("planted"));
    assert_eq!(files_under(team.top()).into_iter().find(is_planted), None);
}

#[test]
fn nothing_is_written_through_a_symlink() {
    let team = Enrolled::idle(Dialect::Live);
    let outside = team.write("../outside/kept.md", "mine");
    fs::create_dir_all(team.path(".claude/rules")).unwrap();
    platform::symlink(outside.parent().unwrap(), &team.path(".claude/rules/folder"));
    platform::symlink(&outside, &team.path(".claude/rules/file.md"));
    for path in ["rules/folder/new/a.md", "rules/folder/kept.md", "rules/file.md"] {
        team.hub.publish_unchecked(path, &sha256("planted"), "planted");
    }
    sync(&team).says("rules/folder");
    assert_eq!(fs::read_dir(outside.parent().unwrap()).unwrap().count(), 1);
    assert_eq!(team.read(outside), "mine");
}

#[test]
fn a_body_that_fails_its_hash_is_not_written_and_the_lock_not_sealed() {
    let team = Enrolled::idle(Dialect::Live);
    team.hub.publish_unchecked("rules/a.md", &sha256("promised"), "delivered");
    sync(&team).says("rules/a.md");
    assert!(!team.exists(".claude/rules/a.md") && !is_sealed(&team));
    assert!(
        !team.hub.requests_to(Route::Synced).iter().any(|r| r.holds(&team.hub.manifest_hash()))
    );
}

#[test]
fn a_partial_sync_is_not_sealed_and_the_next_one_finishes_it() {
    let team = Enrolled::idle(Dialect::Live);
    team.hub.publish("rules/a.md", "a");
    team.hub.publish("rules/b.md", "b");
    team.hub.fail_when(|request| request.target.contains("b.md"), Fault::Reset);
    sync(&team);
    assert!(!team.exists(".claude/rules/b.md") && !is_sealed(&team));

    team.hub.heal();
    sync(&team);
    assert!(is_sealed(&team) && team.read(".claude/rules/b.md") == "b");
}

#[test]
fn a_file_edited_by_hand_is_reported_as_it_is_and_then_repaired() {
    for dialect in Dialect::ALL {
        let team = Enrolled::idle(dialect);
        team.hub.publish("rules/a.md", "as published");
        team.hub.publish("rules/b.md", "as published");
        sync(&team);
        team.write(".claude/rules/a.md", "as edited");
        fs::remove_file(team.path(".claude/rules/b.md")).unwrap();

        team.hub.fail(Route::File, Fault::status(503));
        team.ops("claim").exits(7);
        let hashes = team.hub.last_body(Route::Claim)["context_hashes"].take();
        assert_eq!([&hashes["rules/a.md"], &hashes["rules/b.md"]], [&sha256("as edited"), ""]);

        team.hub.heal();
        team.ops("claim").success();
        assert_eq!(team.read(".claude/rules/a.md"), "as published");
        assert_eq!(team.read(".claude/rules/b.md"), "as published");
    }
}
