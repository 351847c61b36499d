//! `status`, `start`, `stop`, `serve` and `logs`.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;
use trycore_base::error::{Error, Result};
use trycore_base::platform;
use trycore_daemon::launch::Launcher;
use trycore_daemon::{Manner, api, lock, log, serve};
use trycore_proto::exchange::Failure;
use trycore_proto::repo::Worktree;
use trycore_worker::status::Status;

use super::daemon::{current_worktree, here, set_up_worktree};
use super::output;

const NOT_RUNNING: u8 = 3;
const STATUS_PATIENCE: Duration = Duration::from_secs(3);
const FOLLOW_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the daemon, and this worktree's slice, lease and queue
    #[command(after_help = "The exit code is 3 if no daemon runs.")]
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Start the daemon; any other command that needs it does so too
    Start {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop the daemon; queued events are kept
    Stop {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Run the daemon in the foreground
    Serve(Serve),
    /// Print the daemon's log
    Logs {
        /// Keep printing as it grows
        #[arg(short, long)]
        follow: bool,
    },
}

#[derive(Debug, clap::Args)]
pub struct Serve {
    /// Take over from a running daemon, as a service unit does
    #[arg(long)]
    service: bool,
    /// The repository, if not the current folder's
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    #[arg(long, hide = true, conflicts_with = "service")]
    pub detached: bool,
}

pub async fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Status { json } => return status(json),
        Command::Start { json } => {
            let status = here().await?.get(api::Status).await?;
            let text = format!("The daemon is running (pid {}).", status.pid);
            output::report(json, &status, text);
        }
        Command::Stop { json } => {
            let stopped = Launcher::new(&current_worktree()?).stop()?;
            let text = if stopped { "The daemon has stopped." } else { "No daemon was running." };
            output::report(json, &json!({ "stopped": stopped }), text);
        }
        Command::Serve(_) => unreachable!("it is run outside the command line's runtime"),
        Command::Logs { follow } => {
            logs(&log::path(&set_up_worktree()?.state_dir()), follow).await?
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn serve(args: Serve) -> Result<()> {
    if args.detached {
        platform::close_inherited_descriptors();
    }
    let repo = match &args.repo {
        Some(dir) => Worktree::discover(dir)
            .ok_or_else(|| Error::new(format!("{} is not in a git repository", dir.display())))?,
        None => current_worktree()?,
    };
    let manner = match args {
        Serve { detached: true, .. } => Manner::Detached,
        Serve { service: true, .. } => Manner::Service,
        _ => Manner::Foreground,
    };
    serve::serve(repo, manner)
}

fn status(json: bool) -> Result<ExitCode> {
    let worktree = current_worktree()?;
    let launcher = Launcher::new(&worktree);
    let status: Status = match launcher.request(api::Status, STATUS_PATIENCE) {
        Ok(body) => serde_json::from_slice(&body).map_err(Error::new)?,
        Err(Failure::Absent | Failure::Broken) => {
            let text = match lock::holder(&worktree.state_dir()) {
                Some(daemon) => format!(
                    "The daemon (pid {}) is starting, exiting or listening elsewhere.",
                    daemon.pid
                ),
                None if worktree.is_set_up() => {
                    "No daemon is running. The next hook starts it, or `trycore start`.".to_owned()
                }
                None => "No daemon is running, and this clone is not set up. Run `trycore init`."
                    .to_owned(),
            };
            let unknown = json!({
                "running": false, "pid": null, "version": null, "socket": null, "mode": null,
                "slice": null, "lease": null, "outbox": null,
            });
            output::report(json, &unknown, text);
            return Ok(ExitCode::from(NOT_RUNNING));
        }
        Err(failure) => return Err(launcher.explain(&failure)),
    };
    output::report(json, &status, describe(&status));
    Ok(ExitCode::SUCCESS)
}

fn describe(status: &Status) -> String {
    let slice = status.slice.as_ref();
    let hub = status.hub.as_ref().map(|hub| {
        format!("{hub}, as {}", status.agent_key.as_deref().unwrap_or("an unknown agent"))
    });
    let lease = match &status.lease {
        lease if lease.lost => Some("lost".to_owned()),
        lease => slice.and(lease.expires_at.as_ref()).map(|until| format!("until {until}")),
    };
    let lines = [
        (
            "daemon",
            Some(format!("{}, pid {}, at {}", status.version, status.pid, status.socket.display())),
        ),
        ("mode", Some(status.mode.to_string())),
        ("hub", hub),
        (
            "slice",
            Some(slice.map_or("none".to_owned(), |slice| {
                format!("{}, phase {}", slice.name(), slice.phase_name())
            })),
        ),
        (
            "open gates",
            slice.map(|slice| slice.open_gates().join(", ")).filter(|gates| !gates.is_empty()),
        ),
        ("proof", status.proof.map(|proof| proof.to_string())),
        ("lease", lease),
        (
            "outbox",
            Some(format!("{} pending, {} refused", status.outbox.pending, status.outbox.rejected)),
        ),
    ];
    trycore_base::text::labelled(
        lines
            .into_iter()
            .chain(status.warnings.iter().map(|warning| ("warning", Some(warning.clone())))),
    )
}

async fn logs(path: &Path, follow: bool) -> Result<()> {
    let mut printed = 0;
    loop {
        if let Ok(mut file) = File::open(path) {
            // A shorter file is a new one: the log was rotated.
            if file.metadata().is_ok_and(|metadata| metadata.len() < printed) {
                printed = 0;
            }
            let mut fresh = Vec::new();
            file.seek(SeekFrom::Start(printed))
                .and_then(|_| file.read_to_end(&mut fresh))
                .map_err(Error::io("read", path))?;
            printed += fresh.len() as u64;
            if !fresh.is_empty() {
                output::print(String::from_utf8_lossy(&fresh));
            }
        }
        if !follow {
            return Ok(());
        }
        tokio::time::sleep(FOLLOW_INTERVAL).await;
    }
}
