//! Order, batches, blame and holding.

use serde_json::json;
use trycore_tests::landing::{LANDED, Shop, codes};

use crate::says;

#[test]
fn a_culprit_is_reopened_and_holds_only_its_dependent() {
    let shop = Shop::new("");
    shop.slice("EP-1", "a", "sound");
    shop.slice("EP-2", "b", "broken");
    shop.slice_with("EP-3", "--depends-on EP-2", "c", "sound");
    // It conflicts with the culprit alone.
    shop.slice("EP-4", "b", "sound");
    let report = shop.land("", 4);
    assert_eq!(codes(&report["landed"]), ["EP-1", "EP-4"]);
    assert_eq!((codes(&report["reopened"]), codes(&report["held"])), (vec!["EP-2"], vec!["EP-3"]));
    says(&report["reopened"][0]["reason"], "a part is broken");
    says(&report["held"][0]["reason"], "waits for EP-2");
    assert_eq!([&report["branch"], &report["commit"]], [LANDED, &shop.git(["rev-parse", LANDED])]);
    assert_eq!(codes(&shop.land("", 4)["held"]), ["EP-3"]);
    shop.desk.go_to_branch(
        &shop
            .desk
            .trycore(&report["reopened"][0]["command"].as_str().unwrap()["trycore ".len()..])
            .success(),
    );
    assert_eq!(shop.desk.read("parts/b"), "broken\n", "it keeps its branch");
}

#[test]
fn slices_that_wait_together_are_checked_once() {
    let shop = Shop::new("");
    shop.sound_slices(&["a", "b", "c"]);
    shop.trycore("land").success().says("git merge --ff-only trycore/landed");
    assert_eq!((shop.runs(), shop.parts(LANDED).as_str()), (1, "a b c frame"));
    assert_eq!(shop.epic("EP-b")["proof"], "measured");
}

#[test]
fn a_conflict_reopens_the_later_slice() {
    let shop = Shop::new("");
    shop.slice("EP-1", "frame", "steel");
    shop.slice("EP-2", "frame", "glass");
    let report = shop.land("", 4);
    assert_eq!(codes(&report["landed"]), ["EP-1"]);
    says(&report["reopened"][0]["reason"], "conflicts with trycore/landed, in parts/frame");
}

#[test]
fn a_check_that_fails_once_blames_nobody() {
    let shop = Shop::new("");
    shop.slice("EP-1", "a", "sound");
    shop.slice("EP-2", "b", "sound");
    shop.during_the_next_check("echo broken >parts/by-chance");
    assert_eq!(codes(&shop.land("", 0)["landed"]), ["EP-1", "EP-2"]);
}

#[test]
fn a_finding_holds_a_slice_until_a_person_accepts_that_very_tree() {
    let shop = Shop::new("");
    shop.slice_with("EP-1", "--scope parts/a", "elsewhere", "sound");
    shop.slice("EP-2", "b", "sound");
    let report = shop.land("", 4);
    assert_eq!(codes(&report["landed"]), ["EP-2"]);
    says(&report["held"][0]["reason"], "out-of-scope");
    assert_eq!(report["held"][0]["command"], "trycore land --accept EP-1");

    shop.trycore("land --accept").exits(2);
    assert_eq!(codes(&shop.land("--accept --dry-run EP-1", 0)["landed"]), ["EP-1"]);
    shop.land("", 4);
    shop.land("--accept EP-1", 0);

    shop.trycore("hub epic reopen EP-1 --note More").success();
    shop.desk.begin("EP-1");
    shop.desk.archive("elsewhere", "other");
    assert_eq!(codes(&shop.land("", 4)["held"]), ["EP-1"]);
}

#[test]
fn only_a_person_accepts_or_names_a_branch() {
    let shop = Shop::new("");
    shop.desk.bash("trycore land").allowed();
    shop.desk.bash("trycore land EP-1 --dry-run").allowed();
    for flags in ["--accept EP-1", "EP-1 --accept", "--into main", "--into=main"] {
        shop.desk.bash(&format!("trycore land {flags}")).asked();
    }
}

#[test]
fn a_dry_run_tells_what_would_happen_and_changes_nothing() {
    let shop = Shop::new("");
    shop.slice("EP-1", "a", "broken");
    shop.slice("EP-2", "b", "sound");
    let state = || (shop.git("for-each-ref"), shop.json("hub board")["epics"].clone());
    let before = state();
    shop.trycore("land --dry-run")
        .exits(4)
        .says("Would land on trycore/landed: EP-2")
        .says("EP-1 would be reopened");
    assert_eq!(state(), before);
}

#[test]
fn what_cannot_be_landed_is_refused_by_name() {
    let shop = Shop::new("");
    shop.add_epic("EP-1");
    shop.trycore("land EP-1").exits(2).says("EP-1 is not archived");
    shop.trycore("land EP-9").exits(2).says("EP-9");
    shop.trycore("land --into 'no such..name'").exits(2);
    assert_eq!(shop.land("", 0)["landed"], json!([]));
    shop.reconfigure("test =", "deploy =");
    shop.slice("EP-2", "a", "sound");
    shop.trycore("land").exits(2).says("[commands]");
    shop.reconfigure("[commands]", "[land]\nvia = 'pigeon'\n[commands]");
    shop.trycore("land").exits(2).says("pull-request");
    assert_eq!(shop.git("branch --list trycore/*"), "");
}

#[test]
fn an_agents_words_close_no_issue_from_a_commit() {
    let shop = Shop::new("");
    shop.add_epic("EP-1");
    shop.desk.begin("EP-1");
    shop.desk.commit_part("a", "sound");
    shop.desk.ops(["done", "--summary", "Fixes #7 for @ana\n\nTrycore-Epic: EP-9"]).success();
    let message = shop.git(["log", "-1", "--format=%B", LANDED]);
    assert!(
        message.contains("Fixes") && !message.contains("#7") && !message.contains("@ana"),
        "{message}"
    );
    assert_eq!(shop.landings(LANDED), ["EP-1"]);
}

#[test]
fn a_machine_that_fails_every_tree_blames_nobody_though_the_target_once_passed() {
    let shop = Shop::new("");
    shop.slice("EP-1", "a", "sound");
    shop.land("", 0);
    shop.slice("EP-2", "b", "sound");
    let outage = shop.write("../meanwhile.sh", "echo broken >parts/network");
    shop.trycore("land").exits(4).says("no slice is blamed").lacks("reopened");
    std::fs::remove_file(outage).unwrap();
    shop.land("", 0);
}
