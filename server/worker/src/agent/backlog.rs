//! What an agent asks of a hub that announces more than the protocol.

use serde::Deserialize;
use serde_json::json;
use trycore_base::text;
use trycore_proto::backlog::{Capability, Entry, Listing};
use trycore_proto::event::MAX_TEXT_CHARS;

use super::Agent;
use crate::link::Fault;
use crate::outbox::{Channel, Direct, Row, Setback, Urgency};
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

    /// A row that proposes an epic; none if the hub has not said which project this is.
    pub async fn epic_proposal(&self, title: &str, objective: &str) -> Option<Row> {
        let direct = Direct {
            method: "POST".to_owned(),
            path: format!("{}/agent/epic-proposals", self.link().await.ok()?.project_path()?),
            stamp_graph_version: false,
            graph_409: 0,
            graph_409_at_version: None,
        };
        let body = json!({
            "title": title,
            "objective": text::cut(&text::printable(objective), MAX_TEXT_CHARS),
            "layer": "BUSINESS",
            "files_scope": [],
            "depends_on": [],
            "stories": [],
        });
        let row = Row::raw("epic_proposed", body, None, self.owner(), self.now());
        Some(row.on(Channel::Direct(direct)))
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
