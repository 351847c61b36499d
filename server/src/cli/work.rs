//! `work`: claim, build, verify and land until nothing more can be done.

use std::pin::pin;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use futures_util::FutureExt;
use jiff::Timestamp;
use trycore_agents::Usage;
use trycore_base::error::{Error, Result};
use trycore_base::platform;
use trycore_base::process::Environment;
use trycore_daemon::api::{
    self, Asking, Bulletin, Digest, Flow, Forecast, Retry, WorkOrder, WorkState,
};
use trycore_daemon::client::Client;
use trycore_proto::route::Nothing;
use trycore_runs::Activity;
use trycore_runs::run::budget::Usd;
use trycore_runs::run::launch::{DEFAULT_PARALLEL, MAX_PARALLEL};

use super::runs::Screen;
use super::{daemon, output};

const REFUSED: u8 = 2;
/// How often in a row the daemon may go away without a word.
const MAX_RESTARTS: u8 = 3;

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
#[command(after_help = "Exits 0 if nothing is left, 2 for a refusal or at --budget, 130 if \
    stopped, and otherwise 4.")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Work only these epics
    #[arg(value_name = "CODE")]
    codes: Vec<String>,
    /// How many epics are built at once
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PARALLEL)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=i64::from(MAX_PARALLEL)))]
    agents: u8,
    /// The ceiling of all workers together, for this backlog; at first $50
    #[arg(long, value_name = "USD")]
    budget: Option<Usd>,
    /// The ceiling of all attempts at one epic; at first $15
    #[arg(long, value_name = "USD")]
    epic_budget: Option<Usd>,
    /// By default the first installed CLI does everything
    #[arg(long)]
    team: Option<String>,
    /// One task turn for each epic, or the four stages
    #[arg(long, default_value = "quick")]
    #[arg(value_parser = PossibleValuesParser::new(["quick", "full"]).try_map(|it| it.parse::<Flow>()))]
    flow: Flow,
    /// Stay for new epics, answers and merged pull requests
    #[arg(long)]
    watch: bool,
    /// Return once the work has begun, and leave it to the daemon
    #[arg(long)]
    detach: bool,
    /// Show the order, who would work, the checks and the ceilings, and spend nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Show what has landed, and what waits for you and why
    Status,
    /// Send a parked epic back to the workers
    Retry {
        code: String,
        /// What its agent is to do otherwise, or the answer to its question
        #[arg(long)]
        note: Option<String>,
    },
    /// Stop the agents, and leave the work resumable
    Stop,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let Args { codes, agents, budget, epic_budget, team, flow, watch, json, .. } = args;
    let order = asking(WorkOrder { codes, agents, budget, epic_budget, team, flow, watch });
    let client = daemon::here().await?;
    let outcome = match args.command {
        Some(Command::Status) => status(&client, json).await.map(Ok)?,
        Some(Command::Retry { code, note }) => {
            let retry = asking(Retry { code, note: note.unwrap_or_default() });
            match client.call(api::RetryEpic, &retry).await? {
                Ok(()) if json => Ok(status(&client, json).await?),
                Ok(()) => {
                    let code = retry.what.code;
                    output::print(format!(
                        "{code} goes on when `trycore work` next has a free worker."
                    ));
                    Ok(0)
                }
                Err(refusal) => Err(refusal),
            }
        }
        Some(Command::Stop) => {
            if !client.get(api::StopWork).await? {
                output::warn("no work was under way");
            }
            status(&client, json).await.map(Ok)?
        }
        None if args.dry_run => {
            client.call(api::ForecastWork, &order).await?.map(|it| show_forecast(&it, json))
        }
        None if args.detach => match client.call(api::StartWork, &order).await? {
            Ok(_) => Ok(status(&client, json).await?),
            Err(refusal) => Err(refusal),
        },
        None => see_out(client, &order, Screen::new(json)).await?.map(|digest| {
            output::report(json, &digest, format!("\n{digest}"));
            digest.exit_code()
        }),
    };
    Ok(ExitCode::from(outcome.unwrap_or_else(|refusal| {
        output::warn(refusal);
        REFUSED
    })))
}

fn asking<T>(what: T) -> Asking<T> {
    Asking { env: Environment::of_this_process(), what }
}

async fn status(client: &Client, json: bool) -> Result<u8> {
    let digest = client.call(api::WorkStatus, &asking(())).await?;
    output::report(json, &digest, &digest);
    Ok(0)
}

fn show_forecast(forecast: &Forecast, json: bool) -> u8 {
    let order = match forecast.order.as_deref() {
        None => "This hub does not list its epics.".to_owned(),
        Some([]) => "No epic waits for a worker. `trycore add TITLE` adds one, and `trycore work \
                     status` shows those that are parked."
            .to_owned(),
        Some(epics) => {
            (1..).zip(epics).map(|(place, epic)| format!("{place:>3}. {epic}\n")).collect()
        }
    };
    output::report(json, forecast, format!("{forecast}{order}"));
    0
}

/// What a terminal shows: a line for the whole, and one for each worker.
fn lines(bulletin: &Bulletin) -> Vec<Activity> {
    let workers = bulletin.workers.iter().map(|worker| {
        let Activity { action, .. } = &worker.activity;
        let action = worker.epic.iter().fold(action.clone(), |it, epic| format!("{epic}, {it}"));
        Activity { action, ..worker.activity.clone() }
    });
    [overall(&bulletin.totals)].into_iter().chain(workers).collect()
}

fn overall(action: &str) -> Activity {
    let (job, action) = ("work".to_owned(), action.to_owned());
    Activity { job, agent: None, action, usage: Usage::default(), since: Timestamp::now() }
}

/// Starts or joins the work and shows it until it ends, through the daemon's death too. The inner
/// error is a refusal.
async fn see_out(
    mut client: Client,
    order: &Asking<WorkOrder>,
    mut screen: Screen,
) -> Result<Result<Digest, String>> {
    let mut interrupted = pin!(platform::terminated().fuse());
    let (mut restarts, mut is_stopping) = (0, false);
    screen.draw(&[overall("running the checks on the base")]);
    loop {
        let started = tokio::select! {
            started = client.call(api::StartWork, order) => started,
            () = &mut interrupted => {
                client.get(api::StopWork).await?;
                let digest = client.call(api::WorkStatus, &asking(())).await?;
                return Ok(Ok(Digest { state: WorkState::Stopped, ..digest }));
            }
        };
        match started {
            Ok(Ok(Some(forecast))) => screen.say(forecast.to_string().trim_end()),
            Ok(Ok(None)) => screen.say("Work is under way here already, and this follows it."),
            Ok(Err(refusal)) => return Ok(Err(refusal)),
            Err(error) if restarts == MAX_RESTARTS => return Err(error),
            Err(_) => {}
        }
        let mut feed = client.follow(api::FollowWork, &Nothing).await.ok();
        while let Some(open) = &mut feed {
            tokio::select! {
                bulletin = open.next() => match bulletin.transpose()? {
                    Some(bulletin) => {
                        restarts = if bulletin.news.is_empty() { restarts } else { 0 };
                        bulletin.news.iter().for_each(|line| screen.say(line));
                        screen.draw(&lines(&bulletin));
                        if let Some(end) = bulletin.end {
                            return end.map(Ok).map_err(Error::new);
                        }
                    }
                    None => feed = None,
                },
                () = &mut interrupted => {
                    is_stopping = true;
                    screen.say("Stopping the agents.");
                    client.get(api::StopWork).await.ok();
                }
            }
        }
        restarts += 1;
        if restarts > MAX_RESTARTS {
            return Err(Error::new("the daemon keeps going away").hint("See `trycore logs`."));
        }
        client = daemon::here().await?;
        if is_stopping {
            return client.call(api::WorkStatus, &asking(())).await.map(Ok);
        }
    }
}
