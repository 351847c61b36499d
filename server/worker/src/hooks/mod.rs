//! What each hook does.

mod briefing;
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

pub use self::guard::{Scene, unjudged};
pub use self::payload::{Payload, Say};
use self::session::Hook;
use crate::agent::Agent;
use crate::worktrees::Worktrees;

/// A larger payload is read on another thread, so that it delays no other hook.
const INLINE_BYTES: usize = 16 << 10;

pub async fn handle(
    worktrees: Arc<Worktrees>,
    event: HookEvent,
    caller: Caller,
    payload: Bytes,
) -> Reply {
    let size = payload.len();
    if event == HookEvent::PreToolUse {
        let judged = sized(size, move || pre_tool_use(&worktrees, &caller, &payload)).await;
        return judged.unwrap_or_else(|| Payload::default().answer(unjudged("a guard panicked")));
    }
    let Some(Ok(payload)) = sized(size, move || Payload::parse(&payload)).await else {
        return Reply::default();
    };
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

fn pre_tool_use(worktrees: &Worktrees, caller: &Caller, payload: &[u8]) -> Reply {
    let (payload, parsed) = match Payload::parse(payload) {
        Ok(payload) => (payload, Ok(())),
        Err(error) => (Payload::default(), Err(error)),
    };
    let owner = worktrees.confiner(&caller.root);
    let verdict = match (parsed, &owner) {
        (Err(error), _) => unjudged(format!("its payload is not valid: {error}")),
        (Ok(()), Some(owner)) => {
            Scene { root: &caller.root, ..Scene::new(&owner.view, caller, &payload) }
                .judge_payload(&payload)
        }
        (Ok(()), None) => match agent_of(worktrees, caller, &payload) {
            Some(agent) => Scene::new(&agent.view, caller, &payload).judge_payload(&payload),
            None => unjudged("its worktree is gone"),
        },
    };
    payload.answer(match verdict {
        Ruling::Ask(reason) if owner.is_some() => {
            Ruling::Deny(format!("{reason}\nNobody can consent to that in an unattended run."))
        }
        verdict => verdict,
    })
}

/// The payload's folder picks the agent: a session can enter a worktree without its hooks following.
fn agent_of(worktrees: &Worktrees, caller: &Caller, payload: &Payload) -> Option<Arc<Agent>> {
    let moved = payload.cwd.as_deref().filter(|cwd| *cwd != caller.cwd);
    moved.and_then(|cwd| worktrees.agent_at(cwd)).or_else(|| worktrees.agent_at(&caller.root))
}
