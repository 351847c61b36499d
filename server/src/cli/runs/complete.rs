//! Shell completion of the names that the daemon knows.

use clap_complete::{ArgValueCandidates, CompletionCandidate};
use trycore_runs::Result;

use super::remote::Remote;

/// Whatever goes wrong, the shell gets no candidate and no noise.
fn offer(
    names: impl AsyncFn(Remote) -> Result<Vec<String>> + Send + Sync + 'static,
) -> ArgValueCandidates {
    ArgValueCandidates::new(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let ask = async { names(Remote::here(false).await?).await };
        let names = runtime.ok().and_then(|runtime| runtime.block_on(ask).ok());
        names.into_iter().flatten().map(CompletionCandidate::new).collect()
    })
}

pub fn providers() -> ArgValueCandidates {
    offer(async |remote| Ok(remote.roster().await?.providers.into_iter().map(|p| p.id).collect()))
}

pub fn agents() -> ArgValueCandidates {
    offer(async |remote| Ok(remote.roster().await?.topology.agents.into_keys().collect()))
}

pub fn teams() -> ArgValueCandidates {
    offer(async |remote| Ok(remote.roster().await?.topology.teams.into_keys().collect()))
}

/// Those of every team.
pub fn domains() -> ArgValueCandidates {
    offer(async |remote| {
        let teams = remote.roster().await?.topology.teams.into_values();
        let names = teams.flat_map(|team| team.domains).map(|domain| domain.name);
        Ok(names.collect::<std::collections::BTreeSet<_>>().into_iter().collect())
    })
}

pub fn runs() -> ArgValueCandidates {
    offer(async |remote| Ok(remote.list().await?.into_iter().map(|run| run.id).collect()))
}

/// Those of the run that is meant when none is named.
pub fn tasks() -> ArgValueCandidates {
    offer(async |remote| {
        let run = remote.run(None).await?;
        Ok(run.tasks.iter().map(|task| run.task_id(&task.plan.id)).collect())
    })
}
