//! Everything that can happen to a run. The names are what `replay` shows.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use trycore_agents::{AgentError, Opened, Usage};

use super::budget::{Ceiling, Scope};
use super::gate::{Note, Signature};
use super::launch::{Ending, Launch};
use super::plan::PlannedTask;
use super::proof::Proof;
use super::report::{DomainReport, RunReport};
use super::{
    Block, Built, Charter, Check, Closing, Handover, Job, Kept, Product, Proposal, Question,
    StageName,
};
use crate::run::config::Config;
use crate::run::notifier::Kind;
use crate::topology::Team;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// From 1, without gaps.
    pub seq: u32,
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

/// Tasks are named by the part of their id that follows the run's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", content = "detail")]
pub enum Event {
    #[serde(rename = "run.created")]
    Created { charter: Box<Charter>, config: Box<Config>, team: Team },
    #[serde(rename = "run.launched")]
    Launched(Launch),
    #[serde(rename = "run.exited")]
    Exited(Ending),
    #[serde(rename = "run.cancelled")]
    Cancelled {},
    #[serde(rename = "run.revived")]
    Revived {},
    #[serde(rename = "run.attended")]
    Attended { by_host: bool },
    #[serde(rename = "run.reloaded")]
    Reloaded(Box<Config>),
    #[serde(rename = "run.moved")]
    Moved { root: PathBuf, worktrees: PathBuf },
    #[serde(rename = "run.note")]
    Noted { text: String },
    #[serde(rename = "team.changed")]
    TeamChanged(Team),

    #[serde(rename = "stage.started")]
    StageStarted { stage: StageName, attempt: u32 },
    #[serde(rename = "stage.produced")]
    StageProduced { stage: StageName, product: Option<Product> },
    #[serde(rename = "stage.failed")]
    StageFailed { stage: StageName, reason: String },
    #[serde(rename = "stage.reopened")]
    StageReopened { stage: StageName, automatic: bool },
    #[serde(rename = "stage.announced")]
    StageAnnounced { stage: StageName, done: bool },
    #[serde(rename = "input.cut")]
    InputCut { stage: StageName, sentence: String },

    #[serde(rename = "gate.requested")]
    GateRequested { stage: StageName, held_by: Vec<String> },
    #[serde(rename = "gate.reviewed")]
    GateReviewed { stage: StageName, note: Note },
    #[serde(rename = "gate.approved")]
    GateApproved { stage: StageName, signature: Signature },
    #[serde(rename = "gate.rejected")]
    GateRejected { stage: StageName, by: String, note: String },
    #[serde(rename = "gate.timeout")]
    GateTimedOut { stage: StageName, waited_ms: u64 },

    #[serde(rename = "question.raised")]
    QuestionRaised(Question),
    #[serde(rename = "question.announced")]
    QuestionsAnnounced { ids: Vec<String> },
    #[serde(rename = "question.answered")]
    QuestionAnswered { id: String, answer: String, by: String },
    #[serde(rename = "question.timeout")]
    QuestionsTimedOut { ids: Vec<String>, waited_ms: u64 },

    #[serde(rename = "build.based")]
    Based { commit: String, follows: Option<String> },
    #[serde(rename = "build.verified")]
    Verified(Proof),
    #[serde(rename = "check.ran")]
    Checked { task: Option<String>, check: Check },
    #[serde(rename = "task.planned")]
    TasksPlanned { tasks: Vec<PlannedTask> },
    #[serde(rename = "task.assigned")]
    TaskAssigned { task: String, agent: String, why: String, pinned: bool },
    #[serde(rename = "task.ready")]
    TaskReady { task: String },
    #[serde(rename = "task.dispatch")]
    TaskDispatched { task: String, from: String, to: String, title: String },
    #[serde(rename = "task.result")]
    TaskBuilt { task: String, from: String, built: Built },
    #[serde(rename = "task.completed")]
    TaskDelivered { task: String, commit: String },
    #[serde(rename = "task.failed")]
    TaskFailed { task: String, reason: String },
    #[serde(rename = "task.blocked")]
    TaskBlocked { task: String, block: Block, reason: String },
    #[serde(rename = "task.kept")]
    WorkKept { task: String, kept: Kept },
    #[serde(rename = "squad.report")]
    DomainReported { to: String, report: DomainReport },
    #[serde(rename = "global.consolidated-report")]
    Consolidated { from: String, report: RunReport },

    #[serde(rename = "turn.started")]
    TurnStarted { job: Job, agent: String },
    #[serde(rename = "turn.opened")]
    TurnOpened { turn: usize, opened: Opened },
    #[serde(rename = "turn.note")]
    TurnNoted { turn: usize, text: String },
    #[serde(rename = "turn.permission")]
    PermissionDecided { turn: usize, action: String, denied: Option<String> },
    #[serde(rename = "turn.spent")]
    TurnSpent { turn: usize, usage: Usage },
    #[serde(rename = "turn.ended")]
    TurnEnded { turn: usize, usage: Usage, failure: Option<String> },
    #[serde(rename = "turn.prepared")]
    Prepared(Handover),
    #[serde(rename = "agent.refused")]
    AgentRefused { agent: String, error: AgentError },
    #[serde(rename = "quota.waiting")]
    QuotaAwaited { agent: String, until: Timestamp },
    #[serde(rename = "quota.retried")]
    QuotaRetried { agent: String },

    #[serde(rename = "budget.warned")]
    BudgetWarned { scope: Scope, spent_usd: f64, ceiling_usd: f64 },
    #[serde(rename = "budget.raised")]
    BudgetRaised { scope: Scope, ceiling: Ceiling, by: String },

    #[serde(rename = "notify.sent")]
    NotifySent { kind: Kind, exit_code: i32, duration_ms: u64 },
    #[serde(rename = "notify.failed")]
    NotifyFailed { kind: Kind, reason: String, output: String, duration_ms: u64 },
    #[serde(rename = "epic.proposed")]
    EpicProposed(Proposal),
    #[serde(rename = "hub.reported")]
    HubTold { through: u32 },
    #[serde(rename = "hub.closed")]
    SliceClosed(Closing),
    #[serde(rename = "hub.lease-lost")]
    LeaseLost { commit: String, unmerged: Vec<String> },
}

/// One agent's word to another.
#[derive(Clone, Debug, Serialize)]
pub struct Message<'a> {
    pub seq: u32,
    pub at: Timestamp,
    #[serde(rename = "type")]
    pub kind: String,
    pub from: &'a str,
    pub to: &'a str,
    pub task: Option<&'a str>,
    pub domain: Option<&'a str>,
    pub text: &'a str,
}

/// Stands for the sender or the recipient where that is no agent.
pub const ENGINE: &str = "engine";

impl Event {
    pub fn name(&self) -> String {
        serde_json::json!(self)["event"].as_str().unwrap_or_default().to_owned()
    }

    pub fn task(&self) -> Option<&str> {
        match self {
            Event::TaskAssigned { task, .. }
            | Event::TaskReady { task }
            | Event::TaskDispatched { task, .. }
            | Event::TaskBuilt { task, .. }
            | Event::TaskDelivered { task, .. }
            | Event::WorkKept { task, .. }
            | Event::TaskFailed { task, .. }
            | Event::TaskBlocked { task, .. } => Some(task),
            Event::Checked { task, .. } => task.as_deref(),
            _ => None,
        }
    }
}

impl Entry {
    /// The entry as a message, if it is one.
    pub fn message<'a>(&'a self, run: &'a super::Run) -> Option<Message<'a>> {
        let task = self.event.task();
        let mut domain = task.and_then(|key| run.task(key)).map(|task| task.plan.domain.as_str());
        let lead = domain.and_then(|name| run.team.domain(name).ok()).map_or(ENGINE, |d| &d.lead);
        let (from, to, text): (&str, &str, &str) = match &self.event {
            Event::TaskDispatched { from, to, title, .. } => (from, to, title),
            Event::TaskBuilt { from, built, .. } => (from, lead, &built.summary),
            Event::TaskFailed { reason, .. } | Event::TaskBlocked { reason, .. } => {
                (ENGINE, lead, reason)
            }
            Event::DomainReported { to, report } => {
                domain = Some(&report.domain);
                (&report.lead, to, &report.summary)
            }
            Event::Consolidated { from, report } => (from, "person", &report.summary),
            _ => return None,
        };
        let (seq, at, kind) = (self.seq, self.at, self.event.name());
        Some(Message { seq, at, kind, from, to, task, domain, text })
    }
}
