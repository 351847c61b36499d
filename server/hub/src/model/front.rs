//! A front: epics that are built side by side, and merged in a stated order.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Front {
    pub id: String,
    pub status: FrontStatus,
    /// In the order of merging.
    pub members: Vec<Member>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FrontStatus {
    Planned,
    /// Claims begin its members and no other epic.
    Open,
    /// Claims begin nothing.
    Draining,
    Closed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    pub epic_code: String,
    /// The agent that last held the epic's slice.
    pub agent_key: Option<String>,
    #[serde(flatten)]
    pub integration: Integration,
}

/// A member's report on merging its work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Integration {
    pub merge_status: MergeStatus,
    #[serde(default)]
    pub re_smoke: Smoke,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MergeStatus {
    #[default]
    Pending,
    Merged,
    Conflict,
}

/// The smoke test, run again after the merge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Smoke {
    pub status: SmokeStatus,
    pub evidence: String,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SmokeStatus {
    #[default]
    #[serde(rename = "")]
    NotRun,
    Pass,
    Fail,
}

impl Member {
    /// Whether its work was begun and is not yet safely merged.
    fn is_outstanding(&self) -> bool {
        let Integration { merge_status, re_smoke } = &self.integration;
        self.agent_key.is_some()
            && (*merge_status != MergeStatus::Merged || re_smoke.status == SmokeStatus::Fail)
    }
}

impl Front {
    /// Whether a claim may begin this epic while the front is in force.
    pub(crate) fn may_begin(&self, code: &str) -> bool {
        self.status == FrontStatus::Open
            && self.members.iter().any(|member| member.epic_code == code)
    }

    /// With `force`, a front closes over members that are not merged.
    pub(crate) fn move_to(&mut self, to: FrontStatus, force: bool) -> Result<()> {
        use FrontStatus::{Closed, Draining, Open, Planned};
        let (id, from) = (&self.id, self.status);
        if !matches!(
            (from, to),
            (Planned, Open) | (Open, Draining) | (Planned | Open | Draining, Closed)
        ) {
            let message = format!("front {id} is {from}, and cannot become {to}");
            return Err(Error::conflict("front_status", message));
        }
        let outstanding = self.members.iter().filter(|member| member.is_outstanding());
        let codes: Vec<_> = outstanding.map(|member| member.epic_code.as_str()).collect();
        if to == Closed && from != Planned && !force && !codes.is_empty() {
            let message = format!("not merged, or failing after the merge: {}", codes.join(", "));
            return Err(Error::conflict("not_integrated", message));
        }
        self.status = to;
        Ok(())
    }

    /// Takes an agent's report. It is about the first of its members that is still outstanding,
    /// or else the last. Returns that member's code.
    pub(crate) fn report(&mut self, agent: &str, integration: Integration) -> Result<String> {
        let (id, status) = (&self.id, self.status);
        if !matches!(status, FrontStatus::Open | FrontStatus::Draining) {
            return Err(Error::invalid(format!("front {id} is {status}")));
        }
        let own =
            self.members.iter_mut().filter(|member| member.agent_key.as_deref() == Some(agent));
        let member = own
            .reduce(|earlier, later| if earlier.is_outstanding() { earlier } else { later })
            .ok_or_else(|| Error::invalid(format!("{agent} has claimed no epic of front {id}")))?;
        member.integration = integration;
        Ok(member.epic_code.clone())
    }
}
