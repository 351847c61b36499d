//! Accepting the tree that was on the screen, or sending it back.

use std::sync::Arc;

use axum::extract::State;
use serde::Deserialize;
use trycore_base::error::{Error, Result};
use trycore_delivery::land::{Report, Request};
use trycore_hub::console::access::Posted;
use trycore_hub::console::inbox::Review;
use trycore_hub::console::{Answer, Refusal};

use crate::console::Console;

#[derive(Deserialize)]
pub struct Deciding {
    code: String,
    seen: String,
    verdict: Review,
    note: String,
}

pub async fn decide(
    State(console): State<Arc<Console>>,
    Posted(visit, Deciding { code, seen, verdict, note }): Posted<Deciding>,
) -> Answer {
    console.known.forget();
    let slice = console.reviewed(&code).await?;
    if !slice.waits_to_land() || slice.evidence.edition() != seen {
        return Err(Refusal::overtaken());
    }
    if verdict == Review::Reject {
        if note.trim().is_empty() {
            return Err(Refusal::invalid("To send it back, say in the note what to change."));
        }
        console.send_back(code.clone(), note).await?;
        return visit.done(format_args!("{code} is sent back. Its next agent reads your note."));
    }
    // The tree is accepted and not the epic, so a commit that comes meanwhile is held anew.
    if let Ok(receipt) = slice.evidence.receipt.as_ref()
        && slice.evidence.holds()
    {
        console.daemon.worktrees.verifier()?.accept(&receipt.tree)?;
    }
    // In a task of its own, so that closing the tab does not stop the checks.
    let landing = tokio::spawn(land(console.clone(), code.clone()));
    let report = landing.await.map_err(Refusal::failed)?;
    console.known.forget();
    match report {
        Ok(report) => visit.done(report.about(&code)),
        Err(refusal) => visit.done(format_args!("{code} has not landed: {refusal}")),
    }
}

/// With all else that waits, since its dependents may have waited only for it.
async fn land(console: Arc<Console>, code: String) -> Result<Report> {
    let (daemon, env) = (&console.daemon, console.opener.lock().env.clone());
    let _busy = daemon.worktrees.errands.token();
    let agent = console.own_agent().await?;
    let landing = daemon.worktrees.land(&agent, &env, Request::all_and(&code));
    let landed = daemon.leaving.run_until_cancelled(landing).await;
    landed.unwrap_or_else(|| Err(Error::new("the daemon was stopped")))
}
