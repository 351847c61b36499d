//! A project: its facts, its settings and its counters.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString, VariantNames};

use super::context::Manifest;
use crate::error::{Error, Result, require};

const DEFAULT_CYCLE_BUDGET: u32 = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Project {
    pub id: String,
    pub facts: Facts,
    /// How many failed verdicts and lost leases a slice may have before it is escalated.
    pub cycle_budget: u32,
    /// The oldest client that may register.
    pub min_version: Option<String>,
    /// Whether the project has left dual mode, so that mirrors are refused.
    pub cut_over: bool,
    /// The front that is open or draining.
    pub front: Option<String>,
    pub graph_version: i64,
    pub context_version: i64,
    pub manifest_hash: String,
    /// How many epics were ever added.
    pub epics_added: i64,
    /// The number of the latest event.
    pub last_seq: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Facts {
    pub scaffold_confirmed: bool,
    pub design_source_applies: bool,
    pub design_source_confirmed: bool,
    pub project_kind: Option<String>,
    pub harness_phase: Option<String>,
    pub foundation: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Fact {
    ScaffoldConfirmed,
    DesignSourceApplies,
    #[strum(to_string = "design_source_confirmed", serialize = "design_source")]
    DesignSourceConfirmed,
    ProjectKind,
    HarnessPhase,
    #[strum(to_string = "foundation", serialize = "foundation_done")]
    Foundation,
}

impl Project {
    pub(crate) fn new(id: &str) -> Project {
        Project {
            id: id.to_owned(),
            facts: Facts::default(),
            cycle_budget: DEFAULT_CYCLE_BUDGET,
            min_version: None,
            cut_over: false,
            front: None,
            graph_version: 0,
            context_version: 0,
            manifest_hash: Manifest::empty().manifest_hash,
            epics_added: 0,
            last_seq: 0,
        }
    }

    /// The codes to try, in order, for an epic that comes without one.
    pub fn fresh_codes(&self) -> impl Iterator<Item = String> + use<> {
        (self.epics_added + 1..).map(|number| format!("EP-{number:03}"))
    }

    pub(crate) fn admit(&self, version: &str) -> Result<()> {
        match &self.min_version {
            Some(least) if version_numbers(version) < version_numbers(least) => {
                let message = format!("this project needs a client of version {least} or later");
                Err(Error::conflict("incompatible_version", message).with("min_version", &**least))
            }
            _ => Ok(()),
        }
    }
}

/// The three numbers of a version such as `0.11.0-rc1`.
pub(crate) fn version_numbers(version: &str) -> Option<[u64; 3]> {
    let mut numbers = version.split(['.', '-', '+']).map(|part| part.parse().ok());
    Some([numbers.next()??, numbers.next()??, numbers.next()??])
}

impl Fact {
    pub fn named(name: &str) -> Result<Fact> {
        name.replace('-', "_").parse().map_err(|_| {
            let known = Fact::VARIANTS.join(", ");
            Error::invalid(format!("there is no fact {name:?}; the facts are {known}"))
        })
    }

    /// Whether only a person may state it.
    pub fn is_human(self) -> bool {
        matches!(self, Fact::ScaffoldConfirmed | Fact::DesignSourceConfirmed)
    }
}

impl Facts {
    pub(crate) fn set(&mut self, fact: Fact, value: &Value) -> Result<()> {
        let flag =
            || value.as_bool().ok_or_else(|| Error::invalid(format!("{fact} is true or false")));
        let one_of = |words: &[&str]| {
            let word = value.as_str().unwrap_or_default();
            require!(words.contains(&word), "{fact} is one of {}", words.join(", "));
            Ok(Some(word.to_owned()))
        };
        match fact {
            Fact::ScaffoldConfirmed => self.scaffold_confirmed = flag()?,
            Fact::DesignSourceApplies => self.design_source_applies = flag()?,
            Fact::DesignSourceConfirmed => self.design_source_confirmed = flag()?,
            Fact::ProjectKind => self.project_kind = one_of(&["greenfield", "brownfield"])?,
            Fact::HarnessPhase => {
                self.harness_phase = one_of(&["authoring", "building", "active"])?
            }
            Fact::Foundation => self.foundation = Some(flag()?),
        }
        Ok(())
    }

    pub(crate) fn set_by_agent(&mut self, name: &str, value: &Value, source: &str) -> Result<()> {
        let fact = Fact::named(name)?;
        require!(source == "AGENT", "the source of an agent's fact must be AGENT");
        require!(!fact.is_human(), "only a person states {fact}, with `trycore hub fact`");
        self.set(fact, value)
    }
}
