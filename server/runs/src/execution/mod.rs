//! One launch of one run, from its first step to its exit.

mod announce;
mod base;
mod bench;
mod build;
mod checks;
mod confinement;
mod drive;
mod merge;
mod site;
mod stage;
mod turn;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use trycore_agents::{CancellationToken, Usage};
use trycore_base::git::Git;
use trycore_base::process::Environment;
use trycore_delivery::repository::Repository;

pub(crate) use self::site::Site;
use crate::crew::Crew;
use crate::error::{Error, Result};
use crate::notice::Notice;
use crate::ports::Purse;
use crate::run::event::Event;
use crate::run::launch::{Ending, Exit, Launch, Mode};
use crate::run::step::{self, Step};
use crate::run::{Block, Charter, Run, Status};
use crate::store::Store;
use crate::text;

/// An attached run that nobody has followed for this long has lost its terminal.
const ABANDONED_AFTER: Duration = Duration::from_secs(20);
const WATCH_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct Execution {
    site: Arc<Site>,
    store: Store,
    charter: Arc<Charter>,
    launch: Launch,
    crew: Arc<Crew>,
    purse: Option<Arc<dyn Purse>>,
    /// That of the agents and their commands.
    inside: Environment,
    /// In the main clone.
    git: Git,
    activities: watch::Sender<BTreeMap<String, Activity>>,
    last_followed: Mutex<Instant>,
    /// Notifiers run one at a time, in the order of their notices.
    notifying: tokio::sync::Mutex<()>,
    /// The first failure to write the log. It stops everything, since nothing more would count.
    unlogged: OnceLock<Error>,
    pub stop: CancellationToken,
    /// Cancelled when nothing of it is left running.
    pub over: CancellationToken,
}

/// What one job is doing now. It is shown live, and never stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Activity {
    pub job: String,
    pub agent: Option<String>,
    pub action: String,
    pub usage: Usage,
    pub since: Timestamp,
}

/// Why a job gave no result.
#[derive(Debug)]
enum Setback {
    Failed(String),
    Blocked(Block, String),
    /// It may begin again if a ceiling allows.
    OutOfBudget(String),
    Stopped,
}

impl From<Error> for Setback {
    fn from(error: Error) -> Setback {
        Setback::Failed(error.to_string())
    }
}

impl From<trycore_base::error::Error> for Setback {
    fn from(error: trycore_base::error::Error) -> Setback {
        Error::from(error).into()
    }
}

impl Setback {
    /// None if it was stopped, which is no fault of the job's.
    fn reason(self) -> Option<String> {
        match self {
            Setback::Failed(why) | Setback::Blocked(_, why) | Setback::OutOfBudget(why) => {
                Some(why)
            }
            Setback::Stopped => None,
        }
    }
}

/// What ends an execution from outside.
enum Interruption {
    Abandoned,
    LeaseLost,
}

impl Execution {
    pub fn new(
        site: Arc<Site>,
        store: Store,
        run: &Run,
        launch: Launch,
        crew: Arc<Crew>,
        purse: Option<Arc<dyn Purse>>,
    ) -> Execution {
        let mut inside = crew.env.clone();
        inside.set(crate::INSIDE_RUN_VARIABLE, run.id());
        Execution {
            git: site.verifier.repository().git(&crew.env),
            charter: run.charter.clone(),
            activities: watch::Sender::default(),
            last_followed: Mutex::new(Instant::now()),
            notifying: tokio::sync::Mutex::default(),
            unlogged: OnceLock::new(),
            stop: CancellationToken::new(),
            over: CancellationToken::new(),
            site,
            store,
            launch,
            crew,
            purse,
            inside,
        }
    }

    pub fn follow(&self) -> watch::Receiver<BTreeMap<String, Activity>> {
        *self.last_followed.lock() = Instant::now();
        self.activities.subscribe()
    }

    /// Returns when its agents and its notifiers have all ended.
    pub async fn execute(self: Arc<Self>) -> Ending {
        let has_news = !self
            .run()
            .await
            .is_ok_and(|run| run.stages.iter().all(|s| s.announced) && run.current().is_none());
        let ending = self.see_through().await;
        let mut ending = ending.unwrap_or_else(|error| Exit::Refused.saying(error.to_string()));
        if let Some(error) = self.unlogged.get() {
            let id = &self.charter.id;
            let resume = self.advice(format!(" Then go on with `trycore run resume {id}`."));
            ending = Exit::Refused.saying(format!("The agents are stopped: {error}{resume}"));
        }
        self.tidy().await;
        let Ok(run) = self.run().await else { return ending };
        if self.launch.retry_failed > 0 && ending.exit == Exit::Failed {
            ending.message +=
                &format!("\nRetries used: {} of {}.", run.retries, self.launch.retry_failed);
        }
        let only_a_step = ending.exit == Exit::Done && run.status() != Status::Completed;
        if has_news && !only_a_step {
            self.notify(&run, Notice::ended(&run, &ending)).await;
        }
        ending
    }

    async fn see_through(self: &Arc<Self>) -> Result<Ending> {
        let ending = match self.interruption().await {
            Some(interruption) => self.interrupted(interruption).await?,
            None => self.supervise().await?,
        };
        if ending.exit != Exit::Done {
            return Ok(ending);
        }
        // Only now, since archiving ends the lease that was being watched.
        self.close_slice().await?;
        Ok(self.ending(&*self.run().await?, Exit::Done))
    }

    async fn supervise(self: &Arc<Self>) -> Result<Ending> {
        let drive = async {
            let ending = self.drive().await;
            self.stop.cancel();
            ending
        };
        let watch = async {
            while self.stop.run_until_cancelled(tokio::time::sleep(WATCH_EVERY)).await.is_some() {
                if let Some(interruption) = self.interruption().await {
                    self.stop.cancel();
                    return Some(interruption);
                }
            }
            None
        };
        match tokio::join!(drive, watch, self.send_status_notices()) {
            (_, Some(interruption), ()) => self.interrupted(interruption).await,
            (ending, None, ()) => ending,
        }
    }

    async fn interruption(&self) -> Option<Interruption> {
        if let Some(slice) =
            self.charter.slice.as_ref().filter(|_| self.launch.mode != Mode::Settle)
            && self.site.queue.holds(&self.charter.root, &slice.id).await == Ok(false)
        {
            return Some(Interruption::LeaseLost);
        }
        let abandoned =
            !self.launch.detached && self.last_followed.lock().elapsed() > ABANDONED_AFTER;
        abandoned.then_some(Interruption::Abandoned)
    }

    async fn interrupted(&self, interruption: Interruption) -> Result<Ending> {
        let (run, id) = (self.run().await?, &self.charter.id);
        if run.current().is_none() {
            return Ok(self.ending(&run, Exit::Done));
        }
        Ok(match interruption {
            Interruption::Abandoned => Exit::Interrupted
                .saying(format!("Its terminal went away. Go on with `trycore run resume {id}`.")),
            Interruption::LeaseLost => {
                self.checkpoint(&run).await?;
                Exit::Refused.saying(format!(
                    "The slice's lease is lost, so the work has stopped, with a checkpoint on {}. If \
                     `trycore ops claim` gets the slice back, go on with `trycore run resume {id}`.",
                    self.charter.branch
                ))
            }
        })
    }

    /// An ending that says where the run stands, and what moves it on.
    fn ending(&self, run: &Run, exit: Exit) -> Ending {
        let mut idle = run.clone();
        idle.last_ending = None;
        idle.launch.take_if(|_| !matches!(step::next(run), Step::OverBudget(_)));
        let next = idle.situation().1.map(|command| format!("\nNext: {command}"));
        Ending { exit, message: idle.status_text() + &next.unwrap_or_default(), unforeseen: false }
    }

    /// `words` tell a person how to go on. A backlog's run has none, since the work drives it.
    fn advice(&self, words: String) -> String {
        let is_managed = self.charter.slice.as_ref().is_some_and(|slice| slice.managed);
        if is_managed { String::new() } else { words }
    }

    fn repository(&self) -> &Arc<Repository> {
        self.site.verifier.repository()
    }

    async fn run(&self) -> Result<Arc<Run>> {
        self.store.run(&self.charter.id).await
    }

    async fn record(&self, event: Event) -> Result<Arc<Run>> {
        self.decide(|_| vec![event]).await
    }

    async fn decide(
        &self,
        decide: impl FnOnce(&Run) -> Vec<Event> + Send + 'static,
    ) -> Result<Arc<Run>> {
        self.logged(self.store.commit(&self.charter.id, |run| Ok(decide(run))).await)
    }

    fn logged(&self, written: Result<Arc<Run>>) -> Result<Arc<Run>> {
        written.inspect_err(|error| {
            self.unlogged.get_or_init(|| error.clone());
            self.stop.cancel();
        })
    }

    /// A job that failed when the log did is not to blame.
    fn excuse(&self, setback: Setback) -> Setback {
        match setback {
            Setback::Failed(_) if self.unlogged.get().is_some() => Setback::Stopped,
            other => other,
        }
    }

    /// Records what came of `step`, unless a person has changed the run's course meanwhile.
    async fn complete(
        &self,
        step: Step,
        decide: impl FnOnce(&Run) -> Vec<Event> + Send + 'static,
    ) -> Result<Arc<Run>> {
        self.decide(move |run| if step::next(run) == step { decide(run) } else { Vec::new() }).await
    }

    /// Shows `job` as active until the result is dropped.
    fn show(&self, job: impl ToString, agent: Option<&str>, action: &str) -> Shown<'_> {
        let job = job.to_string();
        let activity = Activity {
            job: job.clone(),
            agent: agent.map(str::to_owned),
            action: text::line(action, 200),
            usage: Usage::default(),
            since: Timestamp::now(),
        };
        self.activities.send_modify(|all| drop(all.insert(job.clone(), activity)));
        Shown { execution: self, job }
    }
}

struct Shown<'a> {
    execution: &'a Execution,
    job: String,
}

impl Shown<'_> {
    fn act(&self, action: &str) {
        self.update(|activity| activity.action = text::line(action, 200));
    }

    fn update(&self, change: impl FnOnce(&mut Activity)) {
        self.execution
            .activities
            .send_if_modified(|all| all.get_mut(&self.job).map(change).is_some());
    }
}

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        self.execution.activities.send_modify(|all| drop(all.remove(&self.job)));
    }
}
