//! The turns that only read: a stage's document, the reports, and a signer's note.

use std::path::Path;

use trycore_delivery::workspace::Workspace;

use super::bench::read_output;
use super::build::HOST;
use super::turn::Reply;
use super::{Execution, Setback};
use crate::error::Result;
use crate::output::{self, Asked};
use crate::run::event::{ENGINE, Event};
use crate::run::gate::Note;
use crate::run::report::Prose;
use crate::run::step::Step;
use crate::run::{Handover, Job, Product, Run, StageName};
use crate::topology::Persona;

impl Execution {
    /// Has the first able one of `agents` do `job` in a worktree of its own, and reads its output.
    async fn consult<T: Send + 'static>(
        &self,
        run: &Run,
        job: Job,
        agents: &[&str],
        read: impl FnOnce(&Path, Reply) -> Result<T, String> + Send + 'static,
    ) -> Result<Result<T, Setback>> {
        let bench = self.bench(&job);
        self.open(&bench, &self.starting_point(run).await?).await?;
        let result = match self.perform(&job, agents, &bench, &self.stop).await {
            Ok(reply) => read_output(&bench, move |folder| read(folder, reply)).await,
            Err(setback) => Err(self.excuse(setback)),
        };
        self.discard(&bench).await;
        Ok(result)
    }

    pub(super) async fn author(&self, run: &Run, stage: StageName) -> Result<()> {
        let (job, team) = (Job::Author(stage), run.team.clone());
        if run.attended {
            let bench = self.bench(&job);
            self.open(&bench, &self.starting_point(run).await?).await?;
            return self.hand_to_host(run, job, &bench).await;
        }
        let read = move |folder: &Path, _| output::stage(folder, stage, &team);
        let written = self.consult(run, job, &run.team.agents(), read).await?;
        self.produce(run, stage, written).await
    }

    /// Takes what a person's own session wrote.
    pub(super) async fn collect_stage(&self, run: &Run, stage: StageName) -> Result<()> {
        let (bench, team) = (self.bench(&Job::Author(stage)), run.team.clone());
        let written = read_output(&bench, move |folder| output::stage(folder, stage, &team)).await;
        let is_taken = written.is_ok();
        self.produce(run, stage, written).await?;
        // What does not validate stays for its author to copy, until the next attempt is prepared.
        if is_taken {
            self.discard(&bench).await;
        }
        Ok(())
    }

    async fn produce(
        &self,
        run: &Run,
        stage: StageName,
        written: Result<(Product, Vec<Asked>), Setback>,
    ) -> Result<()> {
        let events = match written {
            Ok((product, asked)) => {
                let produced = Event::StageProduced { stage, product: Some(product) };
                [produced].into_iter().chain(raise(run, asked, stage, None)).collect()
            }
            Err(Setback::Failed(reason) | Setback::Blocked(_, reason)) => {
                vec![Event::StageFailed { stage, reason }]
            }
            Err(Setback::OutOfBudget(_) | Setback::Stopped) => Vec::new(),
        };
        // What was paid for is kept, even if it has used up the budget.
        self.decide(|run| if run.cancelled { Vec::new() } else { events }).await.map(drop)
    }

    pub(super) async fn hand_to_host(&self, run: &Run, job: Job, bench: &Workspace) -> Result<()> {
        let prompt = self.prompt(run, &job, &Persona::default(), bench).await?;
        let started = Event::TurnStarted { job: job.clone(), agent: HOST.to_owned() };
        let prepared = Event::Prepared(Handover { job, folder: bench.folder.clone(), prompt });
        self.decide(|_| vec![started, prepared]).await.map(drop)
    }

    /// What `agent` says in a report; none where there is nobody to ask, or nothing to ask about.
    /// The outer none means that the execution was stopped.
    async fn prose(
        &self,
        run: &Run,
        job: Job,
        agents: &[&str],
    ) -> Result<Option<Result<Option<Prose>, String>>> {
        let usable = agents.iter().any(|agent| !run.refusals.contains_key(*agent));
        if !usable
            || run.attended
            || run.is_quick()
            || run.charter.team.is_none()
            || run.exhausted(StageName::Build).is_some()
        {
            return Ok(Some(Ok(None)));
        }
        let read = |folder: &Path, reply: Reply| output::prose(folder, &reply.text);
        Ok(match self.consult(run, job, agents, read).await? {
            Ok(prose) => Some(Ok(Some(prose))),
            Err(setback) => setback.reason().map(Err),
        })
    }

    pub(super) async fn report_domain(&self, run: &Run, domain: String) -> Result<()> {
        let has_results = run.tasks_of(&domain).any(|task| task.is_delivered());
        let agents =
            run.team.domain(&domain).into_iter().filter(|_| has_results).flat_map(|d| d.agents());
        let agents: Vec<&str> = agents.collect();
        let Some(prose) = self.prose(run, Job::DomainReport(domain.clone()), &agents).await? else {
            return Ok(());
        };
        let to = run.team.orchestrator_of(&domain).unwrap_or(ENGINE).to_owned();
        let step = Step::ReportDomain(domain.clone());
        let report = move |run: &Run| {
            vec![Event::DomainReported { to, report: run.write_domain_report(&domain, prose) }]
        };
        self.complete(step, report).await.map(drop)
    }

    pub(super) async fn consolidate(&self, run: &Run) -> Result<()> {
        let orchestrator = run.team.orchestrator.as_deref().filter(|_| run.delivered() > 0);
        let Some(prose) = self.prose(run, Job::Summary, orchestrator.as_slice()).await? else {
            return Ok(());
        };
        let from = run.team.orchestrator.as_deref().unwrap_or(ENGINE).to_owned();
        let report =
            |run: &Run| vec![Event::Consolidated { from, report: run.write_report(prose) }];
        self.complete(Step::Consolidate, report).await.map(drop)
    }

    pub(super) async fn sign(&self, run: &Run, stage: StageName) -> Result<()> {
        let named = run.settings(stage).signer;
        let signer = named.as_deref().or(run.team.agents().first().copied()).unwrap_or_default();
        let note = if run.attended {
            Note::missing(
                HOST,
                "the run is attended, so review it and use `approve --as-agent`".to_owned(),
            )
        } else {
            let asked = run.clone();
            let read =
                move |folder: &Path, reply: Reply| output::note(folder, &reply.agent, &asked);
            match self
                .consult(run, Job::Sign(stage), &[signer], read)
                .await?
                .map_err(Setback::reason)
            {
                Ok(note) => note,
                // Nobody is there to sign in its place, so the review is tried again.
                Err(Some(why)) if run.is_managed() => {
                    return self.record(Event::StageFailed { stage, reason: why }).await.map(drop);
                }
                Err(Some(why)) => Note::missing(signer, why),
                Err(None) => return Ok(()),
            }
        };
        // The signer's own spend may have changed the step, and its note stands all the same.
        let at_gate = move |run: &Run| run.stage(stage).is_some_and(|s| s.is_at_gate());
        self.decide(move |run| {
            Vec::from_iter(at_gate(run).then_some(Event::GateReviewed { stage, note }))
        })
        .await
        .map(drop)
    }
}

pub(super) fn raise(
    run: &Run,
    asked: Vec<Asked>,
    stage: StageName,
    task: Option<&str>,
) -> Vec<Event> {
    let numbered = asked.into_iter().zip(run.questions.len() + 1..);
    numbered
        .map(|(asked, number)| Event::QuestionRaised(asked.numbered(number, stage, task)))
        .collect()
}
