//! When a forge will next take a request.

use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;

/// GitHub asks for this much patience after a secondary limit that names no time.
const UNNAMED_WAIT: Duration = Duration::from_secs(60);
/// No limit is believed to last longer than this.
const LONGEST_WAIT: Duration = Duration::from_secs(2 * 60 * 60);

/// What outlives one client: a forge bans those who go on asking after it has said to wait.
#[derive(Debug, Default)]
pub struct Pace(Mutex<Earliest>);

#[derive(Debug, Default)]
struct Earliest {
    any: Timestamp,
    write: Timestamp,
}

impl Pace {
    pub(super) fn earliest(&self, writes: bool) -> Timestamp {
        let earliest = self.0.lock();
        if writes { earliest.any.max(earliest.write) } else { earliest.any }
    }

    pub(super) fn pause(&self, time: Duration) {
        self.0.lock().any = Timestamp::now() + time.min(LONGEST_WAIT);
    }

    pub(super) fn pause_writes(&self, time: Duration) {
        self.0.lock().write = Timestamp::now() + time;
    }
}

/// How long a reply asks us to send nothing. A success may do so too, by using up the quota.
pub(super) fn wait_asked(
    status: StatusCode,
    headers: &HeaderMap,
    body: &str,
    now: Timestamp,
) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let date = |name| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header(name)?).ok();
    // The forge's times are by its own clock.
    let until = |time: Timestamp| {
        Duration::try_from(time.duration_since(date("date").unwrap_or(now))).unwrap_or_default()
    };
    let seconds =
        header("retry-after").and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
    let retry_after =
        seconds.or_else(|| date("retry-after").map(until)).filter(|_| !status.is_success());
    let quota = (header("x-ratelimit-remaining") == Some("0")).then(|| {
        let reset = header("x-ratelimit-reset")
            .and_then(|at| Timestamp::from_second(at.parse().ok()?).ok());
        reset.map_or(UNNAMED_WAIT, until)
    });
    let is_limit = status == StatusCode::TOO_MANY_REQUESTS
        || (status == StatusCode::FORBIDDEN && body.to_lowercase().contains("rate limit"));
    retry_after.or(quota).or(is_limit.then_some(UNNAMED_WAIT))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(status: u16, headers: &[(&'static str, &str)], body: &str) -> Option<u64> {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        let now = Timestamp::from_second(1000).unwrap();
        wait_asked(StatusCode::from_u16(status).unwrap(), &headers, body, now)
            .map(|wait| wait.as_secs())
    }

    #[test]
    fn a_spent_quota_waits_for_its_reset_by_the_forges_clock() {
        let spent = [
            ("x-ratelimit-remaining", "0"),
            ("x-ratelimit-reset", "1090"),
            ("date", "Thu, 01 Jan 1970 00:18:00 GMT"),
        ];
        assert_eq!(wait(403, &spent[..2], ""), Some(90));
        assert_eq!(wait(200, &spent, ""), Some(10));
    }

    #[test]
    fn a_secondary_limit_waits_as_told_or_a_minute() {
        assert_eq!(
            wait(403, &[("retry-after", "7"), ("x-ratelimit-remaining", "41")], ""),
            Some(7)
        );
        assert_eq!(wait(403, &[], "You have exceeded a secondary rate limit"), Some(60));
        assert_eq!(wait(429, &[], ""), Some(60));
    }

    #[test]
    fn a_missing_permission_is_no_limit() {
        assert_eq!(wait(403, &[("x-ratelimit-remaining", "41")], "Resource not accessible"), None);
    }
}
