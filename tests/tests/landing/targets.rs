//! Branches that are protected, checked out, signed or hooked.

use trycore_tests::landing::{LANDED, Shop, codes};
use trycore_tests::sandbox::work::POLICY;
use trycore_tests::sandbox::{platform, program};

use crate::says;

#[test]
fn a_checked_out_branch_is_fast_forwarded_or_left_untouched() {
    let shop = Shop::new("");
    shop.slice("EP-1", "a", "sound");
    shop.land("", 0);
    shop.slice("EP-2", "frame", "steel");
    shop.git("config merge.autoStash true");
    shop.write("README.md", "unrelated, and unsaved");
    shop.write("parts/frame", "in the way");
    let before = shop.git("rev-parse main");
    shop.trycore("land --into main").exits(2).says("parts/frame").says("Nothing was touched");
    assert_eq!(
        (shop.git("rev-parse main"), shop.read("parts/frame")),
        (before, "in the way".to_owned())
    );
    assert!(!shop.exists("parts/a") && shop.epic("EP-2")["landed"].is_null());

    shop.git("checkout parts/frame");
    assert_eq!(codes(&shop.land("--into main", 0)["landed"]), ["EP-1", "EP-2"]);
    assert_eq!(
        (shop.read("parts/frame").as_str(), shop.git("status --porcelain").as_str()),
        ("steel\n", "M README.md")
    );
    assert_eq!(shop.landings("main"), ["EP-1", "EP-2"]);
}

#[test]
fn a_branch_that_is_being_rebased_does_not_move() {
    let shop = Shop::new("[land]\nbranch = 'main'");
    shop.slice("EP-1", "a", "sound");
    shop.program("git", "rebase --exec false HEAD~1").run().exits(1);
    shop.trycore("land").exits(2).says("being rebased");
    shop.git("rebase --abort");
    shop.land("", 0);
    assert!(shop.exists("parts/a"));
}

#[test]
fn only_committed_settings_name_a_protected_branch() {
    let shop = Shop::new("");
    shop.slice("EP-1", "a", "sound");
    let main = shop.git("rev-parse main");
    for repo in [&**shop, &shop.desk] {
        repo.write(
            ".trycore/config.toml",
            shop.git("show main:.trycore/config.toml") + "\n[land]\nbranch = 'main'\n",
        );
    }
    shop.edit_json(POLICY, |policy| {
        policy["protected_branches"] = serde_json::json!(["main", LANDED])
    });
    shop.trycore("land").exits(2).says("trycore/landed is protected");
    shop.git(["checkout", POLICY]);
    shop.desk
        .trycore("land")
        .success()
        .says("Landed on trycore/landed")
        .says("once they are committed on main");
    assert_eq!(shop.git("rev-parse main"), main);
}

#[test]
fn a_setting_has_landing_sign_and_ask_the_hook() {
    let Some(keygen) = program("ssh-keygen") else { return };
    let shop = Shop::new("[land]\nsign_and_hooks = false");
    shop.sound_slices(&["early", "later", "wip"]);
    let key = shop.top().join("key");
    shop.program(keygen, ["-q", "-t", "ed25519", "-N", "", "-f", key.to_str().unwrap()])
        .run()
        .success();
    for setting in
        ["gpg.format ssh", "commit.gpgsign true", &format!("user.signingkey {}", key.display())]
    {
        shop.git(format!("config {setting}"));
    }
    let hook = "#!/bin/sh\nif grep -q wip \"$1\"; then echo no drafts; exit 1; fi\necho 'Hooked: yes' >>\"$1\"\n";
    platform::set_mode(&shop.write(".git/hooks/commit-msg", hook), 0o755);
    let honours = || {
        ["gpgsig", "Hooked: yes"]
            .map(|sign| shop.git(["cat-file", "commit", LANDED]).contains(sign))
    };

    shop.land("EP-early", 0);
    assert_eq!(honours(), [false, false]);
    shop.reconfigure("= false", "= true");
    let report = shop.land("", 4);
    assert_eq!((codes(&report["landed"]), honours()), (vec!["EP-later"], [true, true]));
    says(&report["held"][0]["reason"], "no drafts");
}
