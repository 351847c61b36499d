//! The loop: ask for the next step, take it, and ask again.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::watch;
use tokio::task::{Id, JoinSet};
use tokio::time::{Instant, timeout_at};
use trycore_agents::CancellationToken;

use super::Execution;
use crate::error::{Error, Result};
use crate::notice::Notice;
use crate::run::event::Event;
use crate::run::launch::{Ending, Exit, Mode};
use crate::run::step::{self, Step, Waiting};
use crate::run::{Job, Run, StageName, TaskState};

struct Driver<'a> {
    execution: &'a Arc<Execution>,
    changes: watch::Receiver<()>,
    builders: JoinSet<Result<()>>,
    /// Each builder's task, and what stops it.
    building: HashMap<Id, (String, CancellationToken)>,
    /// The stage in which this launch has worked.
    worked_in: Option<StageName>,
    checkout_is_fit: bool,
    /// The stage whose gate this launch raised.
    raised: Option<StageName>,
    /// What is being waited for, and since when.
    waiting: Option<(Awaited, Instant)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Awaited {
    Answers,
    Gate,
}

impl Execution {
    pub(super) async fn drive(self: &Arc<Self>) -> Result<Ending> {
        if !self.launch.reattached && !matches!(self.launch.mode, Mode::Commit | Mode::Settle) {
            let (crew, failed_tasks) = (self.crew.clone(), self.launch.mode != Mode::Resume);
            self.decide(move |run| crew.reopen(run, failed_tasks, false)).await?;
        }
        let mut driver = Driver {
            execution: self,
            changes: self.store.changes(),
            builders: JoinSet::new(),
            building: HashMap::new(),
            worked_in: None,
            checkout_is_fit: false,
            raised: None,
            waiting: None,
        };
        let ending = driver.run().await;
        self.stop.cancel();
        while driver.builders.join_next().await.is_some() {}
        ending
    }
}

impl Driver<'_> {
    async fn run(&mut self) -> Result<Ending> {
        let execution = self.execution;
        loop {
            self.changes.mark_unchanged();
            let run = execution.run().await?;
            let step = step::next(&run);
            if execution.stop.is_cancelled() && step != Step::Cancelled {
                let resume = format!("Stopped. Go on with `trycore run resume {}`.", run.id());
                return Ok(Exit::Interrupted.saying(resume));
            }
            self.dismiss_builders(&run)?;
            if execution.announce(&run, &step).await? {
                continue;
            }
            if let Some(exit) = self.take(&run, step).await? {
                return Ok(execution.ending(&*execution.run().await?, exit));
            }
        }
    }

    /// Some if the execution ends here.
    async fn take(&mut self, run: &Run, step: Step) -> Result<Option<Exit>> {
        let (execution, mode) = (self.execution, self.execution.launch.mode);
        if self.is_beyond_its_mode(run, &step) {
            return Ok(Some(Exit::Done));
        }
        if !matches!(step, Step::Wait(_)) {
            self.waiting = None;
        }
        if matches!(step, Step::Baseline | Step::Start(_) | Step::Merge(_)) && !self.checkout_is_fit
        {
            execution.check_checkout(run).await?;
            self.checkout_is_fit = true;
        }
        if matches!(step, Step::Author(_) | Step::Start(_) | Step::Merge(_) | Step::Consolidate) {
            self.worked_in = run.current().map(|stage| stage.name);
        }
        match step.clone() {
            Step::Finished => return Ok(Some(Exit::Done)),
            Step::Cancelled | Step::Rejected(..) | Step::OverBudget(_) => {
                return Ok(Some(Exit::Refused));
            }
            Step::Failed(..) if run.retries >= execution.launch.retry_failed => {
                return Ok(Some(Exit::Failed));
            }
            Step::Failed(..) => {
                let crew = execution.crew.clone();
                execution.complete(step, move |run| crew.reopen(run, true, true)).await?;
            }
            Step::Wait(waiting) => return self.wait(run, &waiting).await,
            Step::AwaitHost(_) if mode != Mode::Commit => return Ok(Some(Exit::Done)),
            Step::AwaitHost(turn) => match &turn.job {
                Job::Task(key) => execution.collect_task(run, key).await?,
                job => execution.collect_stage(run, job.stage()).await?,
            },
            Step::Baseline => execution.baseline(run).await?,
            Step::Begin(stage) => {
                if stage == StageName::Build && run.current().is_some_and(|it| it.attempts > 0) {
                    execution.follow_base(run).await?;
                    if execution.stop.is_cancelled() {
                        return Ok(None);
                    }
                }
                let attempt = run.stage(stage).map_or(0, |stage| stage.attempts) + 1;
                execution
                    .complete(step, move |_| vec![Event::StageStarted { stage, attempt }])
                    .await?;
            }
            Step::Author(stage) => execution.author(run, stage).await?,
            Step::Start(key) | Step::Merge(key)
                if self.building.values().any(|(own, _)| *own == key) =>
            {
                self.await_news().await?;
            }
            Step::Start(key) => self.start(run, key).await?,
            Step::Merge(_) => execution.merge(run).await?,
            Step::Busy => self.await_news().await?,
            Step::ReportDomain(domain) => execution.report_domain(run, domain).await?,
            Step::Consolidate if !execution.is_proved(run).await? => {}
            Step::Consolidate => execution.consolidate(run).await?,
            Step::Conclude(failure) => {
                let stage = StageName::Build;
                let event = match failure {
                    Some(reason) => Event::StageFailed { stage, reason },
                    None => Event::StageProduced { stage, product: None },
                };
                execution.complete(step, |_| vec![event]).await?;
            }
            Step::Sign(stage) => execution.sign(run, stage).await?,
            Step::RaiseGate(stage) => {
                let held_by = run.stage(stage).map(|stage| run.held_by(stage)).unwrap_or_default();
                execution
                    .complete(step, move |_| vec![Event::GateRequested { stage, held_by }])
                    .await?;
                self.raised = Some(stage);
            }
            Step::CloseGate(stage, signature) => {
                execution
                    .complete(step, move |_| vec![Event::GateApproved { stage, signature }])
                    .await?;
            }
        }
        Ok(None)
    }

    /// `next` does one stage, and `--commit` begins no other turn.
    fn is_beyond_its_mode(&self, run: &Run, step: &Step) -> bool {
        let begins = matches!(step, Step::Baseline | Step::Begin(_) | Step::OverBudget(_));
        let in_another_stage =
            self.worked_in.is_some_and(|stage| run.current().is_some_and(|now| now.name != stage));
        match self.execution.launch.mode {
            Mode::Next => begins && in_another_stage,
            Mode::Commit => begins || matches!(step, Step::Author(_) | Step::Start(_)),
            Mode::Settle => *step != Step::Finished,
            Mode::Auto | Mode::Resume | Mode::Prepare => false,
        }
    }

    async fn start(&mut self, run: &Run, key: String) -> Result<()> {
        let execution = self.execution.clone();
        let Some(run) = execution.dispatch(run, &key).await? else { return Ok(()) };
        let stop = execution.stop.child_token();
        let builder = (key.clone(), stop.clone());
        let build = async move { execution.build(&run, &key, &stop).await };
        if self.execution.launch.mode == Mode::Prepare {
            return build.await;
        }
        self.building.insert(self.builders.spawn(build).id(), builder);
        Ok(())
    }

    /// Stops the builders whose tasks a person took from them, and forgets those that have ended.
    fn dismiss_builders(&mut self, run: &Run) -> Result<()> {
        for (key, stop) in self.building.values() {
            if run.task(key).is_none_or(|task| task.state != TaskState::Working) {
                stop.cancel();
            }
        }
        while let Some(ended) = self.builders.try_join_next_with_id() {
            self.forget(ended)?;
        }
        Ok(())
    }

    fn forget(&mut self, ended: Result<(Id, Result<()>), tokio::task::JoinError>) -> Result<()> {
        let (id, result) =
            ended.map_err(|panic| Error::System(format!("the engine broke: {panic}")))?;
        self.building.remove(&id);
        result
    }

    async fn await_news(&mut self) -> Result<()> {
        tokio::select! {
            _ = self.changes.changed() => Ok(()),
            () = self.execution.stop.cancelled() => Ok(()),
            Some(ended) = self.builders.join_next_with_id() => self.forget(ended),
        }
    }

    async fn wait(&mut self, run: &Run, waiting: &Waiting) -> Result<Option<Exit>> {
        let (execution, launch) = (self.execution, &self.execution.launch);
        let answers = launch.wait_answers.filter(|_| !waiting.questions.is_empty());
        let (awaited, limit) = match (answers, waiting.gate.and(launch.wait_gates)) {
            (Some(limit), _) => (Awaited::Answers, limit),
            (None, Some(limit)) => (Awaited::Gate, limit),
            (None, None) => return Ok(Some(Exit::Waiting)),
        };
        self.waiting.take_if(|(earlier, _)| *earlier != awaited);
        let (_, since) = *self.waiting.get_or_insert((awaited, Instant::now()));
        if let Ok(woken) = timeout_at(since + limit.duration(), self.await_news()).await {
            return woken.map(|()| None);
        }
        let waited_ms = since.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        let (event, notice) = match awaited {
            Awaited::Answers => {
                let ids = waiting.questions.clone();
                (
                    Event::QuestionsTimedOut { ids, waited_ms },
                    Notice::questions(run, Some(waited_ms)),
                )
            }
            Awaited::Gate => {
                let (stage, saw_it) = (waiting.stage, self.raised == Some(waiting.stage));
                let notice = run
                    .stage(stage)
                    .map(|stage| Notice::gate_timeout(run, stage, waited_ms, saw_it));
                (Event::GateTimedOut { stage, waited_ms }, notice)
            }
        };
        execution.record(event).await?;
        if let Some(notice) = notice {
            execution.notify(run, notice).await;
        }
        Ok(Some(Exit::Waiting))
    }
}
