//! What holds of a project after any mix of claims, reports, lost time and a person's acts.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use jiff::Timestamp;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use serde_json::{Value, from_value, json};
use trycore_proto::slice::Phase;

use super::new_id;
use super::views::Card;
use crate::hub::{Bearer, DEFAULT_PROJECT, Hub, Options, Person};
use crate::model::epic::Status;
use crate::model::scope;

const EPICS: usize = 7;
const SCOPES: [&str; 4] = ["src/a", "src/b", "src", "docs"];

#[derive(Clone, Debug)]
enum Step {
    Claim(u8),
    /// The agent takes the slice that it was last given to the archive, held or not.
    Finish(u8),
    OutliveLeases,
    Release(usize),
    Edit {
        epic: usize,
        scope: usize,
        needs: Option<usize>,
    },
}

fn any_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => (0..3u8).prop_map(Step::Claim),
        3 => (0..3u8).prop_map(Step::Finish),
        1 => Just(Step::OutliveLeases),
        1 => (0..EPICS).prop_map(Step::Release),
        3 => (0..EPICS, 0..SCOPES.len(), option::of(0..EPICS))
            .prop_map(|(epic, scope, needs)| Step::Edit { epic, scope, needs }),
    ]
}

fn draft(epic: usize, scope: usize, needs: Option<usize>) -> Value {
    let needs = Vec::from_iter(needs.map(|needed| needed.to_string()));
    json!({ "code": epic.to_string(), "title": "t", "files_scope": [SCOPES[scope]], "depends_on": needs })
}

fn agent(number: u8) -> Bearer {
    Bearer { key: number.to_string(), project: DEFAULT_PROJECT.to_owned() }
}

fn board(hub: &Hub) -> Vec<Card> {
    hub.board(&Person::owner()).unwrap().epics
}

fn is_live(card: &Card) -> bool {
    card.slice_id.is_some() && card.status != Status::Archived
}

fn collides(card: &Card, board: &[Card]) -> bool {
    let mut others = board.iter().filter(|it| is_live(it) && it.spec.code != card.spec.code);
    others.any(|other| scope::overlap(&card.spec.files_scope, &other.spec.files_scope))
}

fn check_board(board: &[Card]) {
    let is_archived = |code: &String| {
        board.iter().any(|it| it.spec.code == *code && it.status == Status::Archived)
    };
    for card in board {
        assert!(!is_live(card) || !collides(card, board), "live scopes overlap");
        if card.slice_id.is_none() {
            assert_eq!(card.status == Status::Ready, card.spec.depends_on.iter().all(is_archived));
        }
    }
}

/// A claim takes only what is free, and finds nothing only when nothing is.
fn check_claim(before: &[Card], agent: &str, given: &Value) {
    let is_free = |card: &&Card| match (card.status, &card.lease) {
        (Status::Ready, _) => !collides(card, before),
        (Status::Active, Some(lease)) => lease.expired || card.holder.as_deref() == Some(agent),
        (status, _) => status == Status::Paused,
    };
    let free: Vec<_> = before.iter().filter(is_free).map(|card| json!(card.spec.code)).collect();
    assert!(if given.is_null() { free.is_empty() } else { free.contains(&given["epic_code"]) });
}

fn finish(hub: &Hub, agent: &Bearer, slice: &Value) {
    let phases = Phase::Dor.steps_to(Phase::Pr).map(|to| ("phase_advanced", json!({ "to": to })));
    let events = phases.chain([("slice_archived", json!({}))]).map(|(kind, payload)| {
        json!({ "client_event_id": new_id(), "event_type": kind, "payload": payload, "slice_id": slice["slice_id"] })
    });
    let batch = json!({ "events": Vec::from_iter(events) });
    let send = || hub.report(agent, from_value(batch.clone()).unwrap()).unwrap();
    send();
    let once = json!(hub.board(&Person::owner()).unwrap());
    send();
    assert_eq!(json!(hub.board(&Person::owner()).unwrap()), once, "a repeated batch counted");
}

proptest! {
    #![proptest_config(crate::seeded(48))]

    #[test]
    fn work_is_handed_out_safely_and_none_is_withheld(steps in vec(any_step(), 0..50)) {
        let seconds = Arc::new(AtomicI64::new(0));
        let time = seconds.clone();
        let clock = Arc::new(move || Timestamp::from_second(time.load(Relaxed)).unwrap());
        let hub = Hub::in_memory(Options { clock, ..Options::default() }).unwrap();
        let owner = Person::owner();
        hub.configure(&owner, from_value(json!({ "cycle_budget": 100 })).unwrap()).unwrap();
        let epics: Vec<_> = (0..EPICS).map(|n| draft(n, n % SCOPES.len(), n.checked_sub(4))).collect();
        hub.import(&owner, from_value(json!({ "epics": epics })).unwrap()).unwrap();

        let mut given = [Value::Null, Value::Null, Value::Null];
        for step in steps {
            match step {
                Step::Claim(number) => {
                    let (before, agent) = (board(&hub), agent(number));
                    let slice = json!(hub.claim(&agent, from_value(json!({})).unwrap()).unwrap());
                    check_claim(&before, &agent.key, &slice);
                    given[usize::from(number)] = slice;
                }
                Step::Finish(number) => finish(&hub, &agent(number), &given[usize::from(number)]),
                Step::OutliveLeases => _ = seconds.fetch_add(301, Relaxed),
                // A person's act may be refused, and the board must be sound either way.
                Step::Release(epic) => _ = hub.release_epic(&owner, &epic.to_string()),
                Step::Edit { epic, scope, needs } => {
                    _ = hub.edit_epic(&owner, from_value(draft(epic, scope, needs)).unwrap());
                }
            }
            check_board(&board(&hub));
        }
    }
}
