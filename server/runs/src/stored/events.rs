//! The events of a run's log.

use std::path::PathBuf;

use jiff::Timestamp;
use trycore_base::stored::{Mirror, mirror};

use super::parts::*;
use super::settings::{Config, Ending, Launch};
use super::teams::Team;
use crate::run::{event, notifier};

mirror! {
    #[serde(tag = "event", content = "detail")]
    enum Event = event::Event {
        #[serde(rename = "run.created")]
        Created { charter: Box<Charter>, config: Box<Config>, team: Team },
        #[serde(rename = "run.launched")]
        Launched(launch: Launch),
        #[serde(rename = "run.exited")]
        Exited(ending: Ending),
        #[serde(rename = "run.cancelled")]
        Cancelled {},
        #[serde(rename = "run.revived")]
        Revived {},
        #[serde(rename = "run.attended")]
        Attended { by_host: bool },
        #[serde(rename = "run.reloaded")]
        Reloaded(config: Box<Config>),
        #[serde(rename = "run.moved")]
        Moved { root: PathBuf, worktrees: PathBuf },
        #[serde(rename = "run.note")]
        Noted { text: String },
        #[serde(rename = "team.changed")]
        TeamChanged(team: Team),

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
        QuestionRaised(question: Question),
        #[serde(rename = "question.announced")]
        QuestionsAnnounced { ids: Vec<String> },
        #[serde(rename = "question.answered")]
        QuestionAnswered { id: String, answer: String, by: String },
        #[serde(rename = "question.timeout")]
        QuestionsTimedOut { ids: Vec<String>, waited_ms: u64 },

        #[serde(rename = "build.based")]
        Based { commit: String, follows: Option<String> },
        #[serde(rename = "build.verified")]
        Verified(proof: Proof),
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
        Prepared(handover: Handover),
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
        EpicProposed(proposal: Proposal),
        #[serde(rename = "hub.reported")]
        HubTold { through: u32 },
        #[serde(rename = "hub.closed")]
        SliceClosed(closing: Closing),
        #[serde(rename = "hub.lease-lost")]
        LeaseLost { commit: String, unmerged: Vec<String> },
    };

    enum Kind = notifier::Kind {
        #[serde(rename = "question.raised")]
        QuestionRaised,
        #[serde(rename = "question.timeout")]
        QuestionTimeout,
        #[serde(rename = "gate.requested")]
        GateRequested,
        #[serde(rename = "gate.timeout")]
        GateTimeout,
        #[serde(rename = "stage.done")]
        StageDone,
        #[serde(rename = "run.finished")]
        RunFinished,
        #[serde(rename = "run.failed")]
        RunFailed,
        #[serde(rename = "budget.warned")]
        BudgetWarned,
        #[serde(rename = "status")]
        Status,
        #[serde(rename = "work.finished")]
        WorkFinished,
    };
}
