//! `gc`: removes old runs, receipts, copies and snapshots now.

use std::process::ExitCode;

use indicatif::DecimalBytes;
use serde_json::json;
use trycore_base::error::Result;
use trycore_base::process::Environment;
use trycore_base::text;
use trycore_daemon::api::{self, Asking, Pruning};
use trycore_delivery::retention::{Item, Kind};

use super::{daemon, output};

#[derive(Debug, clap::Args)]
#[command(after_help = "The daemon does this once a day. Work that is not delivered never goes.")]
pub struct Args {
    /// Show what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(Args { dry_run, json }: Args) -> Result<ExitCode> {
    let asking = Asking { env: Environment::of_this_process(), what: Pruning { dry_run } };
    let items = daemon::here().await?.call(api::Prune, &asking).await?;
    let report = json!({ "dry_run": dry_run, "bytes": size(&items).0, "items": items });
    output::report(json, &report, describe(&items, dry_run));
    Ok(ExitCode::SUCCESS)
}

fn describe(items: &[Item], dry_run: bool) -> String {
    if items.is_empty() {
        return "Nothing is old or large enough to go.".to_owned();
    }
    let verb = if dry_run { "Would remove" } else { "Removed" };
    let mut lines = vec![format!("{verb} {}:", size(items))];
    for alike in items.chunk_by(|a, b| a.kind == b.kind) {
        let counted = |noun| format!("  {} ({})", text::count(alike.len(), noun), size(alike));
        let named = |noun: &'static str| {
            alike.iter().map(move |Item { name, bytes, used_at, .. }| {
                let (size, day) = (DecimalBytes(*bytes), used_at.strftime("%F"));
                format!("  {noun} {name} ({size}, last used {day})")
            })
        };
        match alike[0].kind {
            Kind::Run => lines.extend(named("run")),
            Kind::Copy => lines.extend(named("copy")),
            Kind::Snapshots => lines.extend(named("snapshots")),
            Kind::Receipt => lines.push(counted("receipt")),
            Kind::Scratch => lines.push(counted("temporary file")),
        }
    }
    lines.join("\n")
}

fn size(items: &[Item]) -> DecimalBytes {
    DecimalBytes(items.iter().map(|item| item.bytes).sum())
}
