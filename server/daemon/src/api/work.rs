//! What `trycore work` asks for, and what it is told.

use serde::{Deserialize, Serialize};
use trycore_base::text;
use trycore_runs::Activity;
use trycore_runs::run::budget::Usd;
use trycore_runs::run::launch::DEFAULT_PARALLEL;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkOrder {
    /// Every epic, if it is empty.
    pub codes: Vec<String>,
    pub agents: u8,
    /// Without these, the ceilings stay as they are.
    pub budget: Option<Usd>,
    pub epic_budget: Option<Usd>,
    pub team: Option<String>,
    pub flow: Flow,
    pub watch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Flow {
    /// One task turn.
    Quick,
    /// The four stages.
    Full,
}

/// A person sends a parked epic back to the workers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Retry {
    pub code: String,
    /// For its agent. It may be empty.
    pub note: String,
}

/// What an order would do: the `--json` of `work --dry-run`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forecast {
    pub branch: String,
    pub agent: String,
    pub workers: u8,
    pub checks: Vec<String>,
    pub review: bool,
    pub budget_usd: f64,
    pub epic_budget_usd: f64,
    pub spent_usd: f64,
    /// Null if the hub does not list its epics.
    pub order: Option<Vec<Pending>>,
}

/// The `--json` of `work` and `work status`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Digest {
    pub state: WorkState,
    pub branch: String,
    pub landed: Vec<String>,
    pub parked: Vec<ParkedEpic>,
    /// Those that nobody has begun, or that were given back.
    pub waiting: Vec<String>,
    /// Those that an agent holds, here or in another clone, or that are about to land.
    pub working: Vec<String>,
    pub spent_usd: f64,
    /// Those of the turns whose CLI reported no cost.
    pub unpriced_tokens: u64,
    pub budget_usd: f64,
    pub epic_budget_usd: f64,
    pub landings: Vec<LandedEpic>,
    pub pending: Vec<Pending>,
    pub proposed: Vec<ProposedEpic>,
    /// None unless work is under way.
    pub workers: Vec<WorkerState>,
    /// What is wrong outside the epics.
    pub trouble: Option<String>,
    /// The command that takes what has landed into the person's branch.
    pub take: Option<String>,
    /// The command that goes on with the same epics, workers, team and flow.
    pub resume: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkState {
    Working,
    /// Nothing more could be done.
    Idle,
    OverBudget,
    Stopped,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LandedEpic {
    pub code: String,
    pub title: String,
    pub diffstat: String,
    pub cost_usd: f64,
    /// The last of its runs.
    pub run: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ParkedEpic {
    pub code: String,
    pub title: String,
    pub kind: String,
    pub reason: String,
    pub command: String,
    /// The last of its runs, if this clone has one.
    pub run: Option<String>,
}

/// An epic that is still to be built.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pending {
    pub code: String,
    pub title: String,
    /// What keeps it from a worker; nothing if it is ready.
    pub waits: Vec<String>,
}

/// An epic that an agent has put in the hub's inbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProposedEpic {
    pub title: String,
    /// The epic that it was building.
    pub from: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerState {
    /// None while it is free.
    pub epic: Option<String>,
    pub run: Option<String>,
    /// Its `job` is the worker's name.
    pub activity: Activity,
}

/// What has happened since the last of these.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bulletin {
    pub news: Vec<String>,
    /// The counts and the spend.
    pub totals: String,
    pub workers: Vec<WorkerState>,
    /// Some in the last: the digest, or why there is none.
    pub end: Option<Result<Digest, String>>,
}

impl WorkOrder {
    /// It leaves out the ceilings, which are kept.
    pub fn command(&self) -> String {
        let flags = [
            (self.agents != DEFAULT_PARALLEL).then(|| format!("--agents {}", self.agents)),
            self.team.as_deref().map(|team| format!("--team {}", text::shell_word(team))),
            (self.flow == Flow::Full).then(|| "--flow full".to_owned()),
        ];
        let codes = self.codes.iter().map(|code| text::shell_word(code));
        let words = ["trycore work".to_owned()].into_iter().chain(codes);
        text::join(words.chain(flags.into_iter().flatten()), " ")
    }
}

impl Digest {
    pub fn exit_code(&self) -> u8 {
        let is_clear = self.parked.is_empty() && self.waiting.is_empty() && self.trouble.is_none();
        match self.state {
            WorkState::Stopped => 130,
            _ if is_clear => 0,
            WorkState::OverBudget => 2,
            WorkState::Working | WorkState::Idle => 4,
        }
    }
}
