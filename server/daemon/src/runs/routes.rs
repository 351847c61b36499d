//! The engine's routes.

use std::sync::Arc;
use std::time::Duration;

use axum::response::IntoResponse;
use axum::{Json, Router};
use futures_util::{Stream, stream};
use serde::Serialize;
use trycore_proto::authority::INSIDE_RUN_VARIABLE;
use trycore_proto::route::Route;
use trycore_runs::{Engine, Error, Progress, Result};

use super::Runs;
use crate::api::{self, Asking, Cursor, Decision, RunOrder};
use crate::routing::{self, Call, Routes};

/// The least time between two reports that bring no event.
const REDRAW_PAUSE: Duration = Duration::from_millis(50);

pub fn routes(runs: &Arc<Runs>) -> Router {
    Routes::of(runs)
        .ask(api::GetRoster, |engine, it| async move { engine.roster(&it.env).await })
        .ask(api::GetFigures, |engine, _| async move { engine.figures().await })
        .ask(api::EditTopology, |engine, it| async move { engine.edit(it.what, &it.env).await })
        .ask(api::ListRuns, |engine, _| async move { engine.list().await })
        .ask(
            api::ReadLog,
            |engine, it| async move { engine.log(&it.what.run, it.what.after).await },
        )
        .ask(api::CreateRun, |engine, it| async move {
            engine.create(it.what, &it.env).await.map(|run| run.id().to_owned())
        })
        .ask(api::DecideRun, |engine, it| async move {
            let Decision { run, act, by } = it.what;
            engine.act(&run, act, &by, &it.env).await.map(drop)
        })
        .add(api::LaunchRun, |runs, call| async {
            Ok(Json(launch(runs, call).await).into_response())
        })
        .stream(api::FollowRun, follow)
        .ask(api::StopRun, |engine, it| async move { Ok(engine.stop(&it.what).await) })
        .into_router()
}

impl Routes<Runs> {
    /// Serves a route whose reply holds the engine's refusals too.
    pub fn ask<R, T, U, F>(self, route: R, handler: fn(Arc<Engine>, Asking<T>) -> F) -> Self
    where
        R: Route<Request = Asking<T>, Reply = Result<U>>,
        T: Send + 'static,
        U: Serialize,
        F: Future<Output = Result<U>> + Send + 'static,
    {
        self.add(route, move |runs, call| async move {
            let reply = async { handler(engine_for::<R, T>(&runs, &call.body)?, call.body).await };
            Ok(Json(reply.await).into_response())
        })
    }
}

/// The engine, unless whoever asks may not call `R`.
fn engine_for<R: Route, T>(runs: &Runs, asking: &Asking<T>) -> Result<Arc<Engine>> {
    routing::admit(R::authority(), asking.env.get(INSIDE_RUN_VARIABLE))
        .map_err(|refusal| Error::Refused(refusal.to_string()))?;
    Ok(runs.engine()?)
}

async fn launch(runs: Arc<Runs>, call: Call<Asking<RunOrder>>) -> <api::LaunchRun as Route>::Reply {
    let (engine, caller) = (engine_for::<api::LaunchRun, _>(&runs, &call.body)?, call.caller()?);
    runs.daemon.worktrees.agent_of(&caller).await?.follow(&caller);
    let Asking { env, what: RunOrder { run, launch } } = call.body;
    engine.launch(&run, launch, &env).await
}

async fn follow(
    runs: Arc<Runs>,
    call: Call<Asking<Cursor>>,
) -> trycore_base::error::Result<impl Stream<Item = Result<Progress>>> {
    let Cursor { run, after } = call.body.what;
    // A daemon that is leaving still says how the execution ended.
    let following = Arc::new((runs.engine()?, run, runs.daemon.hold()));
    Ok(stream::unfold(Some(after), move |after| {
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
            Some((progress, next))
        }
    }))
}
