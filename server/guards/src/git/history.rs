//! A repository's commits, and which of them its refs keep.

use std::collections::{BTreeMap, BinaryHeap, HashSet};

use gix_hash::{ObjectId, Prefix};
use gix_object::{Find, FindHeader, Kind};
use trycore_proto::repo::Worktree;

use crate::paths;
use crate::unknown::{Deadline, Unknown, unreadable};

pub struct History {
    pub objects: gix_odb::Handle,
    pub hash: gix_hash::Kind,
    /// By full name, with `HEAD` and its kin.
    pub refs: BTreeMap<String, ObjectId>,
    repo: Worktree,
    deadline: Deadline,
}

/// Ordered by time, so that a heap gives a commit before its parents.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Commit {
    time: i64,
    /// Of commits made in the same second, those that are kept come first.
    kept: bool,
    id: ObjectId,
    tree: ObjectId,
    parents: Vec<ObjectId>,
}

impl History {
    pub fn open(repo: &Worktree, deadline: Deadline) -> Result<History, Unknown> {
        let refs = repo.refs().ok_or(Unknown::Unreadable)?.into_iter();
        let refs: BTreeMap<_, _> = refs.filter_map(|(name, id)| Some((name, hex(&id)?))).collect();
        let hash = refs.values().next().map_or(gix_hash::Kind::Sha1, |id| id.kind());
        let options = gix_odb::store::init::Options {
            current_dir: Some(repo.root.clone()),
            ..Default::default()
        };
        let objects = gix_odb::at_opts(repo.common_dir.join("objects"), hash, None, options);
        Ok(History {
            objects: objects.map_err(unreadable)?,
            hash,
            refs,
            repo: repo.clone(),
            deadline,
        })
    }

    /// The commit that a name or a hash stands for, with any `~N` and `^N` after it.
    pub fn resolve(&self, revision: &str) -> Option<ObjectId> {
        let (name, mut steps) = split_revision(revision);
        let mut commit = self.commit(self.named(name)?)?;
        while let Some(rest) = steps.strip_prefix(['~', '^']) {
            let (number, rest) = split_revision(rest);
            let number = match number {
                "" => 1,
                "{}" | "{commit}" => 0,
                digits => digits.parse().ok()?,
            };
            let (times, parent) =
                if steps.starts_with('~') || number == 0 { (number, 0) } else { (1, number - 1) };
            for _ in 0..times {
                self.deadline.check().ok()?;
                commit = self.commit(*commit.parents.get(parent)?)?;
            }
            steps = rest;
        }
        Some(commit.id)
    }

    fn named(&self, name: &str) -> Option<ObjectId> {
        let in_refs = |name: String| self.refs.get(&name).copied();
        let by_hash = || {
            let prefix = Prefix::from_hex(name).ok()?;
            self.objects.lookup_prefix(prefix, None).ok()??.ok()
        };
        let folders = ["", "refs/", "refs/tags/", "refs/heads/", "refs/remotes/"];
        (folders.iter().find_map(|folder| in_refs(format!("{folder}{name}"))))
            .or_else(|| in_refs(format!("refs/remotes/{name}/HEAD")))
            .or_else(by_hash)
            // A checkout makes the branch from the remote's.
            .or_else(|| {
                in_refs(format!("refs/remotes/origin/{}", name.trim_start_matches("refs/heads/")))
            })
    }

    pub fn tree_of(&self, revision: &str) -> Option<ObjectId> {
        Some(self.commit(self.resolve(revision)?)?.tree)
    }

    /// Looks through tags. None past the end of a shallow clone.
    fn commit(&self, id: ObjectId) -> Option<Commit> {
        let mut buffer = Vec::new();
        let object = self.objects.try_find(&id, &mut buffer).ok()??;
        if object.kind == Kind::Tag {
            return self.commit(object.try_into_tag_iter()?.target_id().ok()?);
        }
        let fields = || gix_object::CommitRefIter::from_bytes(object.data, self.hash);
        let (time, tree) = (fields().committer().ok()?.seconds(), fields().tree_id().ok()?);
        Some(Commit { time, kept: false, id, tree, parents: fields().parent_ids().collect() })
    }

    /// The commits that `tips` reach and `keepers` do not. Wrong clocks can only add to them.
    pub fn only_under(
        &self,
        tips: &[ObjectId],
        keepers: &[ObjectId],
    ) -> Result<HashSet<ObjectId>, Unknown> {
        let mut kept: HashSet<ObjectId> = keepers.iter().copied().collect();
        let mut alone = HashSet::new();
        if tips.iter().all(|tip| kept.contains(tip)) {
            return Ok(alone);
        }
        let mut queue = BinaryHeap::new();
        let mut undecided = 0;
        for (id, is_kept) in
            kept.iter().map(|id| (id, true)).chain(tips.iter().map(|id| (id, false)))
        {
            self.deadline.check()?;
            if let Some(commit) = self.commit(*id) {
                undecided += usize::from(!is_kept);
                queue.push(Commit { kept: is_kept, ..commit });
            }
        }
        kept.extend(queue.iter().filter(|commit| commit.kept).map(|commit| commit.id));
        while undecided > 0
            && let Some(commit) = queue.pop()
        {
            self.deadline.check()?;
            undecided -= usize::from(!commit.kept);
            if !commit.kept && (kept.contains(&commit.id) || !alone.insert(commit.id)) {
                continue;
            }
            let parents = commit.parents.iter().filter(|id| !commit.kept || kept.insert(**id));
            for parent in parents.filter_map(|id| self.commit(*id)) {
                undecided += usize::from(!commit.kept);
                queue.push(Commit { kept: commit.kept, ..parent });
            }
        }
        Ok(alone)
    }

    /// The newest first.
    pub fn stashes(&self) -> Result<Vec<ObjectId>, Unknown> {
        if !self.refs.contains_key("refs/stash") {
            return Ok(Vec::new());
        }
        let log = paths::read(&self.repo.common_dir.join("logs/refs/stash"));
        let log = log.ok_or(Unknown::Unreadable)?;
        Ok(log.lines().rev().filter_map(|line| hex(line.split(' ').nth(1)?)).collect())
    }

    /// Every commit that a reflog names. Those in a reftable are not read.
    pub fn logged(&self) -> Result<Vec<ObjectId>, Unknown> {
        if self.repo.common_dir.join("reftable").exists() {
            return Err(Unknown::Unreadable);
        }
        let mut logs = ignore::WalkBuilder::new(self.repo.common_dir.join("logs"));
        for linked in super::repo::worktrees(&self.repo).iter().filter(|it| it.is_linked()) {
            logs.add(linked.git_dir.join("logs"));
        }
        let mut ids = HashSet::new();
        for log in logs.standard_filters(false).build().flatten().filter(|it| it.path().is_file()) {
            let log = paths::read(log.path()).ok_or(Unknown::Unreadable)?;
            ids.extend(log.lines().flat_map(|line| line.split(' ').take(2)).filter_map(hex));
        }
        Ok(ids.into_iter().filter(|id| !id.is_null()).collect())
    }

    pub fn all_commits(&self) -> Result<Vec<ObjectId>, Unknown> {
        let mut commits = Vec::new();
        for id in self.objects.iter().map_err(unreadable)? {
            self.deadline.check()?;
            let id = id.map_err(unreadable)?;
            let header = self.objects.try_header(&id).map_err(unreadable)?;
            commits.extend(header.filter(|header| header.kind == Kind::Commit).map(|_| id));
        }
        Ok(commits)
    }

    /// What the refs whose names start with `prefix` point to.
    pub fn tips(&self, prefix: &str) -> Vec<ObjectId> {
        self.refs.iter().filter(|(name, _)| name.starts_with(prefix)).map(|(_, id)| *id).collect()
    }
}

/// `main~2^` is `main` and `~2^`.
pub fn split_revision(revision: &str) -> (&str, &str) {
    revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()))
}

fn hex(text: &str) -> Option<ObjectId> {
    ObjectId::from_hex(text.as_bytes()).ok()
}
