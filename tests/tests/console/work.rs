//! The morning page: a backlog is started, watched, stopped and reviewed there.

use serde_json::json;
use trycore_tests::agent_clis::fake::{Act, Fake};
use trycore_tests::runs::{Project, script};
use trycore_tests::sandbox::wait_until;

use crate::browser::{Browser, ENTER};
use crate::{Console, http};

fn task(code: &str) -> String {
    script::job(&format!("task {code}"))
}

fn build(path: &str, lines: usize, usd: f64) -> [Act; 2] {
    [Act::write(path, "export const part = true;\n".repeat(lines)), Act::Cost(usd)]
}

#[test]
fn the_console_opens_on_the_digest_where_each_parked_epic_is_settled_once() {
    let project = Project::new();
    let Some(browser) = Browser::start(&project) else { return };
    let epics = [
        ("Cart that survives a reload", ""),
        ("Search by name and brand", ""),
        ("Save a cart for later", ""),
        ("Pay by card", "--scope src/pay"),
        ("Stock levels from the warehouse", ""),
        ("Refunds", "--depends-on EP-004"),
    ];
    for ((title, flags), number) in epics.into_iter().zip(1..) {
        project.trycore(format!("hub epic add EP-00{number} --title '{title}' {flags}")).success();
    }
    let asking = json!({ "status": "blocked", "summary": "It needs a word.", "questions": [script::question()] });
    let night = Fake::new()
        .when(&task("EP-001"), build("src/cart.js", 84, 1.42))
        .when(&task("EP-002"), build("src/search.js", 131, 2.17))
        .when(&task("EP-003"), [script::result(asking), Act::Cost(0.38)])
        .when(
            &task("EP-004"),
            [
                Act::write("src/pay/card.js", "card\n"),
                Act::write("test.sh", "true\n"),
                Act::Cost(1.9),
            ],
        )
        .when(&task("EP-005"), script::build("src/stock.js", "BROKEN"));
    project.script(night);
    project.trycore("work --team shop --budget 20").exits(4);

    browser.open(&Console::of(&project).url);
    assert_eq!(browser.evaluate("document.title"), "(3) Work · shop");
    browser.awaits("#landed", "1 file changed, 84 insertions(+)");
    browser.awaits("#landed", "$2.17");
    browser.awaits("#landed", "git merge --ff-only trycore/landed");
    browser.awaits("#waiting", "Waits for EP-004 to land");
    browser.awaits(
        "#spend",
        &format!("${:.2} of $20.00", project.json("work status")["spent_usd"].as_f64().unwrap()),
    );
    browser.awaits("[id^=review-EP-004]", "The checks themselves are changed");
    browser.awaits("[id^=parked-EP-005]", "a file is broken");
    browser.fits("work");

    project.script(Fake::new());
    browser.click("[name=option][value=A]");
    browser.click("[id^=question-] button");
    browser.awaits(".settled", "Q1 is answered");
    browser.click("[id^=review-] [value=approve]");
    browser.awaits(".settled", "Landed on trycore/landed: EP-004");
    browser.type_in("[id^=parked-] [name=note]", "Read the nightly file");
    browser.click("[id^=parked-] button");
    browser.awaits(".settled", "EP-005 is back in the queue. It waits for the work to be started");
    browser.awaits("h1", "No work is under way, with 3 epics ready");

    project.script(Fake::new().when(&task("EP-005"), script::build("src/stock.js", "sound")));
    browser.click("#start button");
    browser.awaits("#landed", "Refunds");
    browser.awaits("h1", "has done all that it could");
    assert!(project.prompts("task EP-005").last().unwrap().text.contains("Read the nightly file"));
    assert_eq!(project.json("work status")["landed"].as_array().unwrap().len(), 6);
    browser.has_no_complaint();
}

#[test]
fn by_keyboard_an_epic_is_added_and_the_work_started_watched_and_stopped() {
    let project = Project::new();
    let Some(browser) = Browser::start(&project) else { return };
    project.script(Fake::new().when(&task("EP-001"), [Act::Cost(0.5), Act::Hang]));
    let console = Console::of(&project);
    let fill = |selector: &str, keys: &str| {
        browser.tab_to(selector);
        browser.press(keys);
    };
    browser.open(&console.with_key("work"));
    fill("#add [name=title]", "Gift cards");
    fill("#add button", ENTER);
    browser.awaits("#waiting", "Gift cards");
    fill("#start [name=budget]", "7");
    fill("#start [name=team]", "shop");
    fill("#start button", ENTER);
    browser.awaits("#workers", "thinking");
    browser.awaits("#spend", "$0.50 of $7.00");
    browser.fits("working");
    fill("#ceilings [name=budget]", "9");
    fill("#ceilings button", ENTER);
    browser.awaits("#spend", "of $9.00");

    let stale = http::get(&console.with_key("work"), &[]);
    fill("#stop", ENTER);
    browser.awaits("h1", "The work is stopped");
    console.post(&stale, "work/stop", &[], "").refused(409, "already ended");
    console.post(&stale, "work/start", &["budget", "epic_budget"], "").is(409);
    http::get(&console.with_key("inbox"), &[]).refused(200, "The work is stopped");
    browser.has_no_complaint();
}

#[test]
fn starting_again_keeps_to_the_last_order_and_unpriced_tokens_are_shown() {
    let project = Project::new();
    let Some(browser) = Browser::start(&project) else { return };
    for title in ["Cart", "Search", "Cards", "'Not tonight'"] {
        project.trycore(format!("add {title}")).success();
    }
    project.script(Fake::new().otherwise([Act::write("src/{folder}.txt", "built")]));
    project.trycore("work EP-001 EP-002 EP-003 --team shop --agents 1 --budget 0.002").exits(2);
    browser.open(&Console::of(&project).url);
    browser.awaits("#spend", "2200 tokens whose cost is not known");
    browser.awaits("#landed", "cost not known");
    assert_eq!(browser.count("#spend .track.bad"), 1);

    browser.tab_to("#start [name=budget]");
    browser.press("1");
    browser.decide("again", "#start button");
    browser.awaits("#landed", "Cards");
    browser.awaits("h1", "has done all that it could");
    assert_eq!(project.json("work status")["resume"], "trycore work EP-003 --agents 1 --team shop");
    assert_eq!(project.epic("EP-004")["status"], "ready");
    browser.type_in("#add [name=title]", "Refunds");
    browser.click("#add button");
    browser.awaits("#toast", "limited to other epics");
}

#[test]
fn work_that_watches_and_cannot_go_on_is_in_the_inbox() {
    let project = Project::new();
    project.add_epic("EP-001");
    project.script(Fake::new().otherwise([Act::fail(401, "Invalid API key")]));
    project.trycore("work --team shop --watch --detach").success();
    let console = Console::of(&project);
    let inbox = || http::get(&console.with_key("inbox"), &[]).text;
    let words = ["(1) Inbox", "The work is paused", "Invalid API key"];
    wait_until("the pause", || words.iter().all(|it| inbox().contains(it)));
    project.trycore("work stop").success();
}

#[test]
fn on_an_epics_page_a_note_against_its_gate_is_called_a_rejection() {
    let project = Project::new();
    project.trycore("hub epic add EP-001 --title Cards --gate fidelity").success();
    project.trycore("work --team shop").exits(4);
    let console = Console::of(&project);
    let page = || http::get(&console.with_key("epics/EP-001"), &[]);
    let resolve = |typed| console.post(&page(), "resolve", &["code", "raised_at"], typed);
    page().refused(200, "Reject with the note");
    resolve("decision=accepted&note=").refused(422, "say in the note");
    resolve("decision=accepted&note=Use+the+brand").refused(200, "EP-001 is back in the queue");
    project.trycore("work --team shop").exits(4);
    assert!(project.prompts("task EP-001").last().unwrap().text.contains("Use the brand"));
}
