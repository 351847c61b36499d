//! Hosts single turns of agent CLIs.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use futures_util::{Stream, stream};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::task::task_tracker::TaskTrackerToken;
use trycore_agents::{CancellationToken, Decider, Session, SessionSpec, Turn};
use trycore_base::error::{Error, Result};
use uuid::Uuid;

use crate::api::{self, TurnEvent, TurnInput, TurnOrder};
use crate::routing::{Call, Routes};
use crate::runs::{Runs, guards};

/// Past this many, a slow terminal holds the agent up rather than filling the daemon's memory.
const UNREAD_EVENTS: usize = 4;

struct Turns {
    runs: Arc<Runs>,
    under_way: Mutex<HashMap<Uuid, Controls>>,
}

struct Controls {
    answers: mpsc::UnboundedSender<(u64, bool)>,
    cancel: CancellationToken,
}

/// Keeps a turn listed, the daemon running and the worktree's lease renewed.
struct Entry {
    turns: Arc<Turns>,
    id: Uuid,
    _holds: [TaskTrackerToken; 2],
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.turns.under_way.lock().remove(&self.id);
    }
}

pub fn routes(runs: &Arc<Runs>) -> Router {
    let turns = Arc::new(Turns { runs: runs.clone(), under_way: Mutex::default() });
    Routes::of(&turns).stream(api::BeginTurn, begin).serve(api::SteerTurn, steer).into_router()
}

/// Runs a turn on a thread of its own, so that nothing a CLI prints can delay a hook. It goes on
/// if this future is dropped.
async fn apart<T: Send + 'static>(turn: impl Future<Output = T> + Send + 'static) -> Result<T> {
    let runtime = Handle::current();
    tokio::task::spawn_blocking(move || runtime.block_on(turn)).await.map_err(Error::new)
}

async fn begin(turns: Arc<Turns>, call: Call<TurnOrder>) -> Result<impl Stream<Item = TurnEvent>> {
    let (daemon, caller, order) = (turns.runs.daemon.clone(), call.caller()?, call.body);
    let agent = daemon.worktrees.agent_of(&caller).await?;
    let TurnOrder { id, prompt, model, resume, .. } = order;
    let profile = (order.agent.id.as_str(), order.profile.as_deref());
    let access = turns.runs.access(profile, &caller.root, &order.environment).await?;
    let (model, base_url, key) = (model.or(access.model), access.base_url, access.key);
    let spec = SessionSpec::new(order.agent, caller.cwd.clone(), order.environment);
    let spec = SessionSpec { model, base_url, key, resume, ..spec };
    let lease = agent.hold_lease();
    let root = caller.root.clone();
    let decider = Decider::attended(guards(daemon.worktrees.clone(), agent, caller, root));

    let cancel = daemon.leaving.child_token();
    let (answers, answered) = mpsc::unbounded_channel();
    turns.under_way.lock().insert(id, Controls { answers, cancel: cancel.clone() });
    let entry = Entry { _holds: [daemon.hold(), lease], turns, id };
    let (lines, unread) = mpsc::channel(UNREAD_EVENTS);
    let hang_up = cancel.clone().drop_guard();
    tokio::spawn(async move {
        let (updates, name) = (lines.clone(), spec.agent.id.clone());
        let turn = apart(async move {
            let session = Session::start(&spec, decider, &prompt, cancel.clone());
            attend(session, answered, &updates, &cancel).await
        });
        let Ok(turn) = turn.await.inspect_err(|error| tracing::error!("{error}")) else { return };
        tracing::info!(agent = name, "the turn ended as {:?}: {}", turn.end, turn.usage);
        drop(entry);
        let _ = lines.send(TurnEvent::Ended(turn)).await;
    });
    Ok(stream::unfold((unread, hang_up), |(mut unread, hang_up)| async {
        Some((unread.recv().await?, (unread, hang_up)))
    }))
}

/// Passes updates out and answers in, until the turn is over.
async fn attend(
    mut session: Session,
    mut answers: mpsc::UnboundedReceiver<(u64, bool)>,
    lines: &mpsc::Sender<TurnEvent>,
    cancel: &CancellationToken,
) -> Turn {
    loop {
        let update = tokio::select! {
            update = session.next() => update,
            Some((question, allow)) = answers.recv() => {
                session.answer(question, allow);
                continue;
            }
        };
        let Some(update) = update else { return session.close().await };
        // Once the turn is cancelled it waits for no reader.
        tokio::select! {
            biased;
            _ = lines.send(TurnEvent::Update(update)) => {}
            () = cancel.cancelled() => {}
        }
    }
}

async fn steer(turns: Arc<Turns>, call: Call<TurnInput>) -> Result<()> {
    let id = Uuid::parse_str(&call.id.unwrap_or_default()).map_err(Error::new)?;
    if let Some(controls) = turns.under_way.lock().get(&id) {
        match call.body {
            TurnInput::Answer { question, allow } => drop(controls.answers.send((question, allow))),
            TurnInput::Cancel => controls.cancel.cancel(),
        }
    }
    Ok(())
}
