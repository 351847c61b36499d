//! Keeping a clone's own files, the token above all, out of commits.

use std::path::PathBuf;

use trycore_base::error::Result;
use trycore_base::layout::{self, Layout};

use super::block::{self, Place};
use super::changes::{Changes, Share};

/// Not the whole state folder: some teams commit `build-state.json`.
const PRIVATE: [&str; 7] = [
    layout::CREDENTIALS,
    layout::CONTEXT_LOCK,
    layout::PROJECTION,
    layout::HEARTBEAT_STATUS,
    layout::GRAPH_STATUS,
    layout::OLD_OUTBOX,
    layout::LOCAL_SETTINGS,
];

pub fn in_gitignore(layout: &Layout, changes: &mut Changes) -> Result<()> {
    list(layout.own(".gitignore"), &[], changes)
}

/// Ignores the private files, and `more`, in every worktree of this clone.
pub fn in_exclude(layout: &Layout, more: &[PathBuf]) -> Result<Changes> {
    let mut changes = Changes::default();
    list(layout.worktree.common_dir.join("info/exclude"), more, &mut changes)?;
    Ok(changes)
}

fn list(file: PathBuf, more: &[PathBuf], changes: &mut Changes) -> Result<()> {
    let more = more.iter().map(|path| path.to_string_lossy().replace('\\', "/"));
    let mut names: Vec<_> = PRIVATE.map(String::from).into_iter().chain(more).collect();
    names.sort();
    names.dedup();
    let body = names.join("\n") + "\n";
    changes.edit(file, (Share::MarkedBlock, "keeps the token and local state out of git"), |old| {
        Ok(Some(block::set(old.unwrap_or_default(), "this clone's own files", &body, Place::End)))
    })
}
