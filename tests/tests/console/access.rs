//! Opening the daemon's console, and who is kept out of it.

use std::net::TcpListener;

use trycore_tests::sandbox::Sandbox;

use crate::Console;
use crate::http::{self, get, post};

#[test]
fn only_the_key_opens_it_and_becomes_a_cookie_for_this_console_alone() {
    let repo = Sandbox::initialised();
    repo.add_epic("EP-001");
    let console = Console::of(&repo);
    assert_eq!(repo.trycore("console --no-open").success().stdout.trim(), console.url);
    let board = console.page("board");
    for url in [board.clone(), format!("{board}?key="), format!("{}0", console.url)] {
        let refused = get(&url, &[("cookie", "trycore_console=")]);
        assert!(
            !refused.text.contains("Pay by card") && !refused.headers.contains_key("set-cookie")
        );
        refused.refused(401, "trycore console");
    }

    let first = get(&console.url, &[]);
    let folder = board.split('/').nth(3).unwrap();
    let attributes = format!("; Path=/{folder}; HttpOnly; SameSite=Strict");
    assert!(http::header(&first, "set-cookie").ends_with(&attributes));
    let policy = http::header(&first, "content-security-policy");
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    let cookie = format!("other=1; {}", http::cookie(&first));
    get(&board, &[("cookie", &cookie)]).refused(200, "Pay by card");
    get(&board, &[("cookie", &cookie), ("if-none-match", http::header(&first, "etag"))]).is(304);
    get(&board, &[("cookie", &cookie), ("host", "localhost:9000")]).is(200);
    get(&board, &[("cookie", &cookie), ("host", "localhost.shop.example")]).is(403);
    get(&console.page("epics/EP-404"), &[("cookie", &cookie)]).refused(404, "EP-404");
    get(&console.page("runs"), &[("cookie", &cookie)]).refused(200, "No runs yet");
    assert!(!repo.exists(".git/trycore/runs.db"));
    repo.trycore("logs").lacks(console.url.split_once("key=").unwrap().1);

    repo.trycore("stop").success();
    get(&Console::of(&repo).page("board"), &[("cookie", &cookie)]).is(401);
}

#[test]
fn a_post_needs_the_cookie_the_forms_token_and_our_origin() {
    let repo = Sandbox::initialised();
    repo.add_epic("EP-001");
    repo.ops("claim").success();
    repo.ops("escalate 'Which bank?'").success();
    let console = Console::of(&repo);
    let inbox = get(&console.with_key("inbox"), &[]);
    let (cookie, raised_at) = (http::cookie(&inbox), http::field(&inbox, "raised_at"));
    let unsigned = format!("code=EP-001&raised_at={raised_at}&decision=accepted&note=Ours");
    let form = format!("{unsigned}&token={}", http::field(&inbox, "token"));
    let (url, cookie) = (console.page("resolve"), ("cookie", cookie.as_str()));
    let origin = url.split('/').take(3).collect::<Vec<_>>().join("/");

    post(&url, &[("origin", &origin)], &form).is(401);
    post(&url, &[cookie, ("origin", &origin)], &unsigned).is(403);
    post(&url, &[cookie, ("origin", "http://127.0.0.1:1")], &form).is(403);
    post(&url, &[cookie, ("origin", "null")], &form).is(403);
    post(&url, &[cookie, ("sec-fetch-site", "same-site")], &form).is(403);
    post(&url, &[cookie], &form.replace("accepted", "maybe")).refused(422, "maybe");
    post(&url, &[cookie], &form.replace("Ours", &"x".repeat(3000))).refused(422, "2000");
    post(&url, &[cookie], &form.replace(&raised_at, "2020-01-01T00:00:00Z")).is(409);
    assert_eq!(repo.epic("EP-001")["status"], "escalated");
    post(&url, &[cookie, ("origin", &origin)], &form).refused(200, "accepted");
    post(&url, &[cookie], &form).refused(409, "not escalated");
}

#[test]
fn the_command_says_why_it_cannot_open_the_console() {
    let repo = Sandbox::new();
    repo.trycore("console --no-open").exits(1).says("trycore init");
    repo.init();
    repo.command("console --json").env("TRYCORE_RUN", "a-run").run().exits(1).says("only a person");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let on_taken = format!("console --no-open --port {}", taken.local_addr().unwrap().port());
    repo.trycore(on_taken.as_str()).exits(1).says("a free port");
    Console::of(&repo);
    repo.trycore(on_taken).exits(1).says("already on port");
}

#[cfg(target_os = "linux")]
#[test]
fn the_browser_is_started_with_a_key_that_works_once() {
    let repo = Sandbox::initialised();
    let (folder, opened) = (repo.top().join("bin"), repo.top().join("opened"));
    let opener = repo.write(
        folder.join("xdg-open"),
        format!("#!/bin/sh\necho \"$1\" > '{}'\n", opened.display()),
    );
    trycore_tests::sandbox::platform::set_mode(&opener, 0o755);
    let printed = repo.command("console").env("PATH", &folder).run().success().stdout;
    let url = trycore_tests::sandbox::wait_for("the browser", || {
        std::fs::read_to_string(&opened).ok().filter(|it| it.ends_with('\n'))
    });

    let first = get(url.trim(), &[]);
    get(url.trim(), &[]).is(401);
    get(url.trim(), &[("cookie", &http::cookie(&first))]).is(200);
    get(printed.trim(), &[]).is(200);
}

#[cfg(target_os = "linux")]
#[test]
fn the_daemon_has_no_port_until_the_console_is_asked_for() {
    use trycore_tests::sandbox::platform::procfs;

    let repo = Sandbox::initialised();
    let pid = repo.start_daemon();
    let listening = || {
        let open = format!("{:?}", procfs::open_files(pid));
        let table = procfs::read(pid, "net/tcp");
        let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let own = rows.filter(|row| open.contains(&format!("socket:[{}]", row[9])));
        own.map(|row| row[1].split(':').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert!(listening().is_empty());
    Console::of(&repo);
    assert_eq!(listening(), [format!("{:08X}", u32::from_ne_bytes([127, 0, 0, 1]))]);
}
