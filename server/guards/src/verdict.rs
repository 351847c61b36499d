//! The guards' answers.

use std::fmt;

use serde::Serialize;
use trycore_proto::ruling::Ruling;

use crate::Mode;

/// More reasons than this help nobody: the agent fixes the first ones and tries again.
const MOST_REASONS: usize = 3;

/// One guard's objection to one action.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub guard: &'static str,
    /// `off` when the policy silences the guard.
    pub mode: Mode,
    pub reason: String,
}

/// Something that the call would do, and what the guards make of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    pub action: String,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub verdict: Ruling,
    pub steps: Vec<Step>,
    /// Broken settings and stale data.
    pub notes: Vec<String>,
}

/// The strictest mode among the findings, with the reasons that call for it. `snapshot` counts as
/// the mode given: `ask` without a snapshot, and `off` with one.
pub(crate) fn strictest<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
    snapshot: Mode,
) -> Ruling {
    let mut strictest = Mode::Off;
    let mut reasons = Vec::new();
    for Finding { guard, mode, reason } in findings {
        let mode = if *mode == Mode::Snapshot { snapshot } else { *mode };
        if mode > strictest {
            strictest = mode;
            reasons.clear();
        }
        let reason = format!("trycore {guard} guard: {reason}");
        if mode == strictest && reasons.len() < MOST_REASONS && !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    match strictest {
        Mode::Off => Ruling::Allow,
        Mode::Snapshot | Mode::Ask => Ruling::Ask(reasons.join("\n")),
        Mode::Deny => Ruling::Deny(reasons.join("\n")),
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Verdict: {}", self.verdict.name())?;
        for step in &self.steps {
            write!(f, "\n  {}", step.action)?;
            for Finding { guard, mode, reason } in &step.findings {
                write!(f, "\n    {mode} ({guard}): {reason}")?;
            }
        }
        self.notes.iter().try_for_each(|note| write!(f, "\nNote: {note}"))
    }
}
