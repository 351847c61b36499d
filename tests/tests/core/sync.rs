//! Governed context: whole files, and marked blocks of `CLAUDE.md`.

use serde_json::json;
use trycore_tests::fake_hub::{Dialect, Enrolled, Fault, Route, sha256};
use trycore_tests::sandbox::Sandbox;
use trycore_tests::sandbox::work::{CONTEXT_LOCK, column};

fn sync(team: &Enrolled) {
    team.refresh();
    team.ops("sync").success();
}

#[test]
fn files_are_written_locked_and_reported_in_each_dialect() {
    for dialect in Dialect::ALL {
        let team = Enrolled::idle(dialect);
        let odd_name = "docs-cache/diseño & más #1+2.md";
        team.hub.publish(odd_name, "línea\r\n");
        team.hub.publish("rules/style.md", "Be brief.\n");
        sync(&team);

        assert_eq!(team.read(".claude/rules/style.md"), "Be brief.\n");
        assert_eq!(team.read(format!(".claude/{odd_name}")), "línea\r\n");
        let lock = team.read_json(CONTEXT_LOCK);
        assert_eq!(lock["manifest_hash"], team.hub.manifest_hash());
        let files = lock["files"].as_array().unwrap();
        assert_eq!(column(files, "path"), [odd_name, "rules/style.md"]);
        assert_eq!(files[1]["sha256"], sha256("Be brief.\n"));
        let report = team.hub.last_body(Route::Synced);
        assert_eq!(report["to_hash"], team.hub.manifest_hash());
        assert_eq!(report["files_changed"], json!([odd_name, "rules/style.md"]));
    }
}

#[test]
fn only_changed_files_are_fetched_and_the_route_that_works_is_remembered() {
    for dialect in Dialect::ALL {
        let team = Enrolled::idle(dialect);
        team.hub.publish("rules/a.md", "a");
        team.hub.publish("rules/b.md", "b");
        sync(&team);
        let (first_hash, misses) = (team.hub.manifest_hash(), team.hub.count(Route::Moved));
        sync(&team);
        assert_eq!(team.hub.count(Route::File), 2);

        team.hub.publish("rules/b.md", "b, revised");
        sync(&team);
        assert_eq!((team.hub.count(Route::File), team.hub.count(Route::Moved)), (3, misses));
        let report = team.hub.last_body(Route::Synced);
        assert_eq!(report["from_hash"], first_hash);
        assert_eq!(report["files_changed"], json!(["rules/b.md"]));
    }
}

#[test]
fn a_deployed_hubs_folders_go_under_hub_context() {
    let team = Enrolled::idle(Dialect::Live);
    team.hub.publish("context/goals.md", "goals");
    team.hub.publish("docs/adr/1.md", "adr");
    team.ops("claim").success();
    assert_eq!(team.read(".claude/hub-context/context/goals.md"), "goals");
    assert_eq!(team.read(".claude/hub-context/docs/adr/1.md"), "adr");
    assert_eq!(team.hub.last_body(Route::Synced)["local_hashes"]["docs/adr/1.md"], sha256("adr"));
}

#[test]
fn a_failed_sync_exits_0_and_keeps_the_lock() {
    let team = Enrolled::idle(Dialect::Live);
    team.hub.publish("rules/a.md", "a");
    sync(&team);
    let lock = team.read(CONTEXT_LOCK);
    team.hub.publish("rules/a.md", "a, revised");
    for fault in [Fault::status(500), Fault::html(), Fault::Reset] {
        team.hub.fail(Route::Manifest, fault);
        sync(&team);
        assert_eq!(
            (team.read(CONTEXT_LOCK), team.read(".claude/rules/a.md")),
            (lock.clone(), "a".into())
        );
        team.hub.heal();
    }
}

#[test]
fn context_published_at_the_embedded_hub_arrives_at_session_start() {
    let repo = Sandbox::initialised();
    repo.write("../context/rules/style.md", "Be brief.\n");
    repo.trycore("hub context publish ../context").success();
    repo.session_start("startup").success();
    trycore_tests::sandbox::wait_until("the file", || repo.exists(".claude/rules/style.md"));
    assert_eq!(repo.read(".claude/rules/style.md"), "Be brief.\n");
}

const BEGIN: &str = "<!-- trycore:begin style -->";
const END: &str = "<!-- trycore:end style -->";

#[test]
fn only_the_text_between_the_markers_is_rewritten() {
    for (bom, newline) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let team = Enrolled::idle(Dialect::Live);
        let above = format!("{bom}# Shop{newline}Mine, above.  {newline}{BEGIN}{newline}");
        let below = format!("{END}{newline}Mine, below, with no final newline");
        team.write("CLAUDE.md", format!("{above}Old rule.{newline}{below}"));
        team.hub.publish("CLAUDE.md#style", "Be brief.\nBe kind.\n");
        // The claim succeeds only if the block's hash is that of the published text.
        team.ops("claim").success();
        let expected = format!("{above}Be brief.{newline}Be kind.{newline}{below}");
        assert_eq!(team.read("CLAUDE.md"), expected);

        team.write("CLAUDE.md", format!("{expected}, and more of mine"));
        let fetched = team.hub.count(Route::File);
        team.ops("claim").success();
        assert_eq!(team.hub.count(Route::File), fetched);
    }
}

#[test]
fn a_block_without_markers_is_added_at_the_end() {
    let team = Enrolled::idle(Dialect::Live);
    team.write("CLAUDE.md", "# Shop\n");
    team.hub.publish("CLAUDE.md#style", "Be brief.");
    team.ops("claim").success();
    let text = team.read("CLAUDE.md");
    assert!(
        text.starts_with("# Shop\n") && text.contains(&format!("{BEGIN}\nBe brief.")),
        "{text}"
    );
    assert!(text.trim_end().ends_with(END), "{text}");
}

#[test]
fn a_block_that_is_never_closed_is_named_and_the_file_left_alone() {
    let team = Enrolled::idle(Dialect::Live);
    let text = format!("{BEGIN}\nOld rule.\n\n# All of this is mine\n");
    team.write("CLAUDE.md", &text);
    team.hub.publish("CLAUDE.md#style", "Be brief.\n");
    team.refresh();
    team.ops("sync").success().says("CLAUDE.md");
    assert_eq!(team.read("CLAUDE.md"), text);
}
