//! What each hook does.

mod briefing;
mod case;
mod guard;
mod monitor;
mod payload;
mod session;
mod statusline;
mod transcript;

use std::sync::Arc;

use bytes::Bytes;
use trycore_guards::Ruling;
use trycore_proto::local::{Caller, HookEvent, Reply};

pub use self::case::Case;
pub use self::guard::{Scene, unjudged};
pub use self::payload::{Payload, Say};
use self::session::Hook;
use crate::agent::Agent;
use crate::background;
use crate::worktrees::Worktrees;

/// A larger payload is read on another thread, so that it delays no other hook.
const INLINE_BYTES: usize = 16 << 10;
/// These change no file. Any other tool may.
const READING_TOOLS: &str = "Read Grep Glob WebFetch WebSearch TodoWrite read_file read_many_files \
    search_file_content grep_search glob list_directory web_fetch google_web_search";

pub async fn handle(
    worktrees: Arc<Worktrees>,
    event: HookEvent,
    caller: Caller,
    payload: Bytes,
) -> Reply {
    if event == HookEvent::PreToolUse {
        return pre_tool_use(worktrees, caller, payload).await;
    }
    let (size, all) = (payload.len(), worktrees.clone());
    let read = move || {
        let payload = Payload::parse(&payload).ok()?;
        watch_files(&all, event, &caller, &payload);
        Some((caller, payload))
    };
    let Some(Some((caller, payload))) = sized(size, read).await else { return Reply::default() };
    match Hook::enter(&worktrees, &caller, &payload).await {
        Some(hook) => hook.handle(event).await.into_reply(event),
        None => Reply::default(),
    }
}

pub async fn status_line(worktrees: &Worktrees, caller: &Caller, payload: &[u8]) -> Reply {
    let payload = Payload::parse(payload).unwrap_or_default();
    match Hook::enter(worktrees, caller, &payload).await {
        Some(hook) => Reply::out(hook.status_line().await + "\n"),
        None => Reply::default(),
    }
}

async fn sized<T: Send + 'static>(
    size: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    if size <= INLINE_BYTES { Some(work()) } else { tokio::task::spawn_blocking(work).await.ok() }
}

/// The usual call is judged here. One that may be costly, whatever its size, is judged elsewhere.
async fn pre_tool_use(worktrees: Arc<Worktrees>, caller: Caller, payload: Bytes) -> Reply {
    let owner = worktrees.confiner(&caller.root);
    let (size, all, in_run) = (payload.len(), worktrees.clone(), owner.is_some());
    let look = move || match Payload::parse(&payload) {
        Ok(mut payload) => {
            let case = open_case(&all, owner, caller, &payload);
            // The answer needs none of it, and it may be large.
            payload.tool_input.take();
            (payload, case.map(|case| (case.glance(), case)))
        }
        Err(error) => {
            (Payload::default(), Err(unjudged(format!("its payload is not valid: {error}"))))
        }
    };
    let panicked = || (Payload::default(), Err(unjudged("a guard panicked")));
    let (payload, glanced) = sized(size, look).await.unwrap_or_else(panicked);
    let ruling = match glanced {
        Ok((Some(ruling), case)) => case.close(&worktrees, ruling),
        Ok((None, case)) => {
            let weighed = background::run(async { Ok(case.weigh(worktrees).await) });
            weighed.await.unwrap_or_else(unjudged)
        }
        Err(ruling) => ruling,
    };
    payload.answer(match ruling {
        Ruling::Ask(reason) if in_run => {
            Ruling::Deny(format!("{reason}\nNobody can consent to that in an unattended run."))
        }
        ruling => ruling,
    })
}

/// `owner` is the agent whose run has a task in the caller's worktree.
fn open_case(
    worktrees: &Worktrees,
    owner: Option<Arc<Agent>>,
    caller: Caller,
    payload: &Payload,
) -> Result<Case, Ruling> {
    let (call, in_run) = (payload.tool_call()?, owner.is_some());
    let agent = owner.or_else(|| agent_of(worktrees, &caller, payload));
    let agent = agent.ok_or_else(|| unjudged("its worktree is gone"))?;
    let root = if in_run { &caller.root } else { agent.layout().root() }.to_owned();
    let cwd = payload.cwd.as_ref().unwrap_or(&caller.cwd).clone();
    Ok(Case { call, agent, caller, root, cwd, in_run }.informed(worktrees))
}

/// Has a snapshot taken in the background, if files may have changed.
fn watch_files(worktrees: &Worktrees, event: HookEvent, caller: &Caller, payload: &Payload) {
    let command = match (event, &payload.tool_name) {
        (HookEvent::SessionStart | HookEvent::Stop, _) => None,
        (HookEvent::PostToolUse | HookEvent::PostToolUseFailure, Some(tool))
            if !READING_TOOLS.split(' ').any(|reading| reading == tool) =>
        {
            let call = payload.tool_call().map(|call| call.to_string()).unwrap_or_default();
            Some(if call.is_empty() { tool.clone() } else { call })
        }
        _ => return,
    };
    let root = match worktrees.confiner(&caller.root) {
        Some(_) => Some(caller.root.clone()),
        None => agent_of(worktrees, caller, payload).map(|agent| agent.layout().root().to_owned()),
    };
    if let Some(root) = root {
        worktrees.undo.follow(root, caller, command);
    }
}

/// The payload's folder picks the agent: a session can enter a worktree without its hooks following.
fn agent_of(worktrees: &Worktrees, caller: &Caller, payload: &Payload) -> Option<Arc<Agent>> {
    let moved = payload.cwd.as_deref().filter(|cwd| *cwd != caller.cwd);
    moved.and_then(|cwd| worktrees.agent_at(cwd)).or_else(|| worktrees.agent_at(&caller.root))
}
