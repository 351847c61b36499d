//! Reads what git keeps about a repository's branches.

use std::fs;
use std::path::Path;

use trycore_proto::repo::{self, Worktree};

use crate::action::Head;
use crate::paths;

/// Like git, this passes over a `.git` without a `HEAD`; some sandboxes leave empty ones behind.
pub fn containing(dir: &Path) -> Option<Worktree> {
    let repo = Worktree::discover_canonical(dir)?;
    if repo.git_dir.join("HEAD").exists() { Some(repo) } else { containing(repo.root.parent()?) }
}

/// The repository that `--git-dir` names.
pub fn at_git_dir(git_dir: &Path) -> Option<Worktree> {
    if git_dir.ends_with(".git") {
        return Worktree::discover_canonical(git_dir).filter(|_| git_dir.exists());
    }
    let shared = paths::read(&git_dir.join("commondir")).unwrap_or_default();
    let common_dir = paths::join(git_dir, shared.trim());
    let repo = Worktree { root: git_dir.to_owned(), git_dir: git_dir.to_owned(), common_dir };
    git_dir.join("HEAD").is_file().then_some(repo)
}

/// The main worktree and the linked ones that are still there.
pub fn worktrees(repo: &Worktree) -> Vec<Worktree> {
    let records = fs::read_dir(repo.common_dir.join("worktrees")).into_iter().flatten().flatten();
    let linked = records.filter_map(|record| {
        let dot_git =
            paths::join(&record.path(), paths::read(&record.path().join("gitdir"))?.trim());
        Worktree::discover(dot_git.parent()?).filter(|found| found.git_dir == record.path())
    });
    repo.main().into_iter().chain(linked).collect()
}

/// Whether a merge, rebase, cherry-pick, revert or `git am` is unfinished.
pub fn is_in_operation(repo: &Worktree) -> bool {
    let marks = ["MERGE_HEAD", "MERGE_MSG", "sequencer", "rebase-merge", "rebase-apply"];
    marks.iter().any(|mark| repo.git_dir.join(mark).exists())
}

/// Whether the unfinished rebase has been given a commit, as after a conflict was resolved.
pub fn has_committed_in_rebase(repo: &Worktree) -> bool {
    let log = being_rebased(repo).and_then(|_| paths::read(&repo.git_dir.join("logs/HEAD")));
    let log = log.unwrap_or_default();
    let since = log.rsplit_once(" (start): ").map_or("", |(_, since)| since);
    since.contains("\tcommit") || since.contains(" (continue): ")
}

pub fn head(repo: &Worktree) -> Head {
    match repo.head() {
        Some(repo::Head::Branch(name))
            if repo.has_ref(&format!("refs/heads/{name}")) || has_branches(repo) =>
        {
            Head::Branch(name.into())
        }
        Some(repo::Head::Branch(name)) => Head::Unborn(name.into()),
        Some(repo::Head::Detached) => being_rebased(repo).unwrap_or(Head::Detached),
        None => Head::unknown(),
    }
}

/// A rebase detaches `HEAD`, but what is committed during it ends up on the branch.
fn being_rebased(repo: &Worktree) -> Option<Head> {
    let files = ["rebase-merge/head-name", "rebase-apply/head-name"];
    let name = files.iter().find_map(|file| paths::read(&repo.git_dir.join(file)))?;
    Some(Head::Branch(name.trim_end().strip_prefix("refs/heads/")?.into()))
}

/// What `git checkout -` returns to, according to the reflog.
pub fn previous_head(repo: &Worktree) -> Option<Head> {
    let log = paths::read(&repo.git_dir.join("logs/HEAD"))?;
    let name = log.rsplit_once("\tcheckout: moving from ")?.1.split(' ').next()?;
    Some(if is_object_name(name) { Head::Detached } else { Head::Branch(name.into()) })
}

pub fn is_object_name(name: &str) -> bool {
    name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn has_remote_branch(repo: &Worktree, name: &str) -> bool {
    let remotes = fs::read_dir(repo.common_dir.join("refs/remotes")).into_iter().flatten();
    remotes.flatten().any(|remote| remote.path().join(name).is_file())
        || repo.has_packed_ref(|packed| {
            let remote = packed.strip_prefix("refs/remotes/").and_then(|rest| rest.split_once('/'));
            remote.is_some_and(|(_, branch)| branch == name)
        })
}

fn has_branches(repo: &Worktree) -> bool {
    let loose = fs::read_dir(repo.common_dir.join("refs/heads"));
    loose.is_ok_and(|mut entries| entries.next().is_some())
        || repo.has_packed_ref(|packed| packed.starts_with("refs/heads/"))
}
