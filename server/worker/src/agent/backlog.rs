//! What an agent asks of a hub that announces more than the protocol.

use serde::Deserialize;
use trycore_proto::backlog::{Capability, Entry, Listing};

use super::Agent;
use crate::link::Fault;
use crate::outbox::{Setback, Urgency};
use crate::setup::EMBEDDED;

impl Agent {
    /// Whether the hub announced `capability` when it was last heard. It makes no request.
    pub fn understands(&self, capability: Capability) -> bool {
        self.view.record().projection.capabilities.contains(&capability)
            || self.hub().is_some_and(|hub| hub == EMBEDDED)
    }

    /// The archived slices that have not landed; none if the hub does not keep track.
    pub async fn landings(&self) -> Result<Option<Vec<Entry>>, Fault> {
        self.listing(Capability::Delivery, "/landings").await
    }

    /// Every epic, in the order of handing out; none if the hub does not tell.
    pub async fn backlog(&self) -> Result<Option<Vec<Entry>>, Fault> {
        self.listing(Capability::Backlog, "/backlog").await
    }

    /// What is queued here is sent first, so that the answer shows it.
    async fn listing(&self, needs: Capability, path: &str) -> Result<Option<Vec<Entry>>, Fault> {
        self.provision().await.map_err(Setback::from)?;
        let hub_lock = self.lock_hub().await;
        self.drain_in(&hub_lock, Urgency::Act).await?;
        if !self.understands(needs) {
            // The hub may have been upgraded since.
            self.refresh_in(&hub_lock).await?;
        }
        if !self.understands(needs) {
            return Ok(None);
        }
        let reply = self.note_contact(self.link().await)?.get(path).await?;
        let unreadable =
            |error| Setback::transient(format!("the hub's list cannot be read: {error}"));
        Ok(Some(Listing::deserialize(reply).map_err(unreadable)?.epics))
    }
}
