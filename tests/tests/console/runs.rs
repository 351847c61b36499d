//! Taking a run from its first question to its end, by clicking.

use trycore_tests::sandbox::{Sandbox, wait_until};

use crate::browser::Browser;
use crate::{Console, http, shop};

const GATE: &str = "[id^=gate-]";

#[test]
fn answering_and_approving_in_the_browser_take_a_waiting_run_to_its_end() {
    let repo = Sandbox::initialised();
    let Some(browser) = Browser::start(&repo) else { return };
    let prompts = shop::plan_run(&repo, "plan:auto");
    browser.open(&Console::of(&repo).url);
    browser.click("nav a[href$=inbox]");
    browser.awaits("main", "Nothing waits for you");

    let run = repo.command("run auto codes --wait-answers 10m --wait-gates 10m").spawn();
    browser.awaits("[id^=question-]", "two codes on one order");
    browser.click("[id^=question-] button");
    browser.awaits(".problem", "Choose an option");
    browser.click("[name=option][value=B]");
    browser.click("[id^=question-] button");
    browser.awaits("#toast", "Q1 is answered");
    wait_until("the question to go", || browser.text("[id^=question-]").is_empty());

    browser.awaits(GATE, "A valid code lowers the total");
    browser.awaits(GATE, shop::GOAL);
    assert_eq!(browser.text(".document th:first-child"), "Code");
    browser.awaits(GATE, r#"[image: The checkout] <b id="planted">today</b>"#);
    assert_eq!(browser.count("main img, #planted"), 0);
    browser.click("button[value=approve]");
    browser.awaits(GATE, "3 of 3 tasks delivered");
    browser.awaits(GATE, "The total never goes below zero");
    browser.awaits(".diff .removed", "return sum + shipping(cart)");
    browser.awaits(".diff .added", "<label>Code <input");
    assert!(prompts.all().last().unwrap().text.contains("up to half the price"));

    browser.click("[id^=gate-] a");
    browser.awaits("#cost", "$5.45 of $12.00");
    browser.awaits("#team", "fake/frontend");
    browser.awaits("#reports", "Rates are kept in the source");
    browser.click("button[value=approve]");
    browser.awaits(".heading", "completed");
    browser.awaits("#record", "build by Test, as a person");
    browser.awaits("#changes", "3 files changed");
    run.wait().success();
    browser.has_no_complaint();
}

#[test]
fn a_run_that_exited_to_wait_is_continued_from_the_page_under_its_own_limit() {
    let repo = Sandbox::initialised();
    let Some(browser) = Browser::start(&repo) else { return };
    let prompts = shop::plan_run(&repo, "plan:auto");
    repo.trycore("run auto codes --max-usd 0.80").exits(4);
    repo.trycore("answer Q1 A").success();
    browser.open(&Console::of(&repo).with_key("inbox"));

    browser.click("[id^=gate-] a");
    browser.click("button[value=reject]");
    browser.awaits(".problem", "say in the note");
    browser.type_in("[name=note]", "Cover gift cards too");
    browser.click("[name=go_on]");
    browser.click("button[value=reject]");
    browser.awaits("#status", "rejected: Cover gift cards too");
    assert_eq!(prompts.all().len(), 1);

    browser.click("#continue");
    wait_until("the second attempt", || prompts.all().len() == 2);
    assert!(prompts.all()[1].text.contains("Cover gift cards too"));
    browser.awaits("#cost", "$0.84 of $12.00");
    let log = repo.json("replay codes").to_string();
    assert_eq!(log.matches(r#""max_usd":0.8"#).count(), 2, "{log}");
}

#[test]
fn approving_continues_the_run_but_never_approves_a_later_attempt() {
    let repo = Sandbox::initialised();
    let Some(browser) = Browser::start(&repo) else { return };
    shop::plan_run(&repo, "plan:human");
    repo.trycore("run auto codes").exits(4);
    let console = Console::of(&repo);
    let inbox = || http::get(&console.with_key("inbox"), &[]);
    let approve =
        |page| console.post(&page, "gate", &["run", "edition"], "verdict=approve&note=&go_on=true");
    let first = inbox();
    repo.trycore("reject --note 'Once more'").success();
    repo.trycore("run auto codes").exits(4);

    approve(first).refused(409, "changed since you read it");
    assert_eq!(repo.json("run status codes")["stages"][0]["status"], "at_gate");
    wait_until("the gate", || inbox().text.contains("Approve the scope"));
    approve(inbox()).refused(200, "The run goes on");
    browser.open(&console.with_key("inbox"));
    browser.awaits(GATE, "Approve the plan");
    browser.awaits(GATE, "Change src/total.js and nothing else");
    browser.awaits(".entries li:last-child .facts", "After\ncodes");
    browser.awaits(".entries li:last-child .facts", "Paths\nsrc/total.js");
    browser.fits("plan");
}
