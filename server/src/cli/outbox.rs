//! `outbox`: the queue of this worktree.

use std::process::ExitCode;

use trycore_base::error::Result;
use trycore_base::{clock, text};
use trycore_daemon::api;
use trycore_worker::outbox::{Row, State};
use trycore_worker::worktrees::{Listing, STRANDED_REMEDY, Selection};

use super::{daemon, output};

const SOMETHING_LEFT: u8 = 5;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List the events that are queued or were refused
    List,
    /// Send the queue now (exit 5 if something is left)
    Flush,
    /// Queue refused events again, and send them
    Retry {
        /// An event's id, or its start; without one, every refused event
        ids: Vec<String>,
        /// Every refused event
        #[arg(long, conflicts_with = "ids")]
        all: bool,
    },
    /// Delete events for good
    Drop {
        /// An event's id, or its start
        #[arg(required_unless_present = "all")]
        ids: Vec<String>,
        /// Every refused event
        #[arg(long, conflicts_with = "ids")]
        all: bool,
    },
}

pub async fn run(Args { command, json }: Args) -> Result<ExitCode> {
    let client = daemon::here().await?;
    let flushed = match command {
        Command::List => {
            list(&client.get(api::ListOutbox).await?, json);
            return Ok(ExitCode::SUCCESS);
        }
        Command::Drop { ids, .. } => {
            let dropped = client.call(api::DropEvents, &Selection { ids }).await?;
            let text = format!("Dropped {}.", text::count(dropped.len(), "event"));
            output::report(json, &serde_json::json!({ "dropped": dropped }), text);
            return Ok(ExitCode::SUCCESS);
        }
        Command::Flush => client.get(api::FlushOutbox).await?,
        Command::Retry { ids, .. } => client.call(api::RetryEvents, &Selection { ids }).await?,
    };
    let cause = flushed.cause.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
    output::report(
        json,
        &flushed,
        format!("{} pending, {} refused{cause}.", flushed.pending, flushed.rejected),
    );
    Ok(if flushed.pending > 0 { ExitCode::from(SOMETHING_LEFT) } else { ExitCode::SUCCESS })
}

fn list(listing: &Listing, json: bool) {
    if json {
        return output::json(listing);
    }
    if listing.pending.is_empty() && listing.rejected.is_empty() {
        output::print("The outbox is empty.");
    } else {
        table(listing.rejected.iter().chain(&listing.pending));
    }
    if !listing.rejected.is_empty() {
        output::print(
            "\n`trycore outbox retry [ID]` sends refused events again; `trycore outbox drop ID` deletes one.",
        );
    }
    for queue in &listing.stranded {
        output::print(format!("\n{} is gone, and left these. {}", queue.agent, STRANDED_REMEDY));
        table(queue.events.iter());
    }
}

fn table<'a>(rows: impl Iterator<Item = &'a Row>) {
    let cells = |row: &Row| {
        let state = match &row.state {
            State::Rejected { reason } => format!("refused: {reason}"),
            _ => "pending".to_owned(),
        };
        [
            row.id().to_owned(),
            row.envelope.event_type.clone(),
            clock::to_seconds(row.enqueued_at),
            state,
        ]
    };
    output::table(&["ID", "TYPE", "QUEUED", "STATE"], rows.map(cells));
}
