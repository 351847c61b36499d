//! Reading, comparing and making git trees, with no checkout.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use trycore_base::error::{Error, Result};
use trycore_base::git::Git;

/// A larger file is generated, and is not read.
const MAX_FILE_BYTES: usize = 4 << 20;
const MAX_TOTAL_BYTES: usize = 256 << 20;
/// Where indexes that live for one call are, in the state folder.
pub(crate) const SCRATCH: &str = "scratch";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub mode: String,
    pub id: String,
}

/// One path that differs between two trees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Change {
    pub path: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Entry {
    pub fn is_link(&self) -> bool {
        self.mode == "120000"
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

pub(crate) fn is_id(name: &str) -> bool {
    matches!(name.len(), 40 | 64) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(crate) async fn changes(git: &Git, from: &str, to: &str) -> Result<Vec<Change>> {
    let args = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to];
    let entry = |mode: &str, id: &str| {
        (mode != "000000").then(|| Entry { mode: mode.to_owned(), id: id.to_owned() })
    };
    let change = |[header, path]: &[String; 2]| {
        let [old_mode, new_mode, old, new, _] = header[1..].split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Change { path: path.clone(), old: entry(old_mode, old), new: entry(new_mode, new) })
    };
    Ok(git.names(&args).await?.as_chunks().0.iter().filter_map(change).collect())
}

/// The content of each id or `COMMIT:PATH`; none where it is missing, no file or too large.
pub(crate) async fn blobs(git: &Git, names: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let lines = names.iter().map(|name| name.replace('\n', "?") + "\n").collect::<String>();
    let listing = git.bytes(&["cat-file", "--batch-check"], lines.as_bytes()).await?;
    let listing = String::from_utf8_lossy(&listing);
    fn readable(line: &str) -> Option<(&str, usize)> {
        let (id, size) = line.split_once(" blob ")?;
        Some((id, size.parse().ok().filter(|&size| size <= MAX_FILE_BYTES)?))
    }
    let found: Vec<_> = listing.lines().map(readable).collect();
    if found.iter().flatten().map(|(_, size)| size).sum::<usize>() > MAX_TOTAL_BYTES {
        let limit = MAX_TOTAL_BYTES >> 20;
        return Err(Error::new(format!("the change has over {limit} MB of tests and settings"))
            .hint("Leave generated files out of it."));
    }
    let ids: String = found.iter().flatten().map(|(id, _)| format!("{id}\n")).collect();
    if ids.is_empty() {
        return Ok(vec![None; names.len()]);
    }
    let output = git.bytes(&["cat-file", "--batch=-"], ids.as_bytes()).await?;
    let mut rest = &output[..];
    let mut next = |(_, size): (&str, usize)| {
        let (content, after) = rest.strip_prefix(b"-\n")?.split_at_checked(size)?;
        rest = after.get(1..).unwrap_or_default();
        Some(content.to_vec())
    };
    Ok(found.into_iter().map(|blob| next(blob?)).collect())
}

/// As [`blobs`], as text.
pub(crate) async fn texts(git: &Git, names: &[String]) -> Result<Vec<Option<String>>> {
    let text = |bytes: Vec<u8>| encoding_rs::UTF_8.decode(&bytes).0.into_owned();
    Ok(blobs(git, names).await?.into_iter().map(|blob| blob.map(text)).collect())
}

/// `tree`, with each of `changes` as it was before.
pub(crate) async fn undo(
    git: &Git,
    state_dir: &Path,
    tree: &str,
    changes: &[&Change],
) -> Result<String> {
    if changes.is_empty() {
        return Ok(tree.to_owned());
    }
    let line = |change: &&Change| match &change.old {
        Some(Entry { mode, id }) => format!("{mode} {id}\t{}\0", change.path),
        None => format!("0 {}\t{}\0", "0".repeat(tree.len()), change.path),
    };
    let index = Index::empty(state_dir)?;
    let git = with_index(git, &index.path());
    git.text(&["read-tree", tree]).await?;
    let lines: String = changes.iter().map(line).collect();
    git.bytes(&["update-index", "-z", "--index-info"], lines.as_bytes()).await?;
    git.text(&["write-tree"]).await
}

/// Git with an index of ours, which is one plain file whatever the person prefers for theirs.
pub(crate) fn with_index(git: &Git, index: &Path) -> Git {
    let plain = ["core.splitIndex=false", "core.fsmonitor=false", "core.untrackedCache=false"];
    let git = plain.into_iter().fold(git.clone(), Git::with_setting);
    git.with_variable("GIT_INDEX_FILE", index.to_string_lossy())
}

/// An index that is removed when it is dropped.
pub(crate) struct Index(TempDir);

impl Index {
    pub fn empty(state_dir: &Path) -> Result<Index> {
        let folder = state_dir.join(SCRATCH);
        let made = fs::create_dir_all(&folder).and_then(|()| tempfile::tempdir_in(&folder));
        made.map(Index).map_err(Error::io("write in", &folder))
    }

    pub fn copy_of(state_dir: &Path, original: &Path) -> Result<Index> {
        let index = Index::empty(state_dir)?;
        copy_index(original, &index.path()).map(|()| index)
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("index")
    }
}

/// Keeps the file's time, by which git knows the entries whose own times it cannot trust.
/// A missing index is an empty one.
pub(crate) fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let mut original = match File::open(from) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        let mut copy =
            tempfile::NamedTempFile::new_in(to.parent().ok_or(ErrorKind::InvalidInput)?)?;
        io::copy(&mut original, copy.as_file_mut())?;
        copy.as_file().set_modified(original.metadata()?.modified()?)?;
        copy.persist(to).map(drop).map_err(|failure| failure.error)
    };
    copy().map_err(Error::io("write", to))
}
