//! Where an agent left `HEAD`, and so what the files in its folder are a change to.

use std::collections::HashSet;

use trycore_base::error::Result;
use trycore_base::git::Git;

use super::Workspace;
use crate::merge::Merger;

/// The reflog's words for the commands that make a commit.
const MAKERS: [&str; 6] = ["commit", "cherry-pick", "revert", "merge", "rebase", "am"];

pub(super) struct Lineage {
    /// The branch as it was found.
    pub found: Option<String>,
    /// The branch, unless the agent deleted it or took it back behind its start. Then the start.
    pub own: String,
    pub ground: Ground,
}

/// What the files were checked out from.
pub(super) enum Ground {
    Own,
    /// A commit that is not the agent's, such as the tip of a person's branch.
    Other(String),
    /// An orphan branch.
    Nothing,
}

impl Lineage {
    pub async fn of(workspace: &Workspace, start: &str) -> Result<Lineage> {
        let (git, record) = (workspace.git(), workspace.record());
        let found = git.tip(&workspace.branch).await?;
        let own = match &found {
            Some(tip) if Merger::new(&git).contains(tip, start).await? => tip.clone(),
            _ => start.to_owned(),
        };
        // A record that is gone or unreadable says nothing, and the files are taken as they are.
        let worktree = record.worktree(&workspace.repository);
        let Some(worktree) = worktree.filter(|worktree| worktree.head().is_some()) else {
            return Ok(Lineage { found, own, ground: Ground::Own });
        };
        let is_on_own = worktree.branch().as_ref() == Some(&workspace.branch);
        let ground = if is_on_own && found.as_ref().is_none_or(|tip| *tip == own) {
            Ground::Own
        } else {
            ground(&record.git(workspace), &own).await?
        };
        Ok(Lineage { found, own, ground })
    }
}

/// Goes back from `HEAD` over the commits that were made in this worktree.
async fn ground(agents: &Git, own: &str) -> Result<Ground> {
    let Some(head) = agents.commit("HEAD").await? else { return Ok(Ground::Nothing) };
    let reflog = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"];
    let reflog = agents.text(&reflog).await?;
    let made: HashSet<&str> = reflog.lines().filter_map(commit_made).collect();
    let depth = format!("--max-count={}", made.len() + 1);
    let line = agents.text(&["rev-list", "--first-parent", &depth, &head, "--"]).await?;
    Ok(match line.lines().find(|commit| *commit == own || !made.contains(commit)) {
        Some(commit) if commit == own => Ground::Own,
        Some(commit) => Ground::Other(commit.to_owned()),
        None => Ground::Nothing,
    })
}

fn commit_made(entry: &str) -> Option<&str> {
    let (commit, what) = entry.split_once(' ')?;
    let only_moved = what.ends_with(": Fast-forward")
        || ["(start)", "(finish)", "(abort)"]
            .iter()
            .any(|step| what.split(':').next().is_some_and(|verb| verb.ends_with(step)));
    (MAKERS.contains(&what.split([' ', ':']).next()?) && !only_moved).then_some(commit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_entries_that_made_a_commit_count_as_the_agents() {
        for made in
            ["commit: Add (start)", "commit (amend): A", "rebase (pick): A", "merge x: Merge made"]
        {
            assert_eq!(commit_made(&format!("c {made}")), Some("c"), "{made}");
        }
        for moved in
            ["checkout: moving", "reset: moving", "rebase (start): x", "merge x: Fast-forward"]
        {
            assert_eq!(commit_made(&format!("c {moved}")), None, "{moved}");
        }
    }
}
