//! What becomes of a forwarded call that the daemon did not answer at once.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use trycore_base::error::{Error, Result};
use trycore_base::layout::Layout;
use trycore_daemon::api;
use trycore_daemon::launch::Launcher;
use trycore_proto::backlog::Capability;
use trycore_proto::call::{Call, Route};
use trycore_proto::exchange::Failure;
use trycore_proto::local::{Caller, HookEvent, Reply};
use trycore_proto::repo::Worktree;
use trycore_worker::agent::View;
use trycore_worker::hooks::{Payload, Say, Scene, unjudged};
use trycore_worker::ops;
use trycore_worker::settings::Mode;
use trycore_worker::setup::{self, Setup};

/// `trycored relay`: reads a call and its failure from the shim, and prints the [`Reply`].
pub fn main() -> ExitCode {
    let mut handover = Vec::new();
    let read = io::stdin().read_to_end(&mut handover);
    let Some((call, failure)) = read.ok().and_then(|_| Call::from_handover(&handover).ok()) else {
        return ExitCode::FAILURE;
    };
    let _ = writeln!(io::stdout(), "{}", serde_json::json!(recover(call, failure)));
    ExitCode::SUCCESS
}

/// Does what the shim does, for a forwarded command that was typed as `trycored`.
pub fn forward(route: Route, args: &[String]) -> Reply {
    match Call::gather(route, args) {
        Ok(call) if route == (Route::Statusline { tee: true }) => {
            let echo = call.output(Reply::default());
            deliver(call);
            echo
        }
        Ok(call) => deliver(call),
        Err(cause) => route.unanswered(&cause),
    }
}

/// Sends a call, starting the daemon if need be. It blocks.
pub fn deliver(call: Call) -> Reply {
    call.send().unwrap_or_else(|failure| recover(call, failure))
}

fn recover(mut call: Call, failure: Failure) -> Reply {
    let worktree =
        call.target.as_ref().and_then(|(_, caller)| Worktree::discover_canonical(&caller.root));
    let Some(worktree) = worktree else { return not_set_up(&call) };
    retry(&mut call, failure, &Launcher::new(&worktree))
        .unwrap_or_else(|error| unserved(&call, worktree, &error))
}

fn retry(call: &mut Call, mut failure: Failure, launcher: &Launcher) -> Result<Reply> {
    let deadline =
        Instant::now() + call.route.chosen_patience().unwrap_or(start_patience(call.route));
    loop {
        if let (Failure::Broken | Failure::TimedOut, Some((_, caller))) =
            (&failure, &mut call.target)
        {
            caller.resent = true;
        }
        if matches!(failure, Failure::TimedOut)
            && let Some(reply) = wait_for_snapshot(call, launcher)
        {
            return Ok(reply);
        }
        if !matches!(failure, Failure::Absent | Failure::Outdated | Failure::Broken)
            || Instant::now() >= deadline
        {
            return Err(launcher.explain(&failure));
        }
        if let Some(error) = launcher.recent_failure().filter(|_| call.route != Route::Ops) {
            return Err(error);
        }
        launcher.ensure(deadline)?;
        match call.send() {
            Ok(reply) => return Ok(reply),
            Err(next) => failure = next,
        }
    }
}

/// A daemon that is late with a ruling, and yet answers, is taking a large repository's snapshot.
/// The command must not run before that is done.
fn wait_for_snapshot(call: &Call, launcher: &Launcher) -> Option<Reply> {
    const SIGN_OF_LIFE: Duration = Duration::from_millis(100);
    const PATIENCE: Duration = Duration::from_secs(20);
    let is_at_work = call.route == Route::Hook(HookEvent::PreToolUse)
        && launcher.request(api::Ping, SIGN_OF_LIFE).is_ok();
    is_at_work.then(|| call.send_within(PATIENCE).ok())?
}

fn start_patience(route: Route) -> Duration {
    match route {
        // A call is judged as well without the daemon, so it hardly waits for one.
        Route::Hook(HookEvent::PreToolUse) => Duration::from_millis(400),
        Route::Hook(HookEvent::SessionStart) => Duration::from_secs(2),
        Route::Hook(_) | Route::Statusline { .. } => Duration::from_millis(900),
        Route::Ops => Duration::from_secs(20),
    }
}

fn usage_error(call: &Call) -> Option<Reply> {
    ops::usage_error(&serde_json::from_slice(&call.body).ok()?)
}

fn tell_person(error: &Error) -> Reply {
    Say { person: vec![error.to_string()], ..Say::default() }.into_reply(HookEvent::SessionStart)
}

fn not_set_up(call: &Call) -> Reply {
    match call.route {
        Route::Ops => usage_error(call)
            .unwrap_or_else(|| call.route.unanswered(&setup::not_set_up().to_string())),
        Route::Hook(HookEvent::SessionStart) if Worktree::discover(Path::new(".")).is_some() => {
            tell_person(&setup::not_set_up())
        }
        Route::Hook(_) | Route::Statusline { .. } => Reply::default(),
    }
}

fn unserved(call: &Call, worktree: Worktree, error: &Error) -> Reply {
    let Some((_, caller)) = &call.target else { return not_set_up(call) };
    match call.route {
        Route::Hook(HookEvent::PreToolUse) => judge_alone(worktree, caller, &call.body),
        Route::Hook(HookEvent::SessionStart) => tell_person(error),
        Route::Hook(_) => Reply::default(),
        Route::Statusline { .. } => Reply::out("🏗️ build · ⚠ daemon\n"),
        Route::Ops => usage_error(call).unwrap_or_else(|| {
            let outcome = if caller.resent {
                "the outcome is unknown, so see `trycore outbox list` before repeating this"
            } else {
                "not stored"
            };
            call.route.unanswered(&format!("{outcome}: {error}"))
        }),
    }
}

/// Judges a call with the daemon's own code and cached state, and writes nothing.
fn judge_alone(worktree: Worktree, caller: &Caller, payload: &[u8]) -> Reply {
    let payload = match Payload::parse(payload) {
        Ok(payload) => payload,
        Err(error) => {
            return Payload::default()
                .answer(unjudged(format!("its payload is not valid: {error}")));
        }
    };
    let entered = payload.cwd.as_deref().and_then(Worktree::discover);
    let view = view_of(
        entered.filter(|found| found.common_dir == worktree.common_dir).unwrap_or(worktree),
    );
    payload.answer(Scene::new(&view, caller, &payload).judge_payload(&payload))
}

pub fn view_of(worktree: Worktree) -> View {
    let mode = Setup::load(&worktree).map_or(Mode::Runtime, |setup| setup.mode);
    View::open(Layout::new(worktree), mode)
}

/// Whether this worktree's hub takes more than the protocol, as far as is known without asking it.
pub fn hub_is_ours() -> bool {
    Worktree::discover(Path::new(".")).is_some_and(|worktree| {
        Setup::load(&worktree).is_ok_and(|setup| setup.is_embedded())
            || view_of(worktree).record().projection.capabilities.contains(&Capability::Backlog)
    })
}
