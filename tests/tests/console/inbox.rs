//! The hub's pages and the rest of the inbox, in the browser.

use serde_json::json;
use trycore_tests::sandbox::work::PROJECTION;
use trycore_tests::sandbox::{Sandbox, wait_until};

use crate::browser::{Browser, ENTER, TAB};
use crate::{Console, http, shop};

fn escalated() -> Sandbox {
    let repo = Sandbox::initialised();
    repo.add_epic("EP-001");
    repo.ops("claim").success();
    repo.ops("escalate 'May I drop Safari 12?'").success();
    repo
}

#[test]
fn the_board_follows_a_slice_and_shows_what_agents_write_as_text() {
    let repo = Sandbox::initialised();
    let Some(browser) = Browser::start(&repo) else { return };
    let markup = r#"<img id="planted" src=x> & "quotes""#;
    browser.open(&Console::of(&repo).url);
    browser.awaits("main", "No epics yet");
    assert_eq!(browser.evaluate("location.search + document.cookie"), "");

    repo.trycore(["hub", "epic", "add", "EP-001", "--title", markup]).success();
    repo.trycore("hub epic add EP-002 --title Refunds --depends-on EP-001").success();
    browser.awaits("#queued", markup);
    repo.ops("claim").success();
    repo.pass("dor").success();
    repo.ops("phase red").success();
    repo.note(markup);
    browser.awaits("#build #epic-EP-001", "lease ends in");
    assert_eq!(browser.text("#epic-EP-001 .passed"), "✓ dor");
    assert!(!browser.text("#queued").contains(markup));

    browser.click("nav a[href$=graph]");
    browser.awaits(".graph", "Refunds");
    assert_eq!(browser.evaluate("document.querySelectorAll('.edge').length"), 1);
    browser.click(".node[href$=EP-001] rect");
    browser.awaits("#timeline", markup);
    browser.awaits("#timeline", "Gate dor passed");
    assert_eq!(browser.evaluate("document.getElementById('planted')"), json!(null));
    browser.has_no_complaint();

    repo.trycore("stop").success();
    browser.awaits("#lost", "Not connected");
}

#[test]
fn typing_outlasts_updates_and_an_escalation_is_answered_by_keyboard() {
    let repo = escalated();
    let Some(browser) = Browser::start(&repo) else { return };
    browser.open(&Console::of(&repo).with_key("inbox"));
    browser.tab_to("[name=note]");
    browser.press("Keep it ");
    shop::propose_rule(&repo, "Prices are whole cents.\n");
    browser.awaits("[id^=proposal-]", "+Prices are whole cents.");
    assert_eq!(browser.evaluate("document.title"), "(2) Inbox · shop");
    browser.press(&format!("until March{TAB}{TAB}{ENTER}"));
    browser.awaits("#toast", "EP-001 is replanned");
    assert_eq!(repo.epic("EP-001")["resolution"]["note"], "Keep it until March");
    assert!(repo.read(PROJECTION).contains("Keep it until March"));

    browser.click("button[value=reject]");
    browser.awaits(".problem", "needs a reason");
    browser.type_in("[name=reason]", "On second thoughts");
    repo.ops("escalate 'And Safari 13?'").success();
    browser.awaits("[id^=escalation-]", "Safari 13");
    assert_eq!(browser.count("[name=reason]"), 1);
    browser.click("button[value=denied]");
    browser.awaits("#toast", "denied");
    wait_until("the escalation to go", || browser.text("[id^=escalation-]").is_empty());
    browser.click("button[value=approve]");
    browser.awaits("main", "Nothing waits for you");
    browser.open(&Console::of(&repo).with_key("inbox"));
    shop::propose_rule(&repo, "Prices are in euros.\n");
    browser.awaits(".diff .removed", "Prices are whole cents.");
    browser.type_in("[name=reason]", "We sell in pounds too");
    let id = repo.json("hub inbox")["proposals"][0]["id"].as_str().unwrap().to_owned();
    repo.trycore(["hub", "proposal", "approve", &id]).success();
    browser.awaits(".problem", "settled elsewhere");
    assert_eq!(
        browser.evaluate("document.querySelector('textarea').value"),
        "We sell in pounds too"
    );
    browser.has_no_complaint();
}

#[test]
fn a_refused_event_is_sent_again_or_dropped() {
    let repo = Sandbox::initialised();
    let Some(browser) = Browser::start(&repo) else { return };
    repo.trycore("hub epic add EP-001 --title Cards --scope cards").success();
    let worktree = repo.worktree("cards");
    worktree.ops("claim").success();
    worktree.pass("dod").exits(6);
    browser.open(&Console::of(&repo).with_key("inbox"));

    browser.awaits("[id^=refused-]", "cannot pass before wiring_verified");
    browser.click("button[value=retry]");
    browser.awaits(".problem", "refused it again");
    worktree.pass("wiring_verified").success();
    browser.click("button[value=retry]");
    browser.awaits("#toast", "The hub has taken the event");
    assert_eq!(repo.epic("EP-001")["gates"]["dod"], true);

    repo.trycore("hub epic add EP-002 --title Cash --scope cash").success();
    repo.ops("claim").success();
    repo.pass("dod").exits(6);
    browser.awaits("[id^=refused-]", "shop · EP-002");
    browser.click("button[value=drop]");
    browser.awaits("main", "Nothing waits for you");
    assert!(repo.rejected().is_empty());
}

#[test]
fn an_old_pass_is_not_put_over_a_newer_failure_and_a_removed_worktrees_events_stay() {
    let repo = Sandbox::initialised();
    let Some(browser) = Browser::start(&repo) else { return };
    repo.add_epic("EP-001");
    let worktree = repo.worktree("cards");
    worktree.ops("claim").success();
    worktree.pass("dod").exits(6);
    worktree.pass("wiring_verified").success();
    worktree.ops("gate dod fail --evidence 'Refunds round wrongly'").success();
    let console = Console::of(&repo);
    let inbox = || http::get(&console.with_key("inbox"), &[]);
    let decide = |action| console.post(&inbox(), "refused", &["agent", "event"], action);

    browser.open(&console.with_key("inbox"));
    browser.awaits("[id^=refused-]", "cards · EP-001");
    browser.awaits("[id^=refused-] .log", "Refunds round wrongly");
    assert_eq!(browser.count(".item > .row time, [value=retry]:disabled"), 2);
    decide("action=retry").refused(409, "something newer");
    assert_eq!(repo.epic("EP-001")["gates"]["dod"], false);

    repo.git(["worktree", "remove", "--force", worktree.root().to_str().unwrap()]);
    browser.awaits("[id^=refused-]", "Its worktree is gone");
    assert_eq!(browser.evaluate("document.title"), "(1) Inbox · shop");
    browser.decide("refused", "[value=drop]");
    browser.awaits(".settled", "“Gate dod passed” is dropped");
    inbox().refused(200, "Nothing waits");
}

#[test]
fn each_cause_stays_until_it_is_answered_and_the_next_hook_tells_the_answer() {
    let repo = escalated();
    let Some(browser) = Browser::start(&repo) else { return };
    let console = Console::of(&repo);
    let inbox = || http::get(&console.with_key("inbox"), &[]);
    let resolve = |page| {
        console.post(&page, "resolve", &["code", "raised_at"], "decision=denied&note=Keep+both")
    };
    let with_one_cause = inbox();
    repo.ops("escalate 'And Firefox 60?'").success();
    repo.trycore("hub inbox").says("Safari 12").says("Firefox 60");
    resolve(with_one_cause).refused(409, "escalated again");
    browser.open(&console.with_key("inbox"));
    browser.awaits(".entries", "Safari 12");
    browser.awaits(".entries", "Firefox 60");
    repo.post_tool_use().lacks("A person");
    browser.type_in("[name=note]", "Keep both");
    browser.decide("causes", "[value=denied]");
    browser.awaits(".settled", "EP-001 is denied");
    repo.post_tool_use().says("A person has denied the escalation of EP-001. Keep both");
    repo.post_tool_use().lacks("A person");

    repo.ops("escalate 'Who tells support?'").success();
    repo.close_gates();
    repo.ops("archive").success();
    assert_eq!(repo.epic("EP-001")["status"], "archived");
    browser.awaits("[id^=escalation-]", "Who tells support?");
    repo.trycore("hub resolve EP-001 accepted --note 'I do'").success();
    repo.post_tool_use().says("I do");
    inbox().refused(200, "Nothing waits");
}
