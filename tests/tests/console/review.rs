//! A held slice: its findings, its checks and its diff, and what a person makes of it.

use serde_json::json;
use trycore_tests::landing::LANDED;
use trycore_tests::runs::CONFIG;
use trycore_tests::sandbox::Sandbox;

use crate::browser::{Browser, ENTER};
use crate::{Console, http};

const HELD: &str = "[id^=review-]";

/// Has the slice change the total, and the test of it to match.
fn deliver(repo: &Sandbox, total: u32) {
    repo.write("src/total.sh", format!("total() {{ echo {total}; }}\n"));
    repo.write(
        "tests/total.sh",
        format!(". ./src/total.sh\n[ $(total) = {total} ] && echo 1 passed\n"),
    );
    repo.commit_all("Change the total");
}

#[test]
fn a_held_slice_is_sent_back_and_then_accepted_for_the_tree_on_the_screen_alone() {
    let repo = Sandbox::initialised();
    let Some(browser) = Browser::start(&repo) else { return };
    repo.write(CONFIG, "[commands]\ntest = 'sh tests/total.sh'\n[verify]\nrequired = true\n");
    deliver(&repo, 3);
    repo.trycore("hub epic add EP-1 --title 'Round the total' --story 'Cents are dropped'")
        .success();
    repo.begin("EP-1");
    repo.write("src/rates.txt", "rate\n".repeat(500));
    deliver(&repo, 4);
    repo.ops("done --summary Rounded").success();
    let console = Console::of(&repo);
    let first = http::get(&console.with_key("inbox"), &[]);

    browser.open(&console.with_key("inbox"));
    assert_eq!(browser.evaluate("document.title"), "(1) Inbox · shop");
    browser.awaits(HELD, "Cents are dropped");
    browser.awaits(".finding .removed", "tests/total.sh:2: - [ $(total) = 3 ]");
    browser.awaits(".finding .added", "= 4 ]");
    assert_eq!(browser.text(".fold:not([open]):has(.diff) b"), "src/rates.txt");
    browser.click(".checks summary");
    browser.awaits(".checks .output", "1 passed");
    browser.fits("review");
    browser.click("[value=reject]");
    browser.awaits(".problem", "say in the note");
    browser.type_in("[name=note]", "Round up instead");
    browser.click("[value=reject]");
    browser.awaits(".settled", "EP-1 is sent back");

    repo.begin("EP-1").says("Round up instead");
    deliver(&repo, 5);
    repo.ops("done --summary 'Rounded up'").success();
    let stale = console.post(&first, "review", &["code", "seen"], "verdict=approve&note=");
    stale.refused(409, "changed since you read it");
    assert_eq!(repo.epic("EP-1")["landed"], json!(null));

    browser.awaits(HELD, "= 5 ]");
    browser.tab_to("[value=approve]");
    browser.press(ENTER);
    browser.awaits(".settled", "Landed on trycore/landed: EP-1");
    assert_eq!(repo.git(format!("show {LANDED}:src/total.sh")), "total() { echo 5; }");
    browser.awaits("main", "Nothing waits for you");

    browser.click("nav a[href$=board]");
    browser.awaits("#epic-EP-1", "landed");
    browser.awaits("#epic-EP-1", "measured");
    browser.awaits("#epic-EP-1 .gate.open", "dor");
    browser.click("#epic-EP-1");
    browser.awaits("#gates", "passed test");
    browser.click(".heading a");
    browser.awaits("#work", "A person has accepted this tree");
    browser.awaits("#work", "3 files changed");
    browser.has_no_complaint();
}
