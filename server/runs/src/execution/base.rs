//! What a run builds on, and keeping that up to date.

use trycore_base::text;
use trycore_delivery::merge::{Merged, Merger};
use trycore_delivery::workspace::branch;
use trycore_proto::repo::Worktree;

use super::Execution;
use crate::error::{Result, refused};
use crate::git;
use crate::run::Run;
use crate::run::config::CONFIG_FILE;
use crate::run::event::Event;
use crate::run::step::Step;

impl Execution {
    /// The tip of the run's branch, where a person may have added commits too.
    pub(super) async fn tip(&self) -> Result<String> {
        let branch = &self.charter.branch;
        let gone = || refused!("the branch {branch} is gone. Restore it, or begin a new run.");
        self.git.tip(branch).await?.ok_or_else(gone)
    }

    /// What a turn reads: the run's branch once it has begun to build, and until then its base.
    pub(super) async fn starting_point(&self, run: &Run) -> Result<String> {
        if run.base.is_some() {
            return self.tip().await;
        }
        let today = self.first_base(run).await?;
        Ok(self.with_earlier_work(run, &today).await?.unwrap_or(today))
    }

    /// Where the slice's work begins, or else the checkout's last commit.
    async fn first_base(&self, run: &Run) -> Result<String> {
        let root = &self.charter.root;
        match &run.charter.slice {
            Some(slice) => self.site.queue.base(root, slice, &self.crew.env).await,
            None => Ok(self.git.at(root).text(&["rev-parse", "--verify", "HEAD"]).await?),
        }
    }

    /// The commit at which the slice's last holder left it.
    pub(super) async fn earlier_work(&self) -> Result<Option<String>> {
        let left = self.charter.slice.as_ref().and_then(|slice| slice.checkpoint.as_ref());
        let Some(left) = left else { return Ok(None) };
        let lacking = || {
            refused!(
                "the slice was left at commit {left}, which this clone lacks. Fetch its branch."
            )
        };
        self.git.commit(left).await?.ok_or_else(lacking).map(Some)
    }

    /// `base` with that work, for the stages to read. Where this is none, the first task gets it.
    async fn with_earlier_work(&self, run: &Run, base: &str) -> Result<Option<String>> {
        let Some(left) = self.earlier_work().await?.filter(|_| run.is_staged()) else {
            return Ok(None);
        };
        Ok(self.join(&left, base).await?.ok().filter(|joined| joined != base))
    }

    /// A commit that has both `work` and `base`, or the files in which they conflict.
    pub(super) async fn join(&self, work: &str, base: &str) -> Result<Result<String, Vec<String>>> {
        let merger = Merger::new(&self.git);
        if merger.contains(work, base).await? {
            return Ok(Ok(work.to_owned()));
        }
        if merger.contains(base, work).await? {
            return Ok(Ok(base.to_owned()));
        }
        let message = format!("Merge {base:.10}, on which the work goes on");
        Ok(match merger.merge(work, base).await? {
            Merged::Clean(tree) => Ok(merger.commit(&tree, &[work, base], &message).await?),
            Merged::Conflict(paths) => Err(paths),
            Merged::Unrelated => Err(vec!["their whole history".to_owned()]),
        })
    }

    /// Begins the run's branch, on a commit that passes the checks.
    pub(super) async fn baseline(&self, run: &Run) -> Result<()> {
        let follows = Worktree::discover(&self.charter.root).and_then(|it| it.branch());
        let today = self.first_base(run).await?;
        let mut refusal = String::new();
        for commit in self.with_earlier_work(run, &today).await?.into_iter().chain([today]) {
            let Some(verdict) = self.check_base(run, &commit).await? else { return Ok(()) };
            match verdict {
                Ok(()) => {
                    self.begin_branch(&commit).await?;
                    let based = Event::Based { commit, follows };
                    return self.complete(Step::Baseline, |_| vec![based]).await.map(drop);
                }
                Err(failure) => {
                    refusal = format!("nothing is built on {commit:.10}, where {failure}")
                }
            }
        }
        let advice = self.advice(format!(
            "\nCommit a fix, then run `trycore run resume {0}`; after changing a setting, \
             `trycore run reload {0}` first.",
            run.id()
        ));
        Err(refused!("{refusal}{advice}"))
    }

    /// An existing branch of that name moves only if nothing is lost by it.
    async fn begin_branch(&self, commit: &str) -> Result<()> {
        let name = &self.charter.branch;
        let old = self.git.tip(name).await?;
        if let Some(old) = &old
            && !Merger::new(&self.git).contains(commit, old).await?
            && self.earlier_work().await?.as_ref() != Some(old)
        {
            return Err(refused!("the branch {name} exists, with commits of its own. Rename it."));
        }
        Ok(branch::swap(self.repository(), &self.crew.env, name, old.as_deref(), commit).await?)
    }

    /// Before the build is tried again, brings its branch up to today's base. If they conflict or
    /// fail together, the log says so and the branch stays.
    pub(super) async fn follow_base(&self, run: &Run) -> Result<()> {
        let today = match (&run.charter.slice, &run.follows) {
            (Some(_), _) => Some(self.first_base(run).await?),
            (None, Some(branch)) => self.git.tip(branch).await?,
            (None, None) => None,
        };
        let (Some(old), Some(today)) = (&run.base, today) else { return Ok(()) };
        if Merger::new(&self.git).contains(old, &today).await? {
            return Ok(());
        }
        let tip = self.tip().await?;
        let has_no_work = tip == *old && (run.is_quick() || self.earlier_work().await?.is_none());
        let joined = if has_no_work { Ok(today.clone()) } else { self.join(&tip, &today).await? };
        let stay = async |why: String| {
            let text = format!("the run stays on {old:.10}, since with {today:.10} {why}");
            self.record(Event::Noted { text }).await.map(drop)
        };
        let next = match joined {
            Ok(next) => next,
            Err(paths) => return stay(format!("it conflicts in {}", text::some_of(&paths))).await,
        };
        match self.check_base(run, &next).await? {
            Some(Ok(())) => {}
            Some(Err(failure)) => return stay(failure).await,
            None => return Ok(()),
        }
        let mut proof = None;
        if run.delivered() > 0 {
            let Some(reviewed) = self.review(run, &today, &next).await? else { return Ok(()) };
            proof = Some(reviewed);
        }
        let name = &self.charter.branch;
        branch::swap(self.repository(), &self.crew.env, name, Some(&tip), &next).await?;
        let based = Event::Based { commit: today, follows: run.follows.clone() };
        self.decide(|_| [based].into_iter().chain(proof.map(Event::Verified)).collect())
            .await
            .map(drop)
    }

    /// Refuses a checkout whose state the run would ignore or contradict.
    pub(super) async fn check_checkout(&self, run: &Run) -> Result<()> {
        if run.config.checks()?.checks().is_empty() {
            return Err(refused!(
                "nothing is built without a `test` command. Declare one under [commands] in \
                 {CONFIG_FILE}, then run `trycore run reload {}`.",
                run.id()
            ));
        }
        // A backlog's run starts from what has landed, and is no business of the checkout's.
        if run.is_managed() {
            return Ok(());
        }
        let root = &self.charter.root;
        if let Some(operation) = git::unfinished(root) {
            let root = root.display();
            return Err(refused!("a {operation} is in progress in {root}. Finish or abort it."));
        }
        let changes = git::uncommitted(&self.git.at(root)).await?;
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

    /// Records where the work stands, for the slice's next holder.
    pub(super) async fn checkpoint(&self, run: &Run) -> Result<()> {
        let commit = match (&run.base, self.earlier_work().await?) {
            (Some(_), _) => self.tip().await?,
            (None, Some(left)) => left,
            (None, None) => self.first_base(run).await?,
        };
        if run.base.is_none() {
            self.begin_branch(&commit).await?;
        }
        let mut unmerged = Vec::new();
        for task in run.tasks.iter().filter(|task| task.attempts > 0 && !task.is_delivered()) {
            let branch = self.task_bench(task).branch;
            unmerged.extend(self.git.tip(&branch).await?.map(|_| branch));
        }
        self.record(Event::LeaseLost { commit, unmerged }).await.map(drop)
    }
}
