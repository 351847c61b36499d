//! What is particular to PostgreSQL: several hubs on one database, and the link to it.

use serde_json::json;
use trycore_tests::sandbox::{Sandbox, wait_until};
use trycore_tests::served::{Caller, Cluster, Store, Team, event};

use crate::serving::{certificate, serve};

#[test]
fn what_one_replica_did_holds_at_the_other() {
    let Some(store) = Store::postgres() else { return };
    let team = Team::on(store);
    let other = team.replica();
    team.add_epics(["EP-1"]);
    let ana = team.agent("ana");
    let slice = ana.claim("EP-1");
    team.agent("ben").at(&other).ask_for_work().is(204);

    let (there, note) = (ana.at(&other), [event(&slice, "progress_noted", json!({ "note": "n" }))]);
    let acks = std::thread::scope(|scope| {
        [&ana, &there].map(|agent| scope.spawn(|| agent.report(&note))).map(|it| it.join().unwrap())
    });
    let fates = acks.map(|ack| ack["results"][0]["status"].clone());
    assert!(fates == ["accepted", "duplicate"] || fates == ["duplicate", "accepted"], "{fates:?}");

    team.admin("token revoke ana").success();
    there.renew(&slice).is(401);
}

#[test]
fn replicas_may_start_together_on_an_empty_database() {
    let Some(Store::Postgres(database)) = Store::postgres() else { return };
    let repo = Sandbox::empty();
    for mut hub in [(); 4].map(|()| serve(&repo, &database).spawn()) {
        let tokens = Caller::new(hub.first_line(), "secret").get("/api/admin/tokens").ok();
        assert_eq!(tokens.as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_hub_is_unhealthy_while_its_database_is_away_and_recovers_alone() {
    let Some(cluster) = Cluster::start() else { return };
    let team = Team::on(Store::Postgres(cluster.create_database()));
    team.add_epics(["EP-1"]);
    let (ana, monitor) = (team.agent("ana"), Caller::new(team.url(), ""));

    cluster.crash();
    monitor.get("/healthz").is(503);
    ana.ask_for_work().is(503);
    cluster.resume();
    wait_until("the hub to be healthy", || monitor.get("/healthz").status == 200);
    ana.claim("EP-1");
}

#[test]
fn a_database_that_offers_tls_must_be_trusted_and_its_password_is_never_shown() {
    let Some(cluster) = Cluster::start() else { return };
    let (repo, database) = (Sandbox::empty(), cluster.create_database());
    let password = database.split([':', '@']).nth(2).unwrap();
    let fails = |url: &str, cause| serve(&repo, url).run().exits(1).says(cause).lacks(password);
    fails(&cluster.url("missing"), "does not exist");
    fails(&format!("{database}?sslmode=require"), "TLS");

    let (certificate, key) = certificate();
    cluster.offer_tls(&certificate, &key);
    fails(&database, "SSL_CERT_FILE");
    let trusting = repo.env("SSL_CERT_FILE", repo.write("cert.pem", certificate));
    for (repo, mode) in [(&trusting, "require"), (&trusting, "verify-full"), (&*repo, "disable")] {
        let mut hub = serve(repo, &format!("{database}?sslmode={mode}")).spawn();
        Caller::new(hub.first_line(), "").get("/healthz").ok();
    }
}
