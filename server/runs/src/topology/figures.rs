//! What each agent has done over all runs, and the choice that `--auto` makes from it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::provider_of;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// Tasks that were merged.
    pub delivered: u32,
    /// Tasks that failed, and turns that the provider refused.
    pub failed: u32,
    pub turns: u32,
    /// The turns whose cost is known, and `usd` their total.
    pub priced_turns: u32,
    pub usd: f64,
    pub seconds: f64,
}

/// By agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AllFigures(pub BTreeMap<String, Figures>);

impl Figures {
    pub fn usd_per_turn(&self) -> Option<f64> {
        (self.priced_turns > 0).then(|| self.usd / f64::from(self.priced_turns))
    }

    pub fn seconds_per_turn(&self) -> Option<f64> {
        (self.turns > 0).then(|| self.seconds / f64::from(self.turns))
    }

    /// The chance of delivering, in tenths. It starts at a half, so that a newcomer is tried before
    /// one who mostly fails; and it is coarse, so that cost decides between near equals.
    fn promise(&self) -> u64 {
        let (delivered, failed) = (u64::from(self.delivered), u64::from(self.failed));
        10 * (delivered + 1) / (delivered + failed + 2)
    }
}

impl std::ops::Add for Figures {
    type Output = Figures;

    fn add(self, other: Figures) -> Figures {
        Figures {
            delivered: self.delivered + other.delivered,
            failed: self.failed + other.failed,
            turns: self.turns + other.turns,
            priced_turns: self.priced_turns + other.priced_turns,
            usd: self.usd + other.usd,
            seconds: self.seconds + other.seconds,
        }
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if *self == Figures::default() {
            return f.write_str("no record yet");
        }
        write!(f, "{} of {} delivered", self.delivered, self.delivered + self.failed)?;
        match (self.usd_per_turn(), self.seconds_per_turn()) {
            (Some(usd), Some(seconds)) => write!(f, ", ${usd:.2} and {seconds:.1} s a turn"),
            (None, Some(seconds)) => write!(f, ", {seconds:.1} s a turn at an unknown cost"),
            (_, None) => Ok(()),
        }
    }
}

impl AllFigures {
    pub fn of_agent(&self, agent: &str) -> Figures {
        self.0.get(agent).copied().unwrap_or_default()
    }

    pub fn of_provider(&self, provider: &str) -> Figures {
        let own = self.0.iter().filter(|(agent, _)| provider_of(agent) == provider);
        own.fold(Figures::default(), |sum, (_, figures)| sum + *figures)
    }

    /// The likeliest to deliver; among equals the cheapest, then the quickest, then the first.
    pub(crate) fn best<'a>(&self, agents: &[&'a str]) -> Option<(&'a str, String)> {
        let lower = |a: Option<f64>, b: Option<f64>| {
            a.unwrap_or(f64::INFINITY).total_cmp(&b.unwrap_or(f64::INFINITY))
        };
        let best = agents.iter().min_by(|a, b| {
            let (a, b) = (self.of_agent(a), self.of_agent(b));
            (b.promise().cmp(&a.promise()))
                .then(lower(a.usd_per_turn(), b.usd_per_turn()))
                .then(lower(a.seconds_per_turn(), b.seconds_per_turn()))
        })?;
        let records = agents.iter().map(|agent| format!("{agent} ({})", self.of_agent(agent)));
        let records = crate::text::join(records, "; ");
        Some((best, format!("the best by success, then cost, then latency, of {records}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best_of(records: &[(u32, u32, f64, f64)]) -> &'static str {
        let names = &["a", "b", "c"][..records.len()];
        let figures = records.iter().map(|&(delivered, failed, usd, seconds)| Figures {
            delivered,
            failed,
            turns: 1,
            priced_turns: 1,
            usd,
            seconds,
        });
        let all = AllFigures(names.iter().map(ToString::to_string).zip(figures).collect());
        all.best(names).unwrap().0
    }

    #[test]
    fn success_outranks_cost_and_cost_outranks_latency() {
        assert_eq!(best_of(&[(1, 5, 0.1, 1.0), (6, 0, 9.0, 9.0)]), "b");
        assert_eq!(best_of(&[(6, 0, 2.0, 1.0), (7, 0, 1.0, 9.0)]), "b");
        assert_eq!(best_of(&[(6, 0, 1.0, 9.0), (6, 0, 1.0, 2.0), (6, 0, 1.0, 2.0)]), "b");
    }
}
