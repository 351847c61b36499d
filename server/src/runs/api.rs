//! The engine's routes. Each answers with a `Result` of the engine's, so that a refusal keeps its
//! exit code. Clients fold a run from its log.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequest, Request, State};
use axum::routing::post;
use axum::{Json, Router};
use futures_util::stream;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_runs::run::event::Entry;
use trycore_runs::run::launch::Launch;
use trycore_runs::topology::{AllFigures, Edit, Roster};
use trycore_runs::view::Listing;
use trycore_runs::{Act, Engine, INSIDE_RUN_VARIABLE, NewRun, Progress};

use crate::daemon::{Daemon, Here};

/// The least time between two reports that bring no event.
const REDRAW_PAUSE: Duration = Duration::from_millis(50);

pub fn routes() -> Router<Arc<Daemon>> {
    Router::new()
        .route("/v1/runs/roster", post(roster))
        .route("/v1/runs/figures", post(figures))
        .route("/v1/runs/edit", post(edit))
        .route("/v1/runs/list", post(list))
        .route("/v1/runs/log", post(log))
        .route("/v1/runs/create", post(create))
        .route("/v1/runs/act", post(act))
        .route("/v1/runs/launch", post(launch))
        .route("/v1/runs/follow", post(follow))
        .route("/v1/runs/stop", post(stop))
}

/// The body of every request.
#[derive(Serialize, Deserialize)]
pub struct Asking<T> {
    pub env: Environment,
    pub what: T,
}

#[derive(Serialize, Deserialize)]
pub struct Decision {
    pub run: String,
    pub act: Act,
    pub by: String,
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub run: String,
    pub launch: Launch,
}

/// A place in a run's log.
#[derive(Serialize, Deserialize)]
pub struct Cursor {
    pub run: String,
    pub after: u32,
}

type Answer<T> = Json<trycore_runs::Result<T>>;

struct Call<T> {
    engine: Arc<Engine>,
    env: Environment,
    what: T,
}

/// A call that decides or spends, which nothing inside a run may make.
struct PersonsCall<T>(Call<T>);

impl<T: DeserializeOwned> FromRequest<Arc<Daemon>> for Call<T> {
    type Rejection = Error;

    async fn from_request(request: Request, daemon: &Arc<Daemon>) -> Result<Call<T>> {
        let Json(Asking { env, what }) =
            Json::from_request(request, daemon).await.map_err(Error::new)?;
        Ok(Call { engine: super::engine(daemon)?, env, what })
    }
}

impl<T: DeserializeOwned> FromRequest<Arc<Daemon>> for PersonsCall<T> {
    type Rejection = Answer<()>;

    async fn from_request(request: Request, daemon: &Arc<Daemon>) -> Result<Self, Answer<()>> {
        let call = Call::from_request(request, daemon).await.map_err(|e| Json(Err(e.into())))?;
        match call.env.get(INSIDE_RUN_VARIABLE) {
            None => Ok(PersonsCall(call)),
            Some(run) => Err(Json(Err(trycore_runs::Error::Refused(format!(
                "only a person does that, and this command comes from inside run {run}."
            ))))),
        }
    }
}

async fn roster(call: Call<()>) -> Answer<Roster> {
    Json(call.engine.roster(&call.env).await)
}

async fn figures(call: Call<()>) -> Answer<AllFigures> {
    Json(call.engine.figures().await)
}

async fn edit(PersonsCall(call): PersonsCall<Edit>) -> Answer<()> {
    Json(call.engine.edit(call.what, &call.env).await)
}

async fn list(call: Call<()>) -> Answer<Vec<Listing>> {
    Json(call.engine.list().await)
}

async fn log(call: Call<Cursor>) -> Answer<Vec<Entry>> {
    Json(call.engine.log(&call.what.run, call.what.after).await)
}

/// Answers with the run's id.
async fn create(PersonsCall(call): PersonsCall<NewRun>) -> Answer<String> {
    Json(call.engine.create(call.what, &call.env).await.map(|run| run.id().to_owned()))
}

async fn act(PersonsCall(call): PersonsCall<Decision>) -> Answer<()> {
    let Decision { run, act, by } = call.what;
    Json(call.engine.act(&run, act, &by, &call.env).await.map(drop))
}

/// Answers with the number of the last event before the launch.
async fn launch(here: Here, PersonsCall(call): PersonsCall<Order>) -> Answer<u32> {
    here.agent.follow(&here.caller);
    Json(call.engine.launch(&call.what.run, call.what.launch, &call.env).await)
}

/// Streams a line of JSON for each `Result<Progress>`, until the execution ends.
async fn follow(State(daemon): State<Arc<Daemon>>, call: Call<Cursor>) -> Body {
    let Cursor { run, after } = call.what;
    // A daemon that is leaving still says how the execution ended.
    let following = Arc::new((call.engine, run, daemon.hold()));
    Body::from_stream(stream::unfold(Some(after), move |after| {
        let following = following.clone();
        async move {
            let ((engine, run, _), after) = (&*following, after?);
            let progress = engine.follow(run, after).await;
            let next = match &progress {
                Ok(Progress { executing: true, entries, .. }) => {
                    Some(entries.last().map_or(after, |entry| entry.seq))
                }
                _ => None,
            };
            if next == Some(after) {
                tokio::time::sleep(REDRAW_PAUSE).await;
            }
            Some((Ok::<_, Infallible>(format!("{}\n", serde_json::json!(progress))), next))
        }
    }))
}

/// Answers whether the run was executing.
async fn stop(PersonsCall(call): PersonsCall<String>) -> Answer<bool> {
    Json(Ok(call.engine.stop(&call.what).await))
}
