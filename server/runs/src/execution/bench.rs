//! The worktrees in which jobs are done, and putting them away so that no work is lost.

use std::collections::BTreeSet;
use std::path::Path;

use trycore_base::text;
use trycore_delivery::workspace::{Saved, Workspace, branch};

use super::{Execution, Setback};
use crate::error::{Error, Result};
use crate::run::event::Event;
use crate::run::{Job, Kept, Run, StageName, Task};
use crate::store::blocking;
use crate::{git, output};

pub(super) async fn clear_output(bench: &Workspace) -> Result<()> {
    let folder = bench.folder.clone();
    let cleared = blocking(move || output::clear(&folder)).await?;
    cleared.map_err(|error| Error::file("write in", &bench.folder, error))
}

/// Reads a turn's output with `read`, which says why it is not valid.
pub(super) async fn read_output<T: Send + 'static>(
    bench: &Workspace,
    read: impl FnOnce(&Path) -> Result<T, String> + Send + 'static,
) -> Result<T, Setback> {
    let folder = bench.folder.clone();
    blocking(move || read(&folder)).await?.map_err(Setback::Failed)
}

impl Execution {
    pub(super) fn bench(&self, job: &Job) -> Workspace {
        let name = job.to_string().replace(' ', "-");
        let folder = self.site.worktrees_of(&self.charter.id).join(&name);
        let branch = format!("{}--{name}", self.charter.branch);
        Workspace::new(self.repository().clone(), &self.crew.env, folder, branch)
    }

    pub(super) fn task_bench(&self, task: &Task) -> Workspace {
        self.bench(&Job::Task(task.plan.id.clone()))
    }

    pub(super) async fn open(&self, bench: &Workspace, commit: &str) -> Result<()> {
        bench.open(commit).await?;
        self.site.host.adopt(&self.charter.root, &bench.folder).await
    }

    /// Removes the worktree and its branch. What cannot be removed fails no job.
    pub(super) async fn discard(&self, bench: &Workspace) {
        let both = async {
            bench.close().await?;
            Ok(branch::delete(self.repository(), &self.crew.env, &bench.branch).await?)
        };
        self.mention(both.await).await;
    }

    /// Puts an error that stops nothing in the log.
    pub(super) async fn mention(&self, result: Result<()>) {
        if let Err(error) = result {
            self.record(Event::Noted { text: error.to_string() }).await.ok();
        }
    }

    /// Removes a task's worktree, unless it has work that is nowhere else. `saved` is the result
    /// of saving it, if that was just done.
    pub(super) async fn put_away(&self, task: &Task, saved: Option<Saved>) -> Result<()> {
        let bench = self.task_bench(task);
        let saved = saved_or_save(&bench, saved).await?;
        if saved.stashed {
            let note = format!("its agent left work in `git stash list`, on {}", bench.branch);
            self.keep(task, note, true).await?;
        }
        if !saved.left_out.is_empty() {
            let note = format!("{} is kept in {}", left_out(&saved), bench.folder.display());
            return self.keep(task, note, false).await;
        }
        if !saved.ignored.is_empty() {
            let (paths, shelf) = (text::some_of(&saved.ignored), bench.shelf());
            let note = format!("git ignores {paths}, which is kept in {}", shelf.display());
            self.keep(task, note, false).await?;
            bench.shelve(&saved.ignored)?;
        }
        Ok(bench.close().await?)
    }

    /// As [`Execution::put_away`], for a task that is not delivered. What may be the source that
    /// its checks lacked is kept too, and the branch goes if it has no work.
    pub(super) async fn give_up(&self, task: &Task, saved: Option<Saved>) -> Result<()> {
        let bench = self.task_bench(task);
        let mut saved = saved_or_save(&bench, saved).await?;
        saved.ignored.append(&mut saved.doubtful);
        self.put_away(task, Some(saved)).await?;
        if let Some(own) = self.git.tip(&bench.branch).await?
            && !bench.exists()
            && !git::has_work(&self.git, &self.tip().await?, &own).await?
        {
            self.discard(&bench).await;
        }
        Ok(())
    }

    /// Saves what an earlier attempt left, so that the worktree can be made afresh.
    pub(super) async fn clear_for_retry(&self, task: &Task) -> Result<()> {
        let bench = self.task_bench(task);
        let what = match bench.save().await {
            Ok(None) => return Ok(()),
            Ok(Some(saved)) if saved.left_out.is_empty() => {
                return Ok(bench.shelve(&[saved.ignored, saved.doubtful].concat())?);
            }
            Ok(Some(saved)) => left_out(&saved),
            // What fails twice will always fail, and must not stop every retry.
            Err(error) if task.last_failure == Some(error.to_string()) => {
                "what git could not save".to_owned()
            }
            Err(error) => return Err(error.into()),
        };
        let keepsake = bench.keepsake();
        self.keep(task, format!("{what} is kept in {}", keepsake.display()), true).await?;
        Ok(bench.set_aside(&keepsake)?)
    }

    async fn keep(&self, task: &Task, note: String, lasting: bool) -> Result<()> {
        let (task, kept) = (task.plan.id.clone(), Kept { note, lasting });
        let unless_known = move |run: &Run| match run.task(&task) {
            Some(now) if !now.kept.contains(&kept) => vec![Event::WorkKept { task, kept }],
            _ => Vec::new(),
        };
        self.decide(unless_known).await.map(drop)
    }

    /// Removes what a cancellation or a kill has left of jobs that are over.
    pub(crate) async fn tidy(&self) {
        let tidy = async {
            let run = self.run().await?;
            let branches = git::branches(&self.git, &format!("{}--", self.charter.branch)).await?;
            for task in run.tasks.iter().filter(|task| task.blocker().is_some()) {
                if self.task_bench(task).exists() {
                    self.mention(self.give_up(task, None).await).await;
                }
            }
            for bench in ended_jobs(&run).iter().map(|job| self.bench(job)) {
                if bench.exists() || branches.contains(&bench.branch) {
                    self.discard(&bench).await;
                }
            }
            Ok(())
        };
        tidy.await
            .unwrap_or_else(|error: Error| tracing::warn!("run {}: {error}", self.charter.id));
        tokio::fs::remove_dir(self.site.worktrees_of(&self.charter.id)).await.ok();
    }
}

async fn saved_or_save(bench: &Workspace, saved: Option<Saved>) -> Result<Saved> {
    match saved {
        Some(saved) => Ok(saved),
        None => Ok(bench.save().await?.unwrap_or_default()),
    }
}

fn left_out(saved: &Saved) -> String {
    let paths: Vec<&String> = saved.left_out.iter().map(|left| &left.path).collect();
    format!("the work in {}", text::some_of(&paths))
}

/// The jobs whose worktrees can hold nothing that is wanted.
fn ended_jobs(run: &Run) -> BTreeSet<Job> {
    let delivered = run.tasks.iter().filter(|task| task.is_delivered());
    let mut jobs: BTreeSet<Job> = delivered.map(|task| Job::Task(task.plan.id.clone())).collect();
    // What a person's own session wrote stays for them until their next turn.
    if !run.attended || run.cancelled {
        jobs.extend(StageName::ALL.into_iter().flat_map(|it| [Job::Author(it), Job::Sign(it)]));
        jobs.extend(run.domains().into_iter().map(|it| Job::DomainReport(it.to_owned())));
        jobs.insert(Job::Summary);
    }
    jobs
}
