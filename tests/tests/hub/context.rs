//! Governed context: versions, drift, and the files that agents propose.

use serde_json::{Value, json};
use trycore_tests::sandbox::Output;
use trycore_tests::served::{Store, Team};

on_both_stores![
    each_change_is_a_version_and_old_contents_stay_readable,
    an_agent_that_has_drifted_gets_no_work_and_is_reported,
    a_proposed_file_must_fit_its_type_and_waits_for_a_person,
    a_path_that_clients_would_not_write_is_refused,
];

fn publish(team: &Team, rule: &str) -> Output {
    team.repo.write("governed/rules/style guide.md", rule);
    team.admin(["context", "publish", team.repo.path("governed").to_str().unwrap()]).success()
}

fn each_change_is_a_version_and_old_contents_stay_readable(store: Store) {
    let team = Team::on(store);
    let ana = team.agent("ana");
    publish(&team, "Tabs.").says("now version 1");
    let manifest = ana.get("/projects/default/context/manifest").ok();
    assert_eq!(manifest["files"], manifest["asset_versions"]);
    assert_eq!(ana.context()["context"]["manifest_hash"], manifest["manifest_hash"]);
    publish(&team, "Tabs.").says("still version 1");
    publish(&team, "Spaces.").says("now version 2");

    let old = manifest["files"][0]["sha256"].as_str().unwrap();
    for route in ["/context/files", "/projects/default/context/files"] {
        let file = format!("{route}?path=rules%2Fstyle%20guide.md");
        assert_eq!(ana.get(&file).ok()["content"], "Spaces.");
        assert_eq!(ana.get(&format!("{file}&sha256={old}")).ok()["content"], "Tabs.");
    }
    assert_eq!(team.json("context list")[0]["version"], 2);
    team.admin("context remove 'rules/style guide.md'").says("version 3, with 0 files");
    assert_eq!(team.json("context versions").as_array().unwrap().len(), 3);
}

fn an_agent_that_has_drifted_gets_no_work_and_is_reported(store: Store) {
    let team = Team::on(store);
    team.add_epics(["EP-1"]);
    publish(&team, "Tabs.");
    let ana = team.agent("ana");
    let manifest = ana.get("/projects/default/context/manifest").ok();
    let hashes = |sha: &Value| json!({ "rules/style guide.md": sha });

    let edited = json!({ "context_hashes": hashes(&json!("edited")) });
    let refusal = ana.post("/tasks/next", edited).is(409);
    assert_eq!(refusal["reason"], "drift");
    assert_eq!(refusal["detail"]["manifest_hash"], manifest["manifest_hash"]);
    team.admin("context drift").says("drifted").says("rules/style guide.md");

    let local = hashes(&manifest["files"][0]["sha256"]);
    ana.post("/context/synced", json!({ "to_hash": "unknown" })).is(422);
    let synced = json!({ "to_hash": manifest["manifest_hash"], "local_hashes": local });
    ana.post("/projects/default/context/synced", synced).ok();
    team.admin("context drift").says("in sync");
    ana.post("/tasks/next", json!({ "context_hashes": local })).ok();

    publish(&team, "Spaces.");
    team.admin("context drift").says("behind");
}

fn a_proposed_file_must_fit_its_type_and_waits_for_a_person(store: Store) {
    let team = Team::on(store);
    let ana = team.agent("ana");
    let adr = json!({ "type_key": "arch.adr", "frontmatter_schema": { "required": ["status"] } });
    ana.post("/agents/register", json!({ "asset_types": [adr] })).ok();
    let route = "/projects/default/context/agent-proposals";
    let propose = |path: &str, content: &str| {
        ana.post(route, json!({ "path": path, "type_key": "arch.adr", "content": content }))
    };
    propose("docs/1.md", "# No frontmatter").refused(422, "status");
    let mistyped = json!({ "path": "docs/1.md", "type_key": "arch.ard", "content": "" });
    ana.post(route, mistyped).refused(422, "the types are arch.adr");
    let [taken, refused] = ["docs/1.md", "docs/2.md"].map(|path| {
        propose(path, "---\nstatus: accepted\n---\nUse queues.").ok()["id"]
            .as_str()
            .unwrap()
            .to_owned()
    });
    team.admin("inbox").says(&taken).says("docs/2.md");
    team.admin(["proposal", "show", &taken]).says("Use queues.");
    team.admin("context list").says("No files");

    team.admin(["proposal", "approve", &taken]).success();
    team.admin(["proposal", "reject", &refused, "--reason", "Said already"]).success();
    team.admin(["proposal", "approve", &refused]).exits(1).says("already rejected");
    assert_eq!(ana.get(&format!("{route}/{refused}")).ok()["reject_reason"], "Said already");
    team.admin("inbox").says("Nothing waits");

    publish(&team, "Tabs.");
    team.admin("context list").says("docs/1.md").lacks("docs/2.md");
}

fn a_path_that_clients_would_not_write_is_refused(store: Store) {
    let team = Team::on(store);
    let ana = team.agent("ana");
    for path in ["../rules/a.md", "/rules/a.md", "rules/../a.md", "rules\\a.md", "settings.json"] {
        let file = json!({ "path": path, "content": "x" });
        ana.post("/projects/default/context/agent-proposals", file).refused(422, "the path");
    }
    team.admin("proposal list --all").says("No proposals");
}
