//! Properties of the fold and of the next step, over seeded random lives of a run.

mod world;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use self::world::{Move, World, any_move, any_world};
use crate::notice::Notice;
use crate::run::budget::Scope;
use crate::run::event::{Entry, Event};
use crate::run::gate::Authority;
use crate::run::step::{self, Step};
use crate::run::{Policy, Run, Status, TaskState};
use crate::stored::Document;

fn lived(mut world: World, moves: Vec<Move>) -> World {
    moves.into_iter().for_each(|next| world.make(next));
    world
}

fn any_life() -> impl Strategy<Value = World> {
    (any_world(), prop::collection::vec(any_move(), 0..150)).prop_map(|(w, moves)| lived(w, moves))
}

/// Each event, with the run before it and after it.
fn transitions(log: &[Entry]) -> impl Iterator<Item = (Run, &Event, Run)> {
    log[1..].iter().scan(Run::from_log(&log[..1]).unwrap(), |run, entry| {
        let before = run.clone();
        run.apply(entry);
        Some((before, &entry.event, run.clone()))
    })
}

proptest! {
    #![proptest_config(Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn the_stored_log_gives_the_run_back(world in any_life()) {
        let stored = world.log.iter().map(|entry| entry.write().to_string());
        let log: Vec<Entry> = stored.map(|json| Entry::read(&json).unwrap()).collect();
        prop_assert_eq!(format!("{:?}", Run::from_log(&log).unwrap()), format!("{:?}", world.run));
    }

    #[test]
    fn nothing_takes_back_a_delivery_an_attempt_or_a_cent(world in any_life()) {
        for (before, _, after) in transitions(&world.log) {
            prop_assert!(after.spend(Scope::Run).usd >= before.spend(Scope::Run).usd);
            for (old, new) in before.tasks.iter().zip(&after.tasks) {
                prop_assert!(new.attempts >= old.attempts);
                prop_assert!(!old.is_delivered() || old.state == new.state);
            }
            for (old, new) in before.stages.iter().zip(&after.stages) {
                prop_assert!(new.attempts >= old.attempts);
            }
        }
    }

    #[test]
    fn tasks_begin_after_their_needs_within_the_limits_and_merge_in_order(world in any_life()) {
        for (before, event, after) in transitions(&world.log) {
            match event {
                Event::TaskDispatched { task, .. } => {
                    let needs = &before.task(task).unwrap().plan.depends_on;
                    prop_assert!(needs.iter().all(|id| before.task(id).unwrap().is_delivered()));
                    let working = after.tasks.iter().filter(|t| t.state == TaskState::Working);
                    prop_assert!(working.count() <= step::slots(&after));
                    prop_assert!(before.base.is_some());
                }
                Event::TurnStarted { .. } => {
                    prop_assert!(before.spend(Scope::Run).usd < before.ceiling(Scope::Run).usd);
                }
                Event::TaskDelivered { task, .. } => {
                    let mut earlier = before.tasks.iter().take_while(|t| t.plan.id != *task);
                    prop_assert!(earlier.all(|task| !task.is_open()));
                }
                _ => {}
            }
        }
    }

    #[test]
    fn only_a_person_closes_a_gate_that_is_human_or_held(world in any_life()) {
        for (before, event, _) in transitions(&world.log) {
            let Event::GateApproved { stage, signature } = event else { continue };
            if signature.authority != Authority::Person {
                prop_assert_ne!(before.stage(*stage).unwrap().policy, Policy::Human);
                prop_assert_eq!(before.open_questions().count(), 0);
                prop_assert!(before.spend(Scope::Run).usd <= before.ceiling(Scope::Run).usd);
                let planned = before.tasks.iter().filter(|_| before.is_staged());
                prop_assert!(planned.into_iter().all(|task| task.is_delivered()));
            }
        }
    }

    #[test]
    fn a_run_is_never_idle_without_saying_what_moves_it_on(world in any_life()) {
        let run = &world.run;
        let notice = serde_json::json!(Notice::status(run));
        let asked = notice["detail"]["waiting_on"].as_array().unwrap().len();
        prop_assert_eq!(asked, run.open_questions().count());
        match step::next(run) {
            Step::Busy => prop_assert!(run.tasks.iter().any(|t| t.state == TaskState::Working)),
            Step::Wait(waiting) => {
                prop_assert!(waiting.gate.is_some() || asked > 0);
                prop_assert!(run.status_text().contains("It waits"));
                prop_assert!(run.situation().1.is_some());
            }
            _ => {}
        }
        let count = format!("{} ", run.delivered());
        prop_assert!(notice["summary"].as_str().unwrap().starts_with(&count));
    }

    #[test]
    fn from_any_state_good_agents_and_a_willing_person_complete_it(mut world in any_life()) {
        (0..300).for_each(|_| world.help());
        prop_assert_eq!(world.run.status(), Status::Completed, "{:?}", step::next(&world.run));
    }
}
