//! Moving a project between hubs.

use serde_json::{Value, json};
use trycore_tests::sandbox::Output;
use trycore_tests::sandbox::work::{CREDENTIALS, column, notes_in};
use trycore_tests::served::{Store, Team, event};

on_both_stores![
    someone_who_began_alone_goes_on_at_a_teams_hub,
    a_project_comes_back_whole_from_either_store,
    a_damaged_export_restores_nothing,
];

fn restore(team: &Team, export: &str) -> Output {
    team.admin(["restore", team.repo.write("export.jsonl", export).to_str().unwrap()])
}

fn someone_who_began_alone_goes_on_at_a_teams_hub(store: Store) {
    let team = Team::on(store);
    let repo = &team.repo;
    repo.init();
    repo.add_epic("EP-1");
    repo.add_epic("EP-2");
    repo.ops("claim").success();
    repo.pass("dor").success();
    repo.note("alone");
    repo.drain();
    repo.trycore("hub export ../shop.jsonl").success();

    team.admin("project create shop").success();
    team.admin("restore ../shop.jsonl --project shop").success().says("2 epics");
    let agent = repo.read_json(CREDENTIALS)["agent_key"].as_str().unwrap().to_owned();
    let token = team.admin(["token", "create", &agent, "--project", "shop"]).success().stdout;
    repo.init_with_hub(&team.agent_url(), &token);

    repo.ops("claim").success().says("EP-1");
    repo.note("together");
    repo.drain();
    assert_eq!(notes_in(&team.json("events --project shop")), ["alone", "together"]);
    assert_eq!(team.json("epic show EP-1 --project shop")["gates"]["dor"], true);
    team.agent_of("shop", "ben").claim("EP-2");
}

fn a_project_comes_back_whole_from_either_store(store: Store) {
    let (source, copy) = (Team::on(store), Team::on(Store::Sqlite));
    source.add_epics(["A", "B"]);
    source.admin("epic add C --title t --depends-on B").success();
    source.admin("front plan F1 B").success();
    let ana = source.agent("ana");
    ana.finish(&ana.claim("A"));
    let slice = ana.claim("B");
    let notes: Vec<_> =
        (0..1000).map(|_| event(&slice, "progress_noted", json!({ "note": "n" }))).collect();
    ana.deliver(&notes);
    ana.post("/releases/1.0/verdicts", json!({ "gate": "ux", "status": "na" })).ok();
    ana.post("/projects/default/agent/epic-proposals", json!({ "title": "Refunds" })).ok();
    let files = json!({ "files": [{ "path": "rules/a.md", "content": "Tabs." }] });
    source.api().send("PUT", "/context", files.to_string()).unwrap().ok();

    let export = source.admin("export").success().stdout;
    restore(&copy, &export).success().says("3 epics").says("1 agent token");
    for path in ["/board", "/context/versions", "/proposals", "/releases", "/fronts"] {
        assert_eq!(copy.api().get(path).ok(), source.api().get(path).ok(), "{path}");
    }
    assert_eq!(copy.log(), source.log());
    copy.admin("audit").says("front.planned").says("project.restored");
    restore(&copy, &export).exits(1).says("is in use");

    let ana = ana.at(&copy);
    assert_eq!(ana.get("/context/files?path=rules/a.md").ok()["content"], "Tabs.");
    assert_eq!(ana.report(&notes[..1])["results"][0]["status"], "duplicate");
    ana.finish(&slice);
    assert_eq!(copy.epic("C")["status"], "ready");
}

fn a_damaged_export_restores_nothing(store: Store) {
    let (source, target) = (Team::on(Store::Sqlite), Team::on(store));
    source.add_epics(["A", "B"]);
    let ana = source.agent("ana");
    ana.finish(&ana.claim("A"));
    let export = source.admin("export").success().stdout;
    let lines: Vec<_> = export.lines().collect();
    let without = |at: usize| [&lines[..at], &lines[at + 1..]].concat().join("\n");

    for (damaged, cause) in [
        (without(lines.len() - 1), "cut short"),
        (without(lines.len() - 3), "is missing"),
        (without(2), "are missing"),
        (export.replace(r#""format":2"#, r#""format":99"#), "a newer trycore"),
        (json!({ "epics": [] }).to_string(), "line 1 of the export"),
    ] {
        restore(&target, &damaged).exits(1).says(cause);
    }
    assert_eq!(target.log(), [] as [Value; 0]);
    ana.at(&target).get("/agent/context").is(401);

    restore(&target, &format!("\u{feff}{}\r\n\r\n", lines.join("\r\n"))).success();
    let board = target.json("board");
    assert_eq!(column(board["epics"].as_array().unwrap(), "status"), ["archived", "ready"]);
}
