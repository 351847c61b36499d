//! Who can reach the daemon, where the token goes, and what a hub can put on a terminal.

use std::fs;

use serde_json::json;
use trycore_tests::fake_hub::{Dialect, Enrolled, FakeHub, Fault, Proxy, Response, Route};
use trycore_tests::sandbox::platform::{self, procfs};
use trycore_tests::sandbox::work::CREDENTIALS;
use trycore_tests::sandbox::{Output, Repo, Sandbox, files_under, program, wait_until};

use crate::support::{as_nobody, can_use, socket_of, working};

const REPORTS: [&str; 9] = [
    "status",
    "status --json",
    "ops status",
    "ops next-step",
    "ops claim",
    "outbox flush",
    "outbox list",
    "doctor",
    "logs",
];

/// What every command and hook that reports prints now.
fn everything_printed(repo: &Repo) -> Vec<Output> {
    let hooks = [repo.session_start("startup"), repo.post_tool_use(), repo.stop_hook()];
    let commands = REPORTS.map(|command| repo.trycore(command));
    hooks.into_iter().chain([repo.statusline(50.0)]).chain(commands).collect()
}

#[test]
fn another_user_gets_no_answer_even_where_the_socket_is_open_to_all() {
    let repo = working();
    if !can_use(&repo, &as_nobody()) || program("curl").is_none() {
        return;
    }
    let open = repo.runtime_dir().with_file_name("open.sock");
    fs::hard_link(socket_of(&repo), &open).unwrap();
    platform::set_mode(&open, 0o777);
    platform::set_mode(open.parent().unwrap(), 0o755);

    let request = format!("curl -qsSi --unix-socket {} http://localhost/v1/ping", open.display());
    repo.program("env", request.as_str()).run().stdout_has("HTTP/1.1");
    let stranger = repo.program("env", as_nobody()).args(request).run();
    assert!(stranger.stdout.is_empty(), "{stranger}");
    wait_until("the daemon to log the stranger", || {
        repo.trycore("logs").stdout.contains("a connection of another user was closed")
    });
}

fn assert_token_is_only_in_its_file(repo: &Sandbox) {
    let token = repo.read_json(CREDENTIALS)["project_token"].as_str().unwrap().to_owned();
    for output in everything_printed(repo) {
        output.lacks(&token);
    }
    let pid = repo.start_daemon();
    assert!(["environ", "cmdline"].iter().all(|name| !procfs::read(pid, name).contains(&token)));
    let mut files = [files_under(repo.top()), files_under(repo.runtime_dir())].concat();
    files.retain(|file| {
        String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).contains(&token)
    });
    assert_eq!(files, [repo.path(CREDENTIALS)]);
}

#[test]
fn the_token_is_in_no_output_log_database_or_environment() {
    let team = Enrolled::working(Dialect::Live);
    team.pass("dod").exits(6);
    assert_token_is_only_in_its_file(&team);
    team.hub.go_offline();
    team.pass("dor").exits(5);
    assert_token_is_only_in_its_file(&team);
    assert_token_is_only_in_its_file(&working());
}

#[test]
fn a_hub_that_quotes_the_token_does_not_get_it_printed_or_stored() {
    let team = Enrolled::working(Dialect::Live);
    let token = team.read_json(CREDENTIALS)["project_token"].as_str().unwrap().to_owned();
    let quoting = |status| Fault::refusal(status, &format!("bad header: Bearer {token}"));
    team.hub.fail_once(Route::Verdict, quoting(422));
    team.pass("dor").exits(6).lacks(&token);
    team.hub.fail_all(quoting(401));
    team.pass("dor").exits(5).lacks(&token);
    assert_token_is_only_in_its_file(&team);
}

#[test]
fn a_broken_credentials_file_is_not_quoted() {
    let team = Enrolled::working(Dialect::Live);
    let token = team.read_json(CREDENTIALS)["project_token"].as_str().unwrap().to_owned();
    for broken in [format!("\"{token}\""), format!("{{\"project_token\": {token}}}")] {
        team.write(CREDENTIALS, &broken);
        everything_printed(&team).into_iter().for_each(|output| drop(output.lacks(&token)));
        assert_eq!(team.read(CREDENTIALS), broken);
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = FakeHub::start(Dialect::Live);
    let team = Enrolled::working(Dialect::Live);
    for status in [301, 302, 307, 308] {
        let target = format!("{}/events", elsewhere.url());
        team.hub.fail_all(Fault::Answer(Response::empty(status).header("location", &target)));
        team.pass("dor").exits(5);
        team.trycore("outbox flush").exits(5);
        team.refresh();
        team.hub.heal();
        team.drain();
    }
    assert!(elsewhere.requests().is_empty());
    assert_eq!(team.hub.payloads("gate_verdict").len(), 4);
}

/// The fake hub stands in as the HTTP proxy, so the name is never looked up.
#[test]
fn plain_http_beyond_loopback_draws_a_warning() {
    let hub = FakeHub::start(Dialect::Live);
    let (near, far) = (Sandbox::new(), Sandbox::new().with_env("HTTP_PROXY", hub.origin()));
    hub.enrol(&near).lacks("unencrypted");
    let url = "http://hub.invalid/api/orchestrator";
    far.init_with_hub(url, &hub.token_for("agent-2")).says("unencrypted");
    far.trycore("doctor").says("unencrypted");
    assert!(hub.requests().iter().any(|request| request.target.starts_with(url)));
}

/// A sandbox that trusts the hub's private authority.
fn trusting(hub: &FakeHub) -> Sandbox {
    let repo = Sandbox::new();
    let authority = repo.write("../authority.pem", hub.authority_pem());
    repo.with_env("SSL_CERT_FILE", authority)
}

#[test]
fn https_works_with_a_private_authority_and_only_with_the_right_one() {
    let (hub, other) =
        (FakeHub::start_with_tls(Dialect::Live), FakeHub::start_with_tls(Dialect::Live));
    let doubter = trusting(&other);
    let init = doubter.command(["init", "--mode", "runtime", "--runtime-url", &hub.url()]);
    init.stdin(hub.token_for("agent-2")).run().mentions(&["certificate"]);
    assert!(hub.requests().is_empty());

    let team = Enrolled::join(trusting(&hub), hub).claimed();
    team.pass("dor").success();
    assert_eq!(team.hub.applied_types(), ["gate_verdict"]);
}

#[test]
fn the_next_sessions_https_proxy_is_used_unless_no_proxy_names_the_hub() {
    let hub = FakeHub::start_with_tls(Dialect::Live);
    let proxy = Proxy::to(&hub);
    let team = Enrolled::join(trusting(&hub), hub).claimed();
    let behind_proxy = team.env("HTTPS_PROXY", proxy.url());

    let exempt = behind_proxy.env("NO_PROXY", "example.com,127.0.0.1").session();
    exempt.session_start("startup").success();
    exempt.pass("dor").success();
    assert_eq!(proxy.tunnels(), 0);

    let agent = behind_proxy.session();
    agent.session_start("startup").success();
    agent.pass("tdd").success();
    wait_until("a tunnel", || proxy.tunnels() > 0);
}

#[test]
fn text_from_the_hub_puts_no_control_sequence_on_a_terminal() {
    const HOSTILE: &str = "seen\u{1b}[2J\u{1b}]0;title\u{7}\u{9b}31m\r\u{8}";
    let team = Enrolled::idle(Dialect::Early);
    team.hub.with(|model| model.unreleased = vec![HOSTILE.to_owned(); 2]);
    team.hub.publish_unchecked(&format!("../{HOSTILE}"), "00", "");
    team.hub.with_slice("EP-001", |slice| {
        (slice.code, slice.title) = (HOSTILE.to_owned(), HOSTILE.to_owned());
        slice.resume_hint = Some(HOSTILE.to_owned());
        slice.gates.insert(HOSTILE.to_owned(), json!(false));
        slice.checkpoint = json!({"branch": HOSTILE, "commit_sha": HOSTILE});
    });
    let claim = team.ops("claim").success().says("seen");
    team.hub.fail(Route::Verdict, Fault::refusal(422, HOSTILE));
    let refusal = team.pass("dor").exits(6).says("seen");

    for output in [claim, refusal, team.ops("sync")].into_iter().chain(everything_printed(&team)) {
        let shown = output.text() + &output.system_message();
        assert!(!shown.contains(|c: char| c.is_control() && !"\n\t".contains(c)), "{output:?}");
    }
}
