//! What is particular to PostgreSQL: several hubs on one database, and the link to it.

use serde_json::json;
use trycore_tests::sandbox::{Run, Sandbox, platform, wait_until};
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
fn an_act_that_waits_for_its_slice_holds_up_no_other_replica() {
    let Some(store) = Store::postgres() else { return };
    let team = Team::on(store);
    let other = team.replica();
    team.add_epics(["EP-1", "EP-2"]);
    let (ana, ben) = (team.agent("ana"), team.agent("ben").at(&other));
    let slices = [ana.claim("EP-1"), ben.claim("EP-2")];
    let note = |at: usize| [event(&slices[at], "progress_noted", json!({ "note": "n" }))];

    let mut database = postgres::Client::connect(&team.database, postgres::NoTls).unwrap();
    database.batch_execute("BEGIN; SELECT FROM epics WHERE code = 'EP-1' FOR UPDATE").unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| ana.deliver(&note(0)));
        let blocked = "SELECT FROM pg_locks WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))";
        wait_until("ana to wait", || !database.query(blocked, &[]).unwrap().is_empty());
        ben.renew(&slices[1]).ok();
        ben.deliver(&note(1));
        database.batch_execute("COMMIT").unwrap();
    });
    let order = team.log().into_iter().map(|it| json!([it["seq"], it["agent_key"]]));
    assert_eq!(
        json!(Vec::from_iter(order)),
        json!([[1, "ana"], [2, "ben"], [3, "ben"], [4, "ana"]])
    );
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

/// Returns what the hub has logged.
#[track_caller]
fn starts(run: Run) -> String {
    let mut hub = run.spawn();
    Caller::new(hub.first_line(), "").get("/healthz").ok();
    hub.output().stderr
}

#[test]
fn a_hub_writes_only_to_the_primary_and_follows_a_promotion() {
    let Some(primary) = Cluster::start() else { return };
    let (database, standby) = (primary.create_database(), primary.standby());
    let at = |hosts: String| database.replace(&primary.address(), &hosts);
    serve(&Sandbox::empty(), &at(standby.address())).run().exits(1).says("Name the primary");

    primary.set("synchronous_standby_names = '*'");
    let team =
        Team::on(Store::Postgres(at(format!("{},{}", standby.address(), primary.address()))));
    team.add_epics(["EP-1"]);
    let (ana, monitor) = (team.agent("ana"), Caller::new(team.url(), ""));
    let health = |status| wait_until("its health", || monitor.get("/healthz").status == status);

    primary.set("default_transaction_read_only = on");
    health(503);
    primary.set("default_transaction_read_only = off");
    health(200);

    primary.crash();
    monitor.get("/healthz").is(503);
    ana.ask_for_work().is(503);
    primary.resume();
    health(200);
    let slice = ana.claim("EP-1");

    primary.crash();
    standby.promote();
    health(200);
    ana.renew(&slice).ok();
}

#[test]
fn hubs_work_through_a_pooler_that_shares_its_sessions() {
    let Some(cluster) = Cluster::start() else { return };
    let Some(pooler) = cluster.pooler() else { return };
    let direct = cluster.create_database();
    let team = Team::on(Store::Postgres(direct.replace(&cluster.address(), &pooler.address)));
    let api = team.api();
    std::thread::scope(|scope| {
        for writer in 0..8 {
            let epic = move |n| json!({ "code": format!("EP-{writer}{n}"), "title": "Pay" });
            let api = &api;
            scope.spawn(move || (0..5).for_each(|n| drop(api.post("/epics", epic(n)).ok())));
        }
    });
    let (ana, other) = (team.agent("ana"), team.replica());
    let slice = ana.claim(team.json("board")["epics"][0]["code"].as_str().unwrap());
    let ack = ana.at(&other).report(&[event(&slice, "progress_noted", json!({ "note": "n" }))]);
    assert_eq!(ack["results"][0]["status"], "accepted");
    assert_eq!(team.json("board")["epics"].as_array().unwrap().len(), 40);

    assert!(starts(serve(&team.repo, &team.database)).contains("pooler"));
    assert!(!starts(serve(&team.repo, &direct)).contains("pooler"));
}

#[test]
fn the_database_is_named_in_any_of_libpqs_ways() {
    let Some(cluster) = Cluster::start() else { return };
    let (repo, database) = (Sandbox::empty(), cluster.create_database());
    let parts: Vec<_> = database.split([':', '@', '/']).collect();
    let [.., password, host, port, name] = parts[..] else { panic!("{database}") };
    let bare = database.replace(&format!(":{password}"), "");
    serve(&repo, &bare).run().exits(1).says("PGPASSWORD");
    serve(&repo, &format!("{database}?colour=red")).run().exits(1).says("colour").lacks(password);

    starts(serve(&repo, &bare).env("PGPASSWORD", password));
    let list = format!("host={host} user=trycore password='{password}' dbname={name}");
    starts(serve(&repo, &list).env("PGPORT", port).env("PGPASSWORD", "outranked"));
    let service = format!("# Ours\r\n[hub]\r\nhost={host}\r\nport={port}\r\nuser=trycore\r\n");
    repo.write(repo.home().join(".pg_service.conf"), service);
    let stored = format!("{host}:1:*:*:wrong\n{host}:{port}:*:trycore:{password}\n");
    let stored = repo.write(repo.home().join(".pgpass"), stored);
    platform::set_mode(&stored, 0o644);
    serve(&repo, &bare).run().exits(1).says("others can read it");
    platform::set_mode(&stored, 0o600);
    starts(serve(&repo, &format!("postgresql:///{name}?service=hub")));
}

#[test]
fn a_private_authority_vouches_for_the_database_and_for_the_hub() {
    let Some(cluster) = Cluster::start() else { return };
    let (repo, database) = (Sandbox::empty(), cluster.create_database());
    let with = |settings: &str| serve(&repo, &format!("{database}?{settings}"));
    let authority_for = |host: &str| {
        let mut params = rcgen::CertificateParams::new([host.to_owned()]).unwrap();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        let key = rcgen::KeyPair::generate().unwrap();
        let (certificate, key) = (params.self_signed(&key).unwrap().pem(), key.serialize_pem());
        cluster.offer_tls(&certificate, &key);
        repo.write("own.key", key);
        repo.write("own.crt", &certificate);
        certificate
    };
    repo.write("other.crt", authority_for("db.invalid"));
    starts(with("sslmode=verify-ca&sslrootcert=own.crt"));
    with("sslmode=verify-full&sslrootcert=own.crt").run().exits(1).says("sslmode=verify-ca");
    with("sslmode=verify-ca").run().exits(1).says("sslrootcert=FILE");
    with("sslrootcert=missing.crt").run().exits(1).says("missing.crt");

    repo.write(repo.home().join(".postgresql/root.crt"), authority_for("127.0.0.1"));
    starts(with("sslmode=verify-full"));
    with("sslmode=verify-ca&sslrootcert=other.crt").run().exits(1).says("certificate");
    cluster.demand_certificate();
    with("sslmode=verify-full").run().exits(1).says("sslcert=FILE");
    starts(with("sslcert=own.crt").env("PGSSLKEY", "own.key"));
}
