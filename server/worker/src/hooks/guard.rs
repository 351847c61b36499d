//! Gives the guards their view of a worktree. It touches neither SQLite nor the network.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use trycore_base::layout;
use trycore_guards::{Context, ProjectState, Ruling, Source, ToolCall, Work};
use trycore_proto::call::Route;
use trycore_proto::local::{Caller, HookEvent};
use trycore_proto::slice::Gate;

use super::Payload;
use crate::agent::View;
use crate::projection::Projection;
use crate::settings::{Mode, Overrides};
use crate::undo::GIT_VARIABLES;

/// Where a call is made, and whose settings and slice apply to it.
pub struct Scene<'a> {
    pub view: &'a View,
    pub caller: &'a Caller,
    /// The view's own worktree, or that of a task in its run.
    pub root: &'a Path,
    pub cwd: &'a Path,
}

impl<'a> Scene<'a> {
    pub fn new(view: &'a View, caller: &'a Caller, payload: &'a Payload) -> Scene<'a> {
        Scene {
            view,
            caller,
            root: view.layout.root(),
            cwd: payload.cwd.as_deref().unwrap_or(&caller.cwd),
        }
    }

    pub fn judge_payload(&self, payload: &Payload) -> Ruling {
        payload.tool_call().map_or_else(|ruling| ruling, |call| self.judge(&self.informed(call)))
    }

    /// `call`, with those of the caller's variables that decide what it does.
    pub fn informed(&self, call: ToolCall) -> ToolCall {
        let set = GIT_VARIABLES.into_iter().filter_map(|name| Some((name, self.caller.var(name)?)));
        set.fold(call, |call, (name, value)| call.with_variable(name, value))
    }

    /// The ruling where no snapshot is taken.
    pub fn judge(&self, call: &ToolCall) -> Ruling {
        let patience = patience(self.caller);
        self.consult(|context| trycore_guards::assess(call, context, patience).ruling)
            .unwrap_or_else(|ruling| ruling)
    }

    /// As [`Scene::with_context`], with a panic turned into a question.
    pub(super) fn consult<T>(&self, guards: impl FnOnce(&Context) -> T) -> Result<T, Ruling> {
        catch_unwind(AssertUnwindSafe(|| self.with_context(guards)))
            .map_err(|_| unjudged("a guard panicked"))
    }

    pub fn with_context<T>(&self, work: impl FnOnce(&Context) -> T) -> T {
        let view = self.view;
        let settings = view.settings.current(&Overrides::of(self.caller));
        let (policy, allowlist) = (view.settings.policy(), view.settings.allowlist());
        let stale = view.staleness(&settings, Timestamp::now());
        let home = std::env::home_dir();
        work(&Context {
            root: self.root,
            cwd: self.cwd,
            home: home.as_deref(),
            tmpdir: self.caller.var("TMPDIR").map(Path::new),
            policy: (*policy).as_ref().map_err(String::as_str),
            allowlist: allowlist.as_deref().map(|parsed| parsed.as_ref().map_err(String::as_str)),
            project: project_state(view, settings.mode),
            stale: stale.as_deref(),
            governed: &view.governed(),
        })
    }
}

/// How long the guards may look for what a call would lose: most of what the caller's hook waits.
pub(super) fn patience(caller: &Caller) -> Duration {
    let seconds = caller.var("TRYCORE_HOOK_TIMEOUT_S").and_then(|text| text.trim().parse().ok());
    let chosen = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let usual = || Route::Hook(HookEvent::PreToolUse).patience();
    chosen.filter(|wait| !wait.is_zero()).unwrap_or_else(usual) / 4 * 3
}

pub fn unjudged(cause: impl std::fmt::Display) -> Ruling {
    Ruling::Ask(format!("trycore could not judge this call: {cause}"))
}

fn project_state(view: &View, mode: Mode) -> ProjectState {
    if mode != Mode::Runtime {
        return match view.build_state().as_deref() {
            Some(Ok(file)) => working(&file.projection, Source::StateFile),
            Some(Err(problem)) => ProjectState::Unknown(problem.clone()),
            None => ProjectState::Idle,
        };
    }
    let projection = &view.record().projection;
    if projection.fetched_at.is_none() && view.layout.own(layout::CREDENTIALS).exists() {
        let why = "the hub has not been heard yet; `trycore ops status` asks it";
        return ProjectState::Unknown(why.to_owned());
    }
    working(projection, Source::Hub)
}

fn working(projection: &Projection, source: Source) -> ProjectState {
    let project = &projection.project;
    projection.active_slice.as_ref().map_or(ProjectState::Idle, |slice| {
        ProjectState::Working(Work {
            phase: slice.phase(),
            scaffold_confirmed: project.scaffold_confirmed,
            design_source_applies: project.design_source_applies,
            design_source_confirmed: project.design_source_confirmed,
            fidelity_open: slice.is_open(Gate::Fidelity),
            source,
        })
    })
}
