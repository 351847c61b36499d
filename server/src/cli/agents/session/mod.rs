//! `trycore session`: one turn in the terminal, which the daemon hosts.

mod screen;

use std::collections::VecDeque;
use std::pin::pin;
use std::process::ExitCode;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use trycore_agents::{Stop, Turn, Update};
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_base::text;
use trycore_daemon::api::{self, TurnEvent, TurnInput, TurnOrder};
use trycore_daemon::client::Client;
use uuid::Uuid;

use self::screen::{Question, Screen};
use super::{INTERRUPTED, find};
use crate::cli::{daemon, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What the agent should do
    prompt: String,
    /// An agent of `trycore fleet`
    #[arg(long, value_name = "ID")]
    agent: String,
    /// One of its profiles; by default the one that its workspace uses, or the CLI's own login
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Use this model, not the profile's or the CLI's default
    #[arg(long)]
    model: Option<String>,
    /// Go on with an earlier session of this agent
    #[arg(long, value_name = "SESSION")]
    resume: Option<String>,
    /// Print the outcome as JSON, and the answer on stderr as it comes
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let order = order(&args)?;
    let client = daemon::here().await?;
    let mut attendant = Attendant {
        turn: order.id.to_string(),
        client,
        screen: Screen::new(&order.agent, args.json),
        questions: VecDeque::new(),
        interrupted: false,
    };
    let turn = attendant.attend(&order).await;
    attendant.screen.end_line();
    match turn? {
        Some(turn) => conclude(&args, &turn, attendant.interrupted),
        None => Ok(ExitCode::from(INTERRUPTED)),
    }
}

fn order(args: &Args) -> Result<TurnOrder> {
    if args.prompt.trim().is_empty() {
        return Err(Error::new("the prompt is empty").hint("Say what the agent should do."));
    }
    let (catalogue, environment) = (super::catalogue()?, Environment::of_this_process());
    let agent = find(&catalogue, &args.agent)?.clone();
    agent.require(&environment).map_err(Error::new)?;
    Ok(TurnOrder {
        id: Uuid::new_v4(),
        agent,
        prompt: args.prompt.clone(),
        profile: args.profile.clone(),
        model: args.model.clone(),
        resume: args.resume.clone(),
        environment,
    })
}

struct Attendant {
    client: Client,
    turn: String,
    screen: Screen,
    /// The first is on the screen.
    questions: VecDeque<Question>,
    interrupted: bool,
}

impl Attendant {
    /// None if the person would not wait for the end. The daemon still sees it through.
    async fn attend(&mut self, order: &TurnOrder) -> Result<Option<Turn>> {
        let mut interrupt = pin!(tokio::signal::ctrl_c());
        let mut events = tokio::select! {
            biased;
            _ = &mut interrupt => return Ok(None),
            feed = self.client.follow(api::BeginTurn, order) => feed?,
        };
        let mut typed = BufReader::new(tokio::io::stdin()).lines();
        loop {
            tokio::select! {
                biased;
                _ = &mut interrupt => {
                    if self.interrupted {
                        return Ok(None);
                    }
                    interrupt.set(tokio::signal::ctrl_c());
                    self.cancel().await;
                }
                event = events.next(), if self.screen.has_room() => {
                    match event.and_then(Result::ok).ok_or_else(daemon_gone)? {
                        TurnEvent::Update(update) => self.show(update),
                        TurnEvent::Ended(turn) => return Ok(Some(turn)),
                    }
                }
                line = typed.next_line(), if !self.questions.is_empty() => {
                    self.answer(line.ok().flatten()).await;
                }
            }
        }
    }

    fn show(&mut self, update: Update) {
        match update {
            Update::Question { .. } if self.interrupted => {}
            Update::Question { id, request, concern } => {
                self.questions.push_back(Question { id, request, concern });
                if self.questions.len() == 1 {
                    self.screen.ask(&self.questions[0]);
                }
            }
            update => self.screen.show(&update),
        }
    }

    /// Only a yes allows. The end of the input is a no.
    async fn answer(&mut self, line: Option<String>) {
        let Some(Question { id, .. }) = self.questions.pop_front() else { return };
        let word = line.as_deref().unwrap_or_default().trim().to_lowercase();
        let allow = matches!(word.as_str(), "y" | "yes");
        self.screen.answered(line.is_some().then_some(allow));
        self.send(TurnInput::Answer { question: id, allow }).await;
        if let Some(next) = self.questions.front() {
            self.screen.ask(next);
        }
    }

    async fn cancel(&mut self) {
        self.interrupted = true;
        self.questions.clear();
        self.screen.cancelling();
        self.send(TurnInput::Cancel).await;
    }

    /// If the daemon is gone or leaving, the stream of events says so next.
    async fn send(&self, input: TurnInput) {
        let _ = self.client.call_on(api::SteerTurn, &self.turn, &input).await;
    }
}

fn daemon_gone() -> Error {
    Error::new("the daemon ended in the middle of the turn, and the agent with it")
        .hint("See `trycore logs`.")
}

fn conclude(args: &Args, turn: &Turn, interrupted: bool) -> Result<ExitCode> {
    if args.json {
        output::json(&json!({
            "agent": args.agent,
            "session": turn.opened,
            "stop": turn.end.as_ref().ok(),
            "error": turn.end.as_ref().err(),
            "text": turn.text,
            "usage": turn.usage,
        }));
    }
    if let Some(opened) = &turn.opened {
        let (agent, id) = (&args.agent, text::shell_word(&opened.session_id));
        output::warn(turn.usage);
        output::warn(format!("to go on: trycore session PROMPT --agent {agent} --resume {id}"));
    }
    match &turn.end {
        _ if interrupted => Ok(ExitCode::from(INTERRUPTED)),
        Ok(Stop::Completed) => Ok(ExitCode::SUCCESS),
        Ok(Stop::Cancelled) => {
            Err(Error::new("the turn was cancelled by the agent, or by a stop of the daemon"))
        }
        Ok(Stop::CutShort | Stop::Ceiling) => {
            Err(Error::new("the turn was cut short: the model refused, or it reached a limit"))
        }
        Err(error) => Err(Error::new(format!("{} error: {error}", error.class))),
    }
}
