//! Putting built tasks on the run's branch, through the merge queue.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use parking_lot::Mutex;
use trycore_base::text;
use trycore_delivery::land::{Entry, Fate, Judge, Queue, Target, Trial};

use super::build::Attempt;
use super::checks::{self, Subject};
use super::{Execution, Setback};
use crate::error::{Error, Result};
use crate::run::event::Event;
use crate::run::proof::Proof;
use crate::run::{Block, Check, Run, Task, TaskState};

/// The run's checks, as the queue asks for them.
struct Checks<'a> {
    execution: &'a Execution,
    run: &'a Run,
    /// By report. Only the queue finds out which task is to blame for one.
    failures: Mutex<HashMap<String, Check>>,
    /// A person took a task back while it was being checked.
    withdrawn: AtomicBool,
}

impl Execution {
    /// Merges the built tasks that are next in the plan's order, as one commit each.
    pub(super) async fn merge(&self, run: &Run) -> Result<()> {
        let open = run.tasks.iter().map(AsRef::as_ref).filter(|task: &&Task| task.is_open());
        let tasks: Vec<&Task> = open.take_while(|task| task.state == TaskState::Built).collect();
        let entries: Vec<Entry> = tasks.iter().filter_map(|task| entry(run, task)).collect();
        let checks =
            Checks { execution: self, run, failures: Mutex::default(), withdrawn: false.into() };
        let target = Target::own(&self.charter.branch);
        let queue = Queue::new(&self.git, &target, &checks);
        let outcome = match self.stop.run_until_cancelled(queue.land(&entries)).await {
            Some(outcome) if !checks.withdrawn.load(Ordering::Relaxed) => outcome?,
            _ => return Ok(()),
        };
        let (mut events, mut setbacks) = (Vec::new(), Vec::new());
        for (key, fate) in outcome.fates {
            let Some(task) = run.task(&key) else { continue };
            match fate {
                Fate::Landed { commit } => events.push(Event::TaskDelivered { task: key, commit }),
                Fate::Conflict { paths } => setbacks.push((task, conflict(task, &paths))),
                Fate::Unrelated => {
                    setbacks.push((task, conflict(task, &["their whole history".into()])))
                }
                Fate::Failed { output } => {
                    let failed = checks.failures.lock().get(&output).cloned();
                    self.record_checks(Some(&key), Vec::from_iter(failed)).await?.ok();
                    let why = format!("with the tasks merged before it, {output}");
                    setbacks.push((task, Setback::Failed(why)));
                }
                fate @ (Fate::Held { .. }
                | Fate::Waits { .. }
                | Fate::Unmade { .. }
                | Fate::Stalled) => {
                    let why = outcome.trouble.unwrap_or_else(|| format!("{fate:?}"));
                    return Err(Error::System(format!("task {key} cannot be merged: {why}")));
                }
            }
        }
        // With the deliveries, so that nobody sees them without their findings.
        let proof = self.review_if_due(run, &outcome.commit, !events.is_empty()).await;
        events.extend(proof.clone().ok().flatten().map(Event::Verified));
        let after = self.decide(|_| events).await?;
        for task in tasks {
            if after.task(&task.plan.id).is_some_and(Task::is_delivered) {
                self.discard(&self.task_bench(task)).await;
            }
        }
        for (task, setback) in setbacks {
            self.conclude(task, TaskState::Built, Attempt::ended_by(setback)).await?;
        }
        proof.map(drop)
    }

    /// Verifies the branch as it is about to be reported on. A person may have added to it, or its
    /// last review may have been stopped. Returns whether its proof was current already.
    pub(super) async fn is_proved(&self, run: &Run) -> Result<bool> {
        let tip = self.tip().await?;
        let is_due = run.delivered() > 0 && run.proof.as_ref().is_none_or(|it| it.commit != tip);
        if let Some(proof) = self.review_if_due(run, &tip, is_due).await? {
            self.record(Event::Verified(proof)).await?;
        }
        Ok(!is_due)
    }

    async fn review_if_due(&self, run: &Run, tip: &str, is_due: bool) -> Result<Option<Proof>> {
        match run.base.as_ref().filter(|_| is_due) {
            Some(base) => self.review(run, base, tip).await,
            None => Ok(None),
        }
    }
}

#[async_trait]
impl Judge for Checks<'_> {
    async fn check(&self, trial: &Trial<'_>) -> trycore_base::error::Result<Option<String>> {
        let (execution, task) = (self.execution, trial.codes.last().copied());
        let subject = Subject { commit: trial.commit, base: trial.base, task, origin: None };
        let ran = checks::ran(&execution.verify(self.run, &subject, false).await?);
        if let Some(failed) = ran.iter().find(|check| !check.passed()) {
            self.failures.lock().insert(failed.report(), failed.clone());
            return Ok(Some(failed.report()));
        }
        execution.record_checks(task, ran).await?.ok();
        let now = execution.run().await?;
        let is_built =
            |key: &&str| now.task(key).is_some_and(|task| task.state == TaskState::Built);
        if !trial.codes.iter().all(is_built) {
            self.withdrawn.store(true, Ordering::Relaxed);
            return Err(trycore_base::error::Error::new("a task was taken back"));
        }
        Ok(None)
    }
}

fn entry(run: &Run, task: &Task) -> Option<Entry> {
    let (key, built) = (&task.plan.id, task.built.as_ref()?);
    let by_domain = task.plan.brief.is_empty() && !run.is_staged() && !run.is_quick();
    let goal = run.charter.goal.lines().next().unwrap_or_default();
    let subject = match by_domain {
        true => format!("{}: {goal}", task.plan.domain),
        false => task.plan.title.clone(),
    };
    Some(Entry {
        code: key.clone(),
        commit: built.commit.clone(),
        message: format!("{}\n\n{}", text::line(&subject, 72), built.summary),
        mark: format!("Trycore-Task: {} (attempt {})", run.task_id(key), task.attempts),
        ..Entry::default()
    })
}

fn conflict(task: &Task, paths: &[String]) -> Setback {
    let commit = task.built.as_ref().map_or("", |built| &built.commit);
    let reason = format!(
        "it conflicts with what was merged before it, in {}. Its work is commit {commit:.10}",
        text::some_of(paths)
    );
    Setback::Blocked(Block::Conflict, reason)
}
