//! What was spent, and what may yet be.

use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Job, Run, StageName, TurnRecord};
use crate::text;

/// The share of a ceiling at which a person is warned.
const WARN_AT: f64 = 0.8;
/// A signer's share of a turn's ceiling.
const SIGNER_SHARE: u32 = 4;

/// An amount of dollars that a person gave: finite, and above zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Usd(f64);

/// `tokens` counts only the turns whose CLI reports no cost.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ceiling {
    pub usd: f64,
    pub tokens: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Run,
    Stage(StageName),
    /// Each turn of a stage.
    Turn(StageName),
    /// The whole run, under the present launch's `--max-usd`.
    Launch,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spend {
    /// The total of the priced turns.
    pub usd: f64,
    pub priced_turns: usize,
    pub unpriced_turns: usize,
    pub unpriced_tokens: u64,
}

impl TryFrom<f64> for Usd {
    type Error = String;

    fn try_from(amount: f64) -> Result<Usd, String> {
        let valid = (amount.is_finite() && amount > 0.0).then_some(Usd(amount));
        valid.ok_or_else(|| format!("{amount} is not an amount of dollars above zero"))
    }
}

impl From<Usd> for f64 {
    fn from(usd: Usd) -> f64 {
        usd.0
    }
}

impl FromStr for Usd {
    type Err = String;

    fn from_str(text: &str) -> Result<Usd, String> {
        let amount = text.trim_start_matches('$').parse::<f64>();
        amount
            .map_err(|_| format!("`{text}` is not an amount of dollars, such as 12.50"))?
            .try_into()
    }
}

/// With cents, and more digits where cents would hide the amount.
pub fn dollars(amount: f64) -> String {
    let precise = format!("{amount:.4}");
    let digits = if amount < 1.0 { precise.trim_end_matches('0').len().max(4) - 2 } else { 2 };
    format!("${amount:.digits$}")
}

impl Ceiling {
    pub fn with(self, usd: Option<Usd>, tokens: Option<NonZeroU64>) -> Ceiling {
        Ceiling {
            usd: usd.map_or(self.usd, |usd| usd.0),
            tokens: tokens.map_or(self.tokens, u64::from),
        }
    }

    fn less(self, spend: Spend) -> Ceiling {
        Ceiling {
            usd: self.usd - spend.usd,
            tokens: self.tokens.saturating_sub(spend.unpriced_tokens),
        }
    }

    fn min(self, other: Ceiling) -> Ceiling {
        Ceiling { usd: self.usd.min(other.usd), tokens: self.tokens.min(other.tokens) }
    }

    fn share(self, parts: u32) -> Ceiling {
        Ceiling { usd: self.usd / f64::from(parts), tokens: self.tokens.div_ceil(parts.into()) }
    }

    pub(crate) fn is_reached_by(self, spend: Spend) -> bool {
        spend.usd >= self.usd || spend.unpriced_tokens >= self.tokens
    }

    pub(crate) fn is_passed_by(self, spend: Spend) -> bool {
        spend.usd > self.usd || spend.unpriced_tokens > self.tokens
    }
}

impl Spend {
    pub fn of<'a>(turns: impl IntoIterator<Item = &'a TurnRecord>) -> Spend {
        let mut spend = Spend::default();
        for turn in turns {
            if let Some(usd) = turn.usage.cost_usd {
                spend.usd += usd;
                spend.priced_turns += 1;
            } else {
                spend.unpriced_tokens = spend.unpriced_tokens.saturating_add(turn.usage.tokens());
                spend.unpriced_turns += 1;
            }
        }
        spend
    }

    /// None when there were turns, and none of them has a known cost.
    pub fn known_usd(self) -> Option<f64> {
        (self.priced_turns > 0 || self.unpriced_turns == 0).then(|| (self.usd * 1e6).round() / 1e6)
    }
}

impl fmt::Display for Spend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.known_usd(), self.unpriced_turns) {
            (Some(usd), 0) => f.write_str(&dollars(usd)),
            (Some(usd), turns) => {
                write!(f, "{} + unknown ({})", dollars(usd), text::count(turns, "turn"))
            }
            (None, _) if self.unpriced_tokens == 0 => f.write_str("unknown"),
            (None, _) => write!(f, "unknown ({} tokens)", self.unpriced_tokens),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Scope::Run => f.write_str("the run"),
            Scope::Stage(stage) => write!(f, "stage {stage}"),
            Scope::Turn(stage) => write!(f, "a turn of {stage}"),
            Scope::Launch => f.write_str("--max-usd"),
        }
    }
}

impl Run {
    pub fn ceiling(&self, scope: Scope) -> Ceiling {
        self.raised.get(&scope).copied().unwrap_or_else(|| match scope {
            Scope::Run => self.config.run_ceiling().with(self.charter.budget, None),
            Scope::Stage(stage) => self.config.stage_ceiling(stage, self.ceiling(Scope::Run)),
            Scope::Turn(stage) => self.settings(stage).turn_ceiling,
            Scope::Launch => {
                let max_usd = self.launch.as_ref().and_then(|launch| launch.max_usd);
                Ceiling { usd: f64::INFINITY, tokens: u64::MAX }.with(max_usd, None)
            }
        })
    }

    pub fn turn_ceiling(&self, job: &Job) -> Ceiling {
        let parts = if matches!(job, Job::Sign(_)) { SIGNER_SHARE } else { 1 };
        self.ceiling(Scope::Turn(job.stage())).share(parts)
    }

    pub fn spend(&self, scope: Scope) -> Spend {
        self.spend_where(|turn| match scope {
            Scope::Run | Scope::Launch => true,
            Scope::Stage(stage) | Scope::Turn(stage) => turn.job.stage() == stage,
        })
    }

    pub fn spend_where(&self, counts: impl Fn(&TurnRecord) -> bool) -> Spend {
        Spend::of(self.turns.iter().map(AsRef::as_ref).filter(|turn| counts(turn)))
    }

    /// The ceilings that add up over the turns of `stage`.
    fn totals(&self, stage: StageName) -> impl Iterator<Item = (Scope, Ceiling, Spend)> {
        let scopes = [Scope::Run, Scope::Launch, Scope::Stage(stage)];
        scopes.into_iter().map(|scope| (scope, self.ceiling(scope), self.spend(scope)))
    }

    /// The first ceiling that lets no turn of `stage` begin.
    pub(super) fn reached(&self, stage: StageName) -> Option<(Scope, Ceiling, Spend)> {
        self.totals(stage).find(|(_, ceiling, spend)| ceiling.is_reached_by(*spend))
    }

    /// Why no turn of `stage` may begin, if none may.
    pub fn exhausted(&self, stage: StageName) -> Option<String> {
        let (scope, ceiling, spend) = self.reached(stage)?;
        let (amounts, raise) = if spend.usd >= ceiling.usd {
            (format!("{} of {}", dollars(spend.usd), dollars(ceiling.usd)), "budget raise USD")
        } else {
            (
                format!("{} of {} tokens", spend.unpriced_tokens, ceiling.tokens),
                "budget raise --tokens N",
            )
        };
        let remedy = match scope {
            Scope::Launch => "Launch it with a higher one".to_owned(),
            Scope::Run => format!("Raise it with `{}`", self.command(raise)),
            _ => format!("Raise it with `{}`", self.command(&format!("{raise} --stage {stage}"))),
        };
        Some(format!("the ceiling of {scope} is reached: {amounts} spent. {remedy}"))
    }

    /// The first of the run's and the stage's ceilings that was passed.
    pub(crate) fn overspent(&self, stage: StageName) -> Option<Scope> {
        let mut kept = self.totals(stage).filter(|(scope, ..)| *scope != Scope::Launch);
        kept.find(|(_, ceiling, spend)| ceiling.is_passed_by(*spend)).map(|(scope, ..)| scope)
    }

    /// What one of `at_once` turns may spend, so that together they keep within every ceiling.
    pub(crate) fn allowance(&self, stage: StageName, own: Ceiling, at_once: u32) -> Ceiling {
        let left = self.totals(stage).map(|(_, ceiling, spend)| ceiling.less(spend).share(at_once));
        left.fold(own, Ceiling::min)
    }

    /// A ceiling that is nearly spent, and of which nobody has been warned: scope, spent, ceiling.
    pub(crate) fn warning_due(&self, stage: StageName) -> Option<(Scope, f64, f64)> {
        let run = self.ceiling(Scope::Run).usd;
        self.totals(stage)
            .map(|(scope, ceiling, spend)| (scope, spend.usd, ceiling.usd))
            .filter(|&(scope, _, ceiling)| scope == Scope::Run || ceiling < run)
            .filter(|(scope, _, ceiling)| self.warned.get(scope) != Some(ceiling))
            .find(|(_, spent, ceiling)| *spent >= ceiling * WARN_AT)
    }
}
