//! The console of a team's hub, and of a daemon that uses one.

use serde_json::json;
use trycore_tests::served::{Store, Team};

use crate::Console;
use crate::browser::{Browser, ENTER};
use crate::http::{self, get, post};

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
