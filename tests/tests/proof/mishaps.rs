//! Checks that misbehave, and a daemon that dies under one.

use std::fs;

use serde_json::Value;
use trycore_tests::sandbox::{files_under, is_alive, wait_for, wait_until};

use crate::shop::{Shop, fails, passes};

fn logged_pid(shop: &Shop) -> u32 {
    wait_for("the check to begin", || shop.log().first()?.parse().ok())
}

#[test]
fn a_check_that_hangs_and_floods_ends_with_a_short_receipt() {
    let shop = Shop::with("test = 'sh check.sh'\n[verify]\ntimeout = '2s'", |repo| {
        repo.write(
            "check.sh",
            "trap '' TERM; echo $$ >>\"$LOG\"; exec yes \"$(printf '\\033[2Jflood')\"",
        );
    });
    let output = shop.ops("verify").exits(6).says("was stopped after 2s").says("[verify] timeout");
    assert!(output.stdout.len() < 20_000 && !output.stdout.contains('\u{1b}'));
    assert!(!is_alive(logged_pid(&shop)));
}

#[test]
fn a_server_that_a_check_forks_does_not_outlive_it() {
    let shop = Shop::checked_by("nohup sleep 600 & echo $! >>\"$LOG\"");
    passes(&shop);
    assert!(!is_alive(logged_pid(&shop)));
}

#[test]
fn a_missing_program_is_a_failure_with_no_exit_code() {
    let receipt = Shop::new("test = 'no-such-runner'").ops("verify --json").exits(6).json();
    assert_eq!(
        [&receipt["checks"][0]["exit_code"], &receipt["checks"][0]["end"]],
        [&Value::Null, &"not_found".into()]
    );
}

#[test]
fn what_a_failed_check_wrote_is_removed_at_once() {
    let shop =
        Shop::checked_by("touch filler \"$TMPDIR/filler\"; echo No space left on device; exit 1");
    assert!(fails(&shop).contains("the disk was full"));
    assert!(!files_under(&shop.home()).iter().any(|file| file.ends_with("filler")));
}

#[test]
fn a_daemon_killed_mid_check_leaves_no_process_and_no_pass() {
    let shop =
        Shop::checked_by("[ ! -e \"$TOP/second\" ] || exit 1; echo $$ >>\"$LOG\"; exec sleep 600");
    let caller = shop.command("ops verify").spawn();
    let check = logged_pid(&shop);
    caller.kill();
    shop.kill_daemon();
    wait_until("the check to be gone", || !is_alive(check));
    fs::write(shop.outside("second"), "").unwrap();
    fails(&shop);
}

#[test]
fn a_copy_is_mended_whatever_became_of_it() {
    let shop = Shop::checked_by("cat README.md");
    passes(&shop);
    let index =
        files_under(&shop.home()).into_iter().find(|file| file.ends_with("0/git/index")).unwrap();
    let tree = index.parent().unwrap().with_file_name("tree");
    let harms: [&dyn Fn() -> std::io::Result<()>; 4] = [
        &|| fs::write(index.with_extension("lock"), ""),
        &|| fs::write(&index, "torn"),
        &|| fs::remove_dir_all(&tree),
        &|| {
            fs::remove_dir_all(tree.join(".git")).and(fs::write(tree.join(".git"), "gitdir: /none"))
        },
    ];
    for (round, harm) in harms.iter().enumerate() {
        harm().unwrap();
        shop.write("notes.md", round.to_string());
        passes(&shop);
    }
}
