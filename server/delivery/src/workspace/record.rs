//! Git's record of a linked worktree, as gitrepository-layout(5) describes it.
//!
//! `git worktree` makes and removes one file by file, and any git that lists the worktrees fails on
//! one that is half there. Ours appear and go by one rename, so neither a kill nor a git beside us
//! ever sees that.

use std::fs;
use std::path::{Path, PathBuf};

use trycore_base::error::{Error, Result};
use trycore_base::git::Git;
use trycore_proto::repo::Worktree;

use super::{Workspace, move_to};
use crate::refs;
use crate::repository::Repository;
use crate::{disk, tree};

const RECORDS: &str = "worktrees";
/// git-crypt looks for its keys in the git folder of whichever worktree it runs in.
const KEYS: &str = "git-crypt/keys";

pub(super) struct Record {
    pub dir: PathBuf,
    scratch: PathBuf,
}

impl Record {
    pub fn of(repository: &Repository, folder: &Path) -> Record {
        let [name, group] =
            [0, 1].map(|up| folder.iter().nth_back(up).unwrap_or_default().display());
        let dir = repository.main().common_dir.join(RECORDS).join(format!("{group}--{name}"));
        Record::at(repository, dir)
    }

    pub fn all(repository: &Repository) -> impl Iterator<Item = Record> {
        let dirs = disk::children(&repository.main().common_dir.join(RECORDS));
        dirs.map(|dir| Record::at(repository, dir))
    }

    fn at(repository: &Repository, dir: PathBuf) -> Record {
        Record { dir, scratch: repository.state_dir().join(tree::SCRATCH) }
    }

    pub fn worktree(&self, repository: &Repository) -> Option<Worktree> {
        let common_dir = repository.main().common_dir.clone();
        Some(Worktree { root: folder_of(&self.dir)?, git_dir: self.dir.clone(), common_dir })
    }

    /// Git as the agent has it: with its `HEAD` and its index.
    pub fn git(&self, workspace: &Workspace) -> Git {
        (workspace.git().at(&workspace.folder))
            .with_setting("core.fsmonitor=false")
            .with_variable("GIT_DIR", self.dir.to_string_lossy())
            .with_variable("GIT_WORK_TREE", workspace.folder.to_string_lossy())
    }

    /// Makes the workspace's folder a worktree on its branch, with a copy of `index`.
    pub async fn create(&self, workspace: &Workspace, index: &Path) -> Result<()> {
        let (common, head) =
            (&workspace.repository.main().common_dir, refs::head(&workspace.branch));
        let (staging, is_reftable) = (self.staging()?, common.join("reftable").is_dir());
        let new = staging.path().join("record");
        let write = || {
            fs::create_dir_all(new.join(if is_reftable { "reftable" } else { "logs" }))?;
            fs::write(new.join("commondir"), "../..\n")?;
            if is_reftable {
                fs::write(new.join("HEAD"), "ref: refs/heads/.invalid\n")?;
            } else {
                fs::write(new.join("HEAD"), format!("ref: {head}\n"))?;
                // Git adds to a reflog that exists, whatever the settings say.
                fs::write(new.join("logs/HEAD"), "")?;
            }
            for key in disk::children(&common.join(KEYS)) {
                fs::create_dir_all(new.join(KEYS))?;
                fs::copy(&key, new.join(KEYS).join(key.file_name().unwrap_or_default()))?;
            }
            Ok(())
        };
        write().map_err(Error::io("write in", &new))?;
        tree::copy_index(index, &new.join("index"))?;
        link(&new, &self.dir, &workspace.folder)?;
        move_to(&new, &self.dir)?;
        if is_reftable {
            self.git(workspace).text(&["symbolic-ref", "HEAD", &head]).await?;
        }
        Ok(())
    }

    /// Removes it, and any other record of `folder`, such as one that `git worktree add` named.
    pub fn remove(&self, folder: &Path) -> Result<()> {
        let folder = real(folder);
        let mut all = disk::children(self.dir.parent().unwrap_or(&self.dir));
        all.try_for_each(|dir| match dir == self.dir || folder_of(&dir).as_ref() == Some(&folder) {
            true => self.take_out(&dir),
            false => Ok(()),
        })
    }

    fn take_out(&self, dir: &Path) -> Result<()> {
        // A full disk has no room for the staging folder, and is when removing matters most.
        match self.staging() {
            Ok(staging) => move_to(dir, &staging.path().join("record")),
            Err(_) => disk::remove(dir),
        }
    }

    fn staging(&self) -> Result<tempfile::TempDir> {
        disk::create(&self.scratch)?;
        tempfile::tempdir_in(&self.scratch).map_err(Error::io("write in", &self.scratch))
    }
}

/// Settles the workspaces of `group` (`HOME/GROUP`) that the repository knows under another `HOME`.
/// If it was moved, they are moved after it. If it is a copy, they are the original's, and the
/// copy forgets them.
pub fn reclaim(repository: &Repository, group: &Path) -> Result<()> {
    let group = real(group);
    let is_namesake = |other: &Path| {
        let above_home = |group: &Path| group.ancestors().nth(2).map(Path::to_owned);
        other != group
            && other.file_name() == group.file_name()
            && above_home(other) == above_home(&group)
    };
    for record in Record::all(repository) {
        let Some(old) = folder_of(&record.dir) else { continue };
        let Some(old_group) = old.parent().filter(|other| is_namesake(other)) else { continue };
        if is_orphan(&old) && !group.exists() {
            move_to(old_group, &group)?;
        }
        let new = group.join(old.file_name().unwrap_or_default());
        if is_orphan(&new) {
            link(&record.dir, &record.dir, &new)?;
        } else {
            record.take_out(&record.dir)?;
        }
    }
    Ok(())
}

/// Whether the folder's `.git` names a record that is no longer there.
fn is_orphan(folder: &Path) -> bool {
    let link = fs::read_to_string(folder.join(".git")).unwrap_or_default();
    link.strip_prefix("gitdir:").is_some_and(|record| !folder.join(record.trim()).exists())
}

/// Has the record that is in `now`, and will be in `record`, and `folder` name each other.
fn link(now: &Path, record: &Path, folder: &Path) -> Result<()> {
    let dot_git = real(folder).join(".git");
    fs::write(&dot_git, format!("gitdir: {}\n", record.display()))
        .and_then(|()| fs::write(now.join("gitdir"), format!("{}\n", dot_git.display())))
        .map_err(Error::io("write", &dot_git))
}

fn folder_of(record: &Path) -> Option<PathBuf> {
    let dot_git = fs::read_to_string(record.join("gitdir")).ok()?;
    Some(real(record.join(dot_git.trim_end()).parent()?))
}

/// `path` with no link in the part of it that exists.
fn real(path: &Path) -> PathBuf {
    let resolved = |part: &Path| {
        let rest = path.strip_prefix(part).ok()?;
        Some(dunce::canonicalize(part).ok()?.iter().chain(rest).collect())
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.to_owned())
}
