//! Kills, races and odd repositories.

use std::time::Duration;

use trycore_tests::landing::{LANDED, Shop, codes};
use trycore_tests::sandbox::{Repo, Sandbox, files_under, is_alive, kill, skip, wait_until};

use crate::says;

const SLICES: usize = 20;

/// Every byte of the person's files, index and stash.
fn belongings(repo: &Repo) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let is_own = |path: &std::path::PathBuf| {
        [".git", ".claude/state"].iter().all(|ours| !path.starts_with(repo.path(ours)))
    };
    let in_git = ["HEAD", "index", "refs/stash", "logs/refs/stash", "refs/heads/main"]
        .map(|name| repo.path(".git").join(name));
    let mut paths: Vec<_> =
        files_under(repo.root()).into_iter().filter(is_own).chain(in_git).collect();
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
}

/// Lands 20 slices, in chains of two and with a culprit among them, under at most `kills` kills.
/// Returns how many of those found work left to do.
fn land_under_fire(seed: u64, kills: usize) -> usize {
    let (shop, mut random) = (Shop::new(""), fastrand::Rng::with_seed(seed));
    let culprit = random.usize(..=SLICES / 2) * 2;
    let mut sound = Vec::new();
    for n in 0..SLICES {
        if n == culprit {
            shop.slice("BAD", "bad", "broken");
        }
        let flags =
            if n % 2 == 1 { format!("--depends-on EP-{:02}", n - 1) } else { String::new() };
        sound.push(format!("EP-{n:02}"));
        shop.slice_with(&sound[n], &flags, &format!("part{n}"), "sound");
    }
    shop.write("README.md", "stashed");
    shop.git("stash");
    shop.write("staged", "x");
    shop.git("add staged");
    shop.write("parts/frame", "unsaved");
    let before = belongings(&shop);

    // The span in which a kill falls grows until a landing outlives it, however fast the machine.
    let (mut span, mut hits) = (Duration::from_millis(200), 0);
    while hits < kills {
        let (daemon, mut land) = (shop.start_daemon(), shop.command("land").spawn());
        std::thread::sleep(span.mul_f64(random.f64()));
        span = span.mul_f64(1.3);
        if land.has_exited() {
            break;
        }
        kill(daemon);
        land.kill();
        wait_until("the killed daemon to be gone", || !is_alive(daemon));
        hits += 1;
    }
    let last = shop.trycore("land");
    assert!(matches!(last.code, Some(0 | 4)), "seed {seed}\n{last}");

    assert_eq!(shop.landings(LANDED), sound, "seed {seed}");
    for tip in shop.git(["reflog", "--format=%H", LANDED]).lines() {
        assert!(!shop.parts(tip).contains("bad"), "seed {seed}: {tip} is red");
    }
    let board = shop.json("hub board");
    let landed =
        board["epics"].as_array().unwrap().iter().filter(|epic| epic["landed"].is_string());
    assert_eq!(landed.count(), SLICES, "seed {seed}");
    assert!(culprit == SLICES || shop.epic("BAD")["reopened"]["times"] == 1, "seed {seed}");
    assert!(belongings(&shop) == before, "seed {seed}");
    hits
}

#[test]
fn a_daemon_that_is_killed_at_any_instant_lands_each_slice_once() {
    let wanted = std::env::var("TRYCORE_LANDING_KILLS").map_or(6, |kills| kills.parse().unwrap());
    let (mut kills, mut seed) = (0, 0);
    while kills < wanted {
        kills += land_under_fire(seed, wanted - kills);
        seed += 1;
    }
    eprintln!("{kills} kills, in {seed} landings of {SLICES} slices");
}

#[test]
fn a_landing_that_the_hub_never_heard_of_is_found_in_git() {
    let shop = Shop::new("");
    shop.slice("EP-1", "a", "sound");
    shop.slice("EP-2", "b", "broken");
    shop.slice("EP-3", "c", "sound");
    // The first check of a tree with `c` and without `b` comes after EP-1 has landed.
    let pause = format!(
        "if [ -f parts/c ] && [ ! -f parts/b ]; then rm \"$0\"; touch {}/paused; sleep 600; fi",
        shop.top().display()
    );
    shop.write("../meanwhile.sh", pause);
    let land = shop.command("land").spawn();
    wait_until("the second batch", || shop.exists("../paused"));
    shop.kill_daemon();
    land.kill();
    let first = shop.git(["rev-parse", LANDED]);
    assert_eq!(codes(&shop.land("", 4)["landed"]), ["EP-1", "EP-3"]);
    assert_eq!(shop.epic("EP-1")["landed"], first);
    assert_eq!(shop.landings(LANDED), ["EP-1", "EP-3"]);
}

#[test]
fn a_lock_that_a_killed_git_left_is_removed() {
    let shop = Shop::new("");
    shop.slice("EP-1", "a", "sound");
    let lock = std::fs::File::open(shop.write(".git/refs/heads/trycore/landed.lock", "")).unwrap();
    lock.set_modified(std::time::SystemTime::now() - Duration::from_secs(60)).unwrap();
    shop.land("", 0);
}

#[test]
fn two_landings_at_once_land_each_slice_once() {
    let shop = Shop::new("");
    shop.sound_slices(&["a", "b", "c"]);
    let both = [&**shop, &shop.desk].map(|repo| repo.command("land --json").spawn());
    let landed = both.map(|land| codes(&land.wait().success().json()["landed"]).len());
    assert_eq!((landed[0] + landed[1], shop.runs()), (3, 1));
    assert_eq!(shop.landings(LANDED), ["EP-a", "EP-b", "EP-c"]);
}

#[test]
fn a_target_that_moves_meanwhile_is_merged_and_checked_again() {
    let shop = Shop::new("[land]\nbranch = 'main'");
    shop.slice("EP-1", "driver", "the only seat");
    shop.slice("EP-2", "wheel", "sound");
    let root = shop.root().display();
    shop.during_the_next_check(&format!(
        "cd {root}; echo the only seat >parts/pilot; git add parts; git commit -qm Pilot"
    ));
    let report = shop.land("", 4);
    assert_eq!(
        (codes(&report["landed"]), codes(&report["reopened"])),
        (vec!["EP-2"], vec!["EP-1"])
    );
    assert_eq!(shop.parts("main"), "frame pilot wheel");
}

#[test]
fn a_slice_outlives_its_deleted_branch() {
    let shop = Shop::new("");
    shop.slice("EP-1", "a", "sound");
    let branch = shop.desk.git("branch --show-current");
    shop.git(["worktree", "remove", "--force", shop.desk.root().to_str().unwrap()]);
    shop.git(["branch", "-D", &branch]);
    shop.git("reflog expire --expire=now --all");
    shop.git("gc -q --prune=now");
    shop.land("", 0);
    assert_eq!(shop.parts(LANDED), "a frame");
}

#[test]
fn what_an_agent_made_is_never_cleaned_up() {
    let shop = Shop::new("");
    shop.slice("EP-1", "a", "sound");
    shop.slice("EP-2", "b", "broken");
    let before = (shop.git("branch --list feature/*"), shop.git("worktree list"));
    shop.land("", 4);
    assert_eq!((shop.git("branch --list feature/*"), shop.git("worktree list")), before);
    assert_eq!(shop.git("for-each-ref refs/trycore/slices").lines().count(), 1);
}

#[test]
fn a_shallow_clone_lands_and_says_when_it_lacks_history() {
    let old = Shop::new("");
    old.git("branch old");
    old.commit_part("newer", "sound");
    let url = format!("file://{}", old.root().display());
    old.git(["clone", "-q", "--depth=1", "--no-single-branch", &url, "../shallow"]);
    let clone = old.rooted_at(old.top().join("shallow"));
    clone.init();
    clone.git("checkout -- .");
    for code in ["EP-1", "EP-2"] {
        clone.add_epic(code);
    }
    clone.begin("EP-1");
    clone.archive("a", "sound");
    clone.ops("claim").success();
    clone.git("switch -c feature/from-old origin/old --force");
    clone.archive("b", "sound");
    let report = clone.land("", 4);
    assert_eq!(codes(&report["landed"]), ["EP-1"]);
    assert_eq!(report["held"][0]["command"], "git fetch --unshallow");
    clone.git("fetch -q --unshallow");
    says(&clone.land("", 0)["landed"][0], "EP-2");
}

#[test]
fn a_repository_with_a_reftable_lands() {
    let sandbox = Sandbox::empty();
    if sandbox.program("git", "init -q --ref-format=reftable -b main").run().code != Some(0) {
        return skip("this git has no reftable");
    }
    sandbox.init();
    let shop = Shop::within(sandbox, "");
    shop.slice("EP-1", "a", "sound");
    shop.slice_with("EP-2", "--depends-on EP-1", "b", "sound");
    shop.land("EP-1", 0);
    shop.land("--into main", 0);
    assert_eq!(shop.landings("main"), ["EP-1", "EP-2"]);
}
