//! The one function that decides what a run does next. Execution, status and notices all ask it.

use std::sync::Arc;

use super::event::ENGINE;
use super::gate::{Authority, Condition, Opinion, Signature};
use super::launch::DEFAULT_PARALLEL;
use super::{Block, Handover, Policy, Run, Stage, StageName, StageState, Task, TaskState};

/// Built tasks keep their worktrees until they merge, so a slow one may hold up only so many.
const UNMERGED_FOR_EACH_SLOT: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Finished,
    Cancelled,
    Failed(StageName, String),
    Rejected(StageName, String),
    OverBudget(String),
    /// A person's own session has the turn.
    AwaitHost(Arc<Handover>),
    Wait(Waiting),
    /// See that `test` passes before anything is built.
    Baseline,
    Begin(StageName),
    Author(StageName),
    Start(String),
    Merge(String),
    /// Tasks are working, and nothing else can be done until one ends.
    Busy,
    ReportDomain(String),
    Consolidate,
    /// End the build, with the reason if it failed.
    Conclude(Option<String>),
    Sign(StageName),
    RaiseGate(StageName),
    CloseGate(StageName, Signature),
}

/// What waits for a person: questions, a gate, or both.
#[derive(Clone, Debug, PartialEq)]
pub struct Waiting {
    pub stage: StageName,
    pub questions: Vec<String>,
    pub gate: Option<Policy>,
    /// The gate will close by itself when the questions are answered.
    pub answers_suffice: bool,
}

pub fn next(run: &Run) -> Step {
    if run.cancelled {
        return Step::Cancelled;
    }
    let Some(stage) = run.current() else { return Step::Finished };
    if let Some(handover) = &run.handover {
        return Step::AwaitHost(handover.clone());
    }
    let (name, builds) = (stage.name, stage.name == StageName::Build);
    match &stage.state {
        StageState::Pending if builds && run.base.is_none() => Step::Baseline,
        StageState::Pending if builds => Step::Begin(name),
        StageState::Pending => if_affordable(run, name, Step::Begin(name)),
        StageState::Working if builds => build(run),
        StageState::Working => if_affordable(run, name, Step::Author(name)),
        StageState::Produced | StageState::AtGate => gate(run, stage),
        StageState::Failed(reason) => Step::Failed(name, reason.clone()),
        StageState::Rejected => {
            Step::Rejected(name, stage.rejections.last().cloned().unwrap_or_default())
        }
        StageState::Done => Step::Finished,
    }
}

/// A person's own session is not metered.
fn if_affordable(run: &Run, stage: StageName, step: Step) -> Step {
    run.exhausted(stage).filter(|_| !run.attended).map_or(step, Step::OverBudget)
}

/// How many tasks may work at once.
pub(crate) fn slots(run: &Run) -> usize {
    let parallel = run.launch.as_ref().map_or(DEFAULT_PARALLEL, |launch| launch.parallel);
    if run.attended { 1 } else { parallel.into() }
}

fn build(run: &Run) -> Step {
    let open = run.tasks.iter().map(Arc::as_ref).filter(|task| task.is_open());
    let Some(first) = open.clone().next() else { return wind_up(run) };
    if first.state == TaskState::Built {
        return Step::Merge(first.plan.id.clone());
    }
    let in_state = |state: TaskState| open.clone().filter(move |task| task.state == state);
    let (working, built) =
        (in_state(TaskState::Working).count(), in_state(TaskState::Built).count());
    let has_room = working < slots(run) && built < slots(run) * UNMERGED_FOR_EACH_SLOT;
    let ready = in_state(TaskState::Ready).next().filter(|task| task.wave == first.wave);
    let start =
        |task: &Task| if_affordable(run, StageName::Build, Step::Start(task.plan.id.clone()));
    match ready.filter(|_| has_room || working == 0).map(start) {
        Some(Step::OverBudget(_)) if working > 0 => Step::Busy,
        Some(step) => step,
        None => Step::Busy,
    }
}

/// No task can go on by itself.
fn wind_up(run: &Run) -> Step {
    let questions = open_questions(run);
    if !questions.is_empty() && run.tasks.iter().any(|task| task.is_blocked_by(Block::Question)) {
        return Step::Wait(Waiting {
            stage: StageName::Build,
            questions,
            gate: None,
            answers_suffice: false,
        });
    }
    let mut domains = run.tasks.iter().map(|task| &task.plan.domain);
    if let Some(domain) = domains.find(|domain| !run.domain_reports.contains_key(*domain)) {
        return Step::ReportDomain(domain.clone());
    }
    if run.report.is_none() {
        return Step::Consolidate;
    }
    let unfinished = run.tasks.iter().any(|task| !task.is_delivered() && run.is_required(task));
    Step::Conclude((unfinished || run.delivered() == 0).then(|| run.outcome()))
}

fn gate(run: &Run, stage: &Stage) -> Step {
    let unmet = run.unmet(stage);
    let only_questions = unmet.iter().all(|unmet| unmet.condition == Condition::Questions);
    let signer = match (stage.policy, &stage.signer_note) {
        (Policy::Auto, _) => Some((ENGINE, Authority::Auto)),
        // The signer reads before the questions go out, since it may recommend answers.
        (Policy::Agent, None) if only_questions => return Step::Sign(stage.name),
        (Policy::Agent, Some(note)) if note.verdict == Some(Opinion::Sign) => {
            Some((note.signer.as_str(), Authority::Agent))
        }
        _ => None,
    };
    match signer {
        Some((by, authority)) if unmet.is_empty() => {
            Step::CloseGate(stage.name, Signature { by: by.to_owned(), authority, note: None })
        }
        _ if stage.state == StageState::Produced => Step::RaiseGate(stage.name),
        _ => Step::Wait(Waiting {
            stage: stage.name,
            questions: open_questions(run),
            gate: Some(stage.policy),
            answers_suffice: signer.is_some() && only_questions,
        }),
    }
}

fn open_questions(run: &Run) -> Vec<String> {
    run.open_questions().map(|question| question.id.clone()).collect()
}
