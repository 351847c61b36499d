//! The backlog from a clone's command line, at our hub and at one that announces nothing.

use serde_json::json;
use trycore_tests::sandbox::Sandbox;
use trycore_tests::served::{Store, Team};

use crate::delivery::{deliver, land};

#[test]
fn add_prints_the_next_code_and_takes_the_flags_of_an_epic() {
    let repo = Sandbox::initialised();
    assert_eq!(repo.trycore("add 'A cart' --scope src/cart").success().stdout, "EP-001\n");
    assert_eq!(repo.json("add Pay --depends-on EP-001")["depends_on"], json!(["EP-001"]));
    repo.trycore("add Refund --depends-on EP-9").exits(1).says("EP-9");
    repo.trycore("hub board").says("needs EP-001").lacks("Refund");
}

#[test]
fn a_named_epic_is_claimed_or_the_refusal_says_what_keeps_it() {
    let repo = Sandbox::initialised();
    repo.add_epic("A");
    repo.add_epic("B");
    repo.trycore("hub epic add C --title t --depends-on A").success();
    repo.ops("claim --epic C").exits(6).says("needs A");
    repo.ops("claim --epic D").exits(6).says("does not exist");
    repo.ops("claim --epic B").success();
    assert_eq!(repo.epic("B")["status"], "active");
    repo.ops("claim --epic A").exits(6).says("this agent's slice, B,");
}

#[test]
fn a_pull_request_is_kept_and_a_reopened_slice_comes_back_with_the_note() {
    let team = Team::on(Store::Sqlite);
    let repo = &team.repo;
    team.enrol(repo);
    team.add_epics(["A"]);
    repo.ops("claim --epic A").success();
    repo.close_gates();
    repo.ops("submit --pr-url https://forge.example/pull/7").success();
    repo.ops("archive").success();
    repo.drain();
    team.admin("epic show A").says("https://forge.example/pull/7").says("claimed");

    team.admin("epic reopen A --note 'The total lacks VAT.'").success().says("can claim it");
    repo.ops("claim").success().says("The total lacks VAT.").says("pull/7");
    repo.pass("tdd").success();
    repo.pass("dod").success();
    repo.ops("archive").success();
    repo.drain();
    assert_eq!((&team.epic("A")["status"], repo.rejected().len()), (&json!("archived"), 0));
}

#[test]
fn the_board_shows_proof_landings_and_what_waits_for_one() {
    let team = Team::on(Store::Sqlite);
    team.add_epics(["A"]);
    team.admin("board").lacks("PROOF").lacks("LANDED").lacks("WAITS");
    team.admin("epic add B --title t --depends-on A").success();
    let ana = team.agent("ana");
    let slice = ana.claim("A");
    deliver(&ana, &slice, "aaaa");
    team.admin("board").says("claimed").says("waits for A to land");
    land(&ana, &slice, "0123456789abcdef");
    team.admin("board").says("0123456789").lacks("WAITS");
}

#[test]
fn an_agent_proposes_an_epic_and_a_person_accepts_it() {
    let repo = Sandbox::initialised();
    repo.add_epic("A");
    repo.ops("propose-epic --title Later --depends-on NONE").exits(6).says("NONE");
    let filed = repo.json("ops propose-epic --title Refunds --description Why --depends-on A");
    repo.trycore("hub inbox").says("Refunds");
    repo.trycore(["hub", "proposal", "approve", filed["id"].as_str().unwrap()]).success();
    let epic = repo.epic("EP-002");
    assert_eq!([&epic["description"], &epic["depends_on"]], [&json!("Why"), &json!(["A"])]);
}
