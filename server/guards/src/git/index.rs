//! How a worktree's tracked files differ from its index, and the index from a commit.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, io};

use gix_hash::ObjectId;
use gix_index::Entry;
use gix_index::entry::{Flags, Stat, stat};
use gix_object::FindExt;
use gix_object::bstr::ByteSlice;
use trycore_proto::repo::Worktree;

use super::History;
use super::work::{Item, Kind};
use crate::limits::MAX_BYTES;
use crate::pattern::Pattern;
use crate::unknown::{Deadline, Unknown, unreadable};

/// Where these rules find a difference, the content decides.
const STRICT: stat::Options =
    stat::Options { trust_ctime: true, check_stat: true, use_nsec: true, use_stdev: false };

pub struct Index {
    file: gix_index::File,
    repo: Worktree,
    committed: OnceCell<Result<Comparison, Unknown>>,
    deadline: Deadline,
}

/// The index beside some trees.
struct Comparison {
    /// For each entry, whether a tree has the same; none if no tree has that name.
    same: Vec<Option<bool>>,
    /// The trees' files that the index lacks, or has only as a conflict.
    others: Vec<(PathBuf, ObjectId)>,
}

impl Index {
    pub fn open(repo: &Worktree, history: &History, deadline: Deadline) -> Result<Index, Unknown> {
        let options = gix_index::decode::Options { thread_limit: Some(1), ..Default::default() };
        let path = repo.git_dir.join("index");
        // gix expects room for a checksum.
        if fs::metadata(&path).is_ok_and(|file| file.len() < history.hash.len_in_bytes() as u64) {
            return Err(Unknown::Unreadable);
        }
        let file = gix_index::File::at_or_default(path, history.hash, true, options);
        let file = file.map_err(unreadable)?;
        Ok(Index { file, repo: repo.clone(), committed: OnceCell::new(), deadline })
    }

    pub fn tracks(&self, path: &Path) -> bool {
        let key = self.key(path);
        self.starting_with(&key).first().is_some_and(|entry| self.name(entry) == key)
    }

    pub fn tracks_below(&self, folder: &Path) -> bool {
        let key = [self.key(folder).as_slice(), b"/"].concat();
        folder == self.repo.root || !self.starting_with(&key).is_empty()
    }

    pub fn submodules(&self) -> impl Iterator<Item = PathBuf> {
        let links = self.file.entries().iter().filter(|entry| entry.mode.is_submodule());
        links.map(|entry| self.path(self.name(entry)))
    }

    /// Content at or below `start` that no commit holds. A deletion loses none.
    pub fn changes(
        &self,
        start: &Path,
        pattern: &Pattern,
        history: &History,
    ) -> Result<Vec<Item>, Unknown> {
        let mut items = Vec::new();
        let range = self.range(&self.key(start));
        let mut at = range.start;
        for stages in self.file.entries()[range].chunk_by(|a, b| self.name(a) == self.name(b)) {
            self.deadline.check()?;
            let (entry, position) = (&stages[0], at);
            at += stages.len();
            let path = self.path(self.name(entry));
            if entry.mode.is_submodule() || entry.mode.is_sparse() || !pattern.reaches(&path) {
                continue;
            }
            let committed = self.committed(history)?;
            if entry.stage_raw() != 0 {
                let merged = committed.others.iter().filter(|(other, _)| *other == path);
                let known = stages.iter().map(|stage| stage.id).chain(merged.map(|(_, id)| *id));
                if holds_other_than(&path, &Vec::from_iter(known)) {
                    items.push(Item { path, kind: Kind::Resolved });
                }
                continue;
            }
            let staged = match committed.same[position] {
                Some(true) => None,
                Some(false) => Some(Kind::Staged),
                None => Some(Kind::Added).filter(|_| !entry.flags.contains(Flags::INTENT_TO_ADD)),
            };
            items.extend(staged.map(|kind| Item { path: path.clone(), kind }));
            if !self.looks_unchanged(entry, &path) && holds_other_than(&path, &[entry.id]) {
                items.push(Item { path, kind: Kind::Edited });
            }
        }
        Ok(items)
    }

    /// The untracked files that checking out `tree` would write over.
    pub fn in_the_way(
        &self,
        tree: ObjectId,
        pattern: &Pattern,
        history: &History,
    ) -> Result<Vec<PathBuf>, Unknown> {
        let mut others = self.compare([tree], history)?.others;
        others.retain(|(path, id)| {
            pattern.reaches(path) && !self.tracks(path) && holds_other_than(path, &[*id])
        });
        Ok(others.into_iter().map(|(path, _)| path).collect())
    }

    /// What an unfinished merge wrote by itself counts too, since merging again gives it back.
    fn committed(&self, history: &History) -> Result<&Comparison, Unknown> {
        let compare = || {
            let is_merging = self.repo.git_dir.join("MERGE_MSG").exists();
            let merged = history.refs.get("AUTO_MERGE").copied().filter(|_| is_merging);
            self.compare(history.tree_of("HEAD").into_iter().chain(merged), history)
        };
        self.committed.get_or_init(compare).as_ref().map_err(|unknown| *unknown)
    }

    fn compare(
        &self,
        trees: impl IntoIterator<Item = ObjectId>,
        history: &History,
    ) -> Result<Comparison, Unknown> {
        let entries = self.file.entries();
        let (mut same, mut others) = (vec![None; entries.len()], Vec::new());
        let tops = trees.into_iter().map(|tree| (tree, Vec::new(), self.file.tree()));
        let (mut waiting, mut buffer) = (Vec::from_iter(tops), Vec::new());
        while let Some((tree, folder, cached)) = waiting.pop() {
            self.deadline.check()?;
            // The index remembers the trees that it last matched.
            if cached.is_some_and(|cached| cached.num_entries.is_some() && cached.id == tree) {
                same[self.range(&folder)].fill(Some(true));
                continue;
            }
            for child in history.objects.find_tree(&tree, &mut buffer).map_err(unreadable)?.entries
            {
                let (id, name) = (child.oid.to_owned(), child.filename.as_bytes());
                let key = [folder.as_slice(), name].concat();
                if child.mode.is_tree() {
                    let mut known = cached.into_iter().flat_map(|cached| &cached.children);
                    let cached = known.find(|known| known.name.as_slice() == name);
                    waiting.push((id, [key.as_slice(), b"/"].concat(), cached));
                    continue;
                }
                let at = self.range(&key).start;
                match entries.get(at).filter(|it| self.name(it) == key && it.stage_raw() == 0) {
                    Some(entry) => same[at] = same[at].max(Some(entry.id == id)),
                    None if child.mode.is_commit() => {}
                    None => others.push((self.path(&key), id)),
                }
            }
        }
        Ok(Comparison { same, others })
    }

    fn looks_unchanged(&self, entry: &Entry, path: &Path) -> bool {
        let found = gix_index::fs::Metadata::from_path_no_follow(path).ok();
        let found = found.and_then(|found| Stat::from_fs(&found).ok());
        found.is_some_and(|found| entry.stat.matches(&found, STRICT))
            && !entry.stat.is_racy(self.file.timestamp(), STRICT)
    }

    fn range(&self, prefix: &[u8]) -> Range<usize> {
        let entries = self.file.entries();
        let start = entries.partition_point(|entry| self.name(entry) < prefix);
        start..start + entries[start..].partition_point(|it| self.name(it).starts_with(prefix))
    }

    fn starting_with(&self, prefix: &[u8]) -> &[Entry] {
        &self.file.entries()[self.range(prefix)]
    }

    fn name(&self, entry: &Entry) -> &[u8] {
        entry.path(&self.file).as_bytes()
    }

    /// A path as the index spells it; empty for one that is not below the root.
    fn key(&self, path: &Path) -> Vec<u8> {
        let parts = path.strip_prefix(&self.repo.root).into_iter().flatten();
        Vec::from_iter(parts.map(|part| part.as_encoded_bytes())).join(&b'/')
    }

    fn path(&self, key: &[u8]) -> PathBuf {
        self.repo.root.join(key.to_path_lossy())
    }
}

/// Whether there is something at `path` that is none of these blobs. Git's filters are not run,
/// except that of line ends.
fn holds_other_than(path: &Path, blobs: &[ObjectId]) -> bool {
    let content = match fs::symlink_metadata(path) {
        Err(error) => return error.kind() != io::ErrorKind::NotFound,
        Ok(found) if found.is_symlink() => {
            fs::read_link(path).map(|target| target.into_os_string().into_encoded_bytes())
        }
        Ok(found) if found.is_file() && found.len() <= MAX_BYTES as u64 => fs::read(path),
        Ok(_) => return true,
    };
    let is_known = |content: &[u8]| {
        let hash = |kind| gix_object::compute_hash(kind, gix_object::Kind::Blob, content).ok();
        blobs.first().and_then(|blob| hash(blob.kind())).is_some_and(|id| blobs.contains(&id))
    };
    !content.is_ok_and(|content| is_known(&content) || is_known(&content.replace("\r\n", "\n")))
}
