//! From the files that an agent left to a commit on the workspace's branch.

use std::collections::HashSet;

use trycore_base::error::Result;
use trycore_base::git::Git;
use trycore_base::paths::Paths;

use super::handover::{self, Handover};
use super::lineage::{Ground, Lineage};
use super::{Workspace, branch};
use crate::merge::{Merged, Merger};
use crate::refs;
use crate::snapshot::{LeftOut, Reason, Status};
use crate::tree::{self, Change};
use crate::{conventions, disk};

const MESSAGE: &str = "Keep the work of a turn";
/// What `patch` and merge tools leave beside a file.
const LEFTOVERS: [&str; 2] = [".orig", ".rej"];
/// A folder named like a build that holds more than this is one.
const MAX_SOURCE_ENTRIES: usize = 50;

#[derive(Clone, Debug, Default)]
pub struct Saved {
    /// The tip of the branch, which has all of the work that a commit can hold.
    pub commit: String,
    /// Why that commit is not to be delivered, each as a sentence.
    pub faults: Vec<String>,
    /// Work that is only in the folder. While there is any, closing the workspace loses it.
    pub left_out: Vec<LeftOut>,
    /// The files and folders that the agent made and git ignores, but for caches and builds.
    pub ignored: Vec<String>,
    /// Ignored folders that are named like builds, but hold only a little code.
    pub doubtful: Vec<String>,
    /// Whether the agent put something in the stash, which all worktrees share.
    pub stashed: bool,
}

impl Workspace {
    /// Commits the agent's work, if the workspace was handed over. No process of the agent may be
    /// alive. Saving again does no harm.
    pub async fn save(&self) -> Result<Option<Saved>> {
        let Some(handover) = self.handover().await? else { return Ok(None) };
        self.checkout().unlock_index()?;
        let lock = format!("{}.lock", refs::head(&self.branch));
        disk::remove(&self.repository.main().common_dir.join(lock))?;

        let (git, mut saved) = (self.checkout().git(), Saved::default());
        let lineage = Lineage::of(self, &handover.start).await?;
        let is_orphan = matches!(lineage.ground, Ground::Nothing);
        self.stage(&git, &handover, is_orphan, &mut saved).await?;
        let staged = git.text(&["write-tree"]).await?;
        let (tree, ignored) = tokio::try_join!(
            self.agents_part(&staged, &handover, &mut saved),
            handover::ignored(&git)
        )?;
        let made = ignored.into_iter().filter(|path| !handover.excludes(path));
        (saved.doubtful, saved.ignored) =
            made.partition(|path| conventions::is_generated(git.folder(), path));
        saved.doubtful.retain(|path| self.may_be_source(path));
        saved.commit = self.commit(&tree, &lineage, &mut saved.faults).await?;
        if lineage.found.as_ref() != Some(&saved.commit) {
            let old = lineage.found.unwrap_or_else(|| "0".repeat(tree.len()));
            let change = format!("update {} {} {old}", refs::head(&self.branch), saved.commit);
            branch::transact(&self.repository, &self.env, change).await?;
        }
        saved.stashed = self.has_stashed().await?;
        Ok(Some(saved))
    }

    fn may_be_source(&self, path: &str) -> bool {
        if !path.split('/').any(conventions::is_build) {
            return false;
        }
        let (mut entries, mut read) = (vec![self.folder.join(path)], 0);
        while read < entries.len() && entries.len() <= MAX_SOURCE_ENTRIES {
            let entry = entries[read].clone();
            entries.extend(disk::children(&entry).filter(|child| !child.is_symlink()));
            read += 1;
        }
        entries.len() <= MAX_SOURCE_ENTRIES
            && entries.iter().any(|entry| conventions::is_code(&entry.to_string_lossy()))
    }

    /// Brings our index up to the files that are the agent's.
    async fn stage(
        &self,
        git: &Git,
        handover: &Handover,
        keep_deleted: bool,
        saved: &mut Saved,
    ) -> Result<()> {
        let mut status = Status::read(git).await?;
        while self.dissolve_new_repositories(&status, handover).await? {
            status = Status::read(git).await?;
        }
        for left in &status.left_out {
            let is_the_agents = match left.reason {
                Reason::DirtySubmodule => {
                    let now = handover::uncommitted(&self.git().at(&self.folder.join(&left.path)))
                        .await?;
                    now.is_some() && now.as_ref() != handover.submodules.get(&left.path)
                }
                _ => !handover.excludes(&left.path),
            };
            saved.left_out.extend(is_the_agents.then(|| left.clone()));
        }
        // Only the agent's index tells of `git add --force`, and of `git rm --cached`.
        let list = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
        let (record, agents) = (self.record(), self.record().git(self));
        if let (Ok(theirs), ours) = tokio::join!(agents.names(&list), git.names(&list))
            && record.dir.join("index").exists()
        {
            let (theirs, ours): (HashSet<_>, HashSet<_>) =
                (theirs.into_iter().collect(), ours?.into_iter().collect());
            let forced = theirs.difference(&ours).filter(|path| !self.folder.join(path).is_dir());
            status.changed.extend(forced.map(|path| path.clone().into_bytes()));
            status.deleted.extend(ours.difference(&theirs).map(|path| path.clone().into_bytes()));
        }
        if keep_deleted {
            status.deleted.clear();
        }
        let by_custom = Paths::default();
        let is_test = conventions::test_files(&by_custom);
        let is_no_work = |path: &str| {
            let original = LEFTOVERS.iter().find_map(|ending| path.strip_suffix(ending));
            let is_leftover = original.is_some_and(|original| self.folder.join(original).is_file());
            handover.excludes(path) || (is_leftover && !is_test(path))
        };
        let is_work = |path: &Vec<u8>| !is_no_work(&String::from_utf8_lossy(path));
        if !status.changed.iter().all(is_work) {
            let modified = git.bytes(&["ls-files", "-z", "--modified"], &[]).await?;
            let tracked: HashSet<&[u8]> = modified.split(|&byte| byte == 0).collect();
            status.changed.retain(|path| tracked.contains(&path[..]) || is_work(path));
        }
        status.stage(git).await
    }

    /// `git init` in a new folder, as many generators run it, was never meant to keep the files
    /// out of the project. A clone of another project is another matter.
    async fn dissolve_new_repositories(
        &self,
        status: &Status,
        handover: &Handover,
    ) -> Result<bool> {
        let mut dissolved = false;
        for LeftOut { path, reason } in &status.left_out {
            let (folder, dot_git) = (self.folder.join(path), self.folder.join(path).join(".git"));
            if *reason == Reason::NestedRepository
                && !handover.excludes(path)
                && dot_git.is_dir()
                && self.git().at(&folder).text(&["remote"]).await?.is_empty()
            {
                disk::discard(&dot_git).await?;
                dissolved = true;
            }
        }
        Ok(dissolved)
    }

    /// `staged`, less what only `install` changed and the submodule commits that nobody could fetch.
    async fn agents_part(
        &self,
        staged: &str,
        handover: &Handover,
        saved: &mut Saved,
    ) -> Result<String> {
        let git = self.git();
        let has_submodules = self.folder.join(crate::checkout::submodules::MANIFEST).exists();
        if handover.installed.is_none() && !has_submodules {
            return Ok(staged.to_owned());
        }
        let given = handover.installed.as_ref().unwrap_or(&handover.start);
        let (all, own) = tokio::try_join!(
            tree::changes(&git, &handover.start, staged),
            tree::changes(&git, given, staged)
        )?;
        let own: HashSet<&String> = own.iter().map(|change| &change.path).collect();
        let mut undone: Vec<&Change> = all.iter().filter(|it| !own.contains(&it.path)).collect();
        for change in all.iter().filter(|change| own.contains(&change.path)) {
            let Some(entry) = change.new.as_ref().filter(|entry| entry.is_submodule()) else {
                continue;
            };
            let published = ["for-each-ref", "--count=1", "--contains", &entry.id, "refs/remotes"];
            if git.at(&self.folder.join(&change.path)).text(&published).await?.is_empty() {
                saved
                    .left_out
                    .push(LeftOut { path: change.path.clone(), reason: Reason::UnpushedSubmodule });
                undone.push(change);
            }
        }
        tree::undo(&git, &self.repository.state_dir(), staged, &undone).await
    }

    /// A commit after `lineage.own` with the change that `tree` is to its ground.
    async fn commit(
        &self,
        tree: &str,
        lineage: &Lineage,
        faults: &mut Vec<String>,
    ) -> Result<String> {
        let (repository, own) = (&self.repository, lineage.own.as_str());
        let commit = async |tree: &str, parents: &[&str]| {
            repository.commit_tree(&self.env, tree, parents, MESSAGE).await
        };
        let ground = match &lineage.ground {
            Ground::Own => return commit(tree, &[own]).await,
            Ground::Nothing => {
                faults.push(format!(
                    "the agent left {} for a branch that shares no history with it. The files that \
                     it wrote are kept on the first.",
                    self.branch
                ));
                return commit(tree, &[own]).await;
            }
            Ground::Other(ground) => ground,
        };
        let merged = Merger::new(&self.git()).merge_from(ground, own, tree).await?;
        if let Merged::Clean(tree) = merged {
            return commit(&tree, &[own]).await;
        }
        // As a parent it stays reachable. It has none itself, or merges would take the ground in.
        let orphan = commit(tree, &[]).await?;
        faults.push(format!(
            "the agent left {} for commit {ground:.10}, and what it changed there conflicts with \
             its own branch. Its files are in commit {orphan:.10}.",
            self.branch
        ));
        commit(&repository.tree(&self.env, own).await?, &[own, &orphan]).await
    }

    /// The files in which the change from `base` to `commit` names this folder. They work for as
    /// long as it exists, which is until the work is delivered.
    pub async fn mentions(&self, base: &str, commit: &str) -> Result<Vec<String>> {
        let pickaxe = format!("-S{}", self.folder.display());
        let diff =
            ["diff-tree", "-r", "-z", "--name-only", "--no-textconv", &pickaxe, base, commit];
        self.git().names(&diff).await
    }

    async fn has_stashed(&self) -> Result<bool> {
        if !self.repository.main().has_ref("refs/stash") {
            return Ok(false);
        }
        let stashes =
            ["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", "refs/stash", "--"];
        Ok(self.git().text(&stashes).await?.contains(&format!(" {}: ", self.branch)))
    }
}
