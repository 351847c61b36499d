//! From three epics to `main`, as the manual tells it.

use trycore_tests::landing::{LANDED, Shop};

use crate::says;

#[test]
fn three_epics_reach_main_though_two_of_them_fail_together() {
    let shop = Shop::new("[verify]\nrequired = true");
    for epic in
        ["EP-1 --title Driver", "EP-2 --title Pilot", "EP-3 --title Wheel --depends-on EP-1"]
    {
        shop.trycore(format!("hub epic add {epic}")).success();
    }
    let [first, second, third] = ["first", "second", "third"].map(|name| shop.worktree(name));
    first.go_to_branch(&first.ops("claim").success().says("EP-1"));
    second.go_to_branch(&second.ops("claim").success().says("EP-2"));
    first.commit_part("driver", "the only seat");
    second.commit_part("pilot", "the only seat");

    first.ops("done --summary 'Seats the driver'").success().says("Landed on trycore/landed: EP-1");
    second
        .ops("done --summary 'Seats the pilot'")
        .success()
        .says("EP-2 is reopened")
        .says("want one seat");
    assert_eq!(shop.epic("EP-1")["landed"], shop.git(["rev-parse", LANDED]));
    assert_eq!(shop.epic("EP-2")["status"], "ready");

    let again = second.ops("claim").success().says("EP-2").says("two parts want one seat");
    third.go_to_branch(&third.ops("claim").success().says("EP-3"));
    assert_eq!(third.read("parts/driver"), "the only seat\n");
    third.commit_part("wheel", "round");
    third.ops("done --summary 'Adds a wheel'").success().says("Landed");

    let advice =
        again.stdout.split('`').find_map(|quoted| quoted.strip_prefix("git merge ")).unwrap();
    second.git(["merge", "--no-edit", advice]);
    second.commit_part("pilot", "stands");
    second.ops("done --summary 'The pilot stands'").success().says("Landed");

    shop.git(["merge", "--ff-only", LANDED]);
    assert_eq!(shop.parts("main"), "driver frame pilot wheel");
    assert_eq!(shop.landings("main"), ["EP-1", "EP-3", "EP-2"]);
    assert_eq!(
        shop.git("log -1 --format=%B"),
        "Pilot (EP-2)\n\nThe pilot stands\n\nTrycore-Epic: EP-2"
    );
    assert_eq!(shop.git("for-each-ref refs/trycore/slices"), "");
    shop.trycore("land").success().says("Nothing waits");
}

#[test]
fn a_base_has_every_parent_that_has_yet_to_land() {
    let shop = Shop::new("");
    shop.slice("EP-1", "left", "a");
    shop.slice("EP-2", "right", "a");
    shop.trycore(
        "hub epic add EP-3 --title Both --depends-on EP-1 --depends-on EP-2 --scope parts/axle",
    )
    .success();
    let base = shop.desk.json("ops claim")["base"].clone();
    assert_eq!(shop.parts(base.as_str().unwrap()), "frame left right");
    shop.desk.begin("EP-3");
    shop.desk.commit_part("axle", "a");
    assert_eq!(shop.desk.json("ops verify")["findings"], serde_json::json!([]));
    shop.desk.ops("archive").success();
    shop.land("EP-3", 0);
    assert_eq!(shop.landings(LANDED), ["EP-1", "EP-2", "EP-3"]);
}

#[test]
fn a_claim_says_which_parent_its_base_lacks() {
    let shop = Shop::new("");
    shop.slice("EP-1", "frame", "steel");
    shop.slice("EP-2", "frame", "glass");
    shop.trycore("hub epic add EP-3 --title Both --depends-on EP-1 --depends-on EP-2").success();
    shop.desk.begin("EP-3").says("without the work of EP-2").says("parts/frame");
}

#[test]
fn an_epic_that_is_reopened_by_hand_lands_again() {
    let shop = Shop::new("");
    shop.slice("EP-1", "door", "red");
    shop.land("", 0);
    shop.trycore("hub epic reopen EP-1 --note 'Paint it blue'").success();
    says(&shop.land("EP-1", 4)["reopened"][0]["reason"], "Paint it blue");
    shop.desk.begin("EP-1").says("Paint it blue");
    shop.desk.archive("door", "blue");
    shop.land("", 0);
    assert_eq!(shop.git("show trycore/landed:parts/door"), "blue");
}

#[test]
fn another_worktree_takes_over_a_reopened_slice_with_the_printed_command() {
    let shop = Shop::new("");
    shop.slice("EP-1", "door", "broken");
    shop.land("", 4);
    let other = shop.worktree("other");
    other.begin("EP-1");
    assert_eq!([&other, &shop.desk].map(|repo| repo.read("parts/door")), ["broken\n"; 2]);
}
