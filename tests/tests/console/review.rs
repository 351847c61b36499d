//! A held slice: its findings, its checks and its diff, and what a person makes of it.

use serde_json::json;
use trycore_tests::agent_clis::fake::Fake;
use trycore_tests::landing::{LANDED, Shop};
use trycore_tests::runs::{CONFIG, Project, script};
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
    repo.write("prices.txt", "price\n".repeat(100_000));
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
    browser.awaits(".fold", "prices.txt new, too long to show +100000");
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
    browser.awaits("#work", "4 files changed");
    browser.has_no_complaint();
}

#[test]
fn with_a_teams_hub_the_works_held_slice_is_sent_back_and_accepted() {
    let sandbox = Sandbox::new();
    let hub = sandbox.serve_hub();
    hub.enrol(&sandbox);
    hub.admin("epic add EP-1 --title Cards --story 'A card is refused' --scope src/pay").success();
    let project = Project::within(sandbox);
    project.trycore("work --team shop").exits(4);
    let console = Console::of(&project);
    let inbox = || http::get(&console.with_key("inbox"), &[]);
    let decide = |typed| console.post(&inbox(), "review", &["code", "seen"], typed);
    for words in ["(1) Inbox", "A card is refused", "outside its scope", "1 file changed"] {
        inbox().refused(200, words);
    }
    decide("verdict=reject&note=Keep+to+the+scope").refused(200, "EP-1 is sent back");

    project.script(Fake::new().when("# trycore: task ", script::build("src/again.txt", "astray")));
    project.trycore("work --team shop").exits(4);
    assert!(project.prompts("task EP-1").last().unwrap().text.contains("Keep to the scope"));
    decide("verdict=approve&note=").refused(200, "Landed on trycore/landed: EP-1");
    inbox().refused(200, "Nothing waits");
    http::get(&console.with_key("review/EP-1"), &[]).refused(200, "src/again.txt");
}

#[test]
fn a_proved_slice_that_met_an_obstacle_waits_in_the_inbox_and_landing_says_what_it_is() {
    let shop = Shop::new("[verify]\nrequired = true");
    shop.add_epic("EP-1");
    shop.desk.begin("EP-1");
    shop.desk.commit_part("seat", "sound");
    shop.commit_part("frame", "broken");
    shop.desk.ops("done --summary Seated").success();
    let console = Console::of(&shop);
    let inbox = || http::get(&console.with_key("inbox"), &[]);
    let land = || console.post(&inbox(), "review", &["code", "seen"], "verdict=approve&note=");
    inbox().refused(200, "has not landed. Landing it says what is in the way");
    land().refused(200, "a part is broken");
    shop.commit_part("frame", "mended");
    land().refused(200, "Landed on trycore/landed: EP-1");
    inbox().refused(200, "Nothing waits");
}

#[test]
fn a_slice_that_was_merged_by_hand_shows_no_part_of_its_change_as_the_whole() {
    let shop = Shop::new("");
    let commit = shop.slice("EP-1", "seat", "sound");
    shop.git(["merge", "--ff-only", &commit]);
    shop.land("", 0);
    let review = http::get(&Console::of(&shop).with_key("review/EP-1"), &[]);
    review.refused(409, "where its change began is not known");
}
