//! Brings a snapshot's files back. Nothing is overwritten or removed that no snapshot holds.

use std::fs;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use trycore_base::error::{Error, Result};
use trycore_base::git::Git;
use trycore_base::process::Environment;
use trycore_base::{files, text};
use trycore_proto::repo::Worktree;

use super::record::{Omission, Record};
use super::store::Generation;
use super::{Capture, Snapshots, Upcoming, objects, refs};
use crate::platform;
use crate::tree::{self, Index};

const SEE_LIST: &str = "`trycore undo --list` shows the snapshots.";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Order {
    /// None for the snapshot from before the latest destructive command.
    pub id: Option<u64>,
    /// Git's pathspecs, from the top of the worktree. With any, refs and the index are left alone.
    pub paths: Vec<String>,
    /// Whether to remove the files that were made since.
    pub delete: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Restored {
    pub id: String,
    pub at: Timestamp,
    pub next: Option<String>,
    pub restored: Vec<String>,
    pub deleted: Vec<String>,
    /// Made since the snapshot, and left in place.
    pub kept: Vec<String>,
    pub left_out: Vec<Omission>,
    /// A sentence for each branch, tag and stash that came back.
    pub refs: Vec<String>,
    /// The snapshot that was taken first.
    pub previous: String,
}

/// One path that differs between two trees, named as git names it.
pub(super) struct Difference {
    name: Vec<u8>,
    was_absent: bool,
    /// The new mode and id, which are zeros if it is gone.
    entry: String,
    is_submodule: bool,
}

impl Snapshots {
    pub async fn restore(
        &self,
        worktree: &Worktree,
        env: &Environment,
        order: &Order,
    ) -> Result<Restored> {
        let now = self.capture(worktree, env).await?;
        self.keep_after(&now, None).await?;
        let (home, then) = self.choose(worktree, order.id)?;
        let git = objects::reading(&now.git, &[&home, &now.generation]);
        let differences = differences(&git, &now.record.tree, &then.tree, &order.paths).await?;
        if differences.is_empty() {
            check_paths(&git, &then, &order.paths).await?;
        }
        let command = format!("trycore undo {}", then.id);
        let previous = self.keep_before(&now, Upcoming { command, ..Upcoming::default() }).await?;
        self.anchor(&now).await?;
        let mut report = Restored {
            id: then.id.to_string(),
            at: then.at,
            next: then.next.clone(),
            restored: Vec::new(),
            deleted: Vec::new(),
            kept: Vec::new(),
            left_out: then.left_out.clone(),
            refs: Vec::new(),
            previous: previous.to_string(),
        };
        let wanted = clear_the_way(&now, &then, differences, order.delete, &mut report)?;
        if !wanted.is_empty() {
            let index = Index::empty(&worktree.state_dir())?;
            let git = tree::with_index(&git, &index.path());
            enter(&git, &wanted).await?;
            git.text(&["checkout-index", "--all", "--force"]).await?;
        }
        if order.paths.is_empty() {
            report.refs = refs::restore(&now.git, &home, &then).await?;
        }
        Ok(report)
    }

    fn choose(&self, worktree: &Worktree, id: Option<u64>) -> Result<(Generation, Record)> {
        let (found, lack) = match id {
            Some(id) => (self.store.find(id)?, format!("there is no snapshot {id}")),
            None => (
                self.store.of(&worktree.root).find(|(_, record)| record.destructive),
                "no destructive command was seen in this worktree".to_owned(),
            ),
        };
        found.ok_or_else(|| Error::new(lack).hint(SEE_LIST))
    }
}

/// Refuses paths that name nothing in the snapshot, which is likelier a slip than a wish.
async fn check_paths(git: &Git, then: &Record, paths: &[String]) -> Result<()> {
    let empty = objects::empty_tree(git).await?;
    if paths.is_empty() || !differences(git, &empty, &then.tree, paths).await?.is_empty() {
        return Ok(());
    }
    let lack = format!("snapshot {} does not hold {}", then.id, text::some_of(paths));
    Err(match &then.left_out[..] {
        [] => Error::new(lack).hint(format!("None holds what git ignores. {SEE_LIST}")),
        left_out => Error::new(lack).hint(format!("It left out {}.", text::some_of(left_out))),
    })
}

/// Deals with the files that were made since, and returns those that can be written.
fn clear_the_way(
    now: &Capture,
    then: &Record,
    differences: Vec<Difference>,
    delete: bool,
    report: &mut Restored,
) -> Result<Vec<Difference>> {
    let root = now.git.folder();
    let was_left_out = |path: &Path| then.left_out.iter().any(|left| path.starts_with(&left.path));
    let mut differences: Vec<_> = differences.into_iter().filter(|it| !it.is_submodule).collect();
    differences.sort_by_key(|difference| !difference.is_removal());
    let mut wanted = Vec::new();
    for difference in differences {
        let path = platform::path_of(&difference.name);
        let name = path.to_string_lossy().into_owned();
        if was_left_out(&path) {
            continue;
        }
        let is_unsaved = now.omission(&path).is_some();
        if difference.is_removal() && (is_unsaved || !delete) {
            report.kept.push(name);
        } else if difference.is_removal() {
            remove(root, &path)?;
            report.deleted.push(name);
        } else if is_unsaved || difference.was_absent && is_obstructed(root, &path) {
            let reason = "something else is there now: move it away, and undo again".to_owned();
            report.left_out.push(Omission { path: name, reason });
        } else {
            report.restored.push(name);
            wanted.push(difference);
        }
    }
    Ok(wanted)
}

/// With the folders that it leaves empty.
fn remove(root: &Path, path: &Path) -> Result<()> {
    files::remove(&root.join(path))?;
    let mut above = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    let _ = above.try_for_each(|folder| fs::remove_dir(root.join(folder)));
    Ok(())
}

/// Whether writing `path` would replace something, or go through a file or a link.
fn is_obstructed(root: &Path, path: &Path) -> bool {
    let found = |path: &Path| root.join(path).symlink_metadata().ok();
    let is_empty_folder =
        || fs::read_dir(root.join(path)).is_ok_and(|mut in_it| in_it.next().is_none());
    found(path).is_some_and(|there| !(there.is_dir() && is_empty_folder()))
        || path.ancestors().skip(1).filter_map(found).any(|above| !above.is_dir())
}

impl Difference {
    fn is_removal(&self) -> bool {
        self.entry.starts_with("000000")
    }
}

pub(super) async fn differences(
    git: &Git,
    from: &str,
    to: &str,
    paths: &[String],
) -> Result<Vec<Difference>> {
    let mut args = vec!["diff-tree", "-r", "-z", "--no-renames", from, to, "--"];
    args.extend(paths.iter().map(String::as_str));
    let output = git.bytes(&args, &[]).await?;
    let fields: Vec<&[u8]> = output.split(|byte| *byte == 0).collect();
    let difference = |[header, name]: &[&[u8]; 2]| {
        let header = str::from_utf8(header).ok()?.strip_prefix(':')?;
        let [old_mode, mode, _, id, _] = header.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Difference {
            name: name.to_vec(),
            was_absent: old_mode == "000000",
            entry: format!("{mode} {id}"),
            is_submodule: [old_mode, mode].contains(&"160000"),
        })
    };
    Ok(fields.as_chunks().0.iter().filter_map(difference).collect())
}

/// Gives the index that `git` uses the new side of each difference.
pub(super) async fn enter(git: &Git, differences: &[Difference]) -> Result<()> {
    let line = |it: &Difference| [it.entry.as_bytes(), b"\t", &it.name, b"\0"].concat();
    let lines: Vec<u8> = differences.iter().flat_map(line).collect();
    git.bytes(&["update-index", "-z", "--index-info"], &lines).await.map(drop)
}
