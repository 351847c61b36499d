//! Keeping the projection and the governed files up with the hub.

use jiff::Timestamp;
use reqwest::Method;
use serde_json::{Value, json};
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};
use trycore_base::{clock, layout};

use super::{Agent, Chore, HubLock, RegisterError, anticipate};
use crate::context::{self, Report, Thoroughness};
use crate::link::{Fault, Link, Refusal, dialect};
use crate::outbox::{Setback, Urgency};
use crate::settings::Mode;

impl Agent {
    /// What a session's start does: registers, sends what is queued, refreshes and syncs.
    /// Returns what the person should know and the [`super::Situation`] does not show.
    pub async fn connect(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        warnings.extend(self.adopt_old_outbox().await.err().map(|error| error.to_string()));
        if self.settings().mode == Mode::Legacy || self.lacks_own_identity() {
            return warnings;
        }
        warnings.extend(self.provision().await.err().map(|error| error.to_string()));
        warnings.extend(self.asset_types().err().map(|error| error.to_string()));
        let hub_lock = self.lock_hub().await;
        match self.register().await {
            Ok(_) => {}
            Err(refused @ RegisterError::Fault(Fault::Refused(_))) => {
                warnings.push(refused.to_string())
            }
            Err(error) => {
                let _ = self.note_contact::<()>(Err(error.into()));
                return warnings;
            }
        }
        let _ = self.drain_in(&hub_lock, Urgency::Act).await;
        if self.refresh_in(&hub_lock).await.is_ok() {
            match self.sync_in(&hub_lock, Thoroughness::Repair).await {
                Ok(report) => warnings.extend(report.notes),
                Err(error) => warnings.push(error.to_string()),
            }
        }
        warnings
    }

    /// Fetches the projection. Returns the time on the hub's clock, if it told it.
    pub async fn refresh(&self) -> Result<Option<Timestamp>, Setback> {
        self.refresh_in(&self.lock_hub().await).await
    }

    pub(super) async fn refresh_in(&self, _: &HubLock<'_>) -> Result<Option<Timestamp>, Setback> {
        self.begin(Chore::Refresh);
        let outcome = self.note_contact(self.fetch_projection().await);
        self.publish_status(match outcome {
            Ok(_) => json!({
                "lease_lost": self.view.record().lost.is_some(),
                "context_stale": false,
                "last_context_status": "200",
                "last_context_refresh_at": clock::to_seconds(self.now()),
            }),
            Err(_) => json!({ "context_stale": true, "last_context_status": "000" }),
        });
        outcome
    }

    async fn fetch_projection(&self) -> Result<Option<Timestamp>, Setback> {
        let response = self.link().await?.send(Method::GET, "/agent/context", None).await?;
        let reply: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let mut fresh = dialect::projection(&reply)
            .ok_or_else(|| Setback::transient("the hub's context is not a JSON object"))?;
        fresh.fetched_at = Some(clock::to_seconds(self.now()));

        let leased = self.settings().mode == Mode::Runtime;
        let _writing = self.writing.lock().await;
        let pending = self.outbox.shaping_projection().await?;
        self.remember(|record| {
            record.adopt(fresh, leased);
            anticipate(record, &pending);
        });
        self.services.wake.notify_one();
        Ok(response.date)
    }

    /// Brings the governed files to the hub's manifest, and repairs any that were edited.
    pub async fn sync(&self) -> Result<Report> {
        self.sync_in(&self.lock_hub().await, Thoroughness::Full).await
    }

    pub(super) async fn sync_in(
        &self,
        _: &HubLock<'_>,
        thoroughness: Thoroughness,
    ) -> Result<Report> {
        let link: Link = self.link().await.map_err(|setback| Error::new(setback.cause()))?;
        let record = self.view.record();
        let expected = record.projection.context.manifest_hash.as_ref();
        let expected = expected.or(link.credentials.manifest_hash.as_ref());
        let mut sync =
            context::Sync { link: &link, layout: self.layout(), forms: record.route_forms };
        let report = sync.run(expected.map(String::as_str), thoroughness, self.now()).await;
        self.remember(|record| record.route_forms = sync.forms);
        report.map_err(|error| Error::new(format!("the governed context was not synced: {error}")))
    }

    /// Records, for the harness's graph commands, that the hub called our graph version stale.
    pub(super) fn note_stale_graph(&self, refusal: &Refusal) {
        let status = json!({
            "local": self.view.record().projection.context.graph_version,
            "server": refusal.field("graph_version"),
            "seen_at": clock::to_seconds(self.now()),
        });
        let _ = files::write(
            &self.layout().own(layout::GRAPH_STATUS),
            files::pretty(&status),
            Kind::Cache,
        );
    }
}
