//! A run as its log leaves it. Nothing under this module does any I/O.

pub mod budget;
pub(crate) mod cause;
pub(crate) mod config;
mod describe;
pub mod event;
mod fold;
pub mod gate;
mod hub;
pub mod launch;
mod managed;
pub(crate) mod notifier;
pub mod plan;
pub mod proof;
pub mod report;
mod stage;
pub mod stall;
pub mod step;
mod task;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::Display;
use trycore_agents::{AgentError, ErrorClass, Usage};

pub use cause::Cause;
pub use hub::{Closing, HubReport, Slice};
pub use managed::{Proposal, Session};
pub use stage::{Choice, Policy, Product, Question, Recommendation, Stage, StageName, StageState};
pub use task::{Block, Built, Check, Kept, Task, TaskState, TaskStatus};

use crate::error::{Error, Result};
use crate::topology::Team;
use budget::{Ceiling, Scope, Usd};
use config::{Config, StageSettings};
use launch::{Ending, Launch};
use proof::Proof;
use report::{DomainReport, RunReport};

/// What a run is given at its creation, and keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Charter {
    pub id: String,
    pub goal: String,
    /// The checkout in which it was created.
    pub root: PathBuf,
    pub branch: String,
    /// None when one CLI does everything.
    pub team: Option<String>,
    pub gates: Vec<(StageName, Policy)>,
    /// Outranks the settings, also after they are reloaded.
    pub budget: Option<Usd>,
    pub slice: Option<Slice>,
}

/// Cheap to clone: whatever grows with the number of tasks is shared.
#[derive(Clone, Debug)]
pub struct Run {
    pub charter: Arc<Charter>,
    pub config: Arc<Config>,
    pub team: Arc<Team>,
    pub created_at: Timestamp,
    /// The number of the last event.
    pub seq: u32,
    /// Never empty, and the last is the build.
    pub stages: Vec<Stage>,
    /// In the order of merging: by wave, then as planned.
    pub tasks: Vec<Arc<Task>>,
    pub turns: Vec<Arc<TurnRecord>>,
    pub questions: Vec<Arc<Question>>,
    pub proposals: Vec<Arc<Proposal>>,
    /// The commit on which it builds, once the checks have passed there.
    pub base: Option<String>,
    /// The check that has failed on a base since the run was last launched.
    pub base_failure: Option<Arc<Check>>,
    /// The branch whose later commits a retry builds on.
    pub follows: Option<String>,
    pub proof: Option<Arc<Proof>>,
    /// The last commit that the engine put on the run's branch.
    pub head: Option<String>,
    pub domain_reports: BTreeMap<String, Arc<DomainReport>>,
    pub report: Option<Arc<RunReport>>,
    /// Agents that their provider turned away. They are not asked again until a person says so.
    pub refusals: BTreeMap<String, AgentError>,
    pub cancelled: bool,
    /// A person's own session does the turns, and the engine launches nothing.
    pub attended: bool,
    pub handover: Option<Arc<Handover>>,
    /// Some while it is executing.
    pub launch: Option<Launch>,
    /// The latest launch in which the engine was to do the turns.
    pub last_launch: Option<Launch>,
    pub last_ending: Option<Ending>,
    /// The daemon died while it was detached, and no notice has said so.
    pub orphaned: bool,
    /// The latest attempt to close its slice.
    pub closing: Option<Closing>,
    /// Automatic retries since a stage last succeeded or a person last launched it.
    pub retries: u8,
    /// Whether an escalation of its own may wait at the hub.
    escalated: bool,
    raised: BTreeMap<Scope, Ceiling>,
    /// The ceiling, in dollars, of which each scope was last warned.
    warned: BTreeMap<Scope, f64>,
    /// What the hub has yet to be told, each with the number of the event that it tells of.
    pub(crate) unreported: Vec<(u32, HubReport)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Planned,
    InProgress,
    Completed,
    Failed,
    Cancelled,
}

/// What a turn is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    /// Writes the document of a stage that comes before the build.
    Author(StageName),
    Task(String),
    DomainReport(String),
    Summary,
    Sign(StageName),
}

#[derive(Clone, Debug)]
pub struct TurnRecord {
    pub job: Job,
    /// Of its stage.
    pub attempt: u32,
    pub agent: String,
    /// The CLI's name for its session, once that is open.
    pub session: Option<String>,
    pub failed: bool,
    /// Some if it was the CLI or its provider that failed.
    pub error: Option<ErrorClass>,
    pub usage: Usage,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
}

#[deprecated = "it is called `TurnRecord`"]
pub type Turn = TurnRecord;

/// A turn that is ready for a person's own session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handover {
    pub job: Job,
    pub folder: PathBuf,
    pub prompt: String,
}

impl Job {
    pub fn stage(&self) -> StageName {
        match self {
            Job::Author(stage) | Job::Sign(stage) => *stage,
            Job::Task(_) | Job::DomainReport(_) | Job::Summary => StageName::Build,
        }
    }
}

impl std::fmt::Display for Job {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Job::Author(stage) => write!(f, "{stage}"),
            Job::Task(key) => write!(f, "task {key}"),
            Job::DomainReport(domain) => write!(f, "report {domain}"),
            Job::Summary => f.write_str("summary"),
            Job::Sign(stage) => write!(f, "signer {stage}"),
        }
    }
}

impl Run {
    pub fn id(&self) -> &str {
        &self.charter.id
    }

    pub fn status(&self) -> Status {
        match self.current().map(|stage| &stage.state) {
            _ if self.cancelled => Status::Cancelled,
            None => Status::Completed,
            Some(StageState::Failed(_)) => Status::Failed,
            Some(_) if self.stages[0].attempts == 0 => Status::Planned,
            Some(_) => Status::InProgress,
        }
    }

    /// The first stage that is not done.
    pub fn current(&self) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.state != StageState::Done)
    }

    pub fn stage(&self, name: StageName) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.name == name)
    }

    pub fn settings(&self, stage: StageName) -> StageSettings {
        self.config.stage(stage)
    }

    /// Whether a model planned the tasks, rather than there being one for each domain.
    pub fn is_staged(&self) -> bool {
        self.stages.len() > 1
    }

    /// Whether it is one task for a slice, with no stages and no reports.
    pub fn is_quick(&self) -> bool {
        !self.is_staged() && self.charter.slice.is_some()
    }

    /// The branch that keeps the work of a task until it is delivered.
    pub fn branch_of(&self, task: &Task) -> String {
        format!("{}--task-{}", self.charter.branch, task.plan.id)
    }

    pub fn task(&self, key: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.plan.id == key).map(Arc::as_ref)
    }

    /// A task's id, which is unique among all runs.
    pub fn task_id(&self, key: &str) -> String {
        format!("{}.{key}", self.id())
    }

    /// The task that a person means, by its id or by the part after the run's.
    pub fn find_task(&self, name: &str) -> Result<&Task> {
        let key = name.strip_prefix(&self.task_id("")).unwrap_or(name);
        let ids = self.tasks.iter().map(|task| self.task_id(&task.plan.id));
        self.task(key).ok_or_else(|| Error::unknown("task", name, ids))
    }

    pub fn tasks_of(&self, domain: &str) -> impl Iterator<Item = &Task> {
        self.tasks.iter().map(Arc::as_ref).filter(move |task| task.plan.domain == domain)
    }

    pub fn is_required(&self, task: &Task) -> bool {
        !self.team.domains.iter().any(|d| d.optional && d.name == task.plan.domain)
    }

    /// Unanswered, and still holding something up.
    pub fn open_questions(&self) -> impl Iterator<Item = &Question> {
        let open = |question: &&Question| question.answer.is_none() && !question.lapsed;
        self.questions.iter().map(Arc::as_ref).filter(open)
    }

    /// `trycore WORDS --run ID`.
    pub fn command(&self, words: &str) -> String {
        format!("trycore {words} --run {}", self.id())
    }
}
