//! `undo`: the snapshots, and bringing one back.

use std::path::Path;
use std::process::ExitCode;

use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_base::{clock, text};
use trycore_daemon::api::{self, Asking};
use trycore_daemon::client::Client;
use trycore_delivery::undo::{Listed, Order, Restored};

use super::{daemon, output};

const LISTED: usize = 20;

#[derive(Debug, clap::Args)]
#[command(after_help = "It takes a snapshot first, so it can itself be undone.")]
pub struct Args {
    /// A snapshot; without one, that from before the latest destructive command
    id: Option<u64>,
    /// Bring back only these files and folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<String>,
    /// Also delete the files that were made since
    #[arg(long)]
    delete: bool,
    /// Show this worktree's latest snapshots, and change nothing
    #[arg(long, conflicts_with_all = ["id", "paths", "delete"])]
    list: bool,
    /// With --list: all snapshots, of every worktree
    #[arg(long, requires = "list")]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(Args { id, paths, delete, list, all, json }: Args) -> Result<ExitCode> {
    let worktree = daemon::set_up_worktree()?;
    let client = Client::start(&worktree).await?;
    if list {
        let listed = client.call(api::ListSnapshots, &(!all).then_some(LISTED)).await?;
        match &listed[..] {
            _ if json => output::json(&listed),
            [] => output::print("There is no snapshot yet. They are taken while an agent works."),
            _ => table(&listed, &worktree.root),
        }
        return Ok(ExitCode::SUCCESS);
    }
    let real = |folder: &Path| folder.canonicalize().map_err(Error::io("read", folder));
    let here = real(Path::new("."))?;
    let below_top = here.strip_prefix(real(&worktree.root)?).map_err(Error::new)?;
    let paths = paths.iter().map(|path| below_top.join(path).to_string_lossy().into()).collect();
    let asking = Asking { env: Environment::of_this_process(), what: Order { id, paths, delete } };
    let restored = client.call(api::Undo, &asking).await?;
    output::report(json, &restored, account(&restored));
    Ok(ExitCode::SUCCESS)
}

fn table(listed: &[Listed], root: &Path) {
    let row = |it: &Listed| {
        let mut holds =
            format!("{} +{} -{}", text::count(it.files, "file"), it.insertions, it.deletions);
        if !it.refs.is_empty() {
            holds += &format!(", {}", text::count(it.refs.len(), "ref"));
        }
        let mark = if it.destructive { "! " } else { "" };
        let mut next = format!("{mark}{}", text::line(it.next.as_deref().unwrap_or_default(), 60));
        if it.worktree != root {
            next += &format!("\nin {}", it.worktree.display());
        }
        if !it.left_out.is_empty() {
            next += &format!("\nleft out: {}", text::some_of(&it.left_out));
        }
        [it.id.clone(), clock::to_seconds(it.at), holds, next.trim_start().to_owned()]
    };
    output::table(&["ID", "TIME", "UNCOMMITTED", "NEXT (! DESTROYS)"], listed.iter().map(row));
}

fn account(it: &Restored) -> String {
    let before = it.next.as_ref().map(|next| format!(", before `{}`", text::line(next, 100)));
    let taken = clock::to_seconds(it.at);
    let mut lines = vec![format!("Snapshot {}, of {taken}{}.", it.id, before.unwrap_or_default())];
    let files = |verb: &str, paths: &[String]| {
        let count = text::count(paths.len(), "file");
        (!paths.is_empty()).then(|| format!("{verb} {count}: {}.", text::some_of(paths)))
    };
    lines.extend(files("Brought back", &it.restored));
    lines.extend(files("Deleted", &it.deleted));
    lines.extend(it.refs.iter().cloned());
    if lines.len() == 1 {
        let advice = "`trycore undo --list` shows the other snapshots.";
        lines.push(format!("Nothing had to be brought back. {advice}"));
    }
    let kept = files("Kept", &it.kept);
    lines.extend(kept.map(|kept| kept + " Only --delete removes what was made since."));
    if !it.left_out.is_empty() {
        lines.push(format!("Not brought back: {}.", text::some_of(&it.left_out)));
    }
    if !it.restored.is_empty() || !it.deleted.is_empty() {
        lines
            .push(format!("To have the files as they were: trycore undo {} --delete", it.previous));
    }
    lines.join("\n")
}
