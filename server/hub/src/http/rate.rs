//! A token bucket for each caller. Each replica counts on its own, and a restart forgets.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::error::{Error, Result};

/// A caller that has been quiet may spend this long's allowance at once.
const BURST: Duration = Duration::from_secs(2);

pub struct RateLimiter {
    /// The time that one request costs.
    cost: Option<Duration>,
    /// For each caller, when its bucket will be full again.
    full_at: Mutex<HashMap<String, Instant>>,
}

impl RateLimiter {
    pub fn new(per_second: Option<u32>) -> RateLimiter {
        let cost = per_second.and_then(|rate| Duration::from_secs(1).checked_div(rate));
        RateLimiter { cost, full_at: Mutex::default() }
    }

    pub fn admit(&self, caller: &str, now: Instant) -> Result<()> {
        let Some(cost) = self.cost else { return Ok(()) };
        let mut buckets = self.full_at.lock();
        if buckets.len() == buckets.capacity() && !buckets.contains_key(caller) {
            buckets.retain(|_, full_at| *full_at > now);
        }
        let full_at = buckets.entry(caller.to_owned()).or_insert(now);
        let after = now.max(*full_at) + cost;
        if after > now + BURST {
            return Err(Error::RateLimited);
        }
        *full_at = after;
        Ok(())
    }

    /// Takes back the cost of a request that was admitted.
    pub fn refund(&self, caller: &str) {
        if let (Some(cost), Some(full_at)) = (self.cost, self.full_at.lock().get_mut(caller)) {
            *full_at = full_at.checked_sub(cost).unwrap_or(*full_at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_allowed_and_then_the_rate_holds_for_each_token_apart() {
        let (limiter, start) = (RateLimiter::new(Some(10)), Instant::now());
        let admitted = |token, at| (0..100).filter(|_| limiter.admit(token, at).is_ok()).count();
        assert_eq!(admitted("a", start), 20);
        assert_eq!(admitted("a", start + Duration::from_millis(500)), 5);
        assert_eq!(admitted("b", start), 20);
    }
}
