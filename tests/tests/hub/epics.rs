//! A person's changes to the graph.

use serde_json::{Value, json};
use trycore_tests::served::{Store, Team};

on_both_stores![
    an_edit_changes_only_what_it_names,
    a_bad_epic_is_refused_with_its_cause,
    an_import_applies_whole_or_not_at_all,
    an_epic_is_removed_only_when_nobody_holds_or_needs_it,
    a_released_slice_goes_to_the_next_claim_at_no_cost,
];

fn an_edit_changes_only_what_it_names(store: Store) {
    let team = Team::on(store);
    team.add_epics(["BASE"]);
    team.admin("epic add EP-1 --title 'A cart' --story HU-1 --depends-on BASE --priority 1")
        .says("It waits for BASE");
    team.admin("epic edit EP-1 --depends-on '' --description 'With totals'").says("can claim it");
    team.agent("ana").claim("EP-1");

    let epic = team.json("epic edit EP-1 --gate data");
    assert_eq!([&epic["title"], &epic["description"]], ["A cart", "With totals"]);
    assert_eq!((&epic["depends_on"], &epic["gates"]["data"]), (&json!([]), &json!(false)));
    team.admin("epic show EP-1").says("HU-1").says("feature/ep-1-a-cart");
    assert_eq!(team.json("epic edit EP-1 --gate ''")["gates"]["data"], Value::Null);
}

fn a_bad_epic_is_refused_with_its_cause(store: Store) {
    let team = Team::on(store);
    team.add_epics(["EP-1"]);
    for (command, cause) in [
        ("epic add EP-1 --title t", "already exists"),
        ("epic add 'EP 2' --title t", "letter or digit"),
        ("epic add EP-2 --title ' '", "the title is empty"),
        ("epic add EP-2 --title t --depends-on EP-9", "EP-9, which is not an epic"),
        ("epic add EP-2 --title t --scope 'src/[a'", "src/[a"),
        ("epic edit EP-1 --depends-on EP-1", "EP-1 -> EP-1"),
        ("epic edit EP-1", "no change"),
        ("epic add EP-2 --title t --layer top", "foundational, business"),
        ("epic remove ..", "not a name"),
        ("epic edit EP-9 --title t", "there is no epic EP-9"),
    ] {
        team.admin(command).exits(1).stderr_has(cause);
    }
    assert_eq!(team.json("board")["project"]["graph_version"], 1);
}

fn an_import_applies_whole_or_not_at_all(store: Store) {
    let team = Team::on(store);
    let import = |text: String| {
        team.admin(["import", team.repo.write("graph.json", text).to_str().unwrap()])
    };
    let epic = |code, needs: &[&str]| json!({ "code": code, "title": "t", "depends_on": needs });
    let bundle = json!({ "epics": [epic("B", &["A"]), epic("A", &[])] });
    import(bundle.to_string()).success().says("Added 2 epics");
    let from_windows = format!("\u{feff}{bundle:#}\n").replace('\n', "\r\n");
    import(from_windows).success().says("2 unchanged");

    let board = team.json("board");
    let cyclic = json!({ "epics": [epic("C", &["B"]), epic("A", &["C"])] });
    import(cyclic.to_string()).exits(1).says("A -> C -> B -> A");
    import("{\"epics\": [".into()).exits(1).says("is not a bundle");
    assert_eq!(team.json("board"), board);
}

fn an_epic_is_removed_only_when_nobody_holds_or_needs_it(store: Store) {
    let team = Team::on(store);
    team.add_epics(["A"]);
    team.admin("epic add B --title t --depends-on A").success();
    team.agent("ana").claim("A");

    team.admin("epic remove A").exits(1).says("trycore hub epic release A");
    team.admin("epic release A").success();
    team.admin("epic remove A").exits(1).says("needed by B");
    team.admin("epic remove B").success();
    team.admin("epic remove A").success();
    team.admin("board").says("No epics");
}

fn a_released_slice_goes_to_the_next_claim_at_no_cost(store: Store) {
    let team = Team::on(store);
    team.add_epics(["BEGUN", "NEW"]);
    let ana = team.agent("ana");
    let slice = ana.claim("BEGUN");
    assert_eq!(team.json("epic release BEGUN")["status"], "paused");
    team.admin("epic release BEGUN").exits(1).says("nobody holds");

    ana.renew(&slice).refused(409, "lease_lost");
    assert_eq!(team.agent("ben").claim("BEGUN")["slice_id"], slice["slice_id"]);
    assert_eq!(team.epic("BEGUN")["cycles_spent"], 0);
}
