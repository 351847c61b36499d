//! `hub serve` as an operator meets it: start-up, TLS, monitoring and shutdown.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;
use trycore_tests::sandbox::{DEADLINE, Repo, Run, Sandbox};
use trycore_tests::served::{Caller, Store, Team};

on_both_stores![health_and_metrics_need_no_token_and_name_no_project];

/// `hub serve` on a free port, with an admin.
pub fn serve(repo: &Repo, database: &str) -> Run {
    let run = repo.command("hub serve --listen 127.0.0.1:0 --database").args([database]);
    run.env("TRYCORE_ADMIN_TOKEN", "secret")
}

/// A self-signed certificate for loopback and its key, in PEM.
pub fn certificate() -> (String, String) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    (made.cert.pem(), made.signing_key.serialize_pem())
}

fn health_and_metrics_need_no_token_and_name_no_project(store: Store) {
    let team = Team::on(store);
    team.admin("project create skunkworks").success();
    let ana = team.agent_of("skunkworks", "ana");
    for _ in 0..3 {
        ana.get("/projects/skunkworks/context/manifest").ok();
    }
    let monitor = Caller::new(team.url(), "");
    monitor.get("/skunkworks").refused(404, "/openapi.json");
    assert_eq!(monitor.get("/healthz").ok()["status"], "ok");

    let metrics = monitor.get("/metrics").text;
    let route = "/api/orchestrator/projects/{project}/context/manifest";
    let count = format!(r#"_seconds_count{{method="GET",route="{route}",status="200"}} 3"#);
    assert!(metrics.contains(&count) && !metrics.contains("skunkworks"), "{metrics}");
}

#[test]
fn every_reference_in_the_openapi_document_resolves() {
    let team = Team::on(Store::Sqlite);
    let text = Caller::new(team.url(), "").get("/openapi.json").text;
    let document: Value = serde_json::from_str(&text).unwrap();
    let references: Vec<_> = text.split(r##""$ref":"#"##).skip(1).collect();
    assert!(!references.is_empty());
    for (pointer, _) in references.iter().map(|rest| rest.split_once('"').unwrap()) {
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
}

#[test]
fn a_hub_that_cannot_start_says_why() {
    let team = Team::on(Store::Sqlite);
    let repo = &team.repo;
    let fails = |run: Run, cause| run.run().exits(1).stderr_has(cause);
    fails(serve(repo, "new.db").without_env("TRYCORE_ADMIN_TOKEN"), "Set TRYCORE_ADMIN_TOKEN");
    fails(serve(repo, &team.database), "another hub");
    fails(serve(repo, "mysql://db/hub"), "postgres://");
    fails(serve(repo, "missing/hub.db"), "missing/hub.db");
    let taken =
        ["hub", "serve", "--database", "new.db", "--listen", &team.url()["http://".len()..]];
    fails(repo.command(taken), "cannot listen");

    let notes = "These are notes, and no database.\n".repeat(20);
    repo.write("notes.txt", &notes);
    fails(serve(repo, "notes.txt"), "not a database");
    fails(serve(repo, "new.db").args("--tls-cert notes.txt --tls-key notes.txt"), "not a PEM");
    assert_eq!(repo.read("notes.txt"), notes);
}

#[test]
fn a_command_names_the_hub_that_does_not_answer() {
    let team = Team::on(Store::Sqlite);
    let mut hub = team.hub;
    hub.kill();
    hub.admin("board").exits(1).stderr_has(&format!("the hub at {} did not answer", hub.url()));
}

#[test]
fn people_and_daemons_reach_a_hub_over_tls_if_they_trust_it() {
    let sandbox = Sandbox::new();
    let (certificate, key) = certificate();
    let trusted = sandbox.write("cert.pem", certificate);
    sandbox.write("key.pem", key);
    let mut hub = serve(&sandbox, "hub.db").args("--tls-cert cert.pem --tls-key key.pem").spawn();
    let url = hub.first_line();
    assert!(url.starts_with("https://127.0.0.1:"), "{url}");

    let admin = sandbox.env("TRYCORE_HUB_URL", &url).env("TRYCORE_ADMIN_TOKEN", "secret");
    admin.trycore("hub board").exits(1).mentions(&["certificate"]);
    let admin = admin.env("SSL_CERT_FILE", &trusted);
    admin.add_epic("EP-1");
    let agent = sandbox.env("SSL_CERT_FILE", &trusted);
    agent.init_with_hub(
        &format!("{url}/api/orchestrator"),
        &admin.trycore("hub token create").stdout,
    );
    agent.ops("claim").success().says("EP-1");
}

#[cfg(unix)]
#[test]
fn a_terminated_hub_finishes_the_request_under_way() {
    use trycore_tests::sandbox::platform::{Signal, signal};
    use trycore_tests::sandbox::wait_until;

    let repo = Sandbox::empty();
    let mut hub = serve(&repo, "hub.db").spawn();
    let address = hub.first_line().replace("http://", "");
    let body = r#"{"code":"EP-1","title":"t"}"#;
    let mut stream = TcpStream::connect(&address).unwrap();
    let head = "POST /api/admin/epics HTTP/1.1\r\nHost: hub\r\nAuthorization: Bearer secret";
    write!(stream, "{head}\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n", body.len())
        .unwrap();
    let mut go_on = *b"HTTP/1.1 100 Continue\r\n\r\n";
    stream.read_exact(&mut go_on).unwrap();

    signal(hub.pid(), Signal::SIGTERM);
    wait_until("the hub to stop listening", || TcpStream::connect(&address).is_err());
    stream.write_all(body.as_bytes()).unwrap();
    let reply = std::io::read_to_string(stream).unwrap();
    assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    hub.wait().success();
}

/// A request of an admin's whose body stops after its first byte.
fn stalled_request(url: &str) -> TcpStream {
    let mut stream = TcpStream::connect(url.replace("http://", "")).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    let head = "POST /api/admin/epics HTTP/1.1\r\nHost: hub\r\nAuthorization: Bearer secret";
    write!(stream, "{head}\r\nContent-Length: 99\r\n\r\n{{").unwrap();
    stream
}

#[test]
fn a_body_that_stalls_is_answered_logged_and_hung_up_on() {
    let repo = Sandbox::empty();
    let mut hub = serve(&repo, "hub.db").env("TRYCORE_HUB_PATIENCE_S", "1").spawn();
    let mut reply = String::new();
    stalled_request(&hub.first_line()).read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 408") && reply.contains("timeout"), "{reply}");
    hub.output().stderr_has("body stopped coming");
}

#[cfg(unix)]
#[test]
fn a_hub_takes_more_connections_than_its_soft_limit_of_files() {
    let repo = Sandbox::empty();
    let line = "ulimit -Sn 64 && exec trycore hub serve --listen 127.0.0.1:0 --database hub.db";
    let hub = repo.program("sh", ["-c", line]).env("TRYCORE_ADMIN_TOKEN", "secret");
    let mut hub = hub.env("TRYCORE_HUB_PATIENCE_S", "3600").spawn();
    let url = hub.first_line();
    let _held: Vec<_> = (0..100).map(|_| stalled_request(&url)).collect();
    Caller::new(url, "").get("/healthz").ok();
}

#[test]
fn callers_with_no_valid_token_are_limited_and_keep_out_neither_agents_nor_monitors() {
    let team = Team::with_env(Store::Sqlite, "TRYCORE_RATE_LIMIT", "1");
    let ana = team.agent("ana");
    ana.context();
    for (token, path) in [("wrong", "/api/admin/tokens"), ("", "/openapi.json"), ("", "/console")] {
        let stranger = Caller::new(team.url(), token);
        assert!((0..50).any(|_| stranger.get(path).status == 429), "{path}");
    }
    ana.context();
    for path in ["/healthz", "/metrics"].repeat(3) {
        Caller::new(team.url(), "").get(path).ok();
    }
}
