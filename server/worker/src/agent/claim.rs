//! Claiming a slice.

use std::sync::Arc;

use serde_json::Value;
use trycore_proto::backlog::Wish;

use super::{Agent, Chore, HubLock};
use crate::context::{Lock, Thoroughness};
use crate::link::claim::{Conflict, Offer};
use crate::link::{Fault, Link};
use crate::outbox::{Setback, Urgency};
use crate::projection::{Lease, Slice};

pub enum Claimed {
    Slice(Box<Slice>),
    Other(Value),
    Nothing,
}

pub enum ClaimError {
    /// Earlier acts are still queued, and the hub must see them first.
    Queued(Setback),
    Conflict(Conflict, String),
    Fault(Fault),
}

impl Agent {
    /// Asks for work. What went wrong on the way without stopping the claim is added to `notes`.
    pub async fn claim(&self, notes: &mut Vec<String>) -> Result<Claimed, ClaimError> {
        self.claim_for(&Wish::default(), notes).await
    }

    /// As [`Agent::claim`]. Only a hub that announces `backlog` heeds a wish.
    pub async fn claim_for(
        &self,
        wish: &Wish,
        notes: &mut Vec<String>,
    ) -> Result<Claimed, ClaimError> {
        let hub_lock = self.lock_hub().await;
        self.drain_in(&hub_lock, Urgency::Act).await.map_err(ClaimError::Queued)?;
        let link = self.note_contact(self.link().await).map_err(|s| ClaimError::Fault(s.into()))?;
        self.sync_noting(&hub_lock, Thoroughness::Follow, notes).await;

        let mut offer = self.ask_for_work(&link, wish).await;
        if let Err(ClaimError::Conflict(
            Conflict::Drift | Conflict::Contention | Conflict::StaleGraph,
            _,
        )) = offer
        {
            let _ = self.refresh_in(&hub_lock).await;
            self.sync_noting(&hub_lock, Thoroughness::Full, notes).await;
            offer = self.ask_for_work(&link, wish).await;
        }
        let offered = match offer? {
            Offer::Slice(slice, lease) => self.take_up(slice, lease),
            Offer::Other(work) => return Ok(Claimed::Other(work)),
            Offer::Nothing => {
                let _ = self.refresh_in(&hub_lock).await;
                return Ok(Claimed::Nothing);
            }
        };
        let _ = self.refresh_in(&hub_lock).await;
        self.sync_noting(&hub_lock, Thoroughness::Repair, notes).await;
        let refreshed = self.view.record().projection.active_slice.clone();
        let refreshed = refreshed.filter(|slice| slice.slice_id == offered.slice_id);
        Ok(Claimed::Slice(refreshed.map_or(offered, Box::new)))
    }

    async fn ask_for_work(&self, link: &Link, wish: &Wish) -> Result<Offer, ClaimError> {
        let hashes = Lock::load(self.layout()).hashes_on_disk(self.layout());
        let graph_version = self.view.record().projection.context.graph_version;
        link.claim(hashes, graph_version, wish).await.map_err(|fault| {
            let Fault::Refused(refusal) = &fault else { return ClaimError::Fault(fault) };
            if refusal.is_stale_graph() {
                self.note_stale_graph(refusal);
            }
            match Conflict::of(refusal) {
                Some(conflict) => ClaimError::Conflict(conflict, refusal.reason.clone()),
                None => ClaimError::Fault(fault),
            }
        })
    }

    fn take_up(&self, slice: Box<Slice>, lease: Lease) -> Box<Slice> {
        tracing::info!("{}: claimed {}", self.id, slice.epic_code);
        self.begin(Chore::Renew);
        self.remember(|record| {
            let mut projection = Arc::unwrap_or_clone(record.projection.clone());
            (projection.active_slice, projection.lease) = (Some(*slice.clone()), lease);
            record.adopt(projection, false);
            record.lost = None;
            record.claims += 1;
        });
        slice
    }

    async fn sync_noting(
        &self,
        hub_lock: &HubLock<'_>,
        thoroughness: Thoroughness,
        notes: &mut Vec<String>,
    ) {
        let fresh = match self.sync_in(hub_lock, thoroughness).await {
            Ok(report) => report.notes,
            Err(error) => vec![error.to_string()],
        };
        for note in fresh {
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
    }
}
