//! `trycore ops`: the harness's commands, with its exit codes.

mod acts;
mod args;
mod claim;
mod done;
mod git;
mod labels;
mod next_step;
mod op;
mod reading;
mod recording;
mod register;
mod requests;
mod status;
mod verify;
mod way;

use std::fmt::Display;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clap::error::ErrorKind;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use trycore_base::error::Error;
use trycore_base::platform::Process;
use trycore_base::process::Environment;
use trycore_base::text;
use trycore_proto::call;
use trycore_proto::event::{MAX_SUMMARY_CHARS, MAX_TEXT_CHARS, WiringItem};
use trycore_proto::local::{Caller, OpsRequest, Reply};
use trycore_proto::slice::Phase;

pub use self::args::{Line, is_served};
pub use self::done::asked_gates;
pub use self::op::Op;
use self::reading::Files;
use crate::agent::{Agent, Situation, TERMINAL};
use crate::settings::{Mode, Settings};
pub use crate::worktrees::Work;
use crate::worktrees::Worktrees;

/// How long the caller waits for an answer. The shim waits a little longer.
const PATIENCE: Duration = Duration::from_secs(40);
/// How long an op waits for a refresh that it can do without.
const REFRESH_PATIENCE: Duration = Duration::from_secs(2);

/// Skills branch on these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Code {
    Failed = 1,
    Usage = 2,
    WrongMode = 3,
    NoSlice = 4,
    Offline = 5,
    Refused = 6,
    NoWork = 7,
    InheritedIdentity = 9,
}

/// Why an op did not end in exit 0.
#[derive(Debug)]
struct Stop {
    code: Code,
    /// Whether the message is the op's result, which skills and scripts look for on stdout.
    is_result: bool,
    message: String,
}

/// The body of `POST /v1/ops`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    #[serde(flatten)]
    line: OpsRequest,
    /// In place of a command line.
    op: Option<Op>,
}

/// The text for stdout.
type Done = Result<String, Stop>;

/// One op in progress.
struct Invocation {
    worktrees: Arc<Worktrees>,
    agent: Arc<Agent>,
    caller: Caller,
    request: OpsRequest,
    settings: Settings,
    json: bool,
    /// With `json`, the result of an op that has one of its own.
    result: OnceLock<Value>,
    /// Warnings, for stderr.
    notes: Vec<String>,
}

impl From<Op> for Request {
    /// It names no file: whoever asks this way may reach further than the agent does.
    fn from(op: Op) -> Request {
        let env = op.may_run_checks().then(call::variables);
        Request { line: OpsRequest { env, ..call::ops_request(&[]) }, op: Some(op) }
    }
}

/// Runs an op to its end, even if the caller goes away. One that runs checks may first answer
/// that it is still running.
pub async fn run(worktrees: &Arc<Worktrees>, caller: Caller, request: Request) -> Reply {
    let Request { line: request, op } = request;
    let unknown = || {
        let why = "the op did not finish, and its outcome is unknown. See `trycore outbox list` before repeating it";
        Code::Failed.because(why).into_reply()
    };
    if let Some(begun) = worktrees.underway.find(&request.id) {
        return begun.reply_within(PATIENCE).await.unwrap_or_else(unknown);
    }
    let (op, json, ignored) = match op.map_or_else(|| read(&request), |op| Ok((op, false, vec![])))
    {
        Ok(read) => read,
        Err(reply) => return reply,
    };
    let id = request.id.clone();
    let mut invocation = match Invocation::new(worktrees, caller, request).await {
        Ok(invocation) => Invocation { json, ..invocation },
        Err(stop) => return stop.into_reply(),
    };
    let ignored =
        ignored.iter().map(|flag| format!("{flag} is not a flag of this command, and is ignored"));
    invocation.notes.extend(ignored);
    let may_be_slow = op.may_run_checks();
    let perform = async move {
        let done = invocation.perform(op).await;
        invocation.reply(done)
    };
    let reply = match may_be_slow {
        true => {
            worktrees.underway.begin(&worktrees.errands, id, perform).reply_within(PATIENCE).await
        }
        false => worktrees.errand(PATIENCE, perform).await,
    };
    reply.unwrap_or_else(unknown)
}

/// `ops done` for the caller's slice, with work that need not be checked out. It takes as long as
/// the checks do.
pub async fn finish(
    worktrees: &Arc<Worktrees>,
    caller: Caller,
    env: &Environment,
    work: Work,
) -> Reply {
    let env = env.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    let request = OpsRequest { env: Some(env), ..call::ops_request(&[]) };
    match Invocation::new(worktrees, caller, request).await {
        Ok(mut invocation) => {
            let done = invocation.done_elsewhere(work).await;
            invocation.reply(done)
        }
        Err(stop) => stop.into_reply(),
    }
}

/// The reply to a command line that is wrong, or asks for help, whatever the repository's state.
pub fn usage_error(request: &Request) -> Option<Reply> {
    parse(&request.line.args).err().filter(|_| request.op.is_none())
}

/// The op of a command line, whether it asks for JSON, and the flags that were passed over.
fn read(request: &OpsRequest) -> Result<(Op, bool, Vec<String>), Reply> {
    let (Line { command, json }, ignored) = parse(&request.args)?;
    Ok((command.into_op(Files(&request.files)).map_err(Stop::into_reply)?, json, ignored))
}

fn parse(args: &[String]) -> Result<(Line, Vec<String>), Reply> {
    let (line, ignored) = args::parse(args);
    line.map(|line| (line, ignored)).map_err(|error| {
        let is_given = error
            .get(clap::error::ContextKind::InvalidValue)
            .is_some_and(|v| !v.to_string().is_empty());
        let is_bad_value = is_given
            && matches!(error.kind(), ErrorKind::InvalidValue | ErrorKind::ValueValidation);
        let code = if is_bad_value { Code::Refused } else { Code::Usage };
        let message = text::printable(&error.to_string());
        match error.kind() {
            ErrorKind::DisplayHelp => Reply::out(message),
            _ => Reply::failure(code as u8, message.trim_end()),
        }
    })
}

impl Invocation {
    async fn new(
        worktrees: &Arc<Worktrees>,
        caller: Caller,
        request: OpsRequest,
    ) -> Result<Invocation, Stop> {
        if worktrees.confiner(&caller.root).is_some() {
            let why = "this worktree is a task of a run, which reports to the hub itself";
            return Err(Code::Refused.because(why));
        }
        let agent = worktrees.agent_of(&caller).await?;
        let (worktrees, settings) = (worktrees.clone(), agent.settings_for(&caller));
        Ok(Invocation {
            worktrees,
            agent,
            caller,
            request,
            settings,
            json: false,
            result: OnceLock::new(),
            notes: Vec::new(),
        })
    }

    fn reply(mut self, done: Done) -> Reply {
        let object = self.json.then(|| self.result.take().unwrap_or_else(|| self.outcome(&done)));
        let mut reply = match done {
            Ok(stdout) => Reply::out(text::printable(stdout.trim_end()) + "\n"),
            Err(stop) => stop.into_reply(),
        };
        if let Some(object) = object {
            reply.stdout = text::printable_json(&object) + "\n";
        }
        let notes: String = self.notes.iter().map(|note| format!("trycore: {note}\n")).collect();
        reply.stderr.insert_str(0, &text::printable(&notes));
        reply
    }

    /// The JSON of an op that has no result but how it went.
    fn outcome(&self, done: &Done) -> Value {
        let (code, message) = match done {
            Ok(message) => (0, message),
            Err(stop) => (stop.code as u8, &stop.message),
        };
        json!({
            "ok": code == 0, "exit_code": code, "message": message.trim_end(),
            "warnings": self.notes, "slice": self.situation().slice(),
        })
    }

    async fn perform(&mut self, op: Op) -> Done {
        self.attend(matches!(op, Op::Claim { .. })).await;
        self.notes.extend(self.settings.problems.clone());
        if op.is_act()
            && let Some(done) = self.already_stored().await?
        {
            let resumed =
                if matches!(op, Op::Done { .. }) { self.resume_done().await } else { None };
            return resumed.unwrap_or(done);
        }
        self.notice_scripts_claim().await;
        let prose = |given: Option<String>| fit(given, MAX_TEXT_CHARS);
        match op {
            Op::Mode {} => Ok(self.report(&json!({ "mode": self.mode() }), self.mode())),
            Op::Claim { epic } => self.claim(epic).await,
            Op::Verify {} => self.verify().await,
            Op::Done { summary } => self.done(required(summary)?).await,
            Op::NextStep {} => self.next_step(),
            Op::Status { no_refresh } => self.status(!no_refresh).await,
            Op::Sync {} => Ok(self.sync().await),
            Op::Phase { to: Phase::Archived } => {
                Err(Code::Refused.because("a slice is archived by `trycore ops archive`"))
            }
            Op::Phase { to } => self.phase(to).await,
            Op::Gate { gate, verdict, evidence } => self.gate(gate, verdict, prose(evidence)).await,
            Op::WiringSeed { items } => self.seed_wiring(items).await,
            Op::WiringUpdate { item_id, status, evidence, kind, reference } => {
                let (kind, reference) = (kind.unwrap_or_default(), reference.unwrap_or_default());
                let item = WiringItem { item_id, kind, reference };
                self.update_wiring(item, status, prose(evidence)).await
            }
            Op::Progress { note } => self.progress(required(note)?).await,
            Op::Checkpoint { note } => self.checkpoint(fit(note, MAX_SUMMARY_CHARS)).await,
            Op::Submit { pr_url } => self.submit(prose(pr_url)).await,
            Op::Archive { epic } => self.archive(epic).await,
            Op::Escalate { reason, gate } => {
                self.escalate(&required(reason)?, gate.as_deref()).await
            }
            Op::Fact { name, value } => self.fact(name, &value).await,
            Op::ProposeAsset { type_key, path, content } => {
                self.propose_asset(&type_key, &path, &content).await
            }
            Op::ProposeEpic { title, description, depends_on } => {
                self.propose_epic(&title, prose(description), &depends_on).await
            }
            Op::ReleaseVerdict { line, gate, verdict, evidence } => {
                self.release_verdict(line, gate, verdict, prose(evidence)).await
            }
            Op::ReleaseCloseHint { line } => Ok(requests::close_hint(&line)),
            Op::FrontIntegration { id, merge_status, resmoke, evidence } => {
                self.front_integration(id, merge_status, resmoke, prose(evidence)).await
            }
            Op::Register { runtime_url, force } => self.register(runtime_url, force).await,
        }
    }

    /// An op of an agent's session keeps that session alive. A claim typed in a plain terminal
    /// belongs to that terminal.
    async fn attend(&self, is_claim: bool) {
        let caller = &self.caller;
        let terminal =
            caller.terminal_pid.into_iter().chain(caller.parent_pid).filter(|_| is_claim);
        let (kind, process) = match caller.var("CLAUDE_PID").and_then(|pid| pid.parse().ok()) {
            Some(pid) => ("process", Process::find(pid)),
            None => (TERMINAL, terminal.into_iter().find_map(Process::find)),
        };
        if let Some(process) = process {
            let named = caller.var("CLAUDE_CODE_SESSION_ID").map(str::to_owned);
            self.agent
                .attend(&named.unwrap_or_else(|| format!("{kind}-{}", process.pid)), Some(process))
                .await;
        }
    }

    fn mode(&self) -> Mode {
        self.settings.mode
    }

    fn situation(&self) -> Situation {
        self.agent.situation(self.settings.clone())
    }

    /// Gives the op's result in both forms, and returns the text.
    fn report(&self, result: &impl Serialize, text: impl Display) -> String {
        if self.json {
            self.result.get_or_init(|| json!(result));
        }
        text.to_string()
    }

    /// What every op that reaches for the hub does first.
    async fn prepare_for_hub(&self) -> Result<(), Stop> {
        if self.mode() == Mode::Legacy {
            return Err(Code::WrongMode.announce(
                "LEGACY",
                "this repository has no hub. Edit .claude/state/build-state.json instead.",
            ));
        }
        if self.agent.lacks_own_identity() {
            return Err(Code::InheritedIdentity.because(
                "this worktree has no token, and never acts as the main clone's agent. Pipe a token \
                 of its own into `trycore ops register`.",
            ));
        }
        self.agent.follow(&self.caller);
        self.agent.provision().await?;
        Ok(self.agent.adopt_old_outbox().await.map(drop)?)
    }

    /// Refreshes the projection if the hub is quick about it.
    async fn try_refresh(&self) {
        let agent = self.agent.clone();
        self.worktrees.errand(REFRESH_PATIENCE, async move { agent.refresh().await }).await;
    }
}

/// `given`, cut to the hub's `limit`. PostgreSQL, behind most hubs, stores no NUL.
fn fit(given: Option<String>, limit: usize) -> String {
    text::cut(&given.unwrap_or_default().replace('\0', ""), limit)
}

fn required(given: String) -> Result<String, Stop> {
    Some(fit(Some(given), MAX_TEXT_CHARS))
        .filter(|text| !text.trim().is_empty())
        .ok_or_else(|| Code::Usage.because("the text is empty"))
}

impl Code {
    fn because(self, message: impl Display) -> Stop {
        Stop { code: self, is_result: false, message: message.to_string() }
    }

    fn announce(self, literal: &'static str, message: &str) -> Stop {
        self.with_report(format!("{literal}: {message}"))
    }

    fn with_report(self, report: String) -> Stop {
        Stop { is_result: true, ..self.because(report) }
    }
}

impl Stop {
    fn into_reply(self) -> Reply {
        let (code, message) = (self.code as u8, text::printable(&self.message));
        match self.is_result {
            true => Reply { code, ..Reply::out(format!("{message}\n")) },
            false => Reply::failure(code, &format!("trycore: {message}")),
        }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Code::Failed.because(format!("not stored: {error}"))
    }
}
