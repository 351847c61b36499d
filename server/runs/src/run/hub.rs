//! What the hub is told of a run that came from its queue.
//!
//! A verdict is sent only for what the engine measured, and its evidence says exactly what that
//! was. The gates that nobody judged stay open.

use serde::{Deserialize, Serialize};
use trycore_base::paths::Paths;
use trycore_proto::slice::Gate;

use super::event::{ENGINE, Event};
use super::gate::Authority;
use super::launch::Exit;
use super::report::headline;
use super::{Proposal, Run, StageName};
use crate::text;

/// A unit of work from the hub.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slice {
    pub id: String,
    pub epic: String,
    /// Its title, stories and whatever else the hub told of it.
    pub goal: String,
    pub paths: Paths,
    /// The commit at which an earlier holder left it.
    pub checkpoint: Option<String>,
    /// Whether a worker of the backlog holds it. That one speaks to the hub, and closes the slice.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub managed: bool,
}

/// What came of handing a finished run's slice in, as `ops done` does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Closing {
    pub archived: bool,
    /// Whether it landed, or what holds it.
    pub said: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HubReport {
    Progress(String),
    Checkpoint {
        branch: String,
        commit: String,
        summary: String,
    },
    Verdict {
        gate: Gate,
        passed: bool,
        evidence: String,
    },
    Escalation(String),
    /// Takes back the escalations of the run with this id.
    Withdrawal(String),
    /// A person has settled what its parked epic waited for, in these words.
    Resumption(String),
    Proposal(Proposal),
}

/// The reports that `event` calls for. `run` already holds it.
pub(super) fn reports(event: &Event, run: &Run) -> Vec<HubReport> {
    if run.is_managed() {
        return Vec::from_iter(beside_its_worker(event, run));
    }
    let progress = || HubReport::Progress(format!("run {}: {}", run.id(), event.describe(run)));
    let found = match event {
        Event::StageStarted { .. }
        | Event::StageFailed {
            stage: StageName::What | StageName::Design | StageName::Plan, ..
        }
        | Event::QuestionRaised(_)
        | Event::QuestionAnswered { .. }
        | Event::GateRequested { .. }
        | Event::GateRejected { .. }
        | Event::TaskFailed { .. }
        | Event::TaskBlocked { .. }
        | Event::Cancelled {} => [Some(progress()), None],
        Event::GateApproved { stage, .. } => [Some(progress()), approval(*stage, event, run)],
        Event::TaskDelivered { commit, .. } => [Some(checkpoint(run, commit, "")), None],
        Event::StageProduced { stage: StageName::Build, .. }
        | Event::StageFailed { stage: StageName::Build, .. } => [Some(progress()), tests(run)],
        Event::LeaseLost { commit, unmerged } => {
            let left = unmerged.iter().map(|branch| format!(" Unmerged work is on {branch}."));
            [
                Some(checkpoint(
                    run,
                    commit,
                    &format!(" The lease was lost.{}", text::join(left, "")),
                )),
                None,
            ]
        }
        Event::Exited(ending) => {
            let stuck = ending.exit == Exit::Failed
                || (ending.exit == Exit::Waiting && run.open_questions().next().is_some())
                || (ending.exit == Exit::Refused
                    && run.current().is_some_and(|s| run.exhausted(s.name).is_some()));
            let cause = format!("run {}: {}", run.id(), ending.message);
            [stuck.then_some(HubReport::Escalation(cause)), None]
        }
        _ => [None, None],
    };
    let has_moved_on =
        matches!(event, Event::Launched(_) | Event::Cancelled {} | Event::QuestionAnswered { .. });
    let withdrawal =
        (run.escalated && has_moved_on && (run.cancelled || run.open_questions().next().is_none()))
            .then(|| HubReport::Withdrawal(run.id().to_owned()));
    found.into_iter().flatten().chain(withdrawal).collect()
}

/// A backlog's worker tells the hub of the work itself.
fn beside_its_worker(event: &Event, run: &Run) -> Option<HubReport> {
    let settled = match event {
        Event::EpicProposed(proposal) => return Some(HubReport::Proposal(proposal.clone())),
        Event::QuestionAnswered { by, .. }
            if by != ENGINE && run.open_questions().next().is_none() =>
        {
            text::join(run.answers(), "\n")
        }
        Event::GateRejected { by, note, .. } if by != ENGINE => note.clone(),
        Event::GateApproved { signature, .. } if signature.authority == Authority::Person => {
            String::new()
        }
        _ => return None,
    };
    Some(HubReport::Resumption(settled))
}

fn checkpoint(run: &Run, commit: &str, more: &str) -> HubReport {
    let summary = text::sentence(&run.outcome()) + more;
    HubReport::Checkpoint { branch: run.charter.branch.clone(), commit: commit.to_owned(), summary }
}

fn approval(stage: StageName, event: &Event, run: &Run) -> Option<HubReport> {
    let product = run.stage(stage)?.product.as_ref()?;
    let (gate, measured) = match stage {
        StageName::What => {
            let paths = text::some_of(product.paths.patterns());
            (Gate::Dor, format!("the scope validated, with the paths {paths}"))
        }
        StageName::Plan => {
            let tasks = text::count(product.tasks.len(), "task");
            (
                Gate::CoherenceLink,
                format!("the plan of {tasks} validated: known domains, declared paths, no cycle"),
            )
        }
        StageName::Design | StageName::Build => return None,
    };
    let evidence = format!("run {}: {measured}; {}", run.id(), event.describe(run));
    Some(HubReport::Verdict { gate, passed: true, evidence })
}

/// No verdict unless `test` either failed for a task, or passed with all of them merged.
fn tests(run: &Run) -> Option<HubReport> {
    let mut checks = run.tasks.iter().filter_map(|task| Some((task, task.failed_check.as_ref()?)));
    let (passed, evidence) = match checks.find(|(_, check)| check.name == "test") {
        Some((task, check)) => {
            (false, format!("task {}: {}", task.plan.id, headline(&check.to_string())))
        }
        None if run.tasks.iter().all(|task| task.is_delivered()) => {
            let ((commands, head), branch) = (run.passed()?, &run.charter.branch);
            let found = run.findings().iter().map(|it| format!("; found {}", it.headline()));
            let (commands, found) = (commands.join("`, `"), text::join(found, ""));
            (true, format!("`{commands}` passed on {branch} at {head}; {}{found}", run.outcome()))
        }
        None => return None,
    };
    Some(HubReport::Verdict {
        gate: Gate::Tdd,
        passed,
        evidence: format!("run {}: {evidence}", run.id()),
    })
}
