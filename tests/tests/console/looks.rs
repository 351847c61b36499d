//! Every page with a project's worth of content.

use trycore_tests::sandbox::Sandbox;

use crate::browser::Browser;
use crate::{Console, shop};

#[test]
fn every_page_fits_a_desktop_and_a_phone_in_light_and_dark() {
    let repo = Sandbox::initialised();
    let Some(browser) = Browser::start(&repo) else { return };
    shop::plan_run(&repo, "what:auto,plan:auto");
    repo.trycore("run auto codes").exits(4);
    repo.trycore("answer Q1 A").success();
    repo.trycore("run auto codes").exits(4);
    let run = format!("runs/{}", repo.json("run status codes")["id"].as_str().unwrap());
    repo.trycore("run new vouchers --goal 'Take several codes' --team checkout").success();
    repo.trycore("run auto vouchers").exits(4);
    shop::fill_board(&repo);
    shop::propose_rule(&repo, &format!("Prices are whole cents.\n{}\n", "0123456789".repeat(30)));
    let search = repo.rooted_at(repo.top().join("search"));
    search.pass("dod").exits(6);

    let console = Console::of(&repo);
    let pages = [
        ("board", "board"),
        ("graph", "graph"),
        ("epic", "epics/EP-006"),
        ("runs", "runs"),
        ("run", &run),
        ("inbox", "inbox"),
    ];
    for (name, path) in pages {
        browser.open(&console.with_key(path));
        assert_eq!(browser.text("nav .count"), "6");
        browser.fits(name);
        let words = browser.text("main");
        for internal in ["`", "what gate", "01-what", "squad.report", "gate_verdict", "## "] {
            assert!(!words.contains(internal), "{name} shows {internal}:\n{words}");
        }
    }
    let backgrounds = ["light", "dark"].map(|scheme| {
        browser.prefer(scheme);
        browser.evaluate("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(backgrounds[0], backgrounds[1]);
    browser.has_no_complaint();
}
