//! `trycore land`. It lasts no longer than its connection.

use std::sync::Arc;

use axum::Router;
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_delivery::land::{Archive, Report, Request};
use trycore_runs::run::Status;
use trycore_runs::view;

use crate::api::{self, Asking, LandOrder};
use crate::routing::{Call, Routes};
use crate::runs::Runs;

pub fn routes(runs: &Arc<Runs>) -> Router {
    Routes::of(runs)
        .serve(api::Land, |runs, call| async move {
            Ok(land(&runs, call).await.map_err(|refusal| refusal.to_string()))
        })
        .into_router()
}

async fn land(runs: &Runs, call: Call<Asking<LandOrder>>) -> Result<Report> {
    let (daemon, caller) = (&runs.daemon, call.caller()?);
    let Asking { env, what: LandOrder { names, into, accept, dry_run } } = call.body;
    if accept && names.is_empty() {
        return Err(Error::new(
            "--accept needs the codes of the slices whose findings you have seen",
        ));
    }
    let mut request =
        Request { all: names.is_empty(), into, accept, dry_run, ..Request::default() };
    for name in names {
        add(runs, &env, name, &mut request).await?;
    }
    let agent = daemon.worktrees.agent_of(&caller).await?;
    agent.follow(&caller);
    let _busy = daemon.worktrees.errands.token();
    let landed =
        daemon.leaving.run_until_cancelled(daemon.worktrees.land(&agent, &env, request)).await;
    landed.unwrap_or_else(|| Err(Error::new("the daemon was stopped").hint("Land again.")))
}

/// A name is a run's, or else an epic's. A run of a slice stands for its epic.
async fn add(runs: &Runs, env: &Environment, name: String, request: &mut Request) -> Result<()> {
    let engine = runs.engine().ok().filter(|engine| engine.was_used());
    let listed = match &engine {
        Some(engine) => engine.list().await.map_err(Error::new)?,
        None => Vec::new(),
    };
    let (Some(engine), Ok(id)) = (engine, view::choose(&listed, Some(&name))) else {
        request.codes.push(name);
        return Ok(());
    };
    let run = engine.run(id).await.map_err(Error::new)?;
    if let Some(slice) = &run.charter.slice {
        request.codes.push(slice.epic.clone());
        return Ok(());
    }
    if run.status() != Status::Completed {
        return Err(Error::new(format!("run {id} is not completed"))
            .hint(format!("See `trycore run status {id}`.")));
    }
    let branch = run.charter.branch.clone();
    let tip = runs.daemon.worktrees.verifier()?.repository().git(env).tip(&branch).await?;
    let commit = tip.ok_or_else(|| {
        Error::new(format!("the branch {branch} of run {id} is gone")).hint("Restore it.")
    })?;
    let title = view::Shipment::of(&run).map_err(Error::new)?.title;
    request.runs.push(Archive { code: id.to_owned(), title, branch, commit, ..Archive::default() });
    Ok(())
}
