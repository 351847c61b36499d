//! Turns this process's arguments, stdin and environment into one call on the daemon.

use alloc::borrow::ToOwned;
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use crate::endpoint::Endpoint;
use crate::exchange::{Failure, Request, exchange};
use crate::local::{
    Caller, FORWARDED_VARIABLES, HookEvent, MAX_INPUT_BYTES, OpsRequest, Reply, STILL_RUNNING,
};
use crate::platform;
use crate::platform::path::*;
use crate::repo::Worktree;

/// The commands that are forwarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    Hook(HookEvent),
    /// With `tee`, the payload is printed in place of the line, for another status line to read.
    Statusline {
        tee: bool,
    },
    Ops,
}

impl Route {
    /// The route for a command line without the program's name, if it is a forwarded one.
    pub fn parse(args: &[String]) -> Option<Route> {
        let (verb, rest) = args.split_first()?;
        match (verb.as_str(), rest) {
            ("hook", [event]) => event.parse().ok().map(Route::Hook),
            ("statusline", []) => Some(Route::Statusline { tee: false }),
            ("statusline", [flag]) if flag == "--tee" => Some(Route::Statusline { tee: true }),
            ("ops", _) => Some(Route::Ops),
            _ => None,
        }
    }

    /// How long the daemon may take. A hook that waits longer would hold the agent up.
    pub fn patience(self) -> Duration {
        self.chosen_patience().unwrap_or(match self {
            Route::Hook(HookEvent::SessionStart) => Duration::from_millis(2500),
            // The rest of its second is for judging the call without the daemon.
            Route::Hook(HookEvent::PreToolUse) => Duration::from_millis(500),
            Route::Hook(_) | Route::Statusline { .. } => Duration::from_millis(750),
            Route::Ops => Duration::from_secs(45),
        })
    }

    /// How long the person lets a hook wait, on a machine that is too slow for the usual limits.
    pub fn chosen_patience(self) -> Option<Duration> {
        let seconds = platform::var("TRYCORE_HOOK_TIMEOUT_S").filter(|_| self != Route::Ops)?;
        Duration::try_from_secs_f64(seconds.trim().parse().ok()?)
            .ok()
            .filter(|wait| !wait.is_zero())
    }

    /// The answer when the call can be neither served nor judged.
    pub fn unanswered(self, cause: &str) -> Reply {
        match self {
            Route::Hook(HookEvent::PreToolUse) => {
                Reply::ask(&format!("trycore could not judge this call: {cause}"))
            }
            Route::Hook(_) | Route::Statusline { .. } => Reply::default(),
            Route::Ops => Reply::failure(1, &format!("trycore: {cause}")),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Call {
    pub route: Route,
    /// The repository's git common directory and the caller in it; none outside a set-up clone.
    pub target: Option<(PathBuf, Caller)>,
    #[serde(skip)]
    pub body: Vec<u8>,
}

impl Call {
    /// Gathers the call. `args` is the command line that gave `route`.
    pub fn gather(route: Route, args: &[String]) -> Result<Call, String> {
        let body = match route {
            Route::Ops => serde_json::json!(ops_request(&args[1..])).to_string().into_bytes(),
            _ => read_limited("-").map_err(|error| format!("its payload: {error}"))?,
        };
        let cwd = platform::canonical_current_dir().unwrap_or_default();
        let set_up = |worktree: Option<Worktree>| worktree.filter(Worktree::is_set_up);
        let worktree = set_up(Worktree::discover_canonical(&cwd))
            .or_else(|| set_up(Worktree::discover(&payload_cwd(&body)?)))
            .or_else(|| set_up(Worktree::discover(&platform::path_var("CLAUDE_PROJECT_DIR")?)));
        if worktree.is_some() && cwd.to_str().is_none() {
            return Err(format!("the name of the folder {} is not Unicode", cwd.display()));
        }
        let target = worktree.map(|found| (found.common_dir, Caller::here(found.root, cwd)));
        Ok(Call { route, target, body })
    }

    /// Makes one attempt on the daemon, and stays for as long as that says that it is at work.
    pub fn send(&self) -> Result<Reply, Failure> {
        self.send_within(self.route.patience())
    }

    pub fn send_within(&self, patience: Duration) -> Result<Reply, Failure> {
        let (common_dir, caller) = self.target.as_ref().ok_or(Failure::Absent)?;
        let path = match self.route {
            Route::Hook(event) => &format!("/v1/hook/{}", <&str>::from(event)),
            Route::Statusline { .. } => "/v1/statusline",
            Route::Ops => "/v1/ops",
        };
        let request = Request { method: "POST", path, caller, body: &self.body, patience };
        loop {
            let reply: Reply = match exchange(&Endpoint::of(common_dir), &request)?.as_slice() {
                [] => Reply::default(),
                body => serde_json::from_slice(body).map_err(|_| Failure::Broken)?,
            };
            if reply.code != STILL_RUNNING {
                return Ok(reply);
            }
        }
    }

    /// What to print for `reply`, which is something else only under `statusline --tee`.
    pub fn output(&self, reply: Reply) -> Reply {
        match self.route {
            Route::Statusline { tee: true } => Reply::out(String::from_utf8_lossy(&self.body)),
            _ => reply,
        }
    }

    /// The call and its failure, as the shim hands them to `trycored relay`: JSON, then the body.
    pub fn to_handover(&self, failure: &Failure) -> serde_json::Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec(&(self, failure))?;
        bytes.push(b'\n');
        bytes.extend_from_slice(&self.body);
        Ok(bytes)
    }

    pub fn from_handover(bytes: &[u8]) -> serde_json::Result<(Call, Failure)> {
        let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
        let (call, failure) = serde_json::from_slice(parts.next().unwrap_or_default())?;
        Ok((Call { body: parts.next().unwrap_or_default().to_vec(), ..call }, failure))
    }
}

impl Caller {
    /// This process, as a caller in the worktree at `root`.
    pub fn here(root: PathBuf, cwd: PathBuf) -> Caller {
        let env = FORWARDED_VARIABLES
            .iter()
            .filter_map(|name| Some(((*name).to_owned(), platform::var(name)?)))
            .filter(|(_, value)| !value.is_empty())
            .collect();
        let (parent_pid, terminal_pid) = (platform::parent_pid(), platform::terminal_pid());
        Caller { root, cwd, parent_pid, terminal_pid, env, resent: false }
    }
}

fn payload_cwd(payload: &[u8]) -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct Payload {
        cwd: PathBuf,
    }
    serde_json::from_slice(payload).ok().map(|payload: Payload| payload.cwd)
}

/// The ops request for `args`, with a new id and the content of each `--…file` that they name.
pub fn ops_request(args: &[String]) -> OpsRequest {
    let is_file_flag = |flag: &str| flag.starts_with("--") && flag.ends_with("file");
    let named = args.iter().enumerate().filter_map(|(at, arg)| match arg.split_once('=') {
        Some((flag, name)) => is_file_flag(flag).then_some(name),
        None => args.get(at + 1).filter(|_| is_file_flag(arg)).map(String::as_str),
    });
    let piped = args.first().is_some_and(|op| op == "register") && !platform::stdin_is_terminal();
    let mut files = BTreeMap::new();
    for name in named.chain(piped.then_some("-")) {
        files.entry(name.to_owned()).or_insert_with(|| read_named(name));
    }
    let runs_programs =
        args.iter().any(|arg| matches!(&**arg, "verify" | "done" | "gate" | "claim" | "archive"));
    let env = runs_programs.then(variables);
    OpsRequest { id: platform::new_id().to_string(), args: args.to_vec(), files, env }
}

/// This process's variables, of those that are Unicode.
pub fn variables() -> BTreeMap<String, String> {
    platform::variables()
}

fn read_named(name: &str) -> Result<String, String> {
    Ok(encoding_rs::UTF_8.decode(&read_limited(name)?).0.into_owned())
}

/// A file, or stdin for `-`.
fn read_limited(name: &str) -> Result<Vec<u8>, String> {
    let bytes = platform::read_input(name, MAX_INPUT_BYTES + 1)?;
    if bytes.len() > MAX_INPUT_BYTES {
        return Err(format!("over the limit of {} MB", MAX_INPUT_BYTES >> 20));
    }
    Ok(bytes)
}
