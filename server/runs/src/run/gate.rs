//! The measured conditions of a gate, and the signatures that close one.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::proof::Finding;
use super::{Built, Policy, Recommendation, Run, Stage, StageName, StageState};
use crate::text::{self, some_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Condition {
    Checks,
    Questions,
    Budget,
    Status,
    Citations,
    Stories,
    Boundary,
    Findings,
}

/// A condition that does not hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unmet {
    pub condition: Condition,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub by: String,
    pub authority: Authority,
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
pub enum Authority {
    #[strum(to_string = "as a person")]
    Person,
    #[strum(to_string = "under the auto policy")]
    Auto,
    #[strum(to_string = "as an agent, under the agent policy")]
    Agent,
}

/// What a signer made of a stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub signer: String,
    /// None when it left no valid note; `reasons` then says why.
    pub verdict: Option<Opinion>,
    pub reasons: Vec<String>,
    /// By question.
    pub recommendations: BTreeMap<String, Recommendation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Opinion {
    Sign,
    SignWithFixlist,
    Refuse,
}

#[deprecated = "it is called `Opinion`"]
pub type Verdict = Opinion;

impl fmt::Display for Unmet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.condition, self.reason)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (signer, reasons) = (&self.signer, self.reasons.join("; "));
        match self.verdict {
            Some(verdict) => write!(f, "{signer} says {verdict}: {reasons}"),
            None => write!(f, "{signer} left no valid note: {reasons}"),
        }
    }
}

impl Note {
    pub(crate) fn missing(signer: &str, why: String) -> Note {
        let recommendations = BTreeMap::new();
        Note { signer: signer.to_owned(), verdict: None, reasons: vec![why], recommendations }
    }
}

impl Run {
    pub fn unmet(&self, stage: &Stage) -> Vec<Unmet> {
        let unmet = |&condition| Some(Unmet { condition, reason: self.measure(stage, condition)? });
        Condition::VARIANTS.iter().filter_map(unmet).collect()
    }

    /// Why the engine cannot close the gate under its policy. Empty for a `human` gate.
    pub fn held_by(&self, stage: &Stage) -> Vec<String> {
        if stage.policy == Policy::Human {
            return Vec::new();
        }
        let objection = stage.signer_note.iter().filter(|note| note.verdict != Some(Opinion::Sign));
        let unmet = self.unmet(stage).into_iter().map(|unmet| unmet.to_string());
        unmet.chain(objection.map(Note::to_string)).collect()
    }

    fn measure(&self, stage: &Stage, condition: Condition) -> Option<String> {
        // The merge queue judges what a backlog's run has built, and a ceiling only stops turns.
        let is_kept =
            matches!(condition, Condition::Questions | Condition::Status | Condition::Stories);
        if self.is_managed() && stage.name == StageName::Build && !is_kept {
            return None;
        }
        let tasks = if stage.name == StageName::Build { &self.tasks[..] } else { &[] };
        // With no plan, `--optional` is the only way to say that a task need not be delivered.
        let tasks =
            tasks.iter().filter(|t| t.is_delivered() || self.is_staged() || self.is_required(t));
        let delivered = |list: fn(&Built) -> &Vec<String>| {
            tasks.clone().filter_map(|task| task.delivery()).flat_map(list).cloned()
        };
        let (what, culprits): (&str, Vec<String>) = match condition {
            Condition::Checks => {
                let failed = tasks.filter_map(|t| Some((&t.plan.id, t.failed_check.as_ref()?)));
                ("failed", failed.map(|(id, check)| format!("{} of {id}", check.name)).collect())
            }
            Condition::Questions => {
                ("unanswered", self.open_questions().map(|q| q.id.clone()).collect())
            }
            Condition::Budget => {
                return self
                    .overspent(stage.name)
                    .map(|scope| format!("{scope} is over its ceiling"));
            }
            Condition::Status => {
                let StageState::Failed(reason) = &stage.state else { return None };
                return Some(format!("the stage failed: {}", text::line(reason, 200)));
            }
            Condition::Citations => {
                let own = stage.product.iter().flat_map(|product| product.unresolved.clone());
                ("unresolved", own.chain(delivered(|built| &built.unresolved)).collect())
            }
            Condition::Stories => {
                let left = tasks.filter(|task| !task.is_delivered());
                ("not delivered", left.map(|task| task.plan.id.clone()).collect())
            }
            Condition::Findings => {
                let holding =
                    self.findings().iter().filter(|it| it.holds && stage.name == StageName::Build);
                ("found", holding.map(Finding::headline).collect())
            }
            Condition::Boundary => {
                ("changed outside the declared paths", delivered(|built| &built.outside).collect())
            }
        };
        (!culprits.is_empty()).then(|| format!("{} {what}", some_of(&culprits)))
    }
}
