//! Several clones on one remote branch, and hubs that are not ours.

use trycore_tests::fake_hub::{Dialect, Enrolled};
use trycore_tests::landing::{LANDED, Shop, codes};
use trycore_tests::sandbox::{Repo, Sandbox, ServedHub, platform};

use crate::says;

const TEAM: &str = "[land]\nremote = 'origin'";

struct Team {
    ana: Shop,
    bo: Repo,
    origin: Repo,
    hub: ServedHub,
}

fn team() -> Team {
    let sandbox = Sandbox::new();
    let hub = sandbox.serve_hub();
    hub.enrol(&sandbox);
    let ana = Shop::within(sandbox, TEAM);
    let origin = ana.at(ana.add_origin());
    ana.git("clone -q --no-local ../origin.git ../bo");
    let bo = ana.rooted_at(ana.top().join("bo"));
    hub.enrol(&bo);
    Team { ana, bo, origin, hub }
}

impl Team {
    fn slice(&self, clone: &Repo, code: &str, part: &str, content: &str) {
        self.hub.admin(format!("epic add {code} --title {part}")).success();
        clone.begin(code);
        clone.archive(part, content);
    }
}

#[test]
fn a_slice_from_another_clone_is_fetched_and_its_dependent_starts_from_it() {
    let team = team();
    team.slice(&team.bo, "EP-1", "a", "sound");
    team.hub.admin("epic add EP-2 --title b --depends-on EP-1").success();
    team.ana.begin("EP-2");
    assert!(team.ana.exists("parts/a"));
    team.ana.archive("b", "sound");
    team.slice(&team.bo, "EP-3", "c", "sound");
    assert_eq!(codes(&team.ana.land("", 0)["landed"]), ["EP-1", "EP-2", "EP-3"]);

    team.bo.land("", 0);
    for repo in [&**team.ana, &team.bo, &team.origin] {
        assert_eq!(repo.landings(LANDED), ["EP-1", "EP-2", "EP-3"]);
        assert_eq!(repo.git("for-each-ref refs/trycore/slices"), "");
    }
    assert!(!team.ana.exists(".git/FETCH_HEAD"));
}

#[test]
fn a_push_that_loses_the_race_is_merged_and_checked_again() {
    let team = team();
    team.origin.git("config receive.denyNonFastForwards true");
    team.slice(&team.ana, "EP-1", "driver", "the only seat");
    team.slice(&team.ana, "EP-2", "wheel", "sound");
    team.slice(&team.bo, "EP-3", "pilot", "the only seat");
    team.ana.during_the_next_check(&format!(
        "touch {0}/paused; until [ -f {0}/go ]; do sleep 0.05; done",
        team.ana.top().display()
    ));
    let slow = team.ana.command("land --json EP-1 EP-2").spawn();
    trycore_tests::sandbox::wait_until("the first check", || team.ana.exists("../paused"));
    team.bo.land("EP-3", 0);
    team.ana.write("../go", "");
    assert_eq!(codes(&slow.wait().exits(4).json()["reopened"]), ["EP-1"]);
    assert_eq!(team.origin.landings(LANDED), ["EP-3", "EP-2"]);

    team.bo.begin("EP-1");
    assert!(team.bo.exists("parts/driver"), "another clone goes on from the reopened work");
}

#[test]
fn a_protected_branch_is_explained_with_the_advice_to_use_pull_requests() {
    let shop = Shop::new(TEAM);
    let origin = shop.add_origin();
    shop.slice("EP-1", "a", "sound");
    let hook = "#!/bin/sh\necho 'error: GH006: Protected branch update failed for refs/heads/main.'\nexit 1\n";
    platform::set_mode(&shop.write(origin.join("hooks/pre-receive"), hook), 0o755);
    shop.trycore("land --into main").exits(2).says("GH006").says("via = \"pull-request\"");
    assert!(!shop.exists("parts/a") && shop.epic("EP-1")["landed"].is_null());
}

#[test]
fn a_remote_that_is_away_loses_nothing_and_stops_no_claim() {
    let shop = Shop::new(TEAM);
    let origin = shop.add_origin();
    std::fs::rename(&origin, origin.with_extension("away")).unwrap();
    shop.slice("EP-1", "a", "sound");
    shop.trycore("land").exits(2).says("git fetch origin");
    std::fs::rename(origin.with_extension("away"), &origin).unwrap();
    shop.commit_part("unpushed", "sound");
    shop.trycore("land").success().says("main has commits that origin lacks");
    assert_eq!(shop.at(origin).parts(LANDED), "a frame");
}

#[test]
fn a_commit_that_no_clone_here_has_holds_only_its_slice() {
    let team = team();
    team.bo.git("remote set-url --push origin ../nowhere");
    team.slice(&team.bo, "EP-1", "a", "sound");
    team.slice(&team.ana, "EP-2", "b", "sound");
    let report = team.ana.land("", 4);
    assert_eq!(codes(&report["landed"]), ["EP-2"]);
    says(&report["held"][0]["reason"], "the clone that did the work");
}

#[test]
fn with_a_foreign_hub_archives_and_landings_are_kept_in_the_clone() {
    let Enrolled { repo, hub } = Enrolled::idle(Dialect::Live);
    hub.add_epic("EP-002");
    let shop = Shop::within(repo, "");
    for part in ["driver", "pilot"] {
        shop.go_to_branch(&shop.ops("claim").success());
        shop.archive(part, "the only seat");
    }
    says(&shop.land("", 4)["held"][0]["reason"], "out-of-scope");
    let report = shop.land("--accept EP-001 EP-002", 4);
    assert_eq!(
        (codes(&report["landed"]), codes(&report["reopened"])),
        (vec!["EP-001"], vec!["EP-002"])
    );
    shop.trycore("stop").success();
    let runs = shop.runs();
    says(&shop.land("", 4)["held"][0]["reason"], "want one seat");
    assert_eq!(shop.runs(), runs);

    shop.commit_part("pilot", "stands");
    assert_eq!(codes(&shop.land("--accept EP-002", 0)["landed"]), ["EP-002"]);
    assert_eq!(shop.landings(LANDED), ["EP-001", "EP-002"]);
    shop.trycore("stop").success();
}
