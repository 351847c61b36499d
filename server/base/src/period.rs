//! A length of time as people type it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};

const UNITS: [(char, u64); 3] = [('h', 3600), ('m', 60), ('s', 1)];
const MAX_HOURS: u64 = 24 * 365;

/// `30s`, `10m`, `2h` or bare seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Period(u64);

impl Period {
    pub const fn seconds(seconds: u64) -> Period {
        Period(seconds)
    }

    pub const fn minutes(minutes: u64) -> Period {
        Period(minutes * 60)
    }

    pub fn duration(self) -> Duration {
        Duration::from_secs(self.0)
    }
}

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Period, String> {
        let suffixed =
            UNITS.iter().find_map(|&(unit, size)| Some((text.strip_suffix(unit)?, size)));
        let (digits, size) = suffixed.unwrap_or((text, 1));
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(format!("`{text}` is not a duration: write 30s, 10m, 2h or bare seconds"));
        }
        let seconds = digits.parse().ok().and_then(|number: u64| number.checked_mul(size));
        (seconds.filter(|&seconds| seconds <= MAX_HOURS * 3600).map(Period))
            .ok_or_else(|| format!("`{text}` is over the limit of {MAX_HOURS}h"))
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let whole = UNITS.iter().find(|(_, size)| self.0 >= *size && self.0.is_multiple_of(*size));
        let (unit, size) = whole.unwrap_or(&('s', 1));
        write!(f, "{}{unit}", self.0 / size)
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Period, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a duration: \"30s\", \"10m\", \"2h\" or seconds")]
        enum Written {
            Seconds(u64),
            Text(String),
        }
        let text = match Written::deserialize(deserializer)? {
            Written::Seconds(seconds) => seconds.to_string(),
            Written::Text(text) => text,
        };
        text.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_four_forms_are_durations() {
        for (text, seconds) in [("30s", 30), ("10m", 600), ("2h", 7200), ("45", 45), ("0", 0)] {
            assert_eq!(text.parse(), Ok(Period(seconds)));
        }
        for text in ["", "m", "1.5h", "-1", "+1", "1d", "1h30m", "10 m", "99999999999999999999h"] {
            assert!(text.parse::<Period>().is_err(), "{text}");
        }
    }
}
