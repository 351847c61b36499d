//! Launching a run, and staying with it until it ends.

use std::pin::pin;

use futures_util::FutureExt;
use serde_json::json;
use trycore_base::platform;
use trycore_daemon::api::{self, RunOrder};
use trycore_runs::run::budget::Usd;
use trycore_runs::run::event::{Entry, Event};
use trycore_runs::run::launch::{
    DEFAULT_PARALLEL, Ending, Exit, Launch, MAX_PARALLEL, MAX_RETRIES, Mode,
};
use trycore_runs::run::{Policy, Run, StageState};
use trycore_runs::view::RunView;
use trycore_runs::{Error, Period, Result};

use super::args::Which;
use super::progress::Screen;
use super::remote::{Remote, fold};
use super::show;
use crate::cli::output;

/// How often in a row the daemon may go away without the run having moved on.
const MAX_RESTARTS: u8 = 3;

#[derive(Debug, clap::Args)]
pub struct How {
    /// How many tasks are built at once
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PARALLEL)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=i64::from(MAX_PARALLEL)))]
    parallel: u8,
    /// Wait this long for answers, spending nothing: 30s, 10m, 2h or bare seconds
    #[arg(long, value_name = "D")]
    wait_answers: Option<Period>,
    /// Wait this long for a gate to be signed
    #[arg(long, value_name = "D")]
    wait_gates: Option<Period>,
    /// With no fallback left, wait this long for a usage limit to reset
    #[arg(long, value_name = "D")]
    wait_quota: Option<Period>,
    /// Retry a failed stage up to N times in a row, at most 3
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=i64::from(MAX_RETRIES)))]
    retry_failed: u8,
    /// Begin no turn once the run has spent this much in all
    #[arg(long, value_name = "USD")]
    max_usd: Option<Usd>,
    /// Send a status notice this often
    #[arg(long, value_name = "D")]
    notify_every: Option<Period>,
    /// Return at once, and leave the run to the daemon
    #[arg(long)]
    detach: bool,
    /// Print each question with its options and the recommendation, as soon as it is asked
    #[arg(long, hide = true)]
    gate_agent: bool,
}

#[derive(Debug, clap::Args)]
pub struct Target {
    #[command(flatten)]
    which: Which,
    #[command(flatten)]
    how: How,
}

#[derive(Debug, clap::Args)]
pub struct Next {
    #[command(flatten)]
    target: Target,
    /// For an attended run: ready the next turn, and print its folder and prompt
    #[arg(long, conflicts_with_all = ["commit", "detach"])]
    prepare: bool,
    /// For an attended run: check and take what the turn made
    #[arg(long, conflicts_with = "detach")]
    commit: bool,
}

impl How {
    /// Returns the exit code.
    pub async fn launch(self, remote: Remote, id: &str, mode: Mode, force: bool) -> Result<u8> {
        // Whoever is waited for must see what to choose from.
        let asks = self.gate_agent || self.wait_answers.is_some();
        let screen = Screen::new(remote.json).asking(asks);
        launch(remote, id, Launch { force, ..self.terms(mode) }, screen).await
    }

    fn terms(self, mode: Mode) -> Launch {
        Launch {
            parallel: self.parallel,
            wait_answers: self.wait_answers,
            wait_gates: self.wait_gates,
            wait_quota: self.wait_quota,
            retry_failed: self.retry_failed,
            max_usd: self.max_usd,
            notify_every: self.notify_every,
            detached: self.detach,
            ..Launch::new(mode)
        }
    }
}

impl Target {
    pub async fn run(self, remote: Remote, mode: Mode, force: bool) -> Result<u8> {
        let id = remote.id(self.which.name()).await?;
        self.how.launch(remote, &id, mode, force).await
    }
}

impl Next {
    pub async fn run(self, remote: Remote) -> Result<u8> {
        let mode = match (self.prepare, self.commit) {
            (true, _) => Mode::Prepare,
            (_, true) => Mode::Commit,
            _ => Mode::Next,
        };
        self.target.run(remote, mode, false).await
    }
}

async fn launch(remote: Remote, id: &str, launch: Launch, screen: Screen) -> Result<u8> {
    let interrupted = platform::terminated();
    let before: u32 =
        remote.ask(api::LaunchRun, RunOrder { run: id.to_owned(), launch: launch.clone() }).await?;
    let (_, mut log) = remote.history(id).await?;
    log.retain(|entry| entry.seq <= before);
    let run = fold(&log)?;
    super::notify::warn_if_malformed(&run.config);
    if matches!(launch.mode, Mode::Auto | Mode::Resume) {
        screen.say(&format!("Run {id}. {}", stops(&run)));
    }
    if launch.detached {
        let run = remote.history(id).await?.0;
        let follow = format!("It goes on in the daemon. Follow it with `trycore run watch {id}`.");
        output::report(remote.json, &RunView::of(&run), follow);
        return Ok(0);
    }
    screen.ask(run.open_questions().filter(|question| question.announced));
    Follower { remote, run, screen, launch: Some(launch) }.see_out(interrupted).await
}

pub async fn watch(remote: Remote, which: &Which) -> Result<u8> {
    let run = remote.run(which.name()).await?;
    if run.launch.is_none() {
        show::status(&remote, &run);
        return Ok(0);
    }
    let screen = Screen::new(remote.json);
    screen.say(&run.status_text());
    Follower { remote, run, screen, launch: None }.see_out(std::future::pending()).await
}

pub async fn stop(remote: &Remote, which: &Which) -> Result<()> {
    let id = remote.id(which.name()).await?;
    let was_executing = remote.ask(api::StopRun, id.clone()).await?;
    let news = if was_executing { "is stopped" } else { "was not executing" };
    show::situation(remote, &remote.history(&id).await?.0, &format!("Run {id} {news}."));
    Ok(())
}

/// The gates at which the run will wait whatever its agents do.
fn stops(run: &Run) -> String {
    let ahead = run.stages.iter().filter(|stage| stage.state != StageState::Done);
    let human = ahead.filter(|stage| stage.policy == Policy::Human);
    match human.map(|stage| stage.name.to_string()).collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => "No gate ahead needs a person, unless it is held.".to_owned(),
        gates => format!("It will stop for a person at these gates: {gates}."),
    }
}

struct Follower {
    remote: Remote,
    run: Run,
    screen: Screen,
    /// None for one who only watches.
    launch: Option<Launch>,
}

impl Follower {
    /// Shows the execution until it ends. `interrupted` stops it.
    async fn see_out(mut self, interrupted: impl Future<Output = ()>) -> Result<u8> {
        let (mut interrupted, mut restarts) = (pin!(interrupted.fuse()), 0);
        let (mut stopping, mut turns) = (false, self.run.turns.len());
        loop {
            let mut feed = self.remote.follow(&self.run).await.ok();
            let mut ending = None;
            while let (Some(open), None) = (&mut feed, &ending) {
                tokio::select! {
                    progress = open.next() => match progress.transpose()?.transpose()? {
                        Some(progress) => {
                            ending = self.take(&progress.entries);
                            self.screen.draw(&progress.activities);
                        }
                        None => feed = None,
                    },
                    () = &mut interrupted => {
                        stopping = true;
                        self.screen.say("Stopping the agents.");
                        self.remote.ask(api::StopRun, self.run.id().to_owned()).await.ok();
                    }
                }
            }
            let orphaned = ending.as_ref().is_some_and(|ending| ending.exit == Exit::Orphaned);
            match (ending, self.launch.clone().filter(|_| orphaned && !stopping)) {
                (Some(_), Some(launch)) => {
                    let launch = Launch { reattached: true, ..launch };
                    let order = RunOrder { run: self.run.id().to_owned(), launch };
                    self.remote.ask(api::LaunchRun, order).await?;
                }
                (Some(ending), None) => return Ok(self.conclude(&ending)),
                (None, _) => {
                    restarts = if self.run.turns.len() > turns + 1 { 1 } else { restarts + 1 };
                    turns = self.run.turns.len();
                    if restarts > MAX_RESTARTS {
                        let cause = "the daemon keeps going away. See `trycore logs`.";
                        return Err(Error::System(cause.to_owned()));
                    }
                    self.remote = Remote::here(self.remote.json).await?;
                }
            }
        }
    }

    /// Applies and shows `entries`, up to the end of the execution if that is among them.
    fn take(&mut self, entries: &[Entry]) -> Option<Ending> {
        entries.iter().find_map(|entry| {
            if let Event::QuestionsAnnounced { .. } = entry.event {
                self.screen.ask(self.run.open_questions().filter(|question| !question.announced));
            }
            self.run.apply(entry);
            self.screen.tell(entry, &self.run);
            if let Event::Exited(ending) = &entry.event { Some(ending.clone()) } else { None }
        })
    }

    fn conclude(self, ending: &Ending) -> u8 {
        let Follower { remote, run, screen, launch } = self;
        drop(screen);
        let prepares = launch.is_some_and(|launch| launch.mode == Mode::Prepare);
        let turn = run.handover.as_deref().filter(|_| prepares);
        let mut view = json!(RunView::of(&run));
        view["exit_code"] = json!(ending.exit.code());
        view["message"] = json!(ending.message);
        view["turn"] = json!(turn);
        let context = match turn {
            Some(turn) => format!("Folder: {}\n\n{}\n", turn.folder.display(), turn.prompt),
            None if ending.exit == Exit::Waiting => show::to_decide(&run),
            None => String::new(),
        };
        output::report(remote.json, &view, context + &ending.message);
        ending.exit.code()
    }
}
