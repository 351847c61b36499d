//! What `trycore status` shows of the daemon and of the caller's worktree.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use trycore_base::error::Result;
use trycore_proto::backlog::Proof;
use trycore_proto::local::{self, Caller};

use crate::agent::{Agent, Situation};
use crate::projection::{Project, Slice};
use crate::proof;
use crate::settings::Mode;
use crate::worktrees::Worktrees;

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub running: bool,
    pub pid: u32,
    pub version: String,
    pub socket: PathBuf,
    pub mode: Mode,
    pub hub: Option<String>,
    pub agent_key: Option<String>,
    /// Whether a session or a run is at work in this worktree.
    pub attended: bool,
    pub project: Project,
    pub slice: Option<Slice>,
    pub proof: Option<Proof>,
    pub lease: Lease,
    pub outbox: Queue,
    pub stale: bool,
    pub discrepancies: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Lease {
    pub expires_at: Option<String>,
    pub lost: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Queue {
    pub pending: u32,
    pub rejected: u32,
    pub bytes: u64,
}

impl Status {
    pub async fn for_caller(worktrees: &Worktrees, caller: &Caller) -> Result<Status> {
        let agent = worktrees.agent_of(caller).await?;
        Ok(Status::of(worktrees, &agent, &agent.situation(agent.settings_for(caller))))
    }

    pub fn of(worktrees: &Worktrees, agent: &Agent, situation: &Situation) -> Status {
        let (mode, queue) = (situation.settings.mode, &situation.queue);
        let owner = Some(agent.owner()).filter(|_| mode != Mode::Legacy);
        Status {
            running: true,
            pid: std::process::id(),
            version: local::version().to_owned(),
            socket: worktrees.endpoint.address(),
            mode,
            agent_key: owner.clone().and_then(|owner| owner.agent_key),
            hub: owner.map(|owner| owner.hub),
            attended: agent.is_attended(),
            project: situation.work.project.clone(),
            slice: situation.slice().cloned(),
            proof: situation.slice().and_then(|slice| proof::of(agent.layout(), slice)),
            lease: Lease {
                expires_at: situation.work.lease.expires_at.clone(),
                lost: situation.lost.is_some(),
            },
            outbox: Queue { pending: queue.pending, rejected: queue.rejected, bytes: queue.bytes },
            stale: situation.stale.is_some(),
            discrepancies: situation.discrepancies(),
            warnings: situation.warnings(),
        }
    }
}
