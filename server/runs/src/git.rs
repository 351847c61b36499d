//! Git, as a run uses it. The person's checkout is only ever read.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use tokio::sync::{Mutex, OnceCell};
use trycore_base::git;
use trycore_base::process::Environment;

use crate::error::{Result, refused};

const STAND_IN_AUTHOR: [&str; 2] = ["user.name=trycore", "user.email=trycore@localhost"];
const UNFINISHED: [(&str, &str); 3] =
    [("MERGE_HEAD", "merge"), ("rebase-merge", "rebase"), ("rebase-apply", "rebase")];

/// Git reads the list of worktrees without a lock, and fails on one that is half made or half gone.
static WORKTREE_LIST: Mutex<()> = Mutex::const_new(());

pub struct Git {
    root: PathBuf,
    git: git::Git,
    has_author: OnceCell<bool>,
}

/// A path with uncommitted changes.
pub struct Change {
    pub path: String,
    pub is_submodule: bool,
}

impl Git {
    pub fn new(root: &Path, env: &Environment) -> Git {
        Git { root: root.to_owned(), git: git::Git::new(root, env), has_author: OnceCell::new() }
    }

    /// Its stdout, less the last line break.
    async fn run(
        &self,
        folder: &Path,
        settings: &[&str],
        args: &[&OsStr],
        input: &[u8],
    ) -> Result<Vec<u8>> {
        let git = settings.iter().fold(self.git.at(folder), |git, it| git.with_setting(it));
        Ok(git.bytes(args, input).await?)
    }

    async fn text(&self, folder: &Path, args: &[&str]) -> Result<String> {
        self.text_with(folder, &[], args, "").await
    }

    async fn text_with(
        &self,
        folder: &Path,
        settings: &[&str],
        args: &[&str],
        input: &str,
    ) -> Result<String> {
        let args: Vec<&OsStr> = args.iter().map(OsStr::new).collect();
        let output = self.run(folder, settings, &args, input.as_bytes()).await?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    /// For a command that ends each name with a NUL.
    async fn names(&self, folder: &Path, args: &[&str]) -> Result<Vec<String>> {
        Ok(self.text(folder, args).await?.split_terminator('\0').map(str::to_owned).collect())
    }

    /// For a command that makes a commit: as the person, if git knows who that is.
    async fn authored(&self, folder: &Path, args: &[&str], message: &str) -> Result<String> {
        let knows = async || self.text(&self.root, &["var", "GIT_COMMITTER_IDENT"]).await.is_ok();
        let settings =
            if *self.has_author.get_or_init(knows).await { &[][..] } else { &STAND_IN_AUTHOR };
        self.text_with(folder, settings, args, message).await
    }

    pub async fn head(&self, folder: &Path) -> Result<String> {
        self.text(folder, &["rev-parse", "--verify", "HEAD"]).await
    }

    /// None if the repository has no such commit.
    pub async fn commit(&self, name: &str) -> Result<Option<String>> {
        Ok(self.git.commit(name).await?)
    }

    pub async fn tip(&self, branch: &str) -> Result<Option<String>> {
        Ok(self.git.tip(branch).await?)
    }

    pub async fn merge_base(&self, a: &str, b: &str) -> Result<String> {
        self.text(&self.root, &["merge-base", a, b]).await
    }

    pub async fn files_between(&self, from: &str, to: &str) -> Result<Vec<String>> {
        self.names(&self.root, &["diff-tree", "-r", "--name-only", "-z", from, to]).await
    }

    /// The commit after `from`, up to `to`, whose message has `line`.
    pub async fn find_line(&self, from: &str, to: &str, line: &str) -> Result<Option<String>> {
        let args = ["rev-list", "-1", "--fixed-strings", "--grep", line, &format!("{from}..{to}")];
        Ok(Some(self.text(&self.root, &args).await?).filter(|commit| !commit.is_empty()))
    }

    /// Git refuses while the branch is checked out, so nobody's files change under them.
    pub async fn set_branch(&self, branch: &str, commit: &str) -> Result<()> {
        let _list = WORKTREE_LIST.lock().await;
        let moved =
            self.text(&self.root, &["branch", "--force", "--no-track", branch, commit]).await;
        moved
            .map(drop)
            .map_err(|error| refused!("{error}. If {branch} is checked out, switch away from it."))
    }

    pub async fn delete_branch(&self, branch: &str) -> Result<()> {
        let _list = WORKTREE_LIST.lock().await;
        self.text(&self.root, &["branch", "-D", branch]).await.map(drop)
    }

    /// Checks `commit` out in `folder`, as `branch`.
    pub async fn add_worktree(&self, folder: &Path, branch: &str, commit: &str) -> Result<()> {
        let _list = WORKTREE_LIST.lock().await;
        let args = ["worktree", "add", "--force", "--no-track", "-B", branch].map(OsStr::new);
        let args = [&args[..], &[folder.as_os_str(), commit.as_ref()]].concat();
        self.run(&self.root, &[], &args, &[]).await.map(drop)
    }

    /// Drops git's record of a worktree whose folder is gone.
    pub async fn forget_worktree(&self, folder: &Path) -> Result<()> {
        let _list = WORKTREE_LIST.lock().await;
        let args = ["worktree", "remove", "--force", "--force"].map(OsStr::new);
        self.run(&self.root, &[], &[&args[..], &[folder.as_os_str()]].concat(), &[]).await.map(drop)
    }

    pub async fn reset(&self, folder: &Path, commit: &str) -> Result<()> {
        self.text(folder, &["reset", "--hard", commit]).await.map(drop)
    }

    /// Merges `commit` into a worktree. If that conflicts, nothing changes and the files are named.
    pub async fn merge(&self, folder: &Path, commit: &str) -> Result<Vec<String>> {
        let args = ["merge", "--ff", "--no-edit", "--no-verify-signatures", commit];
        let Err(error) = self.authored(folder, &args, "").await else { return Ok(Vec::new()) };
        let conflicts =
            self.names(folder, &["diff", "--name-only", "-z", "--diff-filter=U"]).await?;
        self.reset(folder, "HEAD").await?;
        if conflicts.is_empty() { Err(error) } else { Ok(conflicts) }
    }

    /// Ignore patterns for exactly what is now untracked in a worktree.
    pub async fn untracked_patterns(&self, folder: &Path) -> Result<String> {
        let args = [
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
            "--directory",
            "--no-empty-directory",
        ];
        let escape = |c: char| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]);
        let pattern =
            |path: &String| format!("/{}\n", path.chars().flat_map(escape).collect::<String>());
        Ok(self.names(folder, &args).await?.iter().map(pattern).collect())
    }

    /// Commits every change in a worktree, but for new files that the patterns in `except` match.
    pub async fn commit_all(&self, folder: &Path, except: &Path, message: &str) -> Result<()> {
        let list =
            ["ls-files", "-z", "--others", "--modified", "--exclude-standard", "--exclude-from"];
        let list = [&list.map(OsStr::new)[..], &[except.as_os_str()]].concat();
        let changed = self.run(folder, &[], &list, &[]).await?;
        let stage =
            ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"].map(OsStr::new);
        self.run(folder, &[], &stage, &changed).await?;
        self.authored(folder, &["commit", "--allow-empty", "--file=-"], message).await.map(drop)
    }

    /// A new commit on `parent` with the files of `content`.
    pub async fn squash(&self, content: &str, parent: &str, message: &str) -> Result<String> {
        let args = ["commit-tree", "-p", parent, &format!("{content}^{{tree}}")];
        self.authored(&self.root, &args, message).await
    }

    /// The merge or rebase that the person's checkout is in the middle of.
    pub async fn unfinished(&self) -> Result<Option<&'static str>> {
        let git_dir =
            PathBuf::from(self.text(&self.root, &["rev-parse", "--absolute-git-dir"]).await?);
        let begun = move || UNFINISHED.into_iter().find(|(file, _)| git_dir.join(file).exists());
        Ok(crate::store::blocking(begun).await?.map(|(_, operation)| operation))
    }

    pub async fn uncommitted(&self) -> Result<Vec<Change>> {
        let args = ["status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all"];
        let change = |record: &String| {
            let fields_before_path = match record.chars().next()? {
                '1' => 8,
                'u' => 10,
                '?' => 1,
                _ => return None,
            };
            let fields: Vec<&str> = record.splitn(fields_before_path + 1, ' ').collect();
            let is_submodule = fields.get(2).is_some_and(|state| state.starts_with('S'));
            Some(Change { path: (*fields.last()?).to_owned(), is_submodule })
        };
        Ok(self.names(&self.root, &args).await?.iter().filter_map(change).collect())
    }
}
