//! Asking a hub for work.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use trycore_base::loose;
use trycore_proto::backlog::Wish;

use super::{Fault, Link, Refusal, dialect};
use crate::projection::{Lease, Slice};

pub enum Offer {
    Slice(Box<Slice>, Lease),
    /// Work of a type that we do not model, as the hub described it.
    Other(Value),
    Nothing,
}

/// What a 409 to a claim means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conflict {
    /// Our governed files are not the hub's.
    Drift,
    /// Another agent claimed at the same moment.
    Contention,
    StaleGraph,
    ContextUnresolvable,
    CrossProject,
}

impl Link {
    pub async fn claim(
        &self,
        context_hashes: BTreeMap<String, String>,
        graph_version: Option<i64>,
        wish: &Wish,
    ) -> Result<Offer, Fault> {
        let mut body = if *wish == Wish::default() { json!({}) } else { json!(wish) };
        body["context_hashes"] = json!(context_hashes);
        if let Some(version) = graph_version {
            body["graph_version"] = version.into();
        }
        let reply = self.post("/tasks/next", body).await?;
        let is_slice = loose::text(&reply["work_type"]).is_none_or(|kind| kind == "slice");
        Ok(match dialect::slice(&reply).filter(|slice| is_slice && !slice.slice_id.is_empty()) {
            Some(slice) => Offer::Slice(Box::new(slice), dialect::lease(&reply)),
            None if reply.as_object().is_none_or(|work| work.is_empty()) => Offer::Nothing,
            None => Offer::Other(reply),
        })
    }
}

impl Conflict {
    /// Early hubs name the cause. Later ones imply it by a field, or say it in Spanish prose.
    pub fn of(refusal: &Refusal) -> Option<Conflict> {
        const SIGNS: &[(Conflict, &str, &[&str])] = &[
            (Conflict::Drift, "drift", &[]),
            (Conflict::StaleGraph, "graph_version_stale", &[]),
            (Conflict::Contention, "contention", &["contenci"]),
            (
                Conflict::ContextUnresolvable,
                "context_unresolvable",
                &["no hay trabajo sin contexto"],
            ),
            (Conflict::CrossProject, "cross_project", &["otro agente", "otro proyecto"]),
        ];
        if refusal.status != 409 {
            return None;
        }
        let code = refusal.code();
        let prose = refusal.reason.to_lowercase();
        let named = SIGNS.iter().find(|(_, name, _)| code.as_deref() == Some(name));
        let said = SIGNS.iter().find(|(.., phrases)| phrases.iter().any(|p| prose.contains(p)));
        let implied =
            loose::text(&refusal.body["detail"]["manifest_hash"]).map(|_| Conflict::Drift);
        named.map(|sign| sign.0).or(implied).or(said.map(|sign| sign.0))
    }
}
