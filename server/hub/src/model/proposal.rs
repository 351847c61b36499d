//! What an agent proposes and a person decides.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

use super::context::File;
use super::epic::{Bundle, Draft};
use super::schema::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proposal {
    pub id: String,
    pub status: ProposalStatus,
    pub agent_key: String,
    #[schemars(with = "Time")]
    pub proposed_at: Timestamp,
    #[serde(flatten)]
    pub subject: Subject,
    pub decided_by: Option<String>,
    pub reject_reason: Option<String>,
    /// The code that an approved epic was given.
    pub assigned_code: Option<String>,
    /// The version of the graph that approving made.
    pub graph_version_applied: Option<i64>,
    /// The fingerprint of what it replaces, as that was when it was made.
    #[serde(skip)]
    pub(crate) basis: Option<String>,
}

/// What approving a proposal may replace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Overwrite {
    /// What was there when it was made.
    Basis,
    /// What has this fingerprint, which a page has shown.
    Seen(String),
    Anything,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Subject {
    /// A file for the governed context.
    Asset(File),
    /// A new epic, still without a code.
    Epic(Draft),
    /// Changes to the epic graph.
    Graph(Bundle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "lowercase")]
pub enum ProposalStatus {
    Proposed,
    Approved,
    Rejected,
}

impl Subject {
    /// A few words for a list.
    pub fn summary(&self) -> String {
        match self {
            Subject::Asset(file) => file.path.clone(),
            Subject::Epic(draft) => draft.title.clone().unwrap_or_default(),
            Subject::Graph(bundle) => {
                bundle.epics.iter().map(|epic| epic.code.as_str()).collect::<Vec<_>>().join(" ")
            }
        }
    }
}

impl Proposal {
    pub(crate) fn new(id: String, agent: &str, subject: Subject, now: Timestamp) -> Proposal {
        Proposal {
            id,
            status: ProposalStatus::Proposed,
            agent_key: agent.to_owned(),
            proposed_at: now,
            subject,
            decided_by: None,
            reject_reason: None,
            assigned_code: None,
            graph_version_applied: None,
            basis: None,
        }
    }
}
