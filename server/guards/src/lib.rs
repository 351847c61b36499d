//! Judges an agent's tool call against a repository's policy.
//!
//! A call is first reduced to the actions it would take, which for a shell command means following
//! it as the shell would. Each guard then looks at the actions, and the strictest answer wins.
//! Files are read, but nothing is written and no process is started.

mod action;
mod allowlist;
mod args;
mod call;
mod context;
mod disk;
mod earlier;
mod git;
mod hazard;
mod limits;
mod loss;
mod packages;
mod patch;
mod paths;
mod pattern;
mod platform;
mod policy;
mod rules;
mod scope;
mod secrets;
mod shell;
mod team;
mod temporary;
mod text;
mod unknown;
mod verdict;
mod weigh;

use std::time::Duration;

pub use allowlist::Allowlist;
pub use call::{BadInput, TOOL_MATCHER, ToolCall};
pub use context::{Context, ProjectState, Source, Work};
pub use limits::{MAX_BYTES, MAX_DEPTH};
pub use loss::Loss;
pub use policy::{Guard, Mode, Policy, SettingsError};
pub use secrets::UncommittedSecrets;
pub use trycore_proto::ruling::Ruling;
pub use verdict::{Explanation, Finding, Step};

use crate::action::Action;
use crate::limits::{Effort, PATIENCE};

/// A ruling, and what is at stake if the call goes ahead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assessment {
    pub ruling: Ruling,
    /// The ruling once a snapshot holds `loss`. It differs only in the mode `snapshot`.
    pub once_saved: Ruling,
    /// None unless the call is of a kind that destroys; empty if it provably loses nothing.
    pub loss: Option<Loss>,
}

pub fn judge(call: &ToolCall, context: &Context) -> Ruling {
    assess(call, context, PATIENCE).ruling
}

/// The ruling of [`judge`] where it costs next to nothing. None for a call that may destroy or is
/// long to follow, which belongs on a thread where it delays no other.
pub fn glance(call: &ToolCall, context: &Context) -> Option<Ruling> {
    let actions = call.actions(context, Effort::Glance);
    let is_cheap = actions.iter().all(|action| match action {
        Action::Stage { .. } => false,
        Action::Install { .. } => context.allowlist.is_none(),
        _ => action.loss().is_none(),
    });
    is_cheap.then(|| verdict::strictest(&findings(&actions, context), Mode::Ask))
}

/// What cannot be determined within `patience` counts as lost.
pub fn assess(call: &ToolCall, context: &Context, patience: Duration) -> Assessment {
    let mut actions = call.actions(context, Effort::Full);
    weigh::all(&mut actions, context, patience);
    let loss = actions.iter().filter_map(Action::loss).reduce(Loss::and);
    let findings = findings(&actions, context);
    let [ruling, once_saved] =
        [Mode::Ask, Mode::Off].map(|mode| verdict::strictest(&findings, mode));
    Assessment { ruling, once_saved, loss }
}

fn findings(actions: &[Action], context: &Context) -> Vec<Finding> {
    actions.iter().flat_map(|action| rules::check(action, context)).collect()
}

/// The verdict that a hook gives if it can take its snapshot, with each step that led to it.
pub fn explain(call: &ToolCall, context: &Context) -> Explanation {
    let mut actions = call.actions(context, Effort::Traced);
    weigh::all(&mut actions, context, PATIENCE);
    let step =
        |action| Step { findings: rules::check(&action, context), action: action.to_string() };
    let steps: Vec<Step> = actions.into_iter().map(step).collect();
    let verdict = verdict::strictest(steps.iter().flat_map(|step| &step.findings), Mode::Off);
    Explanation { verdict, steps, notes: context.notes() }
}

#[deprecated = "it is called `Ruling`"]
pub type Verdict = Ruling;
