//! Removing the receipts, copies and spare worktrees that [`retention`] says should go.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use trycore_base::error::Result;

use super::Verifier;
use super::store::RECEIPTS;
use crate::retention::{self, Item, Kind};
use crate::{disk, tree, workspace};

/// A folder is renamed to this before it is removed, so that a kill leaves no half of it in use.
const DOOMED: &str = ".doomed";

impl Verifier {
    /// Returns what went, or with `dry_run` what would. `workspaces` is their `HOME`.
    pub async fn prune(self: &Arc<Self>, workspaces: &Path, dry_run: bool) -> Result<Vec<Item>> {
        let (verifier, workspaces) = (self.clone(), workspaces.to_owned());
        disk::blocking(move || {
            let due = retention::due(verifier.items(&workspaces), Timestamp::now());
            if dry_run { Ok(due) } else { verifier.remove(due, &workspaces) }
        })
        .await
    }

    fn items(&self, workspaces: &Path) -> Vec<Item> {
        let state_dir = self.repository.state_dir();
        let within = |folder: PathBuf| disk::children(&folder).collect::<Vec<_>>();
        let found = [
            (Kind::Receipt, within(state_dir.join(RECEIPTS))),
            (Kind::Scratch, within(state_dir.join(tree::SCRATCH))),
            (Kind::Copy, self.trials.copies.dirs().collect()),
            (Kind::Copy, within(workspaces.join(workspace::SPARES))),
        ];
        let items = found.iter().flat_map(|(kind, paths)| paths.iter().map(move |it| (*kind, it)));
        items.filter_map(|(kind, path)| measure(kind, path)).collect()
    }

    fn remove(&self, due: Vec<Item>, workspaces: &Path) -> Result<Vec<Item>> {
        let copies = &self.trials.copies;
        disk::remove(&copies.home().join(DOOMED))?;
        disk::remove(&workspaces.join(DOOMED))?;
        let mut gone = Vec::new();
        for item in due {
            let path = Path::new(&item.name);
            let is_copy = path.starts_with(copies.home());
            let slot = copies.hold(path);
            if used_at(path) != Some(item.used_at) || (is_copy && slot.is_none()) {
                continue;
            }
            if item.kind == Kind::Copy {
                let doomed = if is_copy { copies.home() } else { workspaces }.join(DOOMED);
                // A spare that cannot be renamed has just been taken.
                if std::fs::rename(path, &doomed).is_err() {
                    continue;
                }
                disk::remove(&doomed)?;
            } else {
                disk::remove(path)?;
            }
            gone.push(item);
        }
        Ok(gone)
    }
}

fn measure(kind: Kind, path: &Path) -> Option<Item> {
    let (name, used_at) = (path.to_str()?.to_owned(), used_at(path)?);
    Some(Item { kind, name, used_at, bytes: disk::size(path) })
}

fn used_at(path: &Path) -> Option<Timestamp> {
    path.symlink_metadata().and_then(|found| found.modified()).ok()?.try_into().ok()
}
