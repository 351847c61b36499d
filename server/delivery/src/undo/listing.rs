//! Snapshots as a person is shown them.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use trycore_base::error::Result;
use trycore_base::git::Git;

use super::objects;
use super::record::{KeptRef, Omission, Record};
use super::store::Generation;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    pub id: String,
    pub at: Timestamp,
    pub worktree: PathBuf,
    pub branch: Option<String>,
    pub next: Option<String>,
    pub destructive: bool,
    /// These three say how it differs from the commit that was checked out.
    pub files: u64,
    pub insertions: u64,
    pub deletions: u64,
    pub refs: Vec<KeptRef>,
    pub left_out: Vec<Omission>,
}

pub async fn describe(git: &Git, records: Vec<(Generation, Record)>) -> Result<Vec<Listed>> {
    let (empty, mut listed) = (objects::empty_tree(git).await?, Vec::new());
    for (home, record) in records {
        let Record {
            id, at, worktree, branch, base, tree, next, destructive, refs, left_out, ..
        } = record;
        let diff = ["diff-tree", "-r", "--numstat", base.as_ref().unwrap_or(&empty), &tree];
        // One that is damaged must not hide the others. Bringing it back says what is wrong.
        let lines = objects::reading(git, &[&home]).text(&diff).await.unwrap_or_default();
        let column = |at| {
            lines.lines().filter_map(|line| line.split('\t').nth(at)?.parse::<u64>().ok()).sum()
        };
        listed.push(Listed {
            id: id.to_string(),
            at,
            worktree,
            branch,
            next,
            destructive,
            files: lines.lines().count() as u64,
            insertions: column(0),
            deletions: column(1),
            refs,
            left_out,
        });
    }
    Ok(listed)
}
