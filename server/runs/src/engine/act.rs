//! What a person may decide about a run, and the events that each decision becomes.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use crate::crew::Crew;
use crate::error::{Error, Result, refused, usage};
use crate::run::budget::{Scope, Usd, dollars};
use crate::run::config::Config;
use crate::run::event::Event;
use crate::run::gate::{Authority, Signature};
use crate::run::plan::PlannedTask;
use crate::run::{Block, Policy, Run, Stage, StageName, StageState, Status, Task};
use crate::text;

const MAX_TEXT_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Act {
    /// `text` is an option's letter, or the answer in words.
    Answer {
        question: String,
        text: String,
    },
    /// With a `stage`, only if that is the one at its gate.
    Approve {
        stage: Option<StageName>,
        as_agent: bool,
        note: Option<String>,
    },
    /// A rejected build gets one more task, in `domain`, to meet the note.
    Reject {
        stage: Option<StageName>,
        note: String,
        domain: Option<String>,
    },
    /// Sets the ceiling of the run, of a stage, or with `turn` of each of a stage's turns.
    Raise {
        stage: Option<StageName>,
        turn: bool,
        usd: Option<Usd>,
        tokens: Option<NonZeroU64>,
    },
    Cancel,
    /// With no task: all that are failed or blocked, or else the failed stage.
    Retry {
        task: Option<String>,
    },
    CancelTask {
        task: String,
    },
    Reassign {
        task: String,
        agent: String,
    },
    Attend {
        by_host: bool,
    },
    Reload(Box<Config>),
}

impl Act {
    pub(crate) fn decide(self, run: &Run, by: &str, crew: &Crew) -> Result<Vec<Event>> {
        let (id, by) = (run.id(), by.to_owned());
        match self {
            Act::Cancel if run.cancelled => Ok(Vec::new()),
            _ if run.cancelled => Err(cancelled(run)),
            Act::Cancel if run.status() == Status::Completed => {
                Err(refused!("run {id} is completed."))
            }
            Act::Cancel => Ok(vec![Event::Cancelled {}]),
            Act::Answer { question, text } => {
                answer(run, &question, words("an answer", &text)?, by)
            }
            Act::Approve { stage, as_agent, note } => {
                let authority = if as_agent { Authority::Agent } else { Authority::Person };
                approve(run, at_gate(run, stage)?, Signature { by, authority, note })
            }
            Act::Reject { stage, note, domain } => {
                reject(run, at_gate(run, stage)?, words("a note", &note)?, domain, by)
            }
            Act::Raise { stage, turn, usd, tokens } => {
                let scope = scope(run, stage, turn)?;
                let (old, ceiling) = (run.ceiling(scope), run.ceiling(scope).with(usd, tokens));
                if ceiling == old || ceiling.usd < old.usd || ceiling.tokens < old.tokens {
                    let (usd, tokens) = (dollars(old.usd), old.tokens);
                    return Err(usage!(
                        "{scope} may already spend {usd} and {tokens} tokens. Give the new, higher ceiling."
                    ));
                }
                Ok(vec![Event::BudgetRaised { scope, ceiling, by }])
            }
            Act::Retry { task } => retry(run, task.as_deref(), crew),
            Act::CancelTask { task } => {
                let task = unfinished(run, &task)?.plan.id.clone();
                Ok(vec![Event::TaskBlocked {
                    task,
                    block: Block::Cancelled,
                    reason: format!("cancelled by {by}"),
                }])
            }
            Act::Reassign { task, agent } => {
                let task = unfinished(run, &task)?.plan.id.clone();
                crew.roster.topology.agent(&agent)?;
                let why = format!("reassigned by {by}");
                let assigned = Event::TaskAssigned { task: task.clone(), agent, why, pinned: true };
                Ok(with_build_open(run, vec![assigned, Event::TaskReady { task }]))
            }
            Act::Attend { .. } | Act::Reload(_) if run.launch.is_some() => {
                Err(refused!("run {id} is executing. Stop it first, with `trycore run stop {id}`."))
            }
            Act::Attend { by_host } => Ok(vec![Event::Attended { by_host }]),
            Act::Reload(config) => Ok(vec![Event::Reloaded(config)]),
        }
    }
}

pub(super) fn cancelled(run: &Run) -> Error {
    refused!("run {0} is cancelled. Only `trycore run resume {0} --force` revives it.", run.id())
}

pub(super) fn words(noun: &str, text: &str) -> Result<String> {
    match text.trim() {
        "" => Err(usage!("{noun} cannot be empty.")),
        text if text.len() > MAX_TEXT_BYTES => {
            Err(usage!("{noun} is over the limit of {} KB.", MAX_TEXT_BYTES >> 10))
        }
        text => Ok(text.to_owned()),
    }
}

fn answer(run: &Run, id: &str, text: String, by: String) -> Result<Vec<Event>> {
    let question = run.questions.iter().find(|question| question.id.eq_ignore_ascii_case(id));
    let question = question
        .ok_or_else(|| Error::unknown("question", id, run.questions.iter().map(|q| &q.id)))?;
    let id = question.id.clone();
    if let Some(earlier) = &question.answer {
        return Err(refused!("{id} is already answered: {earlier}"));
    }
    let answer = match text
        .parse()
        .ok()
        .filter(char::is_ascii_alphabetic)
        .map(|letter| question.option(letter))
    {
        Some(Some(choice)) => format!("{}) {}", choice.letter, choice.text),
        Some(None) => {
            let letters = text::join(question.options.iter().map(|choice| choice.letter), ", ");
            return Err(usage!(
                "{id} has no option {text}. Give one of {letters}, or the answer in words."
            ));
        }
        None => text,
    };
    let was_last = run.open_questions().all(|other| other.id == id || other.task != question.task);
    let held = question.task.as_deref().and_then(|key| run.task(key));
    let freed =
        held.filter(|task| was_last && !question.lapsed && task.is_blocked_by(Block::Question));
    let ready = freed.map(|task| Event::TaskReady { task: task.plan.id.clone() });
    Ok([Event::QuestionAnswered { id, answer, by }].into_iter().chain(ready).collect())
}

/// A failed build counts: a person may take the part of it that was delivered.
fn at_gate(run: &Run, expected: Option<StageName>) -> Result<&Stage> {
    let failed_build = |stage: &Stage| {
        stage.name == StageName::Build && matches!(stage.state, StageState::Failed(_))
    };
    let stage = run.current().filter(|stage| stage.is_at_gate() || failed_build(stage));
    stage.filter(|stage| expected.is_none_or(|name| name == stage.name)).ok_or_else(|| {
        let gate = expected.map_or("no gate".to_owned(), |name| format!("no {name} gate"));
        refused!("{gate} waits in run {}. {}", run.id(), text::sentence(&run.situation().0))
    })
}

fn approve(run: &Run, stage: &Stage, signature: Signature) -> Result<Vec<Event>> {
    if matches!(stage.state, StageState::Failed(_)) && run.delivered() == 0 {
        return Err(refused!(
            "run {0} has delivered nothing to approve. Use `trycore run retry {0}`, or cancel it.",
            run.id()
        ));
    }
    if signature.authority == Authority::Agent {
        let (name, policy) = (stage.name, stage.policy);
        if policy != Policy::Agent {
            return Err(refused!(
                "the {name} gate's policy is `{policy}`, so an agent cannot sign it."
            ));
        }
        let holds = run.held_by(stage);
        if !holds.is_empty() {
            return Err(refused!(
                "only a person can sign the {name} gate. It is held by {}.",
                text::join(holds, "; ")
            ));
        }
    }
    Ok(vec![Event::GateApproved { stage: stage.name, signature }])
}

fn reject(
    run: &Run,
    stage: &Stage,
    note: String,
    domain: Option<String>,
    by: String,
) -> Result<Vec<Event>> {
    let mut events = vec![Event::GateRejected { stage: stage.name, by, note: note.clone() }];
    let Some(first) = run.tasks.iter().find(|task| task.is_delivered()) else { return Ok(events) };
    if run.is_quick() {
        events.push(Event::TaskReady { task: first.plan.id.clone() });
        return Ok(events);
    }
    let domain = run.team.domain(domain.as_ref().unwrap_or(&first.plan.domain))?.name.clone();
    let scope = run.stage(StageName::What).and_then(|what| what.product.as_ref());
    let id = (1..).map(|number| format!("rework-{number}")).find(|id| run.task(id).is_none());
    let rework = PlannedTask {
        id: id.unwrap_or_default(),
        title: format!("Rework: {}", text::line(&note, 60)),
        brief:
            "The other tasks are merged in your worktree. Change them as the person's note asks."
                .to_owned(),
        domain,
        agent: None,
        paths: scope.map(|scope| scope.paths.clone()).unwrap_or_default(),
        depends_on: Vec::new(),
    };
    events.push(Event::TasksPlanned { tasks: vec![rework] });
    Ok(events)
}

fn scope(run: &Run, stage: Option<StageName>, turn: bool) -> Result<Scope> {
    if let Some(name) = stage.filter(|name| run.stage(*name).is_none()) {
        return Err(usage!("run {} has no stage {name}: it only builds.", run.id()));
    }
    let current = run.current().map_or(StageName::Build, |stage| stage.name);
    Ok(if turn {
        Scope::Turn(stage.unwrap_or(current))
    } else {
        stage.map_or(Scope::Run, Scope::Stage)
    })
}

fn retry(run: &Run, name: Option<&str>, crew: &Crew) -> Result<Vec<Event>> {
    if let Some(Stage { name: stage, state: StageState::Failed(_), .. }) = run.current()
        && run.tasks.is_empty()
        && name.is_none()
    {
        return Ok(vec![Event::StageReopened { stage: *stage, automatic: false }]);
    }
    let named = name.map(|name| run.find_task(name)).transpose()?;
    let chosen = |task: &&Task| named.is_none_or(|named| named.plan.id == task.plan.id);
    let stuck = run.tasks.iter().map(AsRef::as_ref).filter(|task| task.blocker().is_some());
    let events: Vec<Event> =
        stuck.filter(chosen).flat_map(|task| crew.recheck(run, task)).collect();
    match named {
        Some(task) if events.is_empty() => Err(refused!(
            "task {} is {}, and only a failed or blocked one is retried.",
            task.plan.id,
            task.status()
        )),
        None if events.is_empty() => {
            Err(refused!("nothing in run {} is failed or blocked.", run.id()))
        }
        _ => Ok(with_build_open(run, events)),
    }
}

fn unfinished<'a>(run: &'a Run, name: &str) -> Result<&'a Task> {
    let task = run.find_task(name)?;
    if task.is_delivered() {
        Err(refused!("task {name} is completed, and merged."))
    } else {
        Ok(task)
    }
}

/// A task that is ready again takes the build back from its end.
fn with_build_open(run: &Run, mut events: Vec<Event>) -> Vec<Event> {
    let stage = StageName::Build;
    let has_ended =
        |build: &Stage| !matches!(build.state, StageState::Pending | StageState::Working);
    if run.stage(stage).is_some_and(has_ended)
        && events.iter().any(|e| matches!(e, Event::TaskReady { .. }))
    {
        events.push(Event::StageReopened { stage, automatic: false });
    }
    events
}
