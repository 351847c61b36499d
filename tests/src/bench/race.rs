//! Timing contenders in turn, so that a slow moment of the machine falls on all of them alike.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::sandbox::Run;

const WARM_UP_ROUNDS: u32 = 3;

pub struct Contender<'a> {
    name: String,
    once: Box<dyn FnMut() -> Duration + 'a>,
}

#[derive(Clone, Serialize)]
pub struct Timing {
    pub name: String,
    pub calls: usize,
    pub p50_ms: f64,
    pub p99_ms: f64,
}

impl<'a> Contender<'a> {
    /// `once` does the work, and returns how long the part that counts took.
    pub fn new(name: &str, once: impl FnMut() -> Duration + 'a) -> Contender<'a> {
        Contender { name: name.to_owned(), once: Box::new(once) }
    }

    /// A whole process, from before it is spawned until it is reaped. It reads `input` from a pipe
    /// and must exit 0 with no verdict or complaint, so that no failure passes for speed.
    pub fn process(name: &str, run: Run, input: String) -> Contender<'a> {
        let mut command = run.into_command();
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        Contender::new(name, move || {
            let (reader, mut writer) = std::io::pipe().unwrap();
            writer.write_all(input.as_bytes()).unwrap();
            drop(writer);
            command.stdin(reader);
            let started = Instant::now();
            let mut child = command.spawn().unwrap();
            child.wait().unwrap();
            let took = started.elapsed();
            let output = child.wait_with_output().unwrap();
            let answered = output.stdout.starts_with(b"{") || !output.stderr.is_empty();
            assert!(output.status.success() && !answered, "{command:?} gave {output:?}");
            took
        })
    }

    /// Precedes each call with one that is not timed.
    pub fn warm(mut self) -> Contender<'a> {
        Contender::new(&self.name.clone(), move || {
            (self.once)();
            (self.once)()
        })
    }

    /// Calls `prepare`, untimed, before each call.
    pub fn after(mut self, mut prepare: impl FnMut() + 'a) -> Contender<'a> {
        Contender::new(&self.name.clone(), move || {
            prepare();
            (self.once)()
        })
    }
}

/// Calls each contender once a round, in a new random order each time.
pub fn race(rounds: u32, mut contenders: Vec<Contender>) -> Vec<Timing> {
    let mut samples = vec![Vec::new(); contenders.len()];
    let mut order: Vec<_> = (0..contenders.len()).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let warm_up = WARM_UP_ROUNDS.min(rounds / 5);
    for round in 0..warm_up + rounds {
        random.shuffle(&mut order);
        for &at in &order {
            let took = (contenders[at].once)();
            samples[at].extend((round >= warm_up).then_some(took));
        }
    }
    contenders
        .into_iter()
        .zip(samples)
        .map(|(one, samples)| Timing::of(one.name, samples))
        .collect()
}

impl Timing {
    fn of(name: String, mut samples: Vec<Duration>) -> Timing {
        samples.sort_unstable();
        let calls = samples.len();
        let percentile =
            |rank: usize| samples[(calls * rank).div_ceil(100) - 1].as_secs_f64() * 1e3;
        Timing { name, calls, p50_ms: percentile(50), p99_ms: percentile(99) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let timing = Timing::of(String::new(), (1..=200).rev().map(Duration::from_secs).collect());
        assert_eq!((timing.p50_ms, timing.p99_ms), (100_000.0, 198_000.0));
    }
}
