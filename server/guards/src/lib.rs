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
mod git;
mod limits;
mod packages;
mod patch;
mod paths;
mod platform;
mod policy;
mod rules;
mod shell;
mod text;
mod verdict;

pub use allowlist::Allowlist;
pub use call::{BadInput, TOOL_MATCHER, ToolCall};
pub use context::{Context, ProjectState, Source, Work};
pub use limits::{MAX_BYTES, MAX_DEPTH};
pub use policy::{Guard, Mode, Policy, SettingsError};
pub use trycore_proto::ruling::Ruling;
pub use verdict::{Explanation, Finding, Step};

pub fn judge(call: &ToolCall, context: &Context) -> Ruling {
    let actions = call.actions(context, false);
    verdict::strictest(actions.iter().flat_map(|action| rules::check(action, context)))
}

/// The verdict of [`judge`], with each step that led to it.
pub fn explain(call: &ToolCall, context: &Context) -> Explanation {
    let step =
        |action| Step { findings: rules::check(&action, context), action: action.to_string() };
    let steps: Vec<Step> = call.actions(context, true).into_iter().map(step).collect();
    let verdict = verdict::strictest(steps.iter().flat_map(|step| step.findings.clone()));
    Explanation { verdict, steps, notes: context.notes() }
}

#[deprecated = "it is called `Ruling`"]
pub type Verdict = Ruling;
