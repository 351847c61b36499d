//! No click, key or draft decides anything but what the person was looking at.

use serde_json::Value;
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::runs::{Project, script};
use trycore_tests::sandbox::{Sandbox, wait_until};

use crate::browser::{Browser, ENTER};
use crate::{Console, shop};

/// Creates a run like `codes`, and takes it to the scope's gate and its question.
fn begin(repo: &Sandbox, slug: &str) {
    repo.trycore(["run", "new", slug, "--goal", slug, "--team", "checkout"]).success();
    repo.trycore(["run", "auto", slug]).exits(4);
}

fn scope(repo: &Sandbox, slug: &str) -> Value {
    repo.json(["run", "status", slug])["stages"][0]["status"].take()
}

fn gate(slug: &str, part: &str) -> String {
    format!("[id^=gate-][id*=-{slug}-] {part}")
}

#[test]
fn a_click_decides_only_the_item_and_the_attempt_that_it_was_aimed_at() {
    let repo = Sandbox::initialised();
    let Some(browser) = Browser::start(&repo) else { return };
    shop::plan_run(&repo, "plan:human");
    for slug in ["first", "second"] {
        begin(&repo, slug);
        repo.trycore(["answer", "Q1", "A", "--run", slug]).success();
    }
    browser.resize(1440, 3000);
    browser.open(&Console::of(&repo).with_key("inbox"));
    let approve = |slug| gate(slug, "[value=approve]");
    let places = || ["first", "second"].map(|slug| browser.place(&approve(slug)));
    let before = places();

    repo.trycore("run auto codes").exits(4);
    browser.awaits(&gate("codes", ""), "Approve the scope");
    assert_eq!(places(), before, "an older run's items came above those being read");

    browser.click_at(&before[0], 2);
    browser.awaits(".settled", "-first: the scope is approved. The run goes on.");
    browser.awaits(&gate("first", ""), "Approve the plan");
    browser.click_at(&before[0], 1);
    assert_eq!(browser.place(&approve("second")), before[1]);

    browser.type_in(&gate("second", "textarea"), "Not like this");
    browser.tab_to(&gate("second", "[name=go_on]"));
    browser.press(ENTER);
    assert_eq!(browser.count("[aria-busy]"), 0);
    assert_eq!(scope(&repo, "second"), "at_gate");

    repo.trycore("reject --note Shorter --run second").success();
    repo.trycore("run auto second").exits(4);
    browser.awaits(&gate("second", ""), "attempt 2");
    browser.awaits(".settled", "changed since you read it");
    browser.click_at(&before[1], 1);
    assert_eq!(browser.count("[aria-busy]"), 0);
    assert_eq!(scope(&repo, "second"), "at_gate");
    assert_eq!(
        browser.evaluate("document.querySelector('.settled textarea').value"),
        "Not like this"
    );
    browser.fits("settled");
    browser.has_no_complaint();
}

#[test]
fn in_firefox_a_draft_stays_with_its_question_and_an_option_can_be_taken_back() {
    let repo = Sandbox::initialised();
    let Some(browser) = Browser::firefox(&repo) else { return };
    drafts_and_options(&repo, &browser);
}

#[test]
fn on_a_phone_a_draft_stays_with_its_question_and_an_option_can_be_taken_back() {
    let repo = Sandbox::initialised();
    let Some(browser) = Browser::start(&repo) else { return };
    browser.resize(360, 740);
    drafts_and_options(&repo, &browser);
}

fn drafts_and_options(repo: &Sandbox, browser: &Browser) {
    shop::plan_run(repo, "plan:human");
    repo.trycore("run auto codes").exits(4);
    begin(repo, "other");
    browser.open(&Console::of(repo).with_key("inbox"));
    browser.type_in("[name=words]", "Neither: one code a month");
    browser.click("[id^=question-] a");
    browser.awaits("#status", "your answer to Q1");

    browser.click("[name=option][value=B]");
    browser.click("[name=option][value='']");
    browser.tab_to("[id^=question-] [name=go_on]");
    browser.press(ENTER);
    assert_eq!(browser.count("[aria-busy]"), 0);
    browser.click("[id^=question-] button");
    browser.awaits(".settled", "-codes: Q1 is answered");
    assert_eq!(
        repo.json("run status codes")["questions"][0]["answer"],
        "Neither: one code a month"
    );

    browser.back();
    browser.awaits("[id^=question-]", "-other");
    wait_until("the answered question to go", || browser.count("[id^=question-]") == 1);
    assert_eq!(browser.evaluate("document.querySelector('[id^=question-] textarea').value"), "");
}

#[test]
fn a_click_aimed_at_stop_does_not_continue_a_run_that_stopped_in_that_instant() {
    let project = Project::new();
    let Some(browser) = Browser::start(&project) else { return };
    project.script(Fake::new().when(&script::job("what"), [Act::Hang]));
    let id = project.staged("");
    project.trycore("run auto --detach").success();
    project.await_job("what");
    browser.open(&Console::of(&project).with_key(&format!("runs/{id}")));
    // A driver is too slow to click in the very instant of the change.
    browser.evaluate(&format!(
        "void new MutationObserver((_, observer) => {{
            const [button, [clientX, clientY]] = [document.querySelector('#continue'), {}];
            if (!button) return;
            observer.disconnect();
            const click = {{ clientX, clientY, detail: 1, bubbles: true, cancelable: true }};
            button.dispatchEvent(new MouseEvent('click', click));
        }}).observe(document.body, {{ childList: true, subtree: true }})",
        browser.place("#stop")
    ));
    project.trycore("run stop").success();
    browser.awaits("#toast", "nothing was done");
    assert_eq!(project.events("run.launched").len(), 1);
}
