//! Many agents on one served hub, each with a slice.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::served::{Agent, Team, event};

/// A tenth of the default, so that a minute shows whether leases are kept.
pub const LEASE: Duration = Duration::from_secs(30);
const THREADS: usize = 50;
const EVENTS_EACH: u32 = 20;

pub struct Crowd(Vec<(Agent, Value)>);

impl Crowd {
    pub fn of(team: &Team, agents: usize) -> Crowd {
        let (mut crowd, mut renewed) = (Crowd(Vec::new()), Instant::now());
        for number in 0..agents {
            if renewed.elapsed() > LEASE / 3 {
                renewed = Instant::now();
                crowd.0.iter().for_each(|(agent, slice)| drop(agent.renew(slice).ok()));
            }
            let agent = team.agent(&format!("agent-{number}"));
            let slice = agent.ask_for_work().ok();
            crowd.0.push((agent, slice));
        }
        crowd
    }

    /// While `measure` runs, each agent renews and reports three times a lease. A lost one panics.
    pub fn working<T>(&self, measure: impl FnOnce() -> T) -> T {
        let is_over = &AtomicBool::new(false);
        thread::scope(|scope| {
            for (number, share) in self.0.chunks(self.0.len().div_ceil(THREADS)).enumerate() {
                let pace = LEASE / 3 / share.len() as u32;
                let mut due = Instant::now() + pace * number as u32 / THREADS as u32;
                scope.spawn(move || {
                    for (agent, slice) in share.iter().cycle() {
                        thread::sleep(due.saturating_duration_since(Instant::now()));
                        if is_over.load(Relaxed) {
                            break;
                        }
                        agent.renew(slice).ok();
                        note(agent, slice);
                        due += pace;
                    }
                });
            }
            let measured = catch_unwind(AssertUnwindSafe(measure));
            is_over.store(true, Relaxed);
            measured.unwrap_or_else(|panic| resume_unwind(panic))
        })
    }

    /// The hub's time for one event, when each agent sends its next as soon as it has an answer.
    pub fn time_an_event(&self) -> Duration {
        let started = Instant::now();
        thread::scope(|scope| {
            for (agent, slice) in &self.0 {
                scope.spawn(|| (0..EVENTS_EACH).for_each(|_| note(agent, slice)));
            }
        });
        started.elapsed() / (EVENTS_EACH * self.0.len() as u32)
    }
}

fn note(agent: &Agent, slice: &Value) {
    agent.deliver(&[event(
        slice,
        "progress_noted",
        json!({ "note": "The cart's total is wired." }),
    )]);
}
