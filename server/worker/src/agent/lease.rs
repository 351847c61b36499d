//! Renewing the lease on the active slice.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use trycore_base::clock;

use super::{Agent, Chore};
use crate::link::{Fault, dialect};
use crate::outbox::Setback;

const DEFAULT_TTL: Duration = Duration::from_secs(300);
/// However short a lease the hub grants, we do not ask more often than this.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(250);

impl Agent {
    /// A third of the hub's TTL, so that two renewals may fail before the lease runs out.
    pub(super) fn renewal_interval(&self) -> Duration {
        let granted =
            self.view.record().projection.lease.ttl_s.as_ref().and_then(|ttl| ttl.as_f64());
        let ttl = granted.or_else(|| self.credentials().ok()??.lease_ttl_s);
        let ttl = ttl.and_then(|ttl| Duration::try_from_secs_f64(ttl).ok()).unwrap_or(DEFAULT_TTL);
        let forced = clock::seconds_from_env("TRYCORE_HEARTBEAT_INTERVAL_S");
        forced.unwrap_or(ttl / 3).max(SHORTEST_INTERVAL)
    }

    /// It does not wait for the agent's turn: a long queue must not cost the lease.
    pub(super) async fn renew(&self) -> Result<(), Setback> {
        self.begin(Chore::Renew);
        let before = self.view.record();
        let Some(slice) = &before.projection.active_slice else { return Ok(()) };
        let link = self.note_contact(self.link().await)?;
        let body = json!({ "agent_key": link.credentials.agent_key, "slice_id": slice.slice_id });
        let renewed = match link.ask(Method::PUT, "/leases/renew", Some(body)).await {
            Ok(reply) => Ok(Some(dialect::lease(&reply))),
            Err(Fault::Refused(refusal)) if refusal.status == 409 => Ok(None),
            Err(fault) => Err(fault.into()),
        };
        let renewed = self.note_contact(renewed)?;
        let status = if renewed.is_some() { 200 } else { 409 };
        self.remember(|record| {
            let active = record.projection.active_slice.as_ref();
            if record.claims != before.claims
                || active.is_none_or(|now| now.slice_id != slice.slice_id)
            {
                return;
            }
            match renewed {
                Some(lease) => {
                    let held = &mut Arc::make_mut(&mut record.projection).lease;
                    held.expires_at = lease.expires_at.or(held.expires_at.take());
                    held.ttl_s = lease.ttl_s.or(held.ttl_s.take());
                }
                None => {
                    tracing::warn!("{}: the lease on {} is lost", self.id, slice.epic_code);
                    record.lost = active.cloned();
                }
            }
        });
        self.publish_status(json!({
            "lease_lost": self.view.record().lost.is_some(),
            "slice_id": slice.slice_id,
            "last_renew_status": status,
        }));
        Ok(())
    }
}
