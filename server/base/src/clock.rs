//! Wall-clock time. Timers use it, not a monotonic clock, so that a machine's sleep counts.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

pub fn system() -> Clock {
    Arc::new(Timestamp::now)
}

/// What is left of `interval`, counted from `start`. A clock that was set back ends the wait.
pub fn remaining(start: Timestamp, interval: Duration, now: Timestamp) -> Duration {
    Duration::try_from(now.duration_since(start))
        .map_or(Duration::ZERO, |elapsed| interval.saturating_sub(elapsed))
}

/// The only form of time that the harness's scripts read.
pub fn to_seconds(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// A duration in seconds from the daemon's environment.
pub fn seconds_from_env(name: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(std::env::var(name).ok()?.trim().parse().ok()?).ok()
}
