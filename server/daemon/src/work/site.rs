//! Where an order comes from, and what every part of the work asks there.

use std::sync::Arc;

use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_delivery::{Repository, Settings};
use trycore_proto::backlog::{Capability, Entry};
use trycore_proto::event::Event;
use trycore_proto::local::Caller;
use trycore_runs::run::Run;
use trycore_runs::{Config, Engine};
use trycore_setup::run_settings;
use trycore_worker::agent::Agent;
use trycore_worker::outbox::{Row, Urgency};

use super::books::Books;
use super::ledger::Epic;
use crate::daemon::Daemon;

pub struct Site {
    pub daemon: Arc<Daemon>,
    pub engine: Arc<Engine>,
    pub books: Arc<Books>,
    /// That of the person's checkout.
    pub agent: Arc<Agent>,
    pub caller: Caller,
    pub env: Environment,
}

impl Site {
    pub fn repository(&self) -> Result<Arc<Repository>> {
        Ok(self.daemon.worktrees.verifier()?.repository().clone())
    }

    /// The commit from which an epic starts today, and the settings that judge it.
    pub async fn ground(&self) -> Result<(String, Settings)> {
        let base = self.daemon.worktrees.ground(&self.env).await?;
        let settings = self.repository()?.settings(&self.env, &base).await?;
        Ok((base, settings))
    }

    pub fn config(&self) -> Result<Config> {
        Ok(run_settings::read(self.agent.layout())?)
    }

    /// Whether the hub lists, parks and reopens epics, and knows of workers.
    pub fn has_our_hub(&self) -> bool {
        self.agent.understands(Capability::Backlog)
    }

    /// The hub's epics, once it has heard the workers. None if it keeps its backlog to itself.
    pub async fn listing(&self) -> Result<Option<Vec<Entry>>> {
        for worker in self.daemon.worktrees.workers() {
            worker.load().await?;
            if worker.outbox.summary().pending > 0 {
                worker.drain(Urgency::Act).await.ok();
            }
        }
        let unheard = |fault| Error::new(format!("the hub did not list its epics: {fault}"));
        self.agent.backlog().await.map_err(unheard)
    }

    pub async fn current_run(&self, epic: &Epic) -> Result<Option<Arc<Run>>> {
        let Some(id) = epic.last_run().filter(|_| epic.continues) else { return Ok(None) };
        match self.engine.run(id).await {
            // It has been pruned.
            Err(trycore_runs::Error::Usage(_)) => Ok(None),
            run => Ok(Some(run?)),
        }
    }
}

/// A hub that is away gets the event later.
pub async fn send(agent: &Agent, slice: &str, event: &Event) -> Result<()> {
    agent.enqueue(vec![Row::new(event, Some(slice), agent.owner(), agent.now())]).await?;
    agent.drain(Urgency::Act).await.ok();
    Ok(())
}

/// The epic that a person means by `code`.
pub fn find<'a>(code: &str, listing: &'a [Entry]) -> Result<&'a Entry> {
    let exact = listing.iter().find(|entry| entry.code == code);
    let found = exact.or_else(|| listing.iter().find(|it| it.code.eq_ignore_ascii_case(code)));
    let known = listing.iter().map(|entry| &entry.code);
    found.ok_or_else(|| trycore_runs::Error::unknown("epic", code, known).into())
}
