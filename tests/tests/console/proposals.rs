//! What approving a proposal would replace, and what its author hears.

use serde_json::json;
use trycore_tests::sandbox::Sandbox;
use trycore_tests::served::{Store, Team};

use crate::browser::{Browser, ENTER};
use crate::{Console, http, shop};

#[test]
fn a_stale_proposal_undoes_a_newer_change_only_for_one_who_was_warned() {
    let repo = Sandbox::initialised();
    let Some(browser) = Browser::start(&repo) else { return };
    shop::propose_rule(&repo, "Prices are whole cents.\n");
    let console = Console::of(&repo);
    let inbox = || http::get(&console.with_key("inbox"), &[]);
    let decide = |page, typed| console.post(&page, "decide", &["id", "seen"], typed);
    let (unwarned, id) = (inbox(), http::field(&inbox(), "id"));
    repo.write("../rules/docs/adr/money.md", "Prices are in pence.\n");
    repo.trycore("hub context publish ../rules").success();

    decide(unwarned, "verdict=approve&reason=").refused(409, "changed since you read it");
    repo.trycore(["hub", "proposal", "approve", &id]).exits(1).says("stale").says("--force");
    browser.open(&console.with_key("inbox"));
    browser.awaits(".notice", "Approving undoes that");
    browser.awaits(".removed", "Prices are in pence.");
    browser.type_in("[name=reason]", "We sell in pounds");
    browser.decide("stale", "[value=reject]");
    browser.awaits(".settled .problem", "money.md");
    repo.post_tool_use().says("rejected your proposal").says("We sell in pounds");

    shop::propose_rule(&repo, "Prices are in cents.\n");
    repo.write("../rules/docs/adr/money.md", "Prices are in yen.\n");
    repo.trycore("hub context publish ../rules").success();
    repo.trycore(["hub", "proposal", "approve", "--force", &http::field(&inbox(), "id")]).success();
}

#[test]
fn a_change_to_the_graph_shows_what_it_removes() {
    let team = Team::on(Store::Sqlite);
    let Some(browser) = Browser::start(&team.repo) else { return };
    team.add_epics(["EP-001"]);
    team.admin("epic add EP-002 --title Refunds --depends-on EP-001 --story Partial").success();
    let bundle = json!({ "epics": [{ "code": "EP-002", "depends_on": [], "stories": ["Whole"] }] });
    let body = json!({ "client_event_id": "p1", "graph_version": 2, "bundle": bundle });
    team.agent("ana").post("/projects/default/agent/graph-sync-proposals", body).ok();

    browser.open(&format!("{}/console/projects/default/inbox", team.url()));
    browser.type_in("[name=secret]", &format!("{}{ENTER}", team.admin_token()));
    browser.awaits(".added", "Story: Whole");
    browser.awaits(".removed", "Story: Partial");
    browser.awaits(".removed", "Depends on: EP-001");
    browser.decide("regraph", "[value=approve]");
    browser.awaits(".settled", "is approved");
}
