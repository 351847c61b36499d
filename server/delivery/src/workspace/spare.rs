//! Closed checkouts of a large repository. The next workspace takes one, and writes only the files
//! that differ.

use std::fs;
use std::path::PathBuf;

use trycore_base::error::Result;

use super::{Workspace, move_to};
use crate::checkout::submodules;
use crate::disk;

/// The index of about 1,000 files. Fewer are checked out as quickly as a spare is cleaned.
const MIN_INDEX_BYTES: u64 = 80_000;
const MAX_SPARES: usize = 4;
/// Their folder, in the home of the workspaces.
pub(crate) const SPARES: &str = ".spare";
const FILES: &str = "files";

/// Each spare is a workspace's own folder, with the files in it.
fn home(workspace: &Workspace) -> PathBuf {
    workspace.folder.ancestors().nth(2).unwrap_or(&workspace.folder).join(SPARES)
}

/// Leaves only the tracked files of a workspace that git has forgotten, and makes it a spare.
pub(super) async fn keep(workspace: &Workspace) -> Result<()> {
    let (checkout, home) = (workspace.checkout(), home(workspace));
    let is_large = fs::metadata(&checkout.index).is_ok_and(|index| index.len() >= MIN_INDEX_BYTES);
    let mut places = (1..=MAX_SPARES).map(|number| home.join(number.to_string()));
    if !is_large || !workspace.has_folder() || places.clone().all(|place| place.exists()) {
        return Ok(());
    }
    disk::discard(&checkout.folder.join(".git")).await?;
    for submodule in submodules::declared(&checkout.git()).await {
        if !disk::is_behind_link(&checkout.folder, &submodule.path) {
            disk::discard(&checkout.folder.join(&submodule.path)).await?;
        }
    }
    checkout.sweep(&[]).await?;
    let mut others = disk::children(&workspace.own()).filter(|file| *file != checkout.index);
    others.try_for_each(|file| disk::remove(&file))?;
    move_to(&checkout.folder, &workspace.own().join(FILES))?;
    // A folder cannot be renamed onto one that holds something, so two never take one place.
    places.find(|place| move_to(&workspace.own(), place).is_ok());
    Ok(())
}

/// Whether a spare was put in the place of a workspace that is closed.
pub(super) fn take(workspace: &Workspace) -> bool {
    let own = workspace.own();
    disk::children(&home(workspace)).any(|spare| move_to(&spare, &own).is_ok())
        && move_to(&own.join(FILES), &workspace.folder).is_ok()
}
