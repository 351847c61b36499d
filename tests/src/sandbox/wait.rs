//! Waiting on conditions.

use std::thread;
use std::time::{Duration, Instant};

/// Long enough for a loaded machine. A passing test never waits this long.
pub const DEADLINE: Duration = Duration::from_secs(90);

/// Polls until `probe` gives a value. `what` completes "gave up waiting for".
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(started.elapsed() < DEADLINE, "gave up waiting for {what}");
        let pause = started.elapsed() / 4;
        thread::sleep(pause.clamp(Duration::from_millis(10), Duration::from_millis(500)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
