//! `trycore uninstall`.

use serde_json::json;
use trycore_base::error::Result;
use trycore_base::layout::{self, Layout};
use trycore_base::text;
use trycore_daemon::api;
use trycore_daemon::client::Client;
use trycore_setup::init::{self, Removal};
use trycore_setup::service::Service;
use trycore_worker::setup::Setup;

use super::listing;
use crate::cli::{daemon, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Show the changes and make none
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let layout = Layout::new(daemon::current_worktree()?);
    let removal = Removal::new(&layout)?;
    let lines = listing::lines(layout.root(), &removal.changes, args.dry_run);
    let stays = |path: &_, why| format!("{} {why}.", listing::relative(layout.root(), path));
    let mut notes: Vec<_> =
        removal.edited.iter().map(|p| stays(p, "was edited, and stays")).collect();
    let outside = removal.outside.iter();
    notes.extend(
        outside.map(|p| stays(p, "lies outside the repository, through a link, and stays")),
    );
    let mut handed_back = 0;
    let heading = if !removal.is_needed() {
        "trycore is not set up in this clone, so there is nothing to undo.".to_owned()
    } else if args.dry_run {
        "Nothing was changed. Without --dry-run, this stops the daemon and does the above.".into()
    } else {
        handed_back = wind_down(&layout, &removal, &mut notes).await?;
        let outside = removal.outside.clone();
        removal.apply()?;
        let installed = init::installed_guard_commands(&layout).into_iter();
        let committed = installed.filter(|(path, _)| !outside.contains(path));
        notes.extend(
            committed.map(|(path, _)| stays(&path, "keeps hooks that this clone did not add")),
        );
        let data = listing::relative(layout.root(), &layout.worktree.state_dir());
        let state = layout::STATE_DIR;
        format!(
            "trycore is uninstalled. Its data stays in {data} and {state}, for a later `trycore init`."
        )
    };
    if args.json {
        let dry_run = args.dry_run;
        let report = json!({"dry_run": dry_run, "changes": lines, "handed_back": handed_back, "notes": notes});
        output::json(&report);
        return Ok(());
    }
    if handed_back > 0 {
        let events = text::count(handed_back, "undelivered event");
        notes.push(format!("Handed {events} back to {}.", layout::OLD_OUTBOX));
    }
    notes.push(heading);
    output::print(listing::render(&lines) + &notes.join("\n"));
    Ok(())
}

/// Ends the service and the daemon. Returns how many events went back to the old outbox.
async fn wind_down(layout: &Layout, removal: &Removal, notes: &mut Vec<String>) -> Result<usize> {
    let worktree = &layout.worktree;
    if let Some(service) = Service::installed(worktree) {
        notes.extend(service.uninstall()?.map(|problem| problem.to_string()));
        notes.push(format!("Removed {}.", service.path.display()));
    }
    // A daemon that cannot start must not make trycore impossible to remove.
    let handed_back = hand_back(layout).await.unwrap_or_else(|error| {
        notes.push(format!("Undelivered events, if any, stay in the database: {error}"));
        0
    });
    removal.unmark()?;
    if let Some(running) = Client::running(worktree) {
        running.stop().await?;
    }
    Ok(handed_back)
}

async fn hand_back(layout: &Layout) -> Result<usize> {
    if !layout.worktree.is_set_up() {
        return Ok(0);
    }
    if Setup::load(&layout.worktree)?.is_embedded() {
        // Nobody else could deliver to this hub, and reaching it delivers all that is queued.
        daemon::embedded_hub().await?;
    }
    Client::start(&layout.worktree).await?.get(api::HandBack).await
}
