//! A worktree's [`snapshot`](crate::snapshot), with its objects put where they last.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use trycore_base::error::Result;
use trycore_base::git::Git;
use trycore_base::layout;
use trycore_base::process::Environment;
use trycore_proto::repo::Worktree;

use super::objects;
use super::record::{Omission, Record};
use super::store::Generation;
use crate::snapshot::{LeftOut, Reason, Status};
use crate::{Repository, platform};

const MAX_FILE_BYTES: u64 = 32 << 20;
/// Of the files that differ from the index. Past it, the largest are left out.
const MAX_TOTAL_BYTES: u64 = 256 << 20;

pub struct Capture {
    pub(super) git: Git,
    pub(super) generation: Generation,
    pub(super) record: Record,
    /// The paths that differ from `HEAD`.
    pub uncommitted: Vec<String>,
}

impl Capture {
    pub(super) async fn of(
        repository: &Repository,
        generation: Generation,
        worktree: &Worktree,
        env: &Environment,
    ) -> Result<Capture> {
        let (at, git) = (Timestamp::now(), Git::new(&worktree.root, env));
        let mut status = Status::read(&git).await?;
        let mut left_out = leave_out_unfit(&mut status, &worktree.root);
        left_out.extend(status.left_out.iter().map(omission));
        let base = match &status.head {
            Some(head) => Some(repository.tree(env, head).await?),
            None => None,
        };
        let (tree, staged) = match &base {
            Some(base) if status.paths.is_empty() => (base.clone(), None),
            _ => {
                let (tree, staged) = trees(&git, &generation, worktree, &status).await?;
                let wanted = Vec::from_iter(staged.iter().chain([&tree]));
                objects::save(&git, &generation, &wanted, base.as_deref().as_slice()).await?;
                (tree, staged)
            }
        };
        let record = Record {
            id: 0,
            at,
            worktree: worktree.root.clone(),
            branch: status.branch,
            head: status.head,
            base,
            tree,
            staged,
            next: None,
            destructive: false,
            refs: Vec::new(),
            left_out,
        };
        Ok(Capture { git, generation, record, uncommitted: status.paths })
    }

    /// One of `files` that it does not hold as it is. They are relative to the worktree.
    pub async fn omission_among(&self, files: &BTreeSet<PathBuf>) -> Result<Option<Omission>> {
        if let Some(omitted) = files.iter().find_map(|file| self.omission(file)) {
            return Ok(Some(omitted.clone()));
        }
        let seen: HashSet<&Path> = self.uncommitted.iter().map(Path::new).collect();
        let mut unseen = Vec::from_iter(files.iter().map(|file| file.to_string_lossy()));
        unseen.retain(|file| !seen.contains(Path::new(&**file)));
        if unseen.is_empty() {
            return Ok(None);
        }
        // Git is silent on a file that is unchanged, and also on one that it is told to pass over.
        let listed = self.git.names(&["ls-files", "-z", "-v"]).await?;
        let watched: HashSet<&Path> =
            listed.iter().filter_map(|entry| entry.strip_prefix("H ")).map(Path::new).collect();
        let hidden = unseen.into_iter().find(|file| !watched.contains(Path::new(&**file)));
        let reason = "git is set to pass it over".to_owned();
        Ok(hidden.map(|path| Omission { path: path.into_owned(), reason }))
    }

    /// Why it leaves out the file at `path`, which git has seen to be changed.
    pub(super) fn omission(&self, path: &Path) -> Option<&Omission> {
        self.record.left_out.iter().find(|omitted| path.starts_with(&omitted.path))
    }

    /// Whether files of `earlier` have since been removed, and neither moved nor switched away from.
    pub(super) async fn lacks_files_of(&self, home: &Generation, earlier: &Record) -> bool {
        let diff = ["diff-tree", "-r", "-M", "--diff-filter=D", &earlier.tree, &self.record.tree];
        let git = objects::reading(&self.git, &[home, &self.generation]);
        earlier.head == self.record.head
            && git.text(&diff).await.is_ok_and(|removed| !removed.is_empty())
    }
}

/// Those of the files and of the index. An index with conflicts is no tree.
async fn trees(
    git: &Git,
    generation: &Generation,
    worktree: &Worktree,
    status: &Status,
) -> Result<(String, Option<String>)> {
    let git = objects::writing(git, generation)?.with_setting("core.safecrlf=false");
    let staged = async {
        let unchanged = status.has_staged.then(Status::default)?;
        unchanged.write_tree(&git, worktree).await.ok()
    };
    let (tree, staged) = tokio::join!(status.write_tree(&git, worktree), staged);
    Ok((tree?, staged))
}

/// Takes the token, and the files that are too large or unreadable, off those to be staged.
fn leave_out_unfit(status: &mut Status, root: &Path) -> Vec<Omission> {
    let file = |name: &Vec<u8>| {
        let path = root.join(platform::path_of(name));
        let size = path.symlink_metadata().ok().filter(|found| found.is_file())?.len();
        Some((size, File::open(path).is_ok(), name.clone()))
    };
    let mut files: Vec<_> = status.changed.iter().filter_map(file).collect();
    files.sort_by_key(|(size, ..)| Reverse(*size));
    let mut total: u64 = files.iter().map(|(size, ..)| size).sum();
    let (mut unfit, mut omissions) = (HashSet::new(), Vec::new());
    for (size, is_readable, name) in files {
        let reason = if name == layout::CREDENTIALS.as_bytes() {
            "the hub's token".to_owned()
        } else if size > MAX_FILE_BYTES {
            format!("over {} MB", MAX_FILE_BYTES >> 20)
        } else if total > MAX_TOTAL_BYTES {
            format!("the uncommitted files are over {} MB", MAX_TOTAL_BYTES >> 20)
        } else if is_readable {
            continue;
        } else {
            "unreadable".to_owned()
        };
        total -= size;
        omissions.push(Omission { path: String::from_utf8_lossy(&name).into_owned(), reason });
        unfit.insert(name);
    }
    status.changed.retain(|name| !unfit.contains(name));
    omissions
}

fn omission(LeftOut { path, reason }: &LeftOut) -> Omission {
    let reason = match reason {
        Reason::NestedRepository => "a repository of its own",
        Reason::DirtySubmodule | Reason::UnpushedSubmodule => "a submodule",
    };
    Omission { path: path.clone(), reason: reason.to_owned() }
}
