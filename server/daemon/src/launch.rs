//! Starting, replacing and stopping a repository's daemon from another process. All of it blocks.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde::{Deserialize, Serialize};
use trycore_base::error::{Error, Result};
use trycore_base::platform;
use trycore_proto::endpoint::Endpoint;
use trycore_proto::exchange::{Failure, Request, exchange};
use trycore_proto::local::Caller;
use trycore_proto::repo::Worktree;
use trycore_proto::route::{Nothing, Route};

use crate::{api, lock};

/// After a failed start, hooks do not try again for this long.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(30);
/// How long a daemon that agreed to stop may take. Agents of a run get five seconds of it.
const STOP_GRACE: Duration = Duration::from_secs(12);
const POLL: Duration = Duration::from_millis(5);

/// The one line that a detached daemon prints.
#[derive(Debug, Serialize, Deserialize)]
pub enum Startup {
    Ready,
    AlreadyRunning,
    Failed(String),
}

pub struct Launcher {
    worktree: Worktree,
    endpoint: Endpoint,
    caller: Caller,
}

impl Launcher {
    pub fn new(worktree: &Worktree) -> Launcher {
        let caller = Caller::here(worktree.root.clone(), env::current_dir().unwrap_or_default());
        Launcher {
            endpoint: Endpoint::of(&worktree.common_dir),
            worktree: worktree.clone(),
            caller,
        }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// One attempt, with no runtime behind it. Returns the body of the reply.
    pub fn request<R: Route<Request = Nothing>>(
        &self,
        _: R,
        patience: Duration,
    ) -> Result<Vec<u8>, Failure> {
        let (method, path, patience) = (R::METHOD, R::PATH, patience.max(POLL));
        let request = Request { method, path, caller: &self.caller, body: &[], patience };
        exchange(&self.endpoint, &request)
    }

    /// Returns once a daemon that will serve this version answers.
    pub fn ensure(&self, deadline: Instant) -> Result<()> {
        let ping = || self.request(api::Ping, deadline - Instant::now());
        let state_dir = self.worktree.state_dir();
        let mut turn = None;
        loop {
            match ping() {
                Ok(_) => return Ok(()),
                Err(Failure::Absent | Failure::Broken | Failure::Outdated) if turn.is_none() => {
                    let lock = lock::lock_file(&state_dir.join("start.lock"), deadline);
                    turn = lock.inspect_err(|error| self.note_failure(error))?;
                }
                Err(Failure::Outdated) => drop(self.ask_to_yield()),
                Err(Failure::Absent | Failure::Broken) if lock::is_held(&state_dir) => {
                    thread::sleep(POLL);
                }
                Err(Failure::Absent | Failure::Broken) => match self.spawn(deadline)? {
                    Startup::Ready => return Ok(()),
                    Startup::AlreadyRunning => {}
                    Startup::Failed(cause) => {
                        let error = Error::new(format!("the daemon cannot start: {cause}"));
                        self.note_failure(&error);
                        return Err(error);
                    }
                },
                Err(failure) => return Err(self.explain(&failure)),
            }
            if Instant::now() >= deadline {
                return Err(self.explain(&Failure::TimedOut));
            }
        }
    }

    /// Asks the daemon to make way for another. It agrees unless a run is executing.
    pub fn ask_to_yield(&self) -> bool {
        let agreed = self.request(api::Yield, Duration::from_millis(500)).is_ok();
        thread::sleep(POLL);
        agreed
    }

    /// Ends the daemon, even a frozen one. Returns whether one was running.
    pub fn stop(&self) -> Result<bool> {
        let state_dir = self.worktree.state_dir();
        let holder = lock::holder(&state_dir);
        let agreed = self.request(api::Stop, Duration::from_secs(2)).is_ok();
        let Some(daemon) = holder else { return Ok(agreed) };
        let gone_within = |patience: Duration| {
            let deadline = Instant::now() + patience;
            while daemon.is_alive() && Instant::now() < deadline {
                thread::sleep(POLL);
            }
            !daemon.is_alive()
        };
        if agreed && gone_within(STOP_GRACE) {
            return Ok(true);
        }
        // Nothing is lost: whatever the daemon acknowledged is on disk.
        let killed = platform::kill(daemon.pid);
        if gone_within(STOP_GRACE) {
            return Ok(true);
        }
        let cause = killed.err().map_or("it does not end".to_owned(), |error| error.to_string());
        Err(Error::new(format!("cannot stop the daemon (pid {}): {cause}", daemon.pid)))
    }

    /// Why the last start failed, if that was a moment ago.
    pub fn recent_failure(&self) -> Option<Error> {
        let path = self.failure_file();
        let age = fs::metadata(&path).ok()?.modified().ok()?.elapsed().ok()?;
        fs::read_to_string(path).ok().filter(|_| age < REST_AFTER_FAILURE).map(Error::new)
    }

    pub fn explain(&self, failure: &Failure) -> Error {
        let address = self.endpoint.address();
        match failure {
            Failure::Forbidden => {
                let problem = format!("a sandbox refuses the socket {}", address.display());
                Error::new(problem).hint(way_round_the_sandbox())
            }
            Failure::Refused(reason) => Error::new(reason),
            other => Error::new(format!("{other} ({})", address.display()))
                .hint("See `trycore logs`; `trycore stop` ends a daemon that is stuck."),
        }
    }

    /// Beside the socket, because the repository's disk may be the one that is full.
    fn failure_file(&self) -> PathBuf {
        self.endpoint.folder().join(format!("{}.failed", self.endpoint.name()))
    }

    fn note_failure(&self, error: &Error) {
        if self.endpoint.prepare_folder().is_ok() {
            let _ = fs::write(self.failure_file(), error.to_string());
        }
    }

    fn spawn(&self, deadline: Instant) -> Result<Startup> {
        let program = env::current_exe().map_err(Error::new)?;
        let mut command = Command::new(&program);
        command.args(["serve", "--detached", "--repo"]).arg(&self.worktree.root);
        command
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_for_the_daemon)));
        command.current_dir(program.ancestors().last().unwrap_or(&program));
        let stdout = platform::spawn_detached(command).map_err(Error::io("run", &program))?;

        let (report, reported) = mpsc::channel();
        thread::spawn(move || {
            let line = BufReader::new(stdout).lines().next();
            let _ = report.send(line.and_then(|line| serde_json::from_str(&line.ok()?).ok()));
        });
        match reported.recv_timeout(deadline - Instant::now()) {
            Ok(Some(Startup::Ready)) => {
                let _ = fs::remove_file(self.failure_file());
                Ok(Startup::Ready)
            }
            Ok(Some(other)) => Ok(other),
            // It was killed while it started, so the next round starts another.
            Ok(None) => Ok(Startup::AlreadyRunning),
            Err(_) => Err(self.explain(&Failure::TimedOut)),
        }
    }
}

/// Codex refuses sockets along with the network, and tells its commands so.
fn way_round_the_sandbox() -> &'static str {
    if env::var_os("CODEX_SANDBOX_NETWORK_DISABLED").is_some() {
        "Use trycore's MCP tools, which a person adds with `codex mcp add trycore -- trycore mcp`, \
         or set sandbox_workspace_write.network_access = true in Codex's config.toml."
    } else {
        "In Claude Code's settings, add that path to sandbox.network.allowUnixSockets (on Linux, \
         set sandbox.network.allowAllUnixSockets), or use `trycore mcp`."
    }
}

/// A hook's environment holds the agent's API key, so the daemon gets only what is named here.
fn is_for_the_daemon(name: &str) -> bool {
    const OURS: &[&str] = &[
        "TRYCORE_RUNTIME_DIR",
        "TRYCORE_IDLE_EXIT_S",
        "TRYCORE_HUB_TIMEOUT_S",
        "TRYCORE_LEASE_TTL_S",
        "TRYCORE_HEARTBEAT_INTERVAL_S",
        "TRYCORE_CONTEXT_REFRESH_S",
        "TRYCORE_LANDLOCK_ABI",
        "HTTPS_PROXY",
        "HTTP_PROXY",
        "NO_PROXY",
        "SSL_CERT_FILE",
        "SSL_CERT_DIR",
    ];
    OURS.iter().chain(platform::SYSTEM_VARIABLES).any(|kept| kept.eq_ignore_ascii_case(name))
}
