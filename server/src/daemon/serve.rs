//! The daemon's life, from taking the lock to the last attempt to drain.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::timeout;
use trycore_base::error::{Error, Result};
use trycore_base::platform;
use trycore_proto::local;
use trycore_proto::repo::Worktree;

use super::launch::{Launcher, Startup};
use super::lock::DaemonLock;
use super::socket::Socket;
use super::{Daemon, housekeeping, log};
use crate::outbox::Urgency;
use crate::runs;
use crate::settings::Mode;
use crate::setup::Setup;

/// How long runs may take to stop their agents.
const WINDING_UP: Duration = Duration::from_secs(8);
/// How long requests in flight, and then the last drain, may each take.
const FINISHING: Duration = Duration::from_millis(1500);
const TAKEOVER_RETRY: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    /// Started by a call. It exits when idle.
    Detached,
    /// Started by a person. It stays, and logs to stderr too.
    Foreground,
    /// Started by a service manager. It stays, and takes over from any other.
    Service,
}

/// Why the daemon exits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Exit {
    #[strum(to_string = "it was asked to")]
    Asked,
    #[strum(to_string = "it is idle")]
    Idle,
    #[strum(to_string = "the repository was moved, deleted or replaced")]
    Displaced,
}

pub async fn serve(repo: Worktree, manner: Manner) -> Result<()> {
    let terminated = platform::terminated();
    let started = start(repo, manner);
    tokio::pin!(terminated);
    let started = tokio::select! {
        started = started => started,
        () = &mut terminated => return Ok(()),
    };
    if manner == Manner::Detached {
        report(&started);
    }
    let Some((daemon, mut socket)) = started? else {
        return Err(
            Error::new("this repository has a daemon already").hint("Run `trycore stop` first.")
        );
    };
    daemon.restore_agents();
    tokio::spawn(runs::on_start(daemon.clone()));

    let exit = tokio::select! {
        exit = housekeeping::run(&daemon, &mut socket) => exit,
        () = daemon.leaving.cancelled() => Exit::Asked,
        () = terminated => Exit::Asked,
    };
    wind_up(&daemon, exit).await;
    socket.close();
    // Whoever waits for the lock must find the database closed too, and only the exit closes both.
    std::mem::forget(daemon);
    Ok(())
}

/// None if another daemon serves the repository.
async fn start(repo: Worktree, manner: Manner) -> Result<Option<(Arc<Daemon>, Socket)>> {
    Setup::load(&repo)?;
    let state_dir = repo.state_dir();
    let lock = loop {
        match DaemonLock::acquire(&state_dir)? {
            Some(lock) => break lock,
            None if manner != Manner::Service => return Ok(None),
            None if Launcher::new(&repo).ask_to_yield() => {}
            None => tokio::time::sleep(TAKEOVER_RETRY).await,
        }
    };
    platform::make_private(&state_dir).map_err(Error::io("protect", &state_dir))?;
    log::install(&state_dir, manner != Manner::Detached);
    let opened =
        Daemon::open(repo, lock, manner).and_then(|daemon| Ok((Socket::open(&daemon)?, daemon)));
    let (socket, daemon) = opened.inspect_err(|error| tracing::error!("cannot start: {error}"))?;
    let address = daemon.endpoint.address();
    tracing::info!(
        "trycored {} (pid {}) listens at {}",
        local::version(),
        std::process::id(),
        address.display()
    );
    Ok(Some((daemon, socket)))
}

fn report<T>(started: &Result<Option<T>>) {
    let startup = match started {
        Ok(Some(_)) => Startup::Ready,
        Ok(None) => Startup::AlreadyRunning,
        Err(error) => Startup::Failed(error.to_string()),
    };
    // Whoever started us may have stopped waiting.
    let _ = writeln!(io::stdout(), "{}", serde_json::json!(startup));
}

async fn wind_up(daemon: &Daemon, exit: Exit) {
    daemon.leaving.cancel();
    tracing::info!("the daemon exits because {exit}");
    daemon.holds.close();
    daemon.errands.close();
    let _ = timeout(WINDING_UP, daemon.holds.wait()).await;
    let _ = timeout(FINISHING, daemon.errands.wait()).await;
    if exit == Exit::Displaced {
        return;
    }
    // After an upgrade or a `stop` a successor may be waiting, so a failing hub is left to it.
    let urgency = if exit == Exit::Idle { Urgency::Act } else { Urgency::Background };
    let agents = daemon.agents();
    let connected = agents.iter().filter(|agent| {
        !agent.outbox.summary().is_settled() && agent.settings().mode != Mode::Legacy
    });
    let _ = timeout(FINISHING, join_all(connected.map(|agent| agent.drain(urgency)))).await;
    // Lets replies that are ready, such as the one to `stop`, reach their sockets.
    tokio::time::sleep(Duration::from_millis(1)).await;
}
