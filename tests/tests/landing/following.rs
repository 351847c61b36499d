//! The landing branch and the default branch, which a person goes on working on.

use trycore_tests::landing::{LANDED, Shop, codes};

use crate::says;

fn with_one_landed() -> Shop {
    let shop = Shop::new("");
    shop.slice("EP-1", "a", "sound");
    shop.land("", 0);
    shop
}

#[test]
fn what_a_person_commits_is_merged_in_and_checked() {
    let shop = with_one_landed();
    shop.commit_part("by-hand", "sound");
    let before = shop.runs();
    shop.land("", 0);
    assert_eq!((shop.parts(LANDED).as_str(), shop.runs() - before), ("a by-hand frame", 1));
    shop.git(["merge", "--ff-only", LANDED]);

    let later = shop.commit_part("later", "sound");
    shop.add_epic("EP-2");
    assert_eq!(shop.desk.json("ops claim")["base"], later);
}

#[test]
fn a_red_target_is_said_once_and_blames_no_slice() {
    let shop = with_one_landed();
    shop.slice("EP-2", "b", "sound");
    shop.slice("EP-3", "c", "sound");
    shop.commit_part("by-hand", "broken");
    let green = shop.git(["rev-parse", LANDED]);
    let said = shop.trycore("land").exits(4).says("no slice is blamed").lacks("reopened");
    assert_eq!(said.text().matches("a part is broken").count(), 1, "{said}");
    assert_eq!(shop.git(["rev-parse", LANDED]), green);
    shop.commit_part("by-hand", "mended");
    assert_eq!(codes(&shop.land("", 0)["landed"]), ["EP-2", "EP-3"]);
}

#[test]
fn a_slice_that_mends_a_red_target_lands() {
    let shop = Shop::new("");
    shop.commit_part("frame", "broken");
    shop.slice("EP-1", "frame", "mended");
    shop.land("", 0);
}

#[test]
fn a_conflict_with_the_default_branch_waits_for_the_person() {
    let shop = with_one_landed();
    shop.slice("EP-2", "b", "sound");
    shop.commit_part("a", "mine");
    let report = shop.land("", 4);
    says(&report["trouble"], "main conflicts with trycore/landed, in parts/a");
    assert_eq!(codes(&report["held"]), ["EP-2"]);
    shop.git(["merge", "--no-edit", "-X", "ours", LANDED]);
    shop.land("", 0);
    assert_eq!(shop.git("show trycore/landed:parts/a"), "mine");
}

#[test]
fn work_that_a_person_merged_or_squashed_counts_as_landed() {
    let shop = Shop::new("");
    let (merged, squashed) = (shop.slice("EP-1", "a", "sound"), shop.slice("EP-2", "b", "first"));
    let changed_later = shop.slice("EP-3", "c", "first");
    shop.slice_with("EP-4", "--depends-on EP-2", "b", "second");
    shop.git(["merge", "--no-edit", &merged]);
    for commit in [squashed, changed_later] {
        shop.git(["merge", "--squash", &commit]);
        shop.commit_all("Take it");
    }
    shop.commit_part("c", "second");
    assert_eq!(codes(&shop.land("", 0)["landed"]), ["EP-1", "EP-2", "EP-3", "EP-4"]);
    assert_eq!(shop.landings(LANDED), ["EP-4"]);
    assert_eq!(shop.git("show trycore/landed:parts/b trycore/landed:parts/c"), "second\nsecond");
}

#[test]
fn a_squash_of_the_whole_landing_branch_is_followed() {
    let shop = with_one_landed();
    shop.git(["merge", "--squash", LANDED]);
    shop.commit_all("Take the night's work");
    shop.commit_part("a", "polished");
    shop.land("", 0);
    assert_eq!(shop.git("show trycore/landed:parts/a"), "polished");
}

#[test]
fn what_a_rewritten_default_branch_dropped_stays_dropped() {
    let shop = Shop::new("");
    shop.commit_part("regret", "sound");
    shop.commit_part("frame", "steel");
    shop.slice("EP-1", "a", "sound");
    shop.land("", 0);
    shop.slice("EP-2", "b", "sound");
    shop.git("reset -q --hard HEAD~2");
    shop.commit_part("frame", "glass");
    shop.trycore("land").success().says("main was rewritten");
    shop.git(["merge", "--ff-only", LANDED]);
    assert_eq!(
        (shop.parts("main").as_str(), shop.read("parts/frame").as_str()),
        ("a b frame", "glass\n")
    );
    shop.trycore("land").success().lacks("rewritten");
}

#[test]
fn a_default_branch_that_gives_landed_work_back_loses_none_of_it() {
    let shop = with_one_landed();
    let before = shop.git("rev-parse main");
    shop.git(["merge", "--ff-only", LANDED]);
    shop.land("", 0);
    shop.git(["reset", "-q", "--hard", &before]);
    shop.commit_part("by-hand", "sound");
    shop.land("", 0);
    assert_eq!(shop.parts(LANDED), "a by-hand frame");
}

#[test]
fn a_slice_whose_earlier_landing_was_reverted_does_not_land_by_halves() {
    let shop = with_one_landed();
    shop.git(["merge", "--ff-only", LANDED]);
    shop.git("revert --no-edit -m1 HEAD");
    let rework = |part| {
        shop.trycore("hub epic reopen EP-1 --note Again").success();
        shop.desk.begin("EP-1");
        shop.desk.commit_part(part, "sound");
    };
    rework("b");
    shop.desk.ops("archive").success();
    says(&shop.land("", 4)["held"][0]["reason"], "git revert");
    rework("c");
    shop.desk.git(["merge", "--no-edit", LANDED]);
    shop.desk.git("revert --no-edit main");
    shop.desk.ops("archive").success();
    shop.land("", 0);
    assert_eq!(shop.parts(LANDED), "a b c frame");
}

#[test]
fn what_was_on_a_deleted_landing_branch_is_named_and_lands_again() {
    let shop = with_one_landed();
    shop.git(["branch", "-D", LANDED]);
    shop.trycore("land").success().says("EP-1. Name them");
    shop.land("EP-1", 0);
    shop.commit_part("by-hand", "sound");
    shop.trycore("land").success().says("main is merged in").says("git merge --ff-only");
    assert_eq!(shop.parts(LANDED), "a by-hand frame");
}
