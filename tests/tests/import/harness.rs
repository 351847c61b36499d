//! The harness's state file, at a cutover and by itself.

use serde_json::{Value, json};
use trycore_tests::sandbox::work::{BUILD_STATE, epic_on};
use trycore_tests::sandbox::{Sandbox, fixture};

use crate::{board, outline};

fn state() -> Value {
    json!({
        "scaffold": { "confirmed": true },
        "design_source": { "applies": true, "confirmed": false },
        "active_slice": null,
        "history": [{ "epica": "EP-001", "phase": "archived" }],
    })
}

#[test]
fn after_a_cutover_finished_epics_stay_finished_and_the_design_guard_holds() {
    let repo = Sandbox::new();
    repo.write_json(BUILD_STATE, &state());
    repo.trycore("init --mode dual").success();
    repo.trycore("add Cart").success();
    repo.trycore("add Pay --depends-on EP-001").success();
    repo.trycore("hub cutover").success().says("finish EP-001  Cart").says("landed on main");
    repo.trycore("init --mode runtime").success();

    assert_eq!(repo.epic("EP-002")["waits"], json!([]));
    assert_eq!(repo.json("ops claim")["slice"]["epic_code"], "EP-002");
    let facts = repo.json("hub fact");
    assert_eq!([&facts["scaffold_confirmed"], &facts["design_source_applies"]], [true, true]);
    repo.ops("status").says("aplica=true");
}

#[test]
fn a_cutover_gives_the_file_to_no_project_but_the_clones_own() {
    let repo = Sandbox::new();
    let hub = repo.serve_hub();
    hub.enrol(&repo);
    hub.admin("project create blog").success();
    let cut_over = |project| {
        let command = repo.command(["hub", "cutover", "--url", &hub.url(), "--project", project]);
        command.env("TRYCORE_ADMIN_TOKEN", hub.admin_token()).run().success()
    };
    repo.write(BUILD_STATE, "{\n\"history\": [");
    cut_over("default").says("build-state.json:2").says("was not given");
    repo.write_json(BUILD_STATE, &state());
    cut_over("blog").says("was not given");
    assert_eq!(hub.json("board --project blog")["epics"], json!([]));
    cut_over("default").lacks("was not given");
    assert_eq!(epic_on(&hub.json("board"), "EP-001")["landed"], repo.git("rev-parse main"));
}

#[test]
fn a_real_file_is_imported_once_and_undoes_nothing_that_the_hub_decided() {
    let (repo, file) = (Sandbox::initialised(), fixture("state/build-state.json"));
    let import = |flags: &str| repo.command(["import", file.to_str().unwrap()]).args(flags).run();
    import("--dry-run").success().says("Would carry over 2 finished epics and 3 facts");
    assert_eq!((board(&repo), &repo.json("hub fact")["harness_phase"]), (json!([]), &Value::Null));

    repo.add_epic("EP-002");
    repo.ops("claim").success();
    repo.trycore("hub fact harness_phase building").success();
    let first = import("--json").success().says("EP-EVO-004 has a slice open").json();
    assert_eq!(first["held"], json!(["EP-002"]));
    assert_eq!(first["facts_kept"], json!({ "harness_phase": "building" }));
    assert_eq!(outline(&board(&repo))[1], "EP-001 alta <> []");

    repo.trycore("hub epic release EP-002").success();
    repo.trycore("hub epic reopen EP-001 --note Again").success();
    assert_eq!(import("--json").success().json()["finished"][0]["code"], "EP-002");
    assert_eq!(import("--json").success().json()["finished"], json!([]));
    assert_eq!(repo.json("ops claim")["slice"]["epic_code"], "EP-001");
}

#[test]
fn what_a_stray_file_has_besides_is_named() {
    let repo = Sandbox::initialised();
    let text = r#"{"design_source": {"applies": "yes"}, "active_slice": {"epica": "B"}, "history": [
        {"epica": "A"}, {"epica": "A"}, {"epica": "B"},
        {"hus": []}], "releases": [{"epicas": ["A"]}]}"#;
    repo.write("old.json", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let import = repo.trycore("import old.json").success().says("1 finished epic and 0 facts");
    import.says("old.json:3 is left out").says("design_source_applies cannot be \"yes\"");
    assert_eq!(repo.epic("A")["released"], true);
}
