//! A seeded simulation of faults: real agents, with their outboxes, dispatchers and leases, against
//! the real hub, on a virtual clock.
//!
//! Only one thing moves at a time, and the seed chooses which, so a seed always replays.
//! `TRYCORE_SEEDS=N` tries the first N seeds, `TRYCORE_SEEDS=A..B` those from A on, and
//! `TRYCORE_SEED=N` that one alone.

mod acts;
mod ledger;
mod machine;
mod wire;
mod world;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, thread};

use serde_json::Value;

use self::ledger::Tally;
use self::world::World;

const USUAL_SEEDS: u64 = 200;

/// Changes a request's body on its way to the hub, as a bug in the client would.
type Defect = fn(&mut Value);

fn simulate(seed: u64, defect: Defect) -> Result<Tally, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        let mut world = World::new(seed, defect).await;
        let outcome = world.run().await;
        let trace = world.trace.join("\n");
        outcome.map_err(|fault| format!("{trace}\n\n{fault}\nReplay it with TRYCORE_SEED={seed}"))
    })
}

fn seeds() -> Range<u64> {
    let number = |text: &str| text.parse::<u64>().expect("a seed is a number");
    match (env::var("TRYCORE_SEED"), env::var("TRYCORE_SEEDS")) {
        (Ok(seed), _) => number(&seed)..number(&seed) + 1,
        (_, Ok(seeds)) => {
            let (first, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
            number(first)..number(end)
        }
        _ => 0..USUAL_SEEDS,
    }
}

#[test]
fn nothing_is_lost_doubled_or_held_twice() {
    let seeds = seeds();
    let next = AtomicU64::new(seeds.start);
    let worker = || {
        let mut tally = Tally::new();
        loop {
            let seed = next.fetch_add(1, Ordering::Relaxed);
            if !seeds.contains(&seed) {
                return tally;
            }
            let counts = simulate(seed, |_| {}).unwrap_or_else(|failure| {
                next.store(seeds.end, Ordering::Relaxed);
                panic!("{failure}")
            });
            ledger::add(&mut tally, counts);
        }
    };
    let mut tally = Tally::new();
    thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().for_each(|done| ledger::add(&mut tally, done.join().unwrap()));
    });
    println!("seeds {seeds:?}: {tally:#?}");
    if seeds.count() as u64 >= USUAL_SEEDS {
        let wanted =
            ["applied", "refused", "evicted", "duplicates", "handovers", "landings", "reopenings"];
        assert!(wanted.iter().all(|what| tally.contains_key(what)), "too tame: {tally:?}");
    }
}

#[test]
fn a_seed_replays() {
    assert_eq!(simulate(1, |_| {}).unwrap(), simulate(1, |_| {}).unwrap());
}

fn first_failure(defect: Defect) -> String {
    (0..50).find_map(|seed| simulate(seed, defect).err()).expect("the defect went unnoticed")
}

#[test]
fn a_client_that_retries_under_a_new_id_is_caught() {
    let failure = first_failure(|body| {
        if let Some(id) = body.get_mut("client_event_id") {
            *id = uuid::Uuid::new_v4().to_string().into();
        }
    });
    assert!(failure.contains("that no agent was told of"), "{failure}");
}

#[test]
fn a_client_that_sends_out_of_order_is_caught() {
    let failure = first_failure(|body| {
        if let Some(Value::Array(events)) = body.get_mut("events") {
            events.reverse();
        }
    });
    assert!(failure.contains("out of order"), "{failure}");
}
