//! Runs as they are shown: the shapes of `--json`, and the pull request that `ship` prints.

mod cost;
mod shipment;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::cost::Cost;
pub use self::shipment::Shipment;
use crate::error::{Error, Result, usage};
use crate::run::budget::Scope;
use crate::run::gate::{Note, Signature, Unmet};
use crate::run::proof::Finding;
use crate::run::report::Counts;
use crate::run::{Policy, Question, Run, Stage, Status, Task, TaskStatus};
use crate::text;

/// A run in a list.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    pub id: String,
    pub status: Status,
    pub outcome: String,
    pub goal: String,
    pub team: Option<String>,
    pub slice: Option<String>,
    pub created_at: Timestamp,
    pub executing: bool,
    /// Whether a question or a gate waits for a person.
    pub waiting: bool,
    pub orphaned: bool,
}

#[derive(Debug, Serialize)]
pub struct RunView<'a> {
    pub id: &'a str,
    pub status: Status,
    pub outcome: String,
    pub status_text: String,
    /// What moves it on.
    pub next_command: Option<String>,
    pub goal: &'a str,
    pub team: Option<&'a str>,
    pub orchestrator: Option<&'a str>,
    pub leads: Vec<Lead<'a>>,
    pub branch: &'a str,
    pub slice: Option<&'a crate::run::Slice>,
    pub created_at: Timestamp,
    pub executing: bool,
    pub attended: bool,
    pub spent_usd: Option<f64>,
    pub ceiling_usd: f64,
    pub stages: Vec<StageView<'a>>,
    pub questions: Vec<&'a Question>,
    pub findings: &'a [Finding],
    pub counts: Counts,
    pub tasks: Vec<TaskView<'a>>,
}

#[derive(Debug, Serialize)]
pub struct Lead<'a> {
    pub domain: &'a str,
    pub lead: &'a str,
}

#[derive(Debug, Serialize)]
pub struct StageView<'a> {
    pub stage: &'static str,
    pub status: String,
    pub attempts: u32,
    pub gate_policy: Policy,
    pub summary: Option<&'a str>,
    /// Those of the conditions that do not hold, while it is at its gate.
    pub unmet: Vec<Unmet>,
    pub signer_note: Option<&'a Note>,
    pub signature: Option<&'a Signature>,
    pub cost_usd: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct TaskView<'a> {
    pub id: String,
    pub domain: &'a str,
    pub agent: &'a str,
    pub status: TaskStatus,
    pub title: &'a str,
    pub summary: Option<&'a str>,
    pub blocker: Option<&'a str>,
    pub wave: usize,
    pub depends_on: &'a [String],
    pub paths: &'a [String],
    pub files: &'a [String],
    /// Its work that is on no branch, and where that is.
    pub kept: Vec<&'a str>,
    pub attempts: u32,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
}

impl Listing {
    pub fn of(run: &Run) -> Listing {
        let at_gate = run.current().is_some_and(Stage::is_at_gate);
        Listing {
            id: run.id().to_owned(),
            status: run.status(),
            outcome: run.outcome(),
            goal: text::line(&run.charter.goal, 200),
            team: run.charter.team.clone(),
            slice: run.charter.slice.as_ref().map(|slice| slice.id.clone()),
            created_at: run.created_at,
            executing: run.launch.is_some(),
            waiting: !run.cancelled && (at_gate || run.open_questions().next().is_some()),
            orphaned: run.orphaned,
        }
    }

    /// Stands in for a run of which only the id can be read.
    pub(crate) fn unreadable(id: String, error: &Error) -> Listing {
        Listing {
            id,
            status: Status::Failed,
            outcome: error.to_string(),
            goal: String::new(),
            team: None,
            slice: None,
            created_at: Timestamp::UNIX_EPOCH,
            executing: false,
            waiting: false,
            orphaned: false,
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.status, Status::Planned | Status::InProgress)
    }
}

/// The run that a person means among `runs`, which are newest first. A name is an id, or an id
/// without its date. With none: the only open run, or else the newest.
pub fn choose<'a>(runs: &'a [Listing], name: Option<&str>) -> Result<&'a str> {
    let undated = |run: &&Listing| run.id.split_once('-').map(|(_, slug)| slug) == name;
    let meant: Vec<&Listing> = match name.map(|name| runs.iter().find(|run| run.id == name)) {
        Some(Some(exact)) => vec![exact],
        Some(None) => runs.iter().filter(undated).collect(),
        None if runs.iter().any(Listing::is_open) => {
            runs.iter().filter(|run| run.is_open()).collect()
        }
        None => runs.iter().take(1).collect(),
    };
    match (&meant[..], name) {
        ([run], _) => Ok(&run.id),
        ([], Some(name)) => Err(Error::unknown("run", name, runs.iter().map(|run| &run.id))),
        ([], None) => {
            Err(usage!("there is no run yet. Begin one with `trycore run new SLUG --goal GOAL`."))
        }
        _ => {
            let ids: Vec<&String> = meant.iter().map(|run| &run.id).collect();
            Err(usage!("name the run, since it could be any of {}.", text::some_of(&ids)))
        }
    }
}

impl RunView<'_> {
    pub fn of(run: &Run) -> RunView<'_> {
        let charter = &run.charter;
        RunView {
            id: run.id(),
            status: run.status(),
            outcome: run.outcome(),
            status_text: run.status_text(),
            next_command: run.situation().1,
            goal: &charter.goal,
            team: charter.team.as_deref(),
            orchestrator: run.team.orchestrator.as_deref(),
            leads: run
                .team
                .domains
                .iter()
                .map(|d| Lead { domain: &d.name, lead: &d.lead })
                .collect(),
            branch: &charter.branch,
            slice: charter.slice.as_ref(),
            created_at: run.created_at,
            executing: run.launch.is_some(),
            attended: run.attended,
            spent_usd: run.spend(Scope::Run).known_usd(),
            ceiling_usd: run.ceiling(Scope::Run).usd,
            stages: run.stages.iter().map(|stage| StageView::of(run, stage)).collect(),
            questions: run.questions.iter().map(AsRef::as_ref).collect(),
            findings: run.findings(),
            counts: run.counts(),
            tasks: run.tasks.iter().map(|task| TaskView::of(run, task)).collect(),
        }
    }
}

impl<'a> StageView<'a> {
    pub fn of(run: &Run, stage: &'a Stage) -> StageView<'a> {
        StageView {
            stage: stage.name.path(),
            status: stage.state.to_string(),
            attempts: stage.attempts,
            gate_policy: stage.policy,
            summary: stage.product.as_ref().map(|product| product.summary.as_str()),
            unmet: if stage.is_at_gate() { run.unmet(stage) } else { Vec::new() },
            signer_note: stage.signer_note.as_ref(),
            signature: stage.signature.as_ref(),
            cost_usd: run.spend(Scope::Stage(stage.name)).known_usd(),
        }
    }
}

impl<'a> TaskView<'a> {
    pub fn of(run: &Run, task: &'a Task) -> TaskView<'a> {
        TaskView {
            id: run.task_id(&task.plan.id),
            domain: &task.plan.domain,
            agent: &task.agent,
            status: task.status(),
            title: &task.plan.title,
            summary: task.built.as_ref().map(|built| built.summary.as_str()),
            blocker: task.blocker(),
            wave: task.wave + 1,
            depends_on: &task.plan.depends_on,
            paths: task.plan.paths.patterns(),
            files: task.delivery().map_or(&[], |built| &built.files),
            kept: task.kept.iter().map(|kept| kept.note.as_str()).collect(),
            attempts: task.attempts,
            started_at: task.started_at,
            ended_at: task.ended_at,
        }
    }
}
