//! `trycore work`. The work goes on in the daemon, whoever follows it.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use futures_util::{Stream, stream};
use trycore_base::error::Result;
use trycore_proto::route::Nothing;

use crate::api::{self, Bulletin};
use crate::routing::{Call, Routes};
use crate::work::Work;

/// The least time between two bulletins.
const REDRAW_PAUSE: Duration = Duration::from_millis(50);

pub fn routes(work: &Arc<Work>) -> Router {
    Routes::of(work)
        .serve(api::ForecastWork, |work, call| async move {
            let forecast = work.forecast(call.caller()?, call.body.env, call.body.what).await;
            Ok(forecast.map_err(|refusal| refusal.to_string()))
        })
        .serve(api::StartWork, |work, call| async move {
            let started = work.start(call.caller()?, call.body.env, call.body.what).await;
            Ok(started.map_err(|refusal| refusal.to_string()))
        })
        .stream(api::FollowWork, follow)
        .serve(api::WorkStatus, |work, call| async move {
            work.status(call.caller()?, call.body.env).await
        })
        .serve(api::RetryEpic, |work, call| async move {
            let retried = work.retry(call.caller()?, call.body.env, call.body.what).await;
            Ok(retried.map_err(|refusal| refusal.to_string()))
        })
        .serve(api::StopWork, |work, _| async move { Ok(work.stop().await) })
        .into_router()
}

async fn follow(work: Arc<Work>, _: Call<Nothing>) -> Result<impl Stream<Item = Bulletin>> {
    let mut told = work.follow()?;
    told.mark_changed();
    // A daemon that is leaving still says how the work ended.
    let first = Some((told, 0, work.runs.daemon.hold()));
    Ok(stream::unfold(first, |state| async move {
        let (mut told, seen, hold) = state?;
        tokio::time::sleep(REDRAW_PAUSE).await;
        told.changed().await.ok()?;
        let bulletin = {
            let all = told.borrow_and_update();
            let (totals, workers, end) = (all.totals.clone(), all.workers.clone(), all.end.clone());
            Bulletin { news: all.news[seen..].to_vec(), totals, workers, end }
        };
        let next = bulletin.end.is_none().then_some((told, seen + bulletin.news.len(), hold));
        Some((bulletin, next))
    }))
}
