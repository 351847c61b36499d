//! What the work keeps between daemons: its ceilings, and each epic's runs and failed attempts.
//! The hub has the rest, and the runs' logs have the last word on what was spent.

use std::collections::BTreeMap;

use trycore_proto::backlog::{Entry, Status};
use trycore_runs::run::Run;
use trycore_runs::run::budget::Scope;

use super::parking::Parking;
use crate::api::{Pending, WorkOrder};

const BUDGET_USD: f64 = 50.0;
const EPIC_BUDGET_USD: f64 = 15.0;
/// What a dollar of a ceiling allows a CLI that reports no cost, as in a run's default ceilings.
const TOKENS_FOR_A_DOLLAR: f64 = 1e6;

#[derive(Clone, Debug, PartialEq)]
pub struct Ledger {
    pub budget_usd: f64,
    pub epic_budget_usd: f64,
    /// What its epics had cost before this budget began.
    pub carried_usd: f64,
    pub carried_tokens: u64,
    /// If the last work did all that it could within its budget, the epics that still waited.
    pub left_over: Option<Vec<String>>,
    /// Whether the last work was cut short, by a person or with its daemon.
    pub is_unfinished: bool,
    /// The epics that the last work was limited to.
    pub codes: Vec<String>,
    /// What starts the same work again.
    pub command: String,
    pub trouble: Option<String>,
    pub epics: BTreeMap<String, Epic>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Epic {
    pub title: String,
    /// A digest of what the hub last told of it, a person's note included.
    pub brief: String,
    pub runs: Vec<Spent>,
    /// Whether the last of its runs goes on. If not, the next attempt is a new run.
    pub continues: bool,
    /// A name for each attempt that has failed since a person last acted, so none counts twice.
    pub failures: Vec<String>,
    /// How often the hub had reopened it when it was last taken up.
    pub reopenings: u32,
    /// What it had cost when a person let it go past its ceiling.
    pub forgiven_usd: f64,
    /// Why its last attempt failed.
    pub lesson: Option<String>,
    /// The titles of the epics that its agent has proposed.
    pub proposed: Vec<String>,
    pub is_archived: bool,
    pub landed: Option<String>,
    pub parked: Option<Parking>,
    /// The words with which a person has freed it here, until a worker takes it up.
    pub release: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spent {
    pub run: String,
    pub usd: f64,
    /// Those of the turns whose cost is not known.
    pub tokens: u64,
}

impl Default for Ledger {
    fn default() -> Ledger {
        Ledger {
            budget_usd: BUDGET_USD,
            epic_budget_usd: EPIC_BUDGET_USD,
            carried_usd: 0.0,
            carried_tokens: 0,
            left_over: None,
            is_unfinished: false,
            codes: Vec::new(),
            command: "trycore work".to_owned(),
            trouble: None,
            epics: BTreeMap::new(),
        }
    }
}

impl Ledger {
    /// Makes it the ledger with which `order` begins. A budget belongs to one backlog: the next
    /// begins only when the last work did all that it could, and `pending` has a new epic.
    pub fn open(&mut self, order: &WorkOrder, pending: Option<&[Pending]>) {
        let is_new = |left_over: &Vec<String>| match pending {
            Some(pending) => (pending.iter())
                .any(|it| !left_over.contains(&it.code) && !self.epics.contains_key(&it.code)),
            None => self.epics.values().all(|epic| epic.landed.is_some()),
        };
        if self.left_over.as_ref().is_some_and(is_new) {
            let mut epics = std::mem::take(&mut self.epics);
            epics.retain(|_, epic| epic.landed.is_none());
            let carried_usd = epics.values().map(Epic::spent_usd).sum();
            let carried_tokens = epics.values().map(Epic::unpriced_tokens).sum();
            *self = Ledger { carried_usd, carried_tokens, epics, ..Ledger::default() };
        }
        self.set_ceilings(order);
        (self.codes, self.command) = (order.codes.clone(), order.command());
        (self.is_unfinished, self.left_over, self.trouble) = (true, None, None);
    }

    pub fn set_ceilings(&mut self, order: &WorkOrder) {
        self.budget_usd = order.budget.map_or(self.budget_usd, f64::from);
        self.epic_budget_usd = order.epic_budget.map_or(self.epic_budget_usd, f64::from);
    }

    pub fn covers(&self, code: &str) -> bool {
        self.codes.is_empty() || self.codes.iter().any(|own| own == code)
    }

    pub fn epic(&mut self, code: &str) -> &mut Epic {
        self.epics.entry(code.to_owned()).or_default()
    }

    pub fn spent_usd(&self) -> f64 {
        rounded(self.epics.values().map(Epic::spent_usd).sum::<f64>() - self.carried_usd)
    }

    pub fn unpriced_tokens(&self) -> u64 {
        let all: u64 = self.epics.values().map(Epic::unpriced_tokens).sum();
        all.saturating_sub(self.carried_tokens)
    }

    pub fn left_usd(&self) -> f64 {
        rounded(self.budget_usd - charge(self.spent_usd(), self.unpriced_tokens()))
    }

    pub fn left_for(&self, epic: &Epic) -> f64 {
        rounded(self.epic_budget_usd + epic.forgiven_usd - epic.charged_usd())
    }

    /// Takes the hub's word on how far each of its epics is. Returns those that have just landed.
    pub fn absorb(&mut self, listing: &[Entry]) -> Vec<String> {
        let mut landed = Vec::new();
        for entry in listing {
            let Some(epic) = self.epics.get_mut(&entry.code) else { continue };
            epic.is_archived = entry.status == Status::Archived;
            if entry.landed.is_some() && entry.landed != epic.landed {
                (epic.landed, epic.parked) = (entry.landed.clone(), None);
                landed.push(entry.code.clone());
            }
        }
        landed
    }
}

impl Epic {
    pub fn spent_usd(&self) -> f64 {
        rounded(self.runs.iter().map(|spent| spent.usd).sum())
    }

    pub fn unpriced_tokens(&self) -> u64 {
        self.runs.iter().map(|spent| spent.tokens).sum()
    }

    pub fn charged_usd(&self) -> f64 {
        charge(self.spent_usd(), self.unpriced_tokens())
    }

    pub fn last_run(&self) -> Option<&str> {
        self.runs.last().map(|spent| spent.run.as_str())
    }

    /// Takes in what one of its runs has spent and proposed.
    pub fn note(&mut self, run: &Run) {
        for spent in self.runs.iter_mut().filter(|spent| spent.run == run.id()) {
            let spend = run.spend(Scope::Run);
            (spent.usd, spent.tokens) = (spend.usd, spend.unpriced_tokens);
        }
        for proposal in &run.proposals {
            if !self.proposed.contains(&proposal.title) {
                self.proposed.push(proposal.title.clone());
            }
        }
    }

    /// Returns whether the attempt had not been counted yet.
    pub fn fail(&mut self, attempt: String, why: String) -> bool {
        let is_news = !self.failures.contains(&attempt);
        if is_news {
            self.failures.push(attempt);
            self.lesson = Some(why);
        }
        is_news
    }
}

/// What counts against a ceiling. It is reached by dollars or by tokens, whichever comes first.
pub fn charge(usd: f64, unpriced_tokens: u64) -> f64 {
    usd.max(unpriced_tokens as f64 / TOKENS_FOR_A_DOLLAR)
}

/// To a millionth, so that a sum of prices meets the ceiling that it should. Never negative zero.
pub fn rounded(usd: f64) -> f64 {
    (usd * 1e6).round() / 1e6 + 0.0
}

mod stored {
    use std::collections::BTreeMap;

    use trycore_base::stored::{Document, Mirror, mirror};

    use crate::work::parking;

    mirror! {
        struct Ledger = super::Ledger {
            budget_usd: f64,
            epic_budget_usd: f64,
            carried_usd: f64,
            carried_tokens: u64,
            left_over: Option<Vec<String>>,
            is_unfinished: bool,
            codes: Vec<String>,
            command: String,
            trouble: Option<String>,
            epics: BTreeMap<String, Epic>,
        };

        struct Epic = super::Epic {
            title: String,
            brief: String,
            runs: Vec<Spent>,
            continues: bool,
            failures: Vec<String>,
            reopenings: u32,
            forgiven_usd: f64,
            lesson: Option<String>,
            proposed: Vec<String>,
            is_archived: bool,
            landed: Option<String>,
            parked: Option<Parking>,
            release: Option<String>,
        };

        struct Spent = super::Spent { run: String, usd: f64, tokens: u64, };

        struct Parking = parking::Parking { kind: Kind, reason: String, command: String, };

        #[serde(rename_all = "snake_case")]
        enum Kind = parking::Kind { Question, Gate, Finding, Failure, Ceiling, Review, };
    }

    impl Document for super::Ledger {
        type Stored = Ledger;
    }
}
