//! The tree that `git add -A` would commit, made without touching the index or the files.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use trycore_base::error::Result;
use trycore_base::git::Git;
use trycore_base::process::Environment;
use trycore_proto::repo::Worktree;

use crate::checkout::submodules;
use crate::repository::Repository;
use crate::tree::{self, Index};
use crate::{conventions, disk};

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub tree: String,
    /// None before the first commit.
    pub head: Option<String>,
    /// None when `HEAD` is detached.
    pub branch: Option<String>,
    /// The paths that differ from `head`, staged or not.
    pub uncommitted: Vec<String>,
    pub left_out: Vec<LeftOut>,
}

impl Snapshot {
    /// What to verify: a build that asks git for its version is best given the real commit.
    pub fn commit_or_tree(&self) -> &str {
        self.head.as_ref().filter(|_| self.uncommitted.is_empty()).unwrap_or(&self.tree)
    }
}

/// Work that no tree can hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: String,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    NestedRepository,
    DirtySubmodule,
    UnpushedSubmodule,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let path = &self.path;
        match self.reason {
            Reason::NestedRepository => write!(
                f,
                "{path} is a git repository of its own, so a commit cannot hold its files. Remove \
                 {path}/.git and add them, or make it a submodule."
            ),
            Reason::DirtySubmodule => write!(
                f,
                "the submodule {path} has changes that a commit here cannot hold. Commit and push \
                 them there, or undo them."
            ),
            Reason::UnpushedSubmodule => write!(
                f,
                "the submodule {path} is at a commit that no remote is known to have. Push it."
            ),
        }
    }
}

/// With nothing uncommitted, this costs one `git status`.
pub async fn take(
    repository: &Repository,
    worktree: &Worktree,
    env: &Environment,
) -> Result<Snapshot> {
    let git = Git::new(&worktree.root, env);
    let status = Status::read(&git).await?;
    let tree = match &status.head {
        Some(head) if status.paths.is_empty() => repository.tree(env, head).await?,
        _ => status.write_tree(&git, worktree).await?,
    };
    let Status { head, branch, paths, left_out, .. } = status;
    Ok(Snapshot { tree, head, branch, uncommitted: paths, left_out })
}

/// The ignored files and folders of a worktree, but for those that tools are known to make.
pub(crate) async fn ignored(git: &Git) -> Result<Vec<String>> {
    let args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let mut paths = git.names(&args).await?;
    paths.retain(|path| !conventions::is_generated(git.folder(), path));
    Ok(paths)
}

/// What `git status` says of a worktree.
#[derive(Default)]
pub(crate) struct Status {
    pub head: Option<String>,
    pub branch: Option<String>,
    pub paths: Vec<String>,
    /// Whether the index differs from `head`.
    pub has_staged: bool,
    /// As git wrote them, since a name need not be UTF-8.
    pub changed: Vec<Vec<u8>>,
    pub deleted: Vec<Vec<u8>>,
    pub left_out: Vec<LeftOut>,
}

impl Status {
    pub async fn read(git: &Git) -> Result<Status> {
        let format = ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind"];
        let all = ["--no-renames", "--untracked-files=all", "--ignore-submodules=none"];
        let args = [&format[..], &all].concat();
        let (output, declared) = tokio::join!(git.bytes(&args, &[]), submodules::declared(git));
        let mut status = Status::default();
        output?.split(|&byte| byte == 0).for_each(|record| _ = status.add(record));
        for submodule in declared {
            status.allow_for(git, submodule.path).await?;
        }
        Ok(status)
    }

    fn add(&mut self, record: &[u8]) -> Option<()> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let before_path = match record.first()? {
            b'#' => 2,
            b'1' => 8,
            b'u' => 10,
            _ => 1,
        };
        let fields: Vec<&[u8]> = record.splitn(before_path + 1, |&byte| byte == b' ').collect();
        match fields[..] {
            [b"#", _, b"(initial)" | b"(detached)"] => {}
            [b"#", b"branch.oid", commit] => self.head = Some(text(commit)),
            [b"#", b"branch.head", branch] => self.branch = Some(text(branch)),
            [b"?", [folder @ .., b'/']] => self.leave_out(text(folder), Reason::NestedRepository),
            [b"?", path] => {
                self.paths.push(text(path));
                self.changed.push(path.to_vec());
            }
            [kind @ (b"1" | b"u"), &[staged, on_disk], submodule, .., path] => {
                if matches!(submodule, [b'S', _, b'M', _] | [b'S', _, _, b'U']) {
                    self.leave_out(text(path), Reason::DirtySubmodule);
                }
                if staged == b'.' && on_disk == b'M' && submodule.starts_with(b"S.") {
                    return None;
                }
                self.paths.push(text(path));
                self.has_staged |= staged != b'.';
                match (kind, on_disk) {
                    (b"1", b'.') => {}
                    (b"1", b'D') => self.deleted.push(path.to_vec()),
                    _ => self.changed.push(path.to_vec()),
                }
            }
            _ => {}
        }
        Some(())
    }

    fn leave_out(&mut self, path: String, reason: Reason) {
        self.left_out.push(LeftOut { path, reason });
    }

    /// Git says nothing of files in a submodule that is not checked out, and takes one that is
    /// declared but not yet added for any other nested repository.
    async fn allow_for(&mut self, git: &Git, submodule: String) -> Result<()> {
        let folder = git.folder().join(&submodule);
        let nested = LeftOut { path: submodule.clone(), reason: Reason::NestedRepository };
        let is_dirty = if self.left_out.contains(&nested) {
            self.left_out.retain(|other| *other != nested);
            self.changed.push(submodule.clone().into_bytes());
            self.paths.push(submodule.clone());
            let inner = ["--git-dir=.git", "--work-tree=.", "status", "--porcelain"];
            !tree::with_index(&git.at(&folder), &index_of(&folder)).text(&inner).await?.is_empty()
        } else {
            let has_stray_files =
                !folder.join(".git").exists() && disk::children(&folder).next().is_some();
            let entry = ["--literal-pathspecs", "ls-files", "--stage", "--", &submodule];
            has_stray_files && git.text(&entry).await?.starts_with("160000")
        };
        if is_dirty {
            self.leave_out(submodule, Reason::DirtySubmodule);
        }
        Ok(())
    }

    /// Stages the files in a copy of the worktree's index, and writes that as a tree.
    pub async fn write_tree(&self, git: &Git, worktree: &Worktree) -> Result<String> {
        let index = Index::copy_of(&worktree.state_dir(), &worktree.git_dir.join("index"))?;
        let git = tree::with_index(git, &index.path()).with_setting("index.skipHash=true");
        self.stage(&git).await?;
        git.text(&["write-tree"]).await
    }

    /// Brings the index that `git` uses up to the files.
    pub async fn stage(&self, git: &Git) -> Result<()> {
        let removing = (&["--force-remove"][..], &self.deleted);
        for (flags, paths) in [removing, (&["--add", "--remove", "--replace"], &self.changed)] {
            if !paths.is_empty() {
                let args = [&["update-index", "-z"], flags, &["--stdin"]].concat();
                git.bytes(&args, &paths.join(&0)).await?;
            }
        }
        Ok(())
    }
}

fn index_of(folder: &Path) -> std::path::PathBuf {
    Worktree::discover(folder)
        .map_or_else(|| folder.join(".git"), |found| found.git_dir)
        .join("index")
}
