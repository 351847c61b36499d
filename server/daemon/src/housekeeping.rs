//! The daemon's one timer: chores that are due, the socket, and whether to exit.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;
use trycore_base::clock;
use trycore_worker::agent::Chore;

use crate::daemon::{Daemon, Manner};
use crate::socket::Socket;

/// The longest sleep. It bounds how late we notice a dead session, a deleted socket or a resume.
const TICK: Duration = Duration::from_secs(3);
const DEFAULT_IDLE_EXIT: Duration = Duration::from_secs(300);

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

/// Returns when the daemon should exit.
pub async fn run(daemon: &Arc<Daemon>, socket: &mut Socket) -> Exit {
    let idle_exit = clock::seconds_from_env("TRYCORE_IDLE_EXIT_S").unwrap_or(DEFAULT_IDLE_EXIT);
    let mut chores = Chores::default();
    loop {
        if !daemon.lock.is_in_place() {
            return Exit::Displaced;
        }
        socket.mend();
        let (attended, mut sleep) = chores.start_due(daemon);
        if attended || !daemon.holds.is_empty() || !daemon.worktrees.errands.is_empty() {
            *daemon.last_active.lock() = Instant::now();
        } else if daemon.manner == Manner::Detached {
            let left = idle_exit.saturating_sub(daemon.last_active.lock().elapsed());
            if left.is_zero() {
                return Exit::Idle;
            }
            sleep = sleep.min(left);
        }
        tokio::select! {
            () = tokio::time::sleep(sleep) => {}
            () = daemon.worktrees.wake.notified() => {}
            Some(finished) = chores.tasks.join_next() => match finished {
                Ok(chore) => drop(chores.running.remove(&chore)),
                // We cannot tell which one panicked. One that runs twice only waits for its turn.
                Err(_) => {
                    tokio::time::sleep(TICK).await;
                    chores.running.clear();
                }
            },
        }
    }
}

#[derive(Default)]
struct Chores {
    tasks: JoinSet<(String, Chore)>,
    running: HashSet<(String, Chore)>,
}

impl Chores {
    /// Returns whether any agent is attended, and the time until the next chore.
    fn start_due(&mut self, daemon: &Daemon) -> (bool, Duration) {
        daemon.worktrees.forget_gone();
        let (mut any_attended, mut sleep) = (false, TICK);
        for agent in daemon.worktrees.agents() {
            let attended = agent.is_attended() && !agent.is_gone();
            any_attended |= attended;
            for (chore, wait) in agent.chores(attended) {
                if !wait.is_zero() {
                    sleep = sleep.min(wait);
                } else if self.running.insert((agent.id.clone(), chore)) {
                    let agent = agent.clone();
                    self.tasks.spawn(async move {
                        agent.perform(chore).await;
                        (agent.id.clone(), chore)
                    });
                }
            }
        }
        (any_attended, sleep)
    }
}
