//! Hosts single turns of agent CLIs.
//!
//! `POST /v1/turns` takes an [`Order`] and answers with one [`Event`] a line. The turn lasts no
//! longer than that connection.

mod guards;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::routing::post;
use axum::{Json, Router};
use futures_util::stream;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::task::task_tracker::TaskTrackerToken;
use trycore_agents::{CancellationToken, Cli, Decider, Session, SessionSpec, Turn, Update};
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use uuid::Uuid;

pub use self::guards::guards;
use crate::daemon::{Daemon, Here};
use crate::runs;

/// Past this many, a slow terminal holds the agent up rather than filling the daemon's memory.
const UNREAD_EVENTS: usize = 4;

/// One turn, in the caller's folder. It holds secrets, and is never stored.
#[derive(Serialize, Deserialize)]
pub struct Order {
    /// Names the turn in `POST /v1/turns/{id}`.
    pub id: Uuid,
    pub agent: Cli,
    pub prompt: String,
    pub profile: Option<String>,
    pub model: Option<String>,
    pub resume: Option<String>,
    pub environment: Environment,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Update(Update),
    /// The last. No process of the turn is left.
    Ended(Turn),
}

/// What the person does during a turn.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Answer { question: u64, allow: bool },
    Cancel,
}

/// The turns under way.
#[derive(Default)]
pub struct Turns(Mutex<HashMap<Uuid, Controls>>);

struct Controls {
    answers: mpsc::UnboundedSender<(u64, bool)>,
    cancel: CancellationToken,
}

/// Keeps a turn listed, the daemon running and the worktree's lease renewed.
struct Entry {
    daemon: Arc<Daemon>,
    id: Uuid,
    _holds: [TaskTrackerToken; 2],
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.daemon.turns.0.lock().remove(&self.id);
    }
}

pub fn routes() -> Router<Arc<Daemon>> {
    Router::new().route("/v1/turns", post(begin)).route("/v1/turns/{id}", post(steer))
}

/// Runs a turn on a thread of its own, so that nothing a CLI prints can delay a hook. It goes on
/// if this future is dropped.
async fn apart<T: Send + 'static>(turn: impl Future<Output = T> + Send + 'static) -> Result<T> {
    let runtime = Handle::current();
    tokio::task::spawn_blocking(move || runtime.block_on(turn)).await.map_err(Error::new)
}

async fn begin(
    State(daemon): State<Arc<Daemon>>,
    Here { caller, agent }: Here,
    Json(order): Json<Order>,
) -> Result<Body> {
    let Order { id, prompt, model, resume, .. } = order;
    let profile = (order.agent.id.as_str(), order.profile.as_deref());
    let access = runs::access(&daemon, profile, &caller.root, &order.environment).await?;
    let (model, base_url, key) = (model.or(access.model), access.base_url, access.key);
    let spec = SessionSpec::new(order.agent, caller.cwd.clone(), order.environment);
    let spec = SessionSpec { model, base_url, key, resume, ..spec };
    let lease = agent.hold_lease();
    let root = caller.root.clone();
    let decider = Decider::attended(guards(agent, caller, root));

    let cancel = daemon.leaving.child_token();
    let (answers, answered) = mpsc::unbounded_channel();
    daemon.turns.0.lock().insert(id, Controls { answers, cancel: cancel.clone() });
    let entry = Entry { _holds: [daemon.hold(), lease], daemon, id };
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
        let _ = lines.send(line(&Event::Ended(turn))).await;
    });
    Ok(Body::from_stream(stream::unfold((unread, hang_up), |(mut unread, hang_up)| async {
        Some((Ok::<_, Infallible>(unread.recv().await?), (unread, hang_up)))
    })))
}

/// Passes updates out and answers in, until the turn is over.
async fn attend(
    mut session: Session,
    mut answers: mpsc::UnboundedReceiver<(u64, bool)>,
    lines: &mpsc::Sender<String>,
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
            _ = lines.send(line(&Event::Update(update))) => {}
            () = cancel.cancelled() => {}
        }
    }
}

fn line(event: &Event) -> String {
    serde_json::to_string(event).unwrap_or_default() + "\n"
}

/// A turn that has just ended takes no input, and that is no error.
async fn steer(State(daemon): State<Arc<Daemon>>, Path(id): Path<Uuid>, Json(input): Json<Input>) {
    if let Some(controls) = daemon.turns.0.lock().get(&id) {
        match input {
            Input::Answer { question, allow } => drop(controls.answers.send((question, allow))),
            Input::Cancel => controls.cancel.cancel(),
        }
    }
}
