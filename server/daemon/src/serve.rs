//! The daemon's life, from taking the lock to the last attempt to drain.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::runtime::Builder;
use tokio::time::timeout;
use trycore_base::error::{Error, Result};
use trycore_base::platform;
use trycore_proto::local;
use trycore_proto::repo::Worktree;
use trycore_worker::outbox::Urgency;
use trycore_worker::settings::Mode;
use trycore_worker::setup::Setup;

use crate::daemon::{Daemon, Manner};
use crate::housekeeping::{self, Exit};
use crate::launch::{Launcher, Startup};
use crate::lock::DaemonLock;
use crate::runs::Runs;
use crate::socket::Socket;
use crate::{gc, log, routes};

/// How long runs may take to stop their agents.
const WINDING_UP: Duration = Duration::from_secs(8);
/// How long requests in flight, and then the last drain, may each take.
const FINISHING: Duration = Duration::from_millis(1500);
const TAKEOVER_RETRY: Duration = Duration::from_millis(200);

/// The runtime is made here, so that its loop is compiled with this crate's optimisation.
pub fn serve(repo: Worktree, manner: Manner) -> Result<()> {
    crate::platform::keep_little_freed_memory();
    let runtime = Builder::new_current_thread().enable_all().build().map_err(Error::new)?;
    let outcome = runtime.block_on(live(repo, manner));
    runtime.shutdown_background();
    outcome
}

async fn live(repo: Worktree, manner: Manner) -> Result<()> {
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
    let Some((runs, mut socket)) = started? else {
        return Err(
            Error::new("this repository has a daemon already").hint("Run `trycore stop` first.")
        );
    };
    let daemon = runs.daemon.clone();
    daemon.worktrees.restore_agents();
    tokio::spawn(gc::daily(runs.clone()));
    tokio::spawn(runs.attend());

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
async fn start(repo: Worktree, manner: Manner) -> Result<Option<(Arc<Runs>, Socket)>> {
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
    let opened = Daemon::open(repo, lock, manner).and_then(|daemon| {
        let runs = Runs::new(&daemon);
        Ok((Socket::open(&daemon.worktrees.endpoint, routes::router(&daemon, &runs))?, runs))
    });
    let (socket, runs) = opened.inspect_err(|error| tracing::error!("cannot start: {error}"))?;
    let address = runs.daemon.worktrees.endpoint.address();
    tracing::info!(
        "trycored {} (pid {}) listens at {}",
        local::version(),
        std::process::id(),
        address.display()
    );
    Ok(Some((runs, socket)))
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
    daemon.worktrees.errands.close();
    let _ = timeout(WINDING_UP, daemon.holds.wait()).await;
    let _ = timeout(FINISHING, daemon.worktrees.errands.wait()).await;
    if exit == Exit::Displaced {
        return;
    }
    // After an upgrade or a `stop` a successor may be waiting, so a failing hub is left to it.
    let urgency = if exit == Exit::Idle { Urgency::Act } else { Urgency::Background };
    let agents = daemon.worktrees.agents();
    let connected = agents.iter().filter(|agent| {
        !agent.outbox.summary().is_settled() && agent.settings().mode != Mode::Legacy
    });
    let _ = timeout(FINISHING, join_all(connected.map(|agent| agent.drain(urgency)))).await;
    // Lets replies that are ready, such as the one to `stop`, reach their sockets.
    tokio::time::sleep(Duration::from_millis(1)).await;
}
