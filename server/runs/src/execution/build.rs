//! A task, from its dispatch until it is built.

use std::sync::Arc;

use trycore_agents::CancellationToken;
use trycore_delivery::workspace::{Saved, Workspace};

use super::bench::read_output;
use super::checks::{self, Subject};
use super::{Execution, Setback};
use crate::error::Result;
use crate::output::{self, Asked, Claim, TaskResult};
use crate::run::event::{ENGINE, Event};
use crate::run::step::Step;
use crate::run::{Block, Built, Job, Proposal, Run, StageName, Task, TaskState};
use crate::{git, text};

/// Who does the turns under the host lock.
pub(super) const HOST: &str = "host";

/// What an attempt at a task came to.
pub(super) struct Attempt {
    built: Result<Built, Setback>,
    asked: Vec<Asked>,
    proposed: Vec<Proposal>,
    /// What its worktree held, if that has been saved.
    saved: Option<Saved>,
}

impl Attempt {
    pub fn ended_by(setback: Setback) -> Attempt {
        Attempt { built: Err(setback), asked: Vec::new(), proposed: Vec::new(), saved: None }
    }
}

impl Execution {
    /// Gives the task to an agent. Returns the run as it then is, or none if the task did not begin.
    pub(super) async fn dispatch(&self, run: &Run, key: &str) -> Result<Option<Arc<Run>>> {
        let Some(task) = run.task(key) else { return Ok(None) };
        let choices = if run.attended { Vec::new() } else { self.crew.choices(run, task) };
        let pick =
            if choices.is_empty() { None } else { self.store.figures().await?.best(&choices) };
        let mut events = self.crew.recheck(run, task);
        if !events
            .iter()
            .any(|event| matches!(event, Event::TaskBlocked { .. } | Event::TaskAssigned { .. }))
        {
            let to = pick.as_ref().map_or(task.agent.as_str(), |(agent, _)| agent).to_owned();
            events.extend(pick.map(|(_, why)| Event::TaskAssigned {
                task: key.to_owned(),
                agent: to.clone(),
                why,
                pinned: false,
            }));
            events.push(Event::TaskDispatched {
                task: key.to_owned(),
                from: run.team.orchestrator_of(&task.plan.domain).unwrap_or(ENGINE).to_owned(),
                to: if run.attended { HOST.to_owned() } else { to },
                title: task.plan.title.clone(),
            });
        }
        let after = self.complete(Step::Start(key.to_owned()), |_| events).await?;
        Ok(after.task(key).is_some_and(|task| task.state == TaskState::Working).then_some(after))
    }

    pub(super) async fn build(&self, run: &Run, key: &str, stop: &CancellationToken) -> Result<()> {
        let Some(task) = run.task(key) else { return Ok(()) };
        let (job, bench) = (Job::Task(key.to_owned()), self.task_bench(task));
        let attempt = match self.set_up(run, task, &bench, stop).await {
            Err(setback) => Attempt::ended_by(setback),
            Ok(()) if run.attended => {
                return self.hand_to_host(&*self.run().await?, job, &bench).await;
            }
            Ok(()) => {
                let members =
                    run.team.domain(&task.plan.domain).into_iter().flat_map(|d| d.agents());
                let agents: Vec<&str> = [task.agent.as_str()].into_iter().chain(members).collect();
                match self.perform(&job, &agents, &bench, stop).await {
                    Ok(reply) => self.assess(run, task, reply.text, stop).await,
                    Err(setback) => Attempt::ended_by(setback),
                }
            }
        };
        self.conclude(task, TaskState::Working, attempt).await
    }

    /// Takes what a person's own session made.
    pub(super) async fn collect_task(&self, run: &Run, key: &str) -> Result<()> {
        let Some(task) = run.task(key) else { return Ok(()) };
        match self.assess(run, task, String::new(), &self.stop).await {
            Attempt { built: Err(Setback::Stopped), .. } => Ok(()),
            attempt => self.conclude(task, TaskState::Working, attempt).await,
        }
    }

    async fn set_up(
        &self,
        run: &Run,
        task: &Task,
        bench: &Workspace,
        stop: &CancellationToken,
    ) -> Result<(), Setback> {
        let (key, settings) = (&task.plan.id, run.config.checks()?);
        let shown = self.show(Job::Task(key.clone()), None, "making its worktree");
        self.clear_for_retry(task).await?;
        let start = self.start_of(run, task, bench).await?;
        self.open(bench, &start).await?;
        settings.install().inspect(|argv| shown.act(&format!("install: {argv}")));
        let installed = stop.run_until_cancelled(bench.install(&settings, &self.inside)).await;
        let checks =
            Vec::from_iter(installed.ok_or(Setback::Stopped)??.as_ref().map(checks::logged));
        // The epic's own work may have broken `install`, and then only a turn can mend it.
        let has_work = !run.turns.is_empty() || self.earlier_work().await?.is_some();
        let may_be_its_own = run.is_quick() && task.failed_check.is_some() && has_work;
        match self.record_checks(Some(key), checks).await? {
            Err(failure) if !may_be_its_own => return Err(Setback::Failed(failure)),
            _ => {}
        }
        Ok(bench.hand_over(&start).await?)
    }

    /// The run's branch with the work of earlier attempts. If that conflicts, it is only in the
    /// history.
    async fn start_of(&self, run: &Run, task: &Task, bench: &Workspace) -> Result<String> {
        let (tip, own) =
            tokio::try_join!(self.tip(), async { Ok(self.git.tip(&bench.branch).await?) })?;
        let is_first = run.tasks.first().is_some_and(|first| first.plan.id == task.plan.id);
        let has_it = run.is_quick() && run.head.is_some();
        let earlier =
            if own.is_none() && is_first && !has_it { self.earlier_work().await? } else { own };
        let Some(earlier) = earlier else { return Ok(tip) };
        if let Ok(joined) = self.join(&earlier, &tip).await? {
            return Ok(joined);
        }
        let (repository, env) = (self.repository(), &self.crew.env);
        let message =
            format!("Begin again on {tip:.10}, since the work in {earlier:.10} conflicts");
        let tree = repository.tree(env, &tip).await?;
        Ok(repository.commit_tree(env, &tree, &[&tip, &earlier], &message).await?)
    }

    async fn assess(
        &self,
        run: &Run,
        task: &Task,
        last_words: String,
        stop: &CancellationToken,
    ) -> Attempt {
        let bench = self.task_bench(task);
        let read = read_output(&bench, move |folder| output::task(folder, &last_words));
        let mut result = match read.await {
            Ok(result) => result,
            Err(setback) => return Attempt::ended_by(setback),
        };
        let asked = std::mem::take(&mut result.questions);
        let proposed = std::mem::take(&mut result.proposed_epics);
        // No later stage of a quick run would heed an answer, so its task waits for it.
        if result.status == Claim::Blocked || (run.is_quick() && !asked.is_empty()) {
            let block = if asked.is_empty() { Block::Declined } else { Block::Question };
            let blocked = Attempt::ended_by(Setback::Blocked(block, result.summary));
            return Attempt { asked, proposed, ..blocked };
        }
        let (built, saved) = match bench.save().await {
            Ok(Some(saved)) => (self.prove(run, task, &saved, result, stop).await, Some(saved)),
            Ok(None) => (Err(Setback::Failed("its worktree is gone".to_owned())), None),
            Err(error) => (Err(error.into()), None),
        };
        Attempt { built, asked, proposed, saved }
    }

    /// The saved work, if all of it can be delivered and it passes on a clean copy.
    async fn prove(
        &self,
        run: &Run,
        task: &Task,
        saved: &Saved,
        TaskResult { summary, unresolved, .. }: TaskResult,
        stop: &CancellationToken,
    ) -> Result<Built, Setback> {
        let (bench, commit) = (self.task_bench(task), saved.commit.clone());
        let faults = saved.left_out.iter().map(ToString::to_string).chain(saved.faults.clone());
        if let Some(faults) = Some(text::join(faults, "\n")).filter(|all| !all.is_empty()) {
            return Err(Setback::Failed(faults));
        }
        let (base, files) = git::change(&self.git, &self.tip().await?, &commit).await?;
        if files.is_empty() {
            let said = Some(&summary).filter(|said| !said.is_empty());
            let said = said.map(|said| format!(". It said: {}", text::line(said, 300)));
            let but = if saved.ignored.is_empty() { "" } else { " but what git ignores" };
            let why = format!("the agent changed nothing{but}{}", said.unwrap_or_default());
            return Err(Setback::Failed(why));
        }
        if let mentions @ [_, ..] = &bench.mentions(&base, &commit).await?[..] {
            return Err(Setback::Failed(format!(
                "the path of its worktree, which no clone will have, is in {}. Use a relative one.",
                text::some_of(mentions)
            )));
        }
        let (key, origin) = (Some(task.plan.id.as_str()), Some(bench.folder.as_path()));
        match self
            .check(run, &Subject { commit: &commit, base: &base, task: key, origin }, stop)
            .await
        {
            Ok(verdict) => verdict.ok_or(Setback::Stopped)?.map_err(Setback::Failed)?,
            // Nothing was measured, so the paid work stands. The merge queue checks it in any case.
            Err(error) => self.mention(Err(error)).await,
        }
        let outside = outside(run, task, &files);
        Ok(Built { base, commit, summary, files, outside, unresolved })
    }

    /// Records an attempt, unless the task has left the state `from` at a person's word.
    pub(super) async fn conclude(
        &self,
        before: &Task,
        from: TaskState,
        attempt: Attempt,
    ) -> Result<()> {
        let Attempt { built, asked, mut proposed, saved } = attempt;
        let built = built.map_err(|setback| self.excuse(setback));
        let put_away = match built {
            Ok(_) => self.put_away(before, saved).await,
            Err(_) => self.give_up(before, saved).await,
        };
        self.mention(put_away).await;
        let (task, attempt) = (before.plan.id.clone(), before.attempts);
        let decide = move |run: &Run| {
            let Some(now) =
                run.task(&task).filter(|now| now.state == from && now.attempts == attempt)
            else {
                return Vec::new();
            };
            let mut events = super::stage::raise(run, asked, StageName::Build, Some(&task));
            let is_new = |it: &Proposal| run.proposals.iter().all(|old| old.title != it.title);
            proposed.retain(|proposal| run.is_managed() && is_new(proposal));
            events.extend(proposed.into_iter().map(Event::EpicProposed));
            let from = if run.attended { HOST.to_owned() } else { now.agent.clone() };
            events.push(match built {
                Ok(built) => Event::TaskBuilt { task, from, built },
                Err(Setback::Failed(reason)) => Event::TaskFailed { task, reason },
                Err(Setback::Blocked(block, reason)) => Event::TaskBlocked { task, block, reason },
                Err(Setback::OutOfBudget(_) | Setback::Stopped) => Event::TaskReady { task },
            });
            events
        };
        self.decide(decide).await.map(drop)
    }
}

/// The files that the task's, the scope's or the slice's paths leave out.
fn outside(run: &Run, task: &Task, files: &[String]) -> Vec<String> {
    let scope =
        run.stage(StageName::What).and_then(|what| what.product.as_ref()).map(|scope| &scope.paths);
    let slice = run.charter.slice.as_ref().map(|slice| &slice.paths);
    let limits = [Some(&task.plan.paths), scope, slice].into_iter().flatten();
    let strays: std::collections::BTreeSet<_> =
        limits.flat_map(|paths| paths.leaves_out(files)).collect();
    strays.into_iter().cloned().collect()
}
