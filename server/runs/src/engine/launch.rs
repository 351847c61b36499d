//! Starting, following and stopping executions, and picking up after a daemon that died.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use trycore_base::process::Environment;

use super::{Engine, act};
use crate::crew::Crew;
use crate::error::{Error, Result, refused, usage};
use crate::execution::{Activity, Execution};
use crate::notice::Notice;
use crate::ports::Purse;
use crate::run::Run;
use crate::run::event::{Entry, Event};
use crate::run::launch::{Exit, Launch, MAX_PARALLEL, MAX_RETRIES, Mode};
use crate::store::Store;

/// How long [`Engine::follow`] waits for news. Each call also shows that someone is there.
const FOLLOW_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub entries: Vec<Entry>,
    pub activities: Vec<Activity>,
    pub executing: bool,
}

impl Engine {
    /// Starts executing a run, and returns the number of the last event before that.
    pub async fn launch(
        self: &Arc<Self>,
        id: &str,
        launch: Launch,
        env: &Environment,
    ) -> Result<u32> {
        self.launch_on(None, id, launch, env).await
    }

    /// As [`Engine::launch`]. A backlog's run begins no turn without a `purse` to draw on.
    pub async fn launch_on(
        self: &Arc<Self>,
        purse: Option<Arc<dyn Purse>>,
        id: &str,
        launch: Launch,
        env: &Environment,
    ) -> Result<u32> {
        // In a task of its own, so that a caller who goes away cannot leave it half launched.
        let start = self.clone().start(id.to_owned(), launch, env.clone(), purse);
        let started = self.site.host.runtime().await?.spawn(start).await;
        started.map_err(|error| Error::System(error.to_string()))?
    }

    async fn start(
        self: Arc<Self>,
        id: String,
        launch: Launch,
        env: Environment,
        purse: Option<Arc<dyn Purse>>,
    ) -> Result<u32> {
        let stay = self.site.host.stay();
        let crew = Arc::new(Crew { roster: self.roster(&env).await?, env });
        let store = self.store().await?.clone();
        let before = self.site.at_home(&store, &id).await?;
        if before.is_managed() && purse.is_none() && launch.mode != Mode::Settle {
            return Err(refused!(
                "run {id} builds an epic of the backlog. Go on with `trycore work`."
            ));
        }
        let (asked, staff) = (launch.clone(), crew.clone());
        let run = store.commit(&id, move |run| admit(run, asked, &staff)).await?;
        let execution =
            Arc::new(Execution::new(self.site.clone(), store, &run, launch, crew, purse));
        self.executions.lock().insert(id.clone(), execution.clone());
        tokio::spawn(async move {
            self.see_through(&run, &execution).await;
            let mut executions = self.executions.lock();
            if executions.get(&id).is_some_and(|listed| Arc::ptr_eq(listed, &execution)) {
                executions.remove(&id);
            }
            execution.over.cancel();
            drop(stay);
        });
        Ok(before.seq)
    }

    async fn see_through(&self, run: &Run, execution: &Arc<Execution>) {
        let log = |error| tracing::error!("run {}: {error}", run.id());
        self.mind_lease(run).await.unwrap_or_else(log);
        let ending = tokio::spawn(execution.clone().execute()).await;
        let ending = ending
            .unwrap_or_else(|panic| Exit::Failed.saying(format!("The engine broke: {panic}")));
        let close = async {
            let run = self.store().await?.insist(run.id(), Event::Exited(ending)).await?;
            self.site.tell_hub(self.store().await?, &run).await?;
            self.mind_lease(&run).await
        };
        close.await.unwrap_or_else(log);
    }

    /// What has happened since event `after`, and what the agents are doing. While the run
    /// executes, it waits a few seconds for news. An execution that is not detached stops when
    /// nobody calls this.
    pub async fn follow(&self, id: &str, after: u32) -> Result<Progress> {
        let (mut changes, execution) = (self.changes().await?, self.execution(id));
        let mut entries = self.log(id, after).await?;
        let Some(execution) = execution else {
            return Ok(Progress { entries, activities: Vec::new(), executing: false });
        };
        let mut activities = execution.follow();
        if entries.is_empty() {
            tokio::select! {
                _ = changes.changed() => {}
                _ = activities.changed() => {}
                () = execution.over.cancelled() => {}
                () = tokio::time::sleep(FOLLOW_WAIT) => {}
            }
            entries = self.log(id, after).await?;
        }
        if entries.iter().any(|entry| matches!(entry.event, Event::Exited(_))) {
            // The hub is told last. The limit is for an execution that has begun since.
            tokio::time::timeout(FOLLOW_WAIT, execution.over.cancelled()).await.ok();
            return Ok(Progress { entries, activities: Vec::new(), executing: false });
        }
        let activities = activities.borrow().values().cloned().collect();
        Ok(Progress { entries, activities, executing: true })
    }

    /// Stops the run's agents and leaves it resumable. Returns whether it was executing.
    pub async fn stop(&self, id: &str) -> bool {
        let Some(execution) = self.execution(id) else { return false };
        execution.stop.cancel();
        execution.over.cancelled().await;
        true
    }

    pub async fn stop_all(&self) {
        let executions: Vec<_> = self.executions.lock().values().cloned().collect();
        executions.iter().for_each(|execution| execution.stop.cancel());
        for execution in executions {
            execution.over.cancelled().await;
        }
    }

    /// Puts away the worktrees that a cancelled run has left.
    pub(super) async fn tidy(self: &Arc<Self>, run: &Run, crew: Arc<Crew>) -> Result<()> {
        let (store, idle) = (self.store().await?.clone(), Launch::new(Mode::Settle));
        Execution::new(self.site.clone(), store, run, idle, crew, None).tidy().await;
        Ok(())
    }

    pub(super) async fn ended(&self, id: &str) {
        if let Some(execution) = self.execution(id) {
            execution.over.cancelled().await;
        }
    }

    fn execution(&self, id: &str) -> Option<Arc<Execution>> {
        self.executions.lock().get(id).cloned()
    }

    /// Whatever the database says is executing when it is opened, an earlier daemon was.
    pub(super) async fn mark_orphans(&self, store: &Store) -> Result<()> {
        for orphan in store.list().await?.into_iter().filter(|run| run.executing) {
            let message =
                format!("The daemon died. Go on with `trycore run resume {}`.", orphan.id);
            let ended = store.insist(&orphan.id, Event::Exited(Exit::Orphaned.saying(message)));
            ended.await.map(drop).unwrap_or_else(|error| tracing::error!("{error}"));
        }
        Ok(())
    }

    /// For the start of a daemon: takes up the leases of waiting runs, and tells of each detached
    /// run that the last daemon died under. `env` is the notifier's.
    pub async fn recover(&self, env: &Environment) -> Result<()> {
        if !self.was_used() {
            return Ok(());
        }
        let _stay = self.site.host.stay();
        for listed in self.list().await?.into_iter().filter(|run| run.is_open() || run.orphaned) {
            let warn = |error| tracing::warn!("run {}: {error}", listed.id);
            let run = self.site.at_home(self.store().await?, &listed.id).await;
            let Ok(run) = run.map_err(warn) else { continue };
            self.mind_lease(&run).await.unwrap_or_else(warn);
            if let Some(turn) = &run.handover {
                self.site.host.adopt(&run.charter.root, &turn.folder).await.unwrap_or_else(warn);
            }
            let is_news = run.orphaned && !run.is_managed();
            let Some(ending) = run.last_ending.as_ref().filter(|_| is_news) else { continue };
            let notice = Notice::ended(&run, ending);
            if let Some(notifier) =
                run.config.notifier().ok().flatten().filter(|n| n.wants(notice.kind))
            {
                let sent = notice.deliver(&notifier, env).await;
                self.store().await?.commit(run.id(), |_| Ok(vec![sent])).await?;
            }
        }
        Ok(())
    }
}

/// Checks that `launch` may begin, and brings the run's team up to date.
fn admit(run: &Run, launch: Launch, crew: &Crew) -> Result<Vec<Event>> {
    let id = run.id();
    if !(1..=MAX_PARALLEL).contains(&launch.parallel) || launch.retry_failed > MAX_RETRIES {
        return Err(usage!(
            "--parallel takes 1 to {MAX_PARALLEL}, and --retry-failed 0 to {MAX_RETRIES}."
        ));
    }
    if launch.notify_every.is_some_and(|every| every.duration().is_zero()) {
        return Err(usage!("--notify-every takes a second or more."));
    }
    match (launch.mode, run.attended) {
        (Mode::Auto | Mode::Resume | Mode::Next, true) => {
            return Err(usage!(
                "run {id} is attended by a host session, so the engine launches nothing for it. Use \
                 `trycore drive --run {id}`, or release it with `trycore run attend --none {id}`."
            ));
        }
        (Mode::Prepare | Mode::Commit, false) => {
            return Err(usage!(
                "run {id} is not attended. Lock it first: `trycore run attend host {id}`."
            ));
        }
        _ if run.launch.is_some() => {
            return Err(refused!(
                "run {id} is already executing. Follow it with `trycore run watch {id}`."
            ));
        }
        _ if run.cancelled && !launch.force => return Err(act::cancelled(run)),
        (Mode::Commit, true) if run.handover.is_none() && !launch.reattached => {
            return Err(refused!(
                "no turn is prepared. Begin with `{}`.",
                run.command("next --prepare")
            ));
        }
        _ => {}
    }
    let team = match &run.charter.team {
        Some(name) => crew.roster.topology.team_for_run(name),
        None => crew.roster.solo_team(),
    };
    let changed = team.ok().filter(|team| *team != *run.team).map(Event::TeamChanged);
    let revived = run.cancelled.then_some(Event::Revived {});
    Ok([Event::Launched(launch)].into_iter().chain(revived).chain(changed).collect())
}
