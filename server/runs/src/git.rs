//! What a run asks of git. It only reads.

use std::collections::BTreeSet;
use std::path::Path;

use trycore_base::git::Git;
use trycore_proto::repo::Worktree;

use crate::error::Result;

const UNFINISHED: [(&str, &str); 3] =
    [("MERGE_HEAD", "merge"), ("rebase-merge", "rebase"), ("rebase-apply", "rebase")];

/// A path with uncommitted changes.
pub struct Change {
    pub path: String,
    pub is_submodule: bool,
}

/// Where `work` left `tip`, and the files that it has changed since.
pub async fn change(git: &Git, tip: &str, work: &str) -> Result<(String, Vec<String>)> {
    let base = git.text(&["merge-base", tip, work]).await?;
    let files = git.names(&["diff-tree", "-r", "--name-only", "-z", &base, work]).await?;
    Ok((base, files))
}

/// Whether `work` has anything that `tip` lacks. A merge may hold some in its history alone.
pub async fn has_work(git: &Git, tip: &str, work: &str) -> Result<bool> {
    let merges = ["rev-list", "-1", "--merges", &format!("{tip}..{work}")];
    Ok(!change(git, tip, work).await?.1.is_empty() || !git.text(&merges).await?.is_empty())
}

/// The branches whose names begin with `prefix`.
pub async fn branches(git: &Git, prefix: &str) -> Result<Vec<String>> {
    let list = ["for-each-ref", "--format=%(refname:lstrip=2)", &format!("refs/heads/{prefix}*")];
    Ok(git.text(&list).await?.lines().map(str::to_owned).collect())
}

/// The branches that have a commit which `target` lacks.
pub async fn unmerged(git: &Git, target: &str) -> Result<BTreeSet<String>> {
    let list =
        ["for-each-ref", "--format=%(refname:lstrip=2)", "--no-merged", target, "refs/heads"];
    Ok(git.text(&list).await?.lines().map(str::to_owned).collect())
}

/// The merge or rebase that a checkout is in the middle of.
pub fn unfinished(root: &Path) -> Option<&'static str> {
    let git_dir = Worktree::discover(root)?.git_dir;
    let begun = UNFINISHED.into_iter().find(|(file, _)| git_dir.join(file).exists());
    begun.map(|(_, operation)| operation)
}

pub async fn uncommitted(git: &Git) -> Result<Vec<Change>> {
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
    Ok(git.names(&args).await?.iter().filter_map(change).collect())
}
