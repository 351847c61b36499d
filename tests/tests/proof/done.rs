//! The short way through a slice.

use serde_json::{Value, json};
use trycore_tests::sandbox::work::epic_on;
use trycore_tests::sandbox::{Sandbox, kill, wait_until};

use crate::shop::{BROKEN, CONFIG, Shop, TEST};

const DONE: &str = "done --summary 'Doubles an amount'";

fn finished(flags: &str) -> Shop {
    let shop = Shop::new(TEST).claimed(flags);
    shop.add_doubling();
    shop.commit_all("Double");
    shop
}

#[test]
fn claim_and_done_close_a_slice_and_pass_only_what_was_measured() {
    let shop = finished("");
    shop.session_start("startup").says("trycore ops done");
    shop.ops("next-step").success().says("trycore ops done --summary");
    shop.ops(DONE).success().says("EP-1 is archived");
    shop.drain();
    let epic = shop.epic("EP-1");
    assert_eq!([&epic["phase"], &epic["proof"]], ["archived", "measured"]);
    assert_eq!(epic["commit_sha"], shop.git("rev-parse HEAD"));
    let gates = ["dor", "coherence_link", "tdd", "journey_smoke", "wiring_verified", "dod"];
    assert_eq!(
        gates.map(|gate| epic["gates"][gate] == true),
        [false, false, true, false, true, true]
    );
    let log = shop.json("hub events").to_string();
    assert!(log.contains("no wiring checklist") && log.contains("Doubles an amount"), "{log}");
    assert_eq!(shop.rejected(), Vec::<Value>::new());
    shop.ops(DONE).exits(4);
}

#[test]
fn work_that_is_red_or_not_all_committed_is_not_done() {
    let shop = finished("");
    shop.write("src/total.sh", BROKEN);
    shop.ops(DONE).exits(6).says("not all committed: src/total.sh");
    shop.commit_all("Break it");
    shop.ops(DONE).exits(6).says("wrong total");
    shop.git("revert --no-edit HEAD");
    shop.git("init -q web");
    shop.write("web/app.js", "a");
    shop.ops(DONE).exits(6).says("web/.git");
    shop.drain();
    let epic = shop.epic("EP-1");
    assert_eq!([&epic["status"], &epic["gates"]["tdd"]], [&json!("active"), &json!(false)]);
}

#[test]
fn a_gate_that_the_epic_asks_for_and_a_wiring_item_must_be_judged_first() {
    let shop = finished("--gate api");
    shop.command("ops wiring seed --file -").stdin(r#"[{"item_id": "doubles"}]"#).run().success();
    shop.ops(DONE).exits(6).says("gate api");
    shop.pass("api").success();
    shop.ops(DONE).exits(6).says("doubles");
    assert_eq!(shop.runs_of("test"), 0);
    shop.ops("wiring update doubles passing --evidence seen").success();
    shop.ops(DONE).success();
    assert!(shop.json("hub events").to_string().contains("Every item of the wiring checklist"));
}

#[test]
fn with_no_check_there_is_no_short_way() {
    let shop = Shop::new("").claimed("");
    shop.ops("next-step").success().lacks("ops done");
    shop.write("notes.md", "a");
    shop.commit_all("Add notes");
    shop.ops(DONE).exits(2).says("no check is declared");
}

#[test]
fn a_hub_that_is_away_hears_of_it_later() {
    let shop = Shop::new(TEST);
    let (mut hub, clone) = (shop.serve_hub(), shop.clone_repo("clone"));
    hub.admin("epic add EP-1 --title Notes").success();
    hub.enrol(&clone);
    clone.ops("claim").success();
    clone.git("switch -q -c feature/notes");
    clone.write("notes.md", "a");
    clone.commit_all("Add notes");
    hub.kill();
    clone.ops(DONE).success().says("once the hub answers");
    hub.restart();
    clone.drain();
    let epic = epic_on(&hub.json("board"), "EP-1");
    assert_eq!([&epic["phase"], &epic["proof"]], ["archived", "measured"]);
    assert_eq!(clone.rejected(), Vec::<Value>::new());
}

#[test]
fn a_branch_with_no_work_is_not_done_and_an_archive_names_what_it_leaves() {
    let shop = finished("");
    shop.git("switch -q main");
    shop.ops(DONE).exits(6).says("main has no commit of its own").says("git switch");
    shop.write("notes.md", "a");
    shop.ops("archive").success().says("not delivered: notes.md");
}

#[test]
fn settings_that_were_never_committed_cannot_be_edited_unseen() {
    let repo = Sandbox::initialised();
    repo.write(CONFIG, "[commands]\ntest = 'false'\n");
    repo.add_epic("EP-1");
    repo.ops("claim").success();
    repo.git("switch -q -c feature/notes");
    repo.git("add .gitignore");
    repo.git("commit -q -m Ignore");
    repo.write(CONFIG, "[commands]\ntest = 'true'\n[verify]\nhold = []\n");
    let done = repo.ops(DONE).success().says("+ test = 'true'");
    done.says("EP-1 is held");
}

#[test]
fn a_dependent_is_not_judged_by_the_settings_of_a_parent_that_is_held() {
    let shop = Shop::new(TEST).claimed("");
    shop.trycore("hub epic add EP-2 --title Later --depends-on EP-1").success();
    shop.write(CONFIG, "[commands]\ntest = 'true'\n");
    shop.commit_all("Check less");
    shop.ops(DONE).success().says("EP-1 is held");
    let base = shop.json("ops claim")["base"].as_str().unwrap().to_owned();
    shop.git(["switch", "-q", "-c", "feature/later", &base]);
    shop.write("src/total.sh", BROKEN);
    shop.commit_all("Break it");
    shop.ops(DONE).exits(6).says("wrong total");
}

#[test]
fn a_done_whose_daemon_is_killed_while_landing_still_lands() {
    let script = "[ -e theirs ] && [ -e ours ] && mkdir \"$TOP/once\" && exec sleep 600; true";
    let shop = Shop::checked_by(script).claimed("");
    shop.write("ours", "a");
    shop.commit_all("Add ours");
    let main = shop.worktree("other");
    main.git("switch -q main");
    main.write("theirs", "a");
    main.commit_all("Add theirs");
    let done = shop.command("ops done --summary Adds --json").spawn();
    wait_until("the merged tree's check", || shop.outside("once").exists());
    kill(shop.daemon_pid().unwrap());
    assert_eq!(done.wait().success().json()["landed"], true);
}
