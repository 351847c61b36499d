//! The branch on which a slice is worked, and the command that leads there.

use std::path::PathBuf;

use trycore_base::text::shell_word;
use trycore_proto::repo::Worktree;

use crate::agent::Start;
use crate::projection::Slice;

/// How a worktree gets to a slice's branch.
pub enum Way {
    There,
    /// The branch exists, here or on a remote. A former holder's worktree may still be on it.
    Switch {
        occupied: Option<PathBuf>,
    },
    Create {
        at: Option<String>,
    },
}

impl Way {
    pub fn to(branch: &str, worktree: &Worktree, slice: &Slice, start: Option<&Start>) -> Way {
        let start = start.filter(|start| start.slice_id == slice.slice_id);
        let was_begun = slice.checkpoint.as_ref().is_some_and(|at| at.branch == branch);
        if worktree.branch().as_deref() == Some(branch) {
            Way::There
        } else if worktree.has_ref(&format!("refs/heads/{branch}")) {
            Way::Switch { occupied: occupant(worktree, branch) }
        } else if let Some(commit) = start.and_then(|start| start.left_at.clone()) {
            Way::Create { at: Some(commit) }
        } else if was_begun {
            Way::Switch { occupied: None }
        } else {
            Way::Create { at: start.map(|start| start.base.clone()) }
        }
    }

    pub fn command(&self, branch: &str) -> Option<String> {
        let branch = shell_word(branch);
        Some(match self {
            Way::There => return None,
            Way::Switch { occupied: None } => format!("git switch {branch}"),
            // Detaching changes none of that worktree's files.
            Way::Switch { occupied: Some(root) } => {
                format!(
                    "git -C {} switch --detach && git switch {branch}",
                    shell_word(&root.to_string_lossy())
                )
            }
            Way::Create { at: None } => format!("git switch -c {branch}"),
            Way::Create { at: Some(commit) } => format!("git switch -c {branch} {commit}"),
        })
    }
}

/// The worktree that has `branch` checked out.
fn occupant(worktree: &Worktree, branch: &str) -> Option<PathBuf> {
    let records = worktree.common_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
    let linked = records.filter_map(|record| {
        let link = std::fs::read_to_string(record.path().join("gitdir")).ok()?;
        Worktree::discover(record.path().join(link.trim_end()).parent()?)
    });
    let mut all =
        linked.chain(worktree.main()).filter(|other| other.common_dir == worktree.common_dir);
    all.find(|other| other.branch().as_deref() == Some(branch)).map(|other| other.root)
}
