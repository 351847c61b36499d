//! A task, from its dispatch to its merge.

use std::sync::Arc;

use trycore_agents::CancellationToken;

use super::bench::Bench;
use super::{Execution, Setback};
use crate::error::Result;
use crate::output::{self, Asked, Claim};
use crate::run::event::{ENGINE, Event};
use crate::run::step::Step;
use crate::run::{Block, Built, Job, Run, StageName, Task, TaskState};
use crate::text;

/// Who does the turns under the host lock.
pub(super) const HOST: &str = "host";

/// What an attempt came to, and the questions that it raised.
type Outcome = (Result<Built, Setback>, Vec<Asked>);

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
        let job = Job::Task(key.to_owned());
        let bench = self.bench(&job);
        let outcome = match self.set_up(run, task, &bench, stop).await {
            Err(setback) => (Err(setback), Vec::new()),
            Ok(()) if run.attended => return self.hand_to_host(run, job, &bench).await,
            Ok(()) => {
                let members =
                    run.team.domain(&task.plan.domain).into_iter().flat_map(|d| d.agents());
                let agents: Vec<&str> = [task.agent.as_str()].into_iter().chain(members).collect();
                match self.perform(&job, &agents, &bench, stop).await {
                    Ok(reply) => self.assess(run, task, &bench, reply.text, stop).await,
                    Err(setback) => (Err(setback), Vec::new()),
                }
            }
        };
        self.conclude(task, TaskState::Working, &bench, outcome).await
    }

    /// Takes what a person's own session made.
    pub(super) async fn collect_task(&self, run: &Run, key: &str) -> Result<()> {
        let Some(task) = run.task(key) else { return Ok(()) };
        let bench = self.bench(Job::Task(key.to_owned()));
        match self.assess(run, task, &bench, String::new(), &self.stop).await {
            (Err(Setback::Stopped), _) => self.hand_over(run, &bench).await,
            outcome => self.conclude(task, TaskState::Working, &bench, outcome).await,
        }
    }

    /// A later attempt goes on from the earlier one's work, unless that now conflicts.
    async fn set_up(
        &self,
        run: &Run,
        task: &Task,
        bench: &Bench,
        stop: &CancellationToken,
    ) -> Result<(), Setback> {
        self.save(bench).await?;
        let tip = self.tip().await?;
        let earlier = if task.attempts > 1 { self.git.tip(&bench.branch).await? } else { None };
        self.open(bench, earlier.as_ref().unwrap_or(&tip)).await?;
        if earlier.is_some() && !self.git.merge(&bench.folder, &tip).await?.is_empty() {
            self.git.reset(&bench.folder, &tip).await?;
        }
        self.check(run, Some(&task.plan.id), "install", bench, stop).await?;
        Ok(self.hand_over(run, bench).await?)
    }

    async fn assess(
        &self,
        run: &Run,
        task: &Task,
        bench: &Bench,
        last_words: String,
        stop: &CancellationToken,
    ) -> Outcome {
        let result = match bench.read(move |folder| output::task(folder, &last_words)).await {
            Ok(result) => result,
            Err(setback) => return (Err(setback), Vec::new()),
        };
        if result.status == Claim::Blocked {
            let block = if result.questions.is_empty() { Block::Declined } else { Block::Question };
            return (Err(Setback::Blocked(block, result.summary)), result.questions);
        }
        let tested = async {
            self.save(bench).await?;
            let commit = self.git.head(&bench.folder).await?;
            let base = self.git.merge_base(&self.tip().await?, &commit).await?;
            let files = self.git.files_between(&base, &commit).await?;
            if files.is_empty() {
                let said = Some(&result.summary).filter(|said| !said.is_empty());
                let said = said.map(|said| format!(". It said: {}", text::line(said, 300)));
                return Err(Setback::Failed(format!(
                    "the agent changed nothing{}",
                    said.unwrap_or_default()
                )));
            }
            self.check(run, Some(&task.plan.id), "test", bench, stop).await?;
            let outside = outside(run, task, &files);
            Ok(Built {
                base,
                commit,
                summary: result.summary,
                files,
                outside,
                unresolved: result.unresolved,
            })
        };
        (tested.await, result.questions)
    }

    /// Records an outcome, unless the task has left the state `from` at a person's word.
    async fn conclude(
        &self,
        before: &Task,
        from: TaskState,
        bench: &Bench,
        outcome: Outcome,
    ) -> Result<()> {
        let (built, asked) = (outcome.0.map_err(|setback| self.excuse(setback)), outcome.1);
        if built.is_err() {
            self.put_away(bench)
                .await
                .unwrap_or_else(|error| tracing::warn!("run {}: {error}", self.charter.id));
        }
        let (task, attempt) = (before.plan.id.clone(), before.attempts);
        let decide = move |run: &Run| {
            let Some(now) =
                run.task(&task).filter(|now| now.state == from && now.attempts == attempt)
            else {
                return Vec::new();
            };
            let mut events = super::stage::raise(run, asked, StageName::Build, Some(&task));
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

    /// Puts a built task on the run's branch as one commit, which has passed `test` as it stands.
    pub(super) async fn merge(&self, run: &Run, key: &str) -> Result<()> {
        let Some((task, built)) = run.task(key).and_then(|task| Some((task, task.built.as_ref()?)))
        else {
            return Ok(());
        };
        let (bench, tip) = (self.bench(Job::Task(key.to_owned())), self.tip().await?);
        let trailer = format!("Trycore-Task: {} (attempt {})", run.task_id(key), task.attempts);
        // A daemon that died may have moved the branch and not recorded it.
        let mut merged = match run.head.as_ref().or(run.base.as_ref()) {
            Some(known) if *known == tip => None,
            _ => self.git.find_line(&built.base, &tip, &trailer).await?,
        };
        if merged.is_none() {
            let content = match self.catch_up(run, key, built, &bench, &tip).await {
                Ok(content) => content,
                Err(Setback::Stopped) => return Ok(()),
                Err(setback) => {
                    return self
                        .conclude(task, TaskState::Built, &bench, (Err(setback), Vec::new()))
                        .await;
                }
            };
            let is_wanted =
                self.run().await?.task(key).is_some_and(|now| now.state == TaskState::Built);
            if !is_wanted || self.tip().await? != tip {
                return Ok(());
            }
            let message = format!("{}\n\n{}\n\n{trailer}\n", subject(run, task), built.summary);
            let commit = self.git.squash(&content, &tip, &message).await?;
            self.git.set_branch(&self.charter.branch, &commit).await?;
            merged = Some(commit);
        }
        self.discard(&bench).await;
        let delivered = merged.map(|commit| Event::TaskDelivered { task: key.to_owned(), commit });
        self.decide(|_| Vec::from_iter(delivered)).await.map(drop)
    }

    /// The commit that has both the task's work and all that was merged since it began.
    async fn catch_up(
        &self,
        run: &Run,
        key: &str,
        built: &Built,
        bench: &Bench,
        tip: &str,
    ) -> Result<String, Setback> {
        if built.base == tip {
            return Ok(built.commit.clone());
        }
        let check = async |name| self.check(run, Some(key), name, bench, &self.stop).await;
        if bench.exists().await {
            self.git.reset(&bench.folder, &built.commit).await?;
        } else {
            self.open(bench, &built.commit).await?;
        }
        let conflicts = self.git.merge(&bench.folder, tip).await?;
        if !conflicts.is_empty() {
            let (files, commit) = (text::some_of(&conflicts), &built.commit);
            let reason = format!(
                "it conflicts with what was merged before it, in {files}. Its work is commit {commit:.10}"
            );
            return Err(Setback::Blocked(Block::Conflict, reason));
        }
        let mut tested = check("test").await;
        if matches!(tested, Err(Setback::Failed(_))) && run.config.command("install").is_some() {
            // The other tasks may have added dependencies.
            check("install").await?;
            tested = check("test").await;
        }
        match tested {
            Err(Setback::Failed(why)) => {
                Err(Setback::Failed(format!("with the tasks merged before it, {why}")))
            }
            Err(setback) => Err(setback),
            Ok(()) => Ok(self.git.head(&bench.folder).await?),
        }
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

fn subject(run: &Run, task: &Task) -> String {
    let by_domain = task.plan.brief.is_empty() && !run.is_staged();
    let subject = if by_domain {
        format!("{}: {}", task.plan.domain, run.charter.goal)
    } else {
        task.plan.title.clone()
    };
    text::line(&subject, 72)
}
