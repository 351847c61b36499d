//! What holds of a slice after any history, and of any two scopes.

use std::collections::BTreeSet;

use globset::GlobBuilder;
use jiff::Timestamp;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use strum::VariantArray;
use trycore_proto::event::{Event, Verdict, WiringItem, WiringStatus};
use trycore_proto::slice::{Gate, Phase};

use super::epic::Spec;
use super::scope;
use super::slice::{Decision, Resolution, Slice};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;
const BUDGET: u32 = 3;

#[derive(Clone, Debug)]
enum Step {
    Report(&'static str, Event),
    /// The holder names the next phase, which a random event seldom does.
    Advance,
    HandTo(&'static str),
    Resolve,
}

fn any_event() -> impl Strategy<Value = Event> {
    let text = || select(&["", " ", "seen", "seen"][..]).prop_map(str::to_owned);
    let id = || "[ab]";
    let verdict = select(&[Verdict::Pass, Verdict::Pass, Verdict::Fail][..]);
    let status = select(&[WiringStatus::Passing, WiringStatus::Failing][..]);
    let item =
        id().prop_map(|item_id| WiringItem { item_id, kind: "".into(), reference: "".into() });
    prop_oneof![
        8 => (select(Gate::VARIANTS), verdict, text(), text()).prop_map(|(gate, verdict, evidence, cause)| {
            Event::GateVerdict { gate, verdict, evidence, cause: Some(cause), details_ref: None }
        }),
        1 => select(Phase::VARIANTS).prop_map(|to| Event::PhaseAdvanced { to }),
        1 => vec(item, 0..4).prop_map(|items| Event::WiringChecklistSeeded { items }),
        1 => (id(), status, text()).prop_map(|(item_id, status, evidence)| {
            Event::WiringItemUpdated { item_id, status, kind: "".into(), reference: "".into(), evidence }
        }),
        1 => id().prop_map(|commit_sha| {
            Event::CheckpointRecorded { branch: "b".into(), commit_sha, summary: "".into() }
        }),
        1 => text().prop_map(|resume_hint| {
            Event::HandoffRecorded { note: "".into(), resume_hint, stopped_at: "".into() }
        }),
        1 => text().prop_map(|cause| Event::SliceEscalated { cause }),
        1 => Just(Event::SliceSubmitted {}),
        1 => Just(Event::SliceArchived {}),
    ]
}

fn any_history() -> impl Strategy<Value = Vec<Step>> {
    let agent = || select(&["ana", "ana", "ana", "ben"][..]);
    let step = prop_oneof![
        20 => (agent(), any_event()).prop_map(|(agent, event)| Step::Report(agent, event)),
        4 => Just(Step::Advance),
        1 => agent().prop_map(Step::HandTo),
        1 => Just(Step::Resolve),
    ];
    vec(step, 0..150)
}

/// One event as the reducer met it.
struct Move<'a> {
    before: &'a Slice,
    agent: &'a str,
    event: &'a Event,
    accepted: bool,
    after: &'a Slice,
}

/// Plays a history as the hub's operations would, and shows each event to `check`.
fn play(history: Vec<Step>, check: impl Fn(Move)) {
    let mut slice = Slice::new("s".into(), &Spec::default());
    slice.lease_to("ana", NOW);
    for step in history {
        let (agent, event) = match step {
            Step::Report(agent, event) => (agent.to_owned(), event),
            Step::Advance => (
                slice.holder().unwrap_or("ana").to_owned(),
                Event::PhaseAdvanced { to: slice.phase.next().unwrap_or(Phase::Archived) },
            ),
            Step::HandTo(agent) => {
                if slice.expire().is_some() {
                    slice.lease_to(agent, NOW);
                }
                continue;
            }
            Step::Resolve => {
                slice.resolve(Resolution { decision: Decision::Accepted, note: String::new() });
                continue;
            }
        };
        let before = slice.clone();
        let accepted = slice.apply(&agent, &event, NOW).is_ok();
        check(Move { before: &before, agent: &agent, event: &event, accepted, after: &slice });
        slice.enforce_budget(BUDGET, NOW);
        let is_spent = slice.cycles_spent >= BUDGET && slice.phase != Phase::Archived;
        assert!(!is_spent || slice.escalation.is_some(), "a spent budget must escalate");
    }
}

fn has_passed(slice: &Slice, gate: Gate) -> bool {
    slice.gates[&gate] == Some(true)
}

fn any_pattern() -> impl Strategy<Value = String> {
    let segments = &["a", "b.rs", "*", "**", "*.rs", "a*", "?", "{a,b.rs}", "[ab]", "{a/a,b}"][..];
    vec(select(segments), 1..4).prop_map(|segments| segments.join("/"))
}

/// Every path of up to three segments, from a few names.
fn paths() -> Vec<String> {
    let folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a/", "b/b/"];
    let names = ["a", "b", "a.rs", "b.rs"];
    folders.iter().flat_map(|folder| names.map(|name| format!("{folder}{name}"))).collect()
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn only_an_accepted_event_of_the_holder_changes_a_slice(history in any_history()) {
        play(history, |Move { before, agent, accepted, after, .. }| {
            assert!(after == before || (accepted && before.holder() == Some(agent)));
        });
    }

    #[test]
    fn phases_move_one_step_forward_and_the_archive_is_final(history in any_history()) {
        play(history, |Move { before, event, after, .. }| match (before.phase, after.phase) {
            (Phase::Archived, _) => assert_eq!(after, before),
            (Phase::Pr, Phase::Archived) => {
                assert_eq!((event, after.holder()), (&Event::SliceArchived {}, None));
            }
            (from, to) => assert!(to == from || to as u8 == from as u8 + 1),
        });
    }

    #[test]
    fn gates_pass_on_evidence_and_reopen_for_a_cause(history in any_history()) {
        play(history, |Move { before, event, after, .. }| {
            for changed in Gate::VARIANTS.iter().filter(|it| before.gates[it] != after.gates[it]) {
                let Event::GateVerdict { gate, evidence, cause, .. } = event else {
                    panic!("{changed} changed with no verdict");
                };
                assert_eq!(gate, changed);
                assert!(!has_passed(after, *gate) || evidence == "seen");
                let is_explained = evidence == "seen" || cause.as_deref() == Some("seen");
                assert!(!has_passed(before, *gate) || is_explained);
            }
        });
    }

    #[test]
    fn wiring_comes_before_dod_and_dod_before_the_submit(history in any_history()) {
        play(history, |Move { before, after, .. }| {
            let passed_dod = has_passed(after, Gate::Dod) && !has_passed(before, Gate::Dod);
            assert!(!passed_dod || has_passed(before, Gate::WiringVerified));
            assert!(after.submitted == before.submitted || has_passed(before, Gate::Dod));
            let items: BTreeSet<_> = after.wiring.iter().map(|item| &item.item_id).collect();
            assert_eq!(items.len(), after.wiring.len());
        });
    }

    #[test]
    fn each_accepted_failure_costs_one_cycle_and_no_other_event_does(history in any_history()) {
        play(history, |Move { before, event, accepted, after, .. }| {
            let failed = matches!(event, Event::GateVerdict { verdict: Verdict::Fail, .. });
            assert_eq!(after.cycles_spent, before.cycles_spent + u32::from(accepted && failed));
        });
    }

    #[test]
    fn scopes_that_match_one_file_overlap(ours in any_pattern(), theirs in any_pattern()) {
        let [a, b] = [&ours, &theirs].map(|pattern| {
            GlobBuilder::new(pattern).literal_separator(true).build().unwrap().compile_matcher()
        });
        let shared = paths().into_iter().find(|path| a.is_match(path) && b.is_match(path));
        prop_assert!(shared.is_none() || scope::overlap(&[ours], &[theirs]), "{shared:?}");
    }
}
