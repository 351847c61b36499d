//! The board and the graph tell measured from claimed, and say why an epic waits.

use serde_json::json;
use trycore_tests::sandbox::Sandbox;
use trycore_tests::served::{Store, Team, event};

use crate::browser::Browser;
use crate::{Console, served};

#[test]
fn a_failed_gate_looks_failed_a_kept_back_epic_says_why_and_no_label_is_cut() {
    let repo = Sandbox::initialised();
    let Some(browser) = Browser::start(&repo) else { return };
    let title = "Let shoppers who are not signed in keep their cart between WWW visits";
    repo.trycore("hub epic add EP-1 --title '`Cards`' --scope src").success();
    repo.trycore("hub epic add EP-2 --title Cash --scope src/cash").success();
    repo.trycore(["hub", "epic", "add", "EP-3", "--title", title, "--depends-on", "EP-1"])
        .success();
    repo.ops("claim").success();
    repo.pass("tdd").success();
    repo.ops("gate journey_smoke fail --evidence 'The bank answers 403'").success();

    browser.open(&Console::of(&repo).with_key("board"));
    browser.awaits("#epic-EP-1", "claimed");
    assert_eq!(browser.text("#epic-EP-1 .failed"), "✗ journey_smoke");
    browser.awaits("#epic-EP-1", "The bank answers 403");
    browser.awaits("#epic-EP-2", "Shares files with EP-1");
    assert_eq!(browser.text("#epic-EP-2 .badge"), "waiting");
    browser.awaits("#epic-EP-3", "Needs EP-1");
    browser.click("#epic-EP-1");
    browser.awaits("#gates", "12 tests pass");
    browser.awaits("#slice", "no check was run");
    assert_eq!(browser.text("h1"), "Cards");

    browser.click("nav a[href$=graph]");
    browser.awaits(".graph", "Cards");
    assert!(!browser.text(".graph").contains('`'));
    assert_eq!(browser.text("[href$=EP-3] text:not(.code, .state)").replace('\n', ""), title);
    let overflowing = "[...document.querySelectorAll('.node text')].filter(text => \
        text.getBoundingClientRect().right > text.parentNode.querySelector('rect').getBoundingClientRect().right)";
    assert_eq!(browser.evaluate(overflowing), json!([]));
}

#[test]
fn a_pull_request_and_a_front_are_shown_and_only_web_addresses_are_links() {
    let team = Team::on(Store::Sqlite);
    let description = "See [the bank](https://bank.example) and [this](javascript:alert(1)).";
    team.admin([
        "epic",
        "add",
        "EP-1",
        "--title",
        "Cards",
        "--scope",
        "a",
        "--description",
        description,
    ])
    .success();
    team.admin("epic add EP-2 --title Cash --scope b").success();
    team.admin("epic add EP-3 --title Cheques --scope c").success();
    team.admin("front plan F1 EP-1 EP-2").success();
    team.admin("front open F1").success();
    let ana = team.agent("ana");
    let url = "https://forge.example/shop/pulls/7";
    ana.deliver(&[event(&ana.claim("EP-1"), "pull_request_linked", json!({ "url": url }))]);

    served::page(&team, "board").refused(200, "pull request 7");
    served::page(&team, "board").refused(200, "Waits for front");
    let page = served::page(&team, "epics/EP-1").text;
    let links = [url, "https://bank.example"].map(|to| format!("<a href=\"{to}\">"));
    assert!(
        links.iter().all(|link| page.contains(link)) && !page.contains("javascript:"),
        "{page}"
    );
}

#[test]
fn a_long_board_shows_the_front_of_the_queue_and_the_end_of_the_archive() {
    let team = Team::on(Store::Sqlite);
    team.add_epics((1..=70).map(|number| format!("EP-{number}")));
    team.admin("epic edit EP-33 --depends-on EP-70").success();
    let ana = team.agent("ana");
    (1..=32).for_each(|_| ana.finish(&ana.ask_for_work().ok()));
    ana.claim("EP-34");
    let shown = |page: &str| -> Vec<u32> {
        let cards = page.split("id=\"epic-EP-").skip(1);
        cards.map(|card| card.split('"').next().unwrap().parse().unwrap()).collect()
    };

    let page = team.console().page("/board");
    assert_eq!(shown(&page), Vec::from_iter((35..=64).chain([34]).chain((3..=32).rev())));
    assert!(page.contains("Show 7 more") && page.contains("Show 2 more"), "{page}");
    let all = (35..=70).chain([33, 34]).chain((1..=32).rev());
    assert_eq!(shown(&team.console().page("/board?all")), Vec::from_iter(all));
}
