//! The console of a team's hub, and of a daemon that uses one.

use std::net::{TcpListener, TcpStream};

use serde_json::json;
use trycore_tests::sandbox::{Running, Sandbox, platform, program, wait_until};
use trycore_tests::served::{Reply, Store, Team, event};

use crate::Console;
use crate::browser::{Browser, ENTER};
use crate::http::{self, get, post};

/// A page of the default project, as its admin gets it.
pub fn page(team: &Team, path: &str) -> Reply {
    let entrance = format!("{}/console", team.url());
    let cookie = http::cookie(&post(&entrance, &[], &format!("secret={}", team.admin_token())));
    get(&format!("{entrance}/projects/default/{path}"), &[("cookie", &cookie)])
}

#[test]
fn an_admin_signs_in_decides_in_a_project_and_signs_out() {
    let team = Team::on(Store::Sqlite);
    let Some(browser) = Browser::start(&team.repo) else { return };
    team.api().post("/projects", json!({ "id": "till" })).ok();
    let proposal = json!({ "title": "Print receipts", "stories": [{ "title": "On paper" }] });
    team.agent_of("till", "ana").post("/projects/till/agent/epic-proposals", proposal).ok();

    browser.open(&format!("{}/console", team.url()));
    browser.type_in("[name=secret]", &format!("guess{ENTER}"));
    browser.awaits("#message", "unknown or revoked");
    browser.type_in("[name=secret]", &format!("{}{ENTER}", team.admin_token()));
    browser.click(".menu summary");
    browser.click(".menu a[href*=till]");
    browser.awaits(".brand", "till");
    browser.click("nav a[href$=inbox]");
    browser.awaits("[id^=proposal-]", "On paper");
    browser.click("button[value=approve]");
    browser.awaits("#toast", "as epic EP-001");
    assert_eq!(team.api().get("/proposals?project=till").ok()[0]["decided_by"], "admin");

    browser.click(".menu summary");
    browser.click(".menu button");
    browser.awaits("#message", "Sign in");
    browser.has_no_complaint();
}

#[test]
fn only_a_valid_admins_token_gets_in_and_a_restart_signs_nobody_out() {
    let mut team = Team::on(Store::Sqlite);
    team.add_epics(["EP-001"]);
    let entrance = format!("{}/console", team.url());
    let agents = format!("secret={}", team.agent("ana").token);
    post(&entrance, &[], &agents).refused(401, "an agent's token");

    let minted = team.api().post("/tokens", json!({ "name": "bo", "admin": true })).ok();
    let form = format!("secret={}", minted["token"].as_str().unwrap());
    post(&entrance, &[("origin", "https://shop.example")], &form).is(403);
    let behind_proxy = [("origin", "https://hub.example"), ("sec-fetch-site", "same-origin")];
    let signed_in = post(&entrance, &behind_proxy, &form);
    assert!(http::header(&signed_in, "set-cookie").ends_with("; Secure"));

    team.hub.restart();
    let cookie = http::cookie(&signed_in);
    let board = |project| format!("{}/console/projects/{project}/board", team.url());
    get(&board("default"), &[("cookie", &cookie)]).refused(200, "Pay by card");
    get(&board("default"), &[]).is(401);
    get(&board("none"), &[("cookie", &cookie)]).is(404);
    team.admin("token revoke bo").success();
    get(&board("default"), &[("cookie", &cookie)]).is(401);
}

#[test]
fn with_a_teams_hub_the_daemon_shows_its_own_worktrees_slices() {
    let team = Team::on(Store::Sqlite);
    team.add_epics(["EP-001"]);
    team.enrol(&team.repo);
    team.repo.ops("claim").success();
    let console = Console::of(&team.repo);
    get(&console.url, &[]).refused(200, "Pay by card");
    get(&console.with_key("inbox"), &[]).refused(200, "Nothing waits");
    assert!(!team.repo.exists(".git/trycore/hub.db"));
}

/// nginx, which ends TLS and gives each request to the next of `hubs`, and its URL.
fn proxy(sandbox: &Sandbox, hubs: [String; 2]) -> Option<(Running, String)> {
    let nginx = platform::real_path(&program("nginx")?);
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let pem = sandbox.write("../proxy.pem", made.cert.pem() + &made.signing_key.serialize_pem());
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (top, pem) = (sandbox.top().display(), pem.display());
    let [first, second] = hubs.map(|url| url.replace("http://", ""));
    let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let folders = folders.map(|kind| format!("{kind}_temp_path {top};")).join(" ");
    let settings = format!(
        "daemon off; user root root; master_process off; pid {top}/proxy.pid; error_log stderr; events {{}}
         http {{
             access_log off; proxy_buffering off; {folders}
             upstream hubs {{ server {first}; server {second}; }}
             server {{
                 listen {address} ssl; ssl_certificate {pem}; ssl_certificate_key {pem};
                 location / {{ proxy_pass http://hubs; }}
             }}
         }}"
    );
    let settings = sandbox.write("../proxy.conf", settings);
    let mut running =
        sandbox.program(nginx, ["-e", "stderr", "-c", settings.to_str().unwrap()]).spawn();
    wait_until("the proxy", || {
        assert!(!running.has_exited(), "{}", running.output());
        TcpStream::connect(address).is_ok()
    });
    Some((running, format!("https://{address}")))
}

#[test]
fn behind_a_proxy_two_replicas_on_postgres_serve_one_session_and_a_lapse_is_named() {
    let Some(store) = Store::postgres() else { return };
    let mut team = Team::on(store);
    let replica = team.replica();
    let Some((_proxy, url)) = proxy(&team.repo, [team.url(), replica.url()]) else { return };
    let Some(browser) = Browser::start(&team.repo) else { return };
    team.add_epics(["EP-001", "EP-002"]);
    let ana = team.agent("ana");
    let slice = ana.claim("EP-001");
    let minted = team.api().post("/tokens", json!({ "name": "bo", "admin": true })).ok();

    browser.open(&url);
    browser.awaits("#message", "Sign in");
    browser.open(&format!("{url}/console/projects/default/epics/EP-002"));
    browser.type_in("[name=secret]", &format!("{}{ENTER}", minted["token"].as_str().unwrap()));
    browser.awaits(".heading", "EP-002");
    team.admin("epic remove EP-002").success();
    browser.awaits("#refused", "EP-002");
    assert_eq!(browser.text("#lost"), "");

    browser.click("nav a[href$=inbox]");
    ana.deliver(&[event(&slice, "slice_escalated", json!({ "cause": "Which bank?" }))]);
    browser.awaits("[id^=escalation-]", "Which bank?");
    team.hub.kill();
    browser.click("button[value=accepted]");
    browser.awaits("#toast", "EP-001 is accepted");
    assert_eq!(replica.json("inbox")["escalations"], json!([]));
    replica.admin("token revoke bo").success();
    browser.awaits("#refused", "Sign in");
    assert_eq!(browser.text("#lost"), "");
    browser.has_no_complaint();
}
