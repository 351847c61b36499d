//! A release line and its six gates.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};
use trycore_proto::slice::ReleaseGate;

use super::schema::Time;
use crate::error::{Error, Result, require};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Release {
    pub line: String,
    pub release_status: ReleaseStatus,
    /// The latest verdict on each gate.
    #[schemars(with = "BTreeMap<String, ReleaseVerdict>")]
    pub gates: BTreeMap<ReleaseGate, ReleaseVerdict>,
    pub closed_by: Option<String>,
    /// The epics that closing it released.
    pub epics: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "snake_case")]
pub enum ReleaseStatus {
    InProgress,
    /// The latest verdict on some gate is a failure.
    Failed,
    /// A person closed it.
    Passed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReleaseVerdict {
    pub status: Outcome,
    pub evidence: String,
    pub agent_key: String,
    #[schemars(with = "Time")]
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    #[serde(alias = "PASS")]
    Pass,
    #[serde(alias = "FAIL")]
    Fail,
    #[serde(alias = "NA")]
    Na,
}

impl Release {
    pub(crate) fn new(line: &str) -> Release {
        Release {
            line: line.to_owned(),
            release_status: ReleaseStatus::InProgress,
            gates: BTreeMap::new(),
            closed_by: None,
            epics: Vec::new(),
        }
    }

    pub(crate) fn judge(&mut self, gate: ReleaseGate, verdict: ReleaseVerdict) -> Result<()> {
        require!(self.closed_by.is_none(), "release line {} is closed", self.line);
        require!(
            verdict.status != Outcome::Pass || !verdict.evidence.trim().is_empty(),
            "gate {gate} cannot pass without evidence"
        );
        self.gates.insert(gate, verdict);
        let failed = self.gates.values().any(|verdict| verdict.status == Outcome::Fail);
        self.release_status =
            if failed { ReleaseStatus::Failed } else { ReleaseStatus::InProgress };
        Ok(())
    }

    /// The gates that have failed or have no verdict.
    pub fn open_gates(&self) -> Vec<ReleaseGate> {
        let is_open =
            |gate: &ReleaseGate| self.gates.get(gate).is_none_or(|it| it.status == Outcome::Fail);
        ReleaseGate::VARIANTS.iter().copied().filter(is_open).collect()
    }

    pub(crate) fn close(&mut self, person: &str) -> Result<()> {
        let line = &self.line;
        if self.closed_by.is_some() {
            return Err(Error::conflict(
                "closed",
                format!("release line {line} is already closed"),
            ));
        }
        let open: Vec<&str> = self.open_gates().into_iter().map(Into::into).collect();
        if !open.is_empty() {
            let message = format!("release line {line} has open gates: {}", open.join(", "));
            return Err(Error::conflict("gates_open", message));
        }
        self.release_status = ReleaseStatus::Passed;
        self.closed_by = Some(person.to_owned());
        Ok(())
    }
}
