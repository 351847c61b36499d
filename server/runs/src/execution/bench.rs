//! The worktrees in which jobs are done, and the checks that run in them.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use tokio::fs;
use trycore_agents::CancellationToken;
use trycore_base::process::Command;

use super::{Execution, Setback};
use crate::error::{Error, Result, refused};
use crate::run::config::CONFIG_FILE;
use crate::run::event::Event;
use crate::run::step::Step;
use crate::run::{Check, Job, Run, StageName};
use crate::store::blocking;
use crate::{output, text};

/// A worktree and its branch.
pub(super) struct Bench {
    pub folder: PathBuf,
    pub branch: String,
    /// Exists while the worktree may hold work that is not committed. It lists what `install`
    /// left, which is not the agent's.
    unsaved: PathBuf,
}

fn absent_is_fine(error: io::Error) -> io::Result<()> {
    if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) }
}

impl Bench {
    pub async fn exists(&self) -> bool {
        fs::try_exists(self.folder.join(".git")).await.unwrap_or(false)
    }

    pub async fn clear_output(&self) -> Result<()> {
        let folder = self.folder.clone();
        blocking(move || output::clear(&folder))
            .await?
            .map_err(|e| Error::file("write in", &self.folder, e))
    }

    /// Reads a turn's output with `read`, which says why it is not valid.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&std::path::Path) -> Result<T, String> + Send + 'static,
    ) -> Result<T, Setback> {
        let folder = self.folder.clone();
        blocking(move || read(&folder)).await?.map_err(Setback::Failed)
    }
}

impl Execution {
    pub(super) fn bench(&self, name: impl ToString) -> Bench {
        let name = name.to_string().replace(' ', "-");
        let folder = self.site.worktrees_dir.join(&self.charter.id).join(&name);
        let branch = format!("{}--{name}", self.charter.branch);
        Bench { unsaved: folder.with_extension("unsaved"), folder, branch }
    }

    pub(super) async fn open(&self, bench: &Bench, commit: &str) -> Result<()> {
        if fs::try_exists(&bench.folder).await.unwrap_or(false) {
            self.close(bench).await?;
        }
        self.git.add_worktree(&bench.folder, &bench.branch, commit).await?;
        self.site.host.adopt(&self.charter.root, &bench.folder).await
    }

    /// Removes the worktree, and keeps its branch.
    pub(super) async fn close(&self, bench: &Bench) -> Result<()> {
        let remove = async {
            fs::remove_file(&bench.unsaved).await.or_else(absent_is_fine)?;
            fs::remove_dir_all(&bench.folder).await.or_else(absent_is_fine)
        };
        remove.await.map_err(|error| Error::file("remove", &bench.folder, error))?;
        // Git knows nothing of a worktree whose creation was cut short.
        self.git.forget_worktree(&bench.folder).await.ok();
        Ok(())
    }

    /// Removes the worktree and its branch. What cannot be removed fails no job.
    pub(super) async fn discard(&self, bench: &Bench) {
        let both =
            async { self.close(bench).await.and(self.git.delete_branch(&bench.branch).await) };
        both.await.unwrap_or_else(|error| tracing::warn!("run {}: {error}", self.charter.id));
    }

    /// From now on, whatever changes in the worktree is an agent's work.
    pub(super) async fn hand_over(&self, run: &Run, bench: &Bench) -> Result<()> {
        let installed = match run.config.command("install") {
            Some(_) => self.git.untracked_patterns(&bench.folder).await?,
            None => String::new(),
        };
        fs::write(&bench.unsaved, installed)
            .await
            .map_err(|error| Error::file("write", &bench.unsaved, error))
    }

    /// Commits an agent's work to the worktree's branch, if there may be any.
    pub(super) async fn save(&self, bench: &Bench) -> Result<()> {
        if bench.exists().await && fs::try_exists(&bench.unsaved).await.unwrap_or(false) {
            self.git.commit_all(&bench.folder, &bench.unsaved, "Keep the work of a turn").await?;
            fs::remove_file(&bench.unsaved)
                .await
                .map_err(|e| Error::file("remove", &bench.unsaved, e))?;
        }
        Ok(())
    }

    /// Removes an undelivered task's worktree. Any work in it stays on its branch.
    pub(super) async fn put_away(&self, bench: &Bench) -> Result<()> {
        self.save(bench).await?;
        let Some(own) = self.git.tip(&bench.branch).await? else { return Ok(()) };
        let base = self.git.merge_base(&self.tip().await?, &own).await?;
        if self.git.files_between(&base, &own).await?.is_empty() {
            self.discard(bench).await;
            return Ok(());
        }
        self.close(bench).await
    }

    /// Puts away the worktrees of tasks that were built and then cancelled, and the run's folder.
    pub(crate) async fn tidy(&self) {
        let Ok(run) = self.run().await else { return };
        for task in run.tasks.iter().filter(|task| task.blocker().is_some() && task.attempts > 0) {
            let bench = self.bench(Job::Task(task.plan.id.clone()));
            if bench.exists().await {
                self.put_away(&bench)
                    .await
                    .unwrap_or_else(|error| tracing::warn!("run {}: {error}", run.id()));
            }
        }
        fs::remove_dir(self.site.worktrees_dir.join(run.id())).await.ok();
    }

    /// The tip of the run's branch, where a person may have added commits too.
    pub(super) async fn tip(&self) -> Result<String> {
        let branch = &self.charter.branch;
        self.git
            .tip(branch)
            .await?
            .ok_or_else(|| refused!("the branch {branch} is gone. Restore it, or begin a new run."))
    }

    /// What the run builds on: its branch once it has begun to build, and until then the checkout's
    /// last commit, or the one at which the slice was left.
    pub(super) async fn starting_point(&self, run: &Run) -> Result<String> {
        if run.base.is_some() {
            return self.tip().await;
        }
        let head = self.git.head(&self.charter.root).await?;
        let Some(left) = self.charter.slice.as_ref().and_then(|slice| slice.checkpoint.as_ref())
        else {
            return Ok(head);
        };
        let Some(left) = self.git.commit(left).await? else {
            return Err(refused!(
                "the slice was left at commit {left}, which this clone lacks. Fetch its branch."
            ));
        };
        Ok(if self.git.merge_base(&head, &left).await? == left { head } else { left })
    }

    /// Runs the command called `name`, if there is one, and records how it went.
    pub(super) async fn check(
        &self,
        run: &Run,
        task: Option<&str>,
        name: &str,
        bench: &Bench,
        stop: &CancellationToken,
    ) -> Result<(), Setback> {
        let Some(argv) = run.config.command(name) else { return Ok(()) };
        let job = task.map_or("base".to_owned(), |key| Job::Task(key.to_owned()).to_string());
        let _shown = self.show(job, None, &format!("{name}: {argv}"));
        let timeout = run.settings(StageName::Build).command_timeout;
        let command = Command { argv, folder: &bench.folder, env: &self.inside, timeout };
        let done = stop.run_until_cancelled(command.run("")).await.ok_or(Setback::Stopped)?;
        let output = if done.end.is_success() { String::new() } else { done.tail() };
        let (name, command, duration_ms) = (name.to_owned(), argv.to_string(), done.duration_ms);
        let check = Check { name, command, end: done.end, duration_ms, output };
        let failure =
            (!check.passed()).then(|| format!("{check}\n{}", check.output).trim_end().to_owned());
        self.record(Event::Checked { task: task.map(str::to_owned), check }).await?;
        failure.map_or(Ok(()), |failure| Err(Setback::Failed(failure)))
    }

    /// Refuses a checkout whose state the run would ignore or contradict.
    pub(super) async fn check_checkout(&self, run: &Run) -> Result<()> {
        if run.config.command("test").is_none() {
            return Err(refused!(
                "nothing is built without a `test` command. Declare one under [commands] in \
                 {CONFIG_FILE}, then run `trycore run reload {}`.",
                run.id()
            ));
        }
        if let Some(operation) = self.git.unfinished().await? {
            return Err(refused!(
                "a {operation} is in progress in {}. Finish or abort it.",
                self.charter.root.display()
            ));
        }
        let changes = self.git.uncommitted().await?;
        if let Some(submodule) = changes.iter().find(|change| change.is_submodule) {
            return Err(refused!(
                "the submodule {} has uncommitted changes. Commit or undo them.",
                submodule.path
            ));
        }
        for task in run.tasks.iter().filter(|task| task.is_open() && !changes.is_empty()) {
            let declares = task.plan.paths.matcher();
            let paths: Vec<&String> =
                changes.iter().map(|change| &change.path).filter(|p| declares(p)).collect();
            if !paths.is_empty() {
                let (id, paths) = (&task.plan.id, text::some_of(&paths));
                return Err(refused!(
                    "task {id} declares paths with uncommitted changes: {paths}. Commit or undo them."
                ));
            }
        }
        Ok(())
    }

    pub(super) async fn baseline(&self, run: &Run) -> Result<()> {
        let (commit, bench) = (self.starting_point(run).await?, self.bench("base"));
        self.open(&bench, &commit).await?;
        let checks = async {
            self.check(run, None, "install", &bench, &self.stop).await?;
            self.check(run, None, "test", &bench, &self.stop).await
        };
        let checked = checks.await;
        self.discard(&bench).await;
        match checked.map_err(Setback::reason) {
            Ok(()) => self.begin_branch(&commit).await?,
            Err(None) => return Ok(()),
            Err(Some(failure)) => {
                return Err(refused!(
                    "nothing is built on {commit:.10}, where {failure}\nCommit a fix, then run \
                     `trycore run resume {0}`; after changing a command, `trycore run reload {0}` first.",
                    run.id()
                ));
            }
        }
        self.complete(Step::Baseline, |_| vec![Event::Based { commit }]).await.map(drop)
    }

    /// An existing branch of that name moves only if it loses nothing by it.
    async fn begin_branch(&self, commit: &str) -> Result<()> {
        let branch = &self.charter.branch;
        if let Some(old) = self.git.tip(branch).await?
            && self.git.merge_base(&old, commit).await? != old
        {
            return Err(refused!(
                "the branch {branch} exists, with commits of its own. Rename it."
            ));
        }
        self.git.set_branch(branch, commit).await
    }

    /// Records where the work stands, for the slice's next holder.
    pub(super) async fn checkpoint(&self, run: &Run) -> Result<()> {
        let commit = self.starting_point(run).await?;
        if run.base.is_none() {
            self.begin_branch(&commit).await?;
        }
        let mut unmerged = Vec::new();
        for task in run.tasks.iter().filter(|task| task.attempts > 0 && !task.is_delivered()) {
            let branch = self.bench(Job::Task(task.plan.id.clone())).branch;
            unmerged.extend(self.git.tip(&branch).await?.map(|_| branch));
        }
        self.record(Event::LeaseLost { commit, unmerged }).await.map(drop)
    }
}
