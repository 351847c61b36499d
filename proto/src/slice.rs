//! The life of a slice: its phases, and the gates that are closed in each.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// A step of a slice. The order of the variants is the order of the work.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    #[default]
    Dor,
    Change,
    Red,
    Green,
    Refactor,
    Smoke,
    Api,
    Data,
    Dod,
    Pr,
    Archived,
}

impl Phase {
    /// The only phase that `phase_advanced` may name next. `archived` has an event of its own.
    pub fn next(self) -> Option<Phase> {
        self.steps_to(Phase::Pr).next()
    }

    /// Each phase after this one, up to and including `target`.
    pub fn steps_to(self, target: Phase) -> impl Iterator<Item = Phase> {
        Phase::VARIANTS.iter().copied().filter(move |step| self < *step && *step <= target)
    }

    /// Whether product code is written in this phase.
    pub fn is_code(self) -> bool {
        (Phase::Red..=Phase::Data).contains(&self)
    }
}

/// A check that a slice must pass. The order of the variants is the order of closing them.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Gate {
    Dor,
    CoherenceLink,
    Tdd,
    JourneySmoke,
    Fidelity,
    Api,
    Data,
    WiringVerified,
    Dod,
}

impl Gate {
    /// The phase in which the gate is closed; for `tdd`, the last of its three.
    pub fn phase(self) -> Phase {
        match self {
            Gate::Dor => Phase::Dor,
            Gate::CoherenceLink => Phase::Change,
            Gate::Tdd => Phase::Refactor,
            Gate::JourneySmoke | Gate::Fidelity => Phase::Smoke,
            Gate::Api => Phase::Api,
            Gate::Data => Phase::Data,
            Gate::WiringVerified | Gate::Dod => Phase::Dod,
        }
    }

    /// Whether the gate applies only to a slice whose epic asks for it.
    pub fn is_optional(self) -> bool {
        matches!(self, Gate::Fidelity | Gate::Api | Gate::Data)
    }
}

/// A check that a release line must pass.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReleaseGate {
    Security,
    Smell,
    Ux,
    Coherence,
    StackArch,
    Integration,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phases_advance_one_at_a_time_and_stop_at_pr() {
        assert_eq!(Phase::Dor.next(), Some(Phase::Change));
        assert_eq!(Phase::Pr.next(), None);
        assert_eq!(Phase::Data.steps_to(Phase::Pr).collect::<Vec<_>>(), [Phase::Dod, Phase::Pr]);
        assert_eq!(Phase::Green.steps_to(Phase::Red).count(), 0);
    }
}
