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
mod programs;
mod rules;
mod shell;
mod text;
mod verdict;

pub use allowlist::Allowlist;
pub use call::{BadInput, TOOL_MATCHER, ToolCall};
pub use context::{Context, ProjectState, Source, Work};
pub use limits::{MAX_BYTES, MAX_DEPTH};
pub use policy::{Guard, Mode, Policy, SettingsError};
pub use verdict::{Explanation, Finding, Step, Verdict};

pub fn judge(call: &ToolCall, context: &Context) -> Verdict {
    let actions = call.actions(context, false);
    Verdict::of(actions.iter().flat_map(|action| rules::check(action, context)))
}

/// The verdict of [`judge`], with each step that led to it.
pub fn explain(call: &ToolCall, context: &Context) -> Explanation {
    let step =
        |action| Step { findings: rules::check(&action, context), action: action.to_string() };
    let steps: Vec<Step> = call.actions(context, true).into_iter().map(step).collect();
    let verdict = Verdict::of(steps.iter().flat_map(|step| step.findings.clone()));
    Explanation { verdict, steps, notes: context.notes() }
}
