//! A team's hub on either store, its export, and a clone whose queue the hub has not received.

use serde_json::{Value, json};
use trycore_tests::sandbox::work::{CREDENTIALS, column};
use trycore_tests::sandbox::{Repo, ServedHub};
use trycore_tests::served::{Agent, Store};

use super::fixture::Fixture;
use super::shown::shows_the_same;

fn serve(repo: &mut Fixture, database: &str) -> ServedHub {
    let hub = repo.serve_hub_on(database);
    repo.put_hub_at(&hub.url());
    repo.lay_out();
    hub
}

fn as_admin(repo: &Repo, hub: &ServedHub) -> Repo {
    repo.env("TRYCORE_HUB_URL", hub.url()).env("TRYCORE_ADMIN_TOKEN", hub.admin_token())
}

fn opens_and_goes_on(mut repo: Fixture, database: &str) {
    let mut hub = serve(&mut repo, database);
    for list in ["shown-project.jsonl", "shown-hub.jsonl"] {
        shows_the_same(&as_admin(&repo, &hub), &repo.text(list));
    }
    hub.kill();
    shows_the_same(&repo, &repo.text("shown-clone.jsonl"));
    hub.restart();
    the_queue_arrives_once_and_in_order(&repo, &hub);
    the_work_goes_on(&repo, &hub);
}

fn the_queue_arrives_once_and_in_order(repo: &Fixture, hub: &ServedHub) {
    let list = repo.text("shown-clone.jsonl");
    let listed: Value = serde_json::from_str(list.lines().next().unwrap()).unwrap();
    let queued = column(listed["shown"]["pending"].as_array().unwrap(), "client_event_id");
    assert_eq!(queued.len(), 3);
    repo.drain();
    let arrived = hub.json("events --after 25");
    assert_eq!(column(arrived.as_array().unwrap(), "client_event_id"), queued);
}

fn the_work_goes_on(repo: &Repo, hub: &ServedHub) {
    // The hub was never told of this mark, so only the clone can have kept it.
    assert_eq!(repo.json("ops status")["slice"]["gates"].get("api"), Some(&json!(null)));
    hub.admin("resolve EP-2 accepted").success();
    let proposals = hub.json("proposal list");
    hub.admin(["proposal", "approve", proposals[0]["id"].as_str().unwrap()]).success();
    repo.ops("sync").success();
    assert!(repo.read(".claude/hub-context/docs/adr-1.md").contains("We store no card."));

    repo.ops("wiring update pays passing --evidence 'A card was charged'").success();
    repo.close_gates();
    repo.trycore("outbox retry").success();
    repo.drain();
    assert_eq!(
        (repo.rejected().len(), &hub.json("epic show EP-2")["submitted"]),
        (0, &json!(true))
    );
    repo.ops("archive").success();
    repo.ops("claim").success().says("EP-3");

    hub.admin("front open F1").success();
    let ben = Agent::new(hub, &hub.token());
    let context = hub.json("context list");
    let hashes = context.as_array().unwrap().iter();
    let hashes = hashes.map(|file| (file["path"].as_str().unwrap(), file["sha256"].clone()));
    let body = json!({ "context_hashes": Value::from_iter(hashes) });
    assert_eq!(ben.post("/tasks/next", body).ok()["epic_code"], "EP-4");
}

#[test]
fn a_hub_on_sqlite_and_its_clone_open_and_go_on() {
    let repo = Fixture::named("team-sqlite");
    let database = repo.lay_out_file("hub.db.sql");
    opens_and_goes_on(repo, database.to_str().unwrap());
}

#[test]
fn a_hub_on_postgres_and_its_clone_open_and_go_on() {
    let Some(Store::Postgres(url)) = Store::postgres() else { return };
    let repo = Fixture::named("team-postgres");
    let mut client = postgres::Client::connect(&url, postgres::NoTls).unwrap();
    client.batch_execute(&repo.text("hub.sql")).unwrap();
    opens_and_goes_on(repo, &url);
}

fn restores_the_export(store: Store) {
    let mut repo = Fixture::named("team-sqlite");
    let database = match store {
        Store::Sqlite => repo.top().join("new.db").to_str().unwrap().to_owned(),
        Store::Postgres(url) => url,
    };
    let hub = serve(&mut repo, &database);
    let export = repo.lay_out_file("export.jsonl");
    hub.admin(["restore", export.to_str().unwrap()]).success();
    shows_the_same(&as_admin(&repo, &hub), &repo.text("shown-project.jsonl"));

    let token = repo.read_json(CREDENTIALS)["project_token"].take();
    let briefing = Agent::new(&hub, token.as_str().unwrap()).context();
    assert_eq!(briefing["active_slice"]["epic_code"], "EP-2");
    the_queue_arrives_once_and_in_order(&repo, &hub);
    the_work_goes_on(&repo, &hub);
}

#[test]
fn an_export_is_restored_into_sqlite_and_the_work_goes_on() {
    restores_the_export(Store::Sqlite);
}

#[test]
fn an_export_is_restored_into_postgres_and_the_work_goes_on() {
    let Some(store) = Store::postgres() else { return };
    restores_the_export(store);
}
