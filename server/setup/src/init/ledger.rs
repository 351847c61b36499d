//! What `init` wrote in this clone and what stood there before, so that `uninstall` can undo it.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};
use trycore_base::text;
use trycore_proto::repo::Worktree;

use super::changes::{Change, Changes, Link, Share};
use super::json::{self, Document};
use super::{block, hooks};

/// Contents are named by their hash, and lie beside the index under that name.
#[derive(Serialize, Deserialize)]
struct Entry {
    share: Share,
    before: Option<String>,
    written: String,
    /// Whether `before` is the target of a link that stood there.
    #[serde(default)]
    was_link: bool,
}

impl Entry {
    /// Whether `content` is the file that took a link's place, as it was written.
    fn stands_for_a_link(&self, content: Option<&[u8]>) -> bool {
        self.was_link && content.is_some_and(|content| text::sha256(content) == self.written)
    }
}

pub struct Ledger {
    folder: PathBuf,
    /// Paths are kept relative to this, so that the clone can be moved.
    base: PathBuf,
    entries: BTreeMap<PathBuf, Entry>,
}

impl Ledger {
    pub fn load(worktree: &Worktree) -> Result<Ledger> {
        let folder = worktree.state_dir().join("undo");
        let base = worktree.common_dir.parent().unwrap_or(&worktree.common_dir).to_owned();
        let entries = files::read_json(&folder.join("index.json"))?.unwrap_or_default();
        Ok(Ledger { folder, base, entries })
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether `content` is what `init` last wrote at `path`.
    pub fn wrote(&self, path: &Path, content: &[u8]) -> bool {
        self.entries.get(self.key(path)).is_some_and(|e| e.written == text::sha256(content))
    }

    /// The files that did not exist before `init`.
    pub fn created(&self) -> impl Iterator<Item = PathBuf> {
        let created = self.entries.iter().filter(|(_, entry)| entry.before.is_none());
        created.map(|(key, _)| self.base.join(key))
    }

    /// Notes changes that are about to be made.
    pub fn record(&mut self, changes: &Changes) -> Result<()> {
        for (path, Change { before, after, share, link, .. }) in changes.iter() {
            let (original, was_link) = match self.entries.get(self.key(path)) {
                Some(entry) if *link == Link::Follow => (
                    self.undone(path, entry, before.as_deref())?,
                    entry.stands_for_a_link(before.as_deref()),
                ),
                _ => (before.clone(), *link == Link::Replace),
            };
            let before = original.map(|content| self.keep(&content)).transpose()?;
            let written = self.keep(after.as_deref().unwrap_or_default())?;
            let entry = Entry { share: *share, before, written, was_link };
            self.entries.insert(self.key(path).to_owned(), entry);
        }
        let index = serde_json::to_vec_pretty(&self.entries).map_err(Error::new)?;
        files::write(&self.folder.join("index.json"), index, Kind::Secret)
    }

    /// The changes that undo `init`, and the files that stay because they were edited since.
    pub fn undo(&self) -> Result<(Changes, Vec<PathBuf>)> {
        let (mut changes, mut edited) = (Changes::default(), Vec::new());
        for (key, entry) in &self.entries {
            let path = self.base.join(key);
            let before = files::read(&path)?;
            let after = self.undone(&path, entry, before.as_deref())?;
            if after != before {
                let restores = entry.stands_for_a_link(before.as_deref());
                let link = if restores { Link::Restore } else { Link::Follow };
                changes
                    .insert(path, Change { before, after, share: entry.share, link, purpose: "" });
            } else if entry.share == Share::WholeFile && before.is_some() {
                edited.push(path);
            }
        }
        Ok((changes, edited))
    }

    pub fn forget(self) -> Result<()> {
        match fs::remove_dir_all(&self.folder) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(Error::io("remove", &self.folder)(error))
            }
            _ => Ok(()),
        }
    }

    /// What a file that holds `now` would hold without us.
    fn undone(&self, path: &Path, entry: &Entry, now: Option<&[u8]>) -> Result<Option<Vec<u8>>> {
        let Some(now) = now else { return Ok(None) };
        let before = entry.before.as_deref().map(|name| self.content(name)).transpose()?;
        Ok(Some(match entry.share {
            _ if text::sha256(now) == entry.written => return Ok(before),
            Share::WholeFile => now.to_vec(),
            Share::MarkedBlock => block::remove(now),
            Share::JsonValues => {
                let written = self.content(&entry.written)?;
                without_our_values(path, before.as_deref(), &written, now)?
            }
        }))
    }

    fn key<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.base).unwrap_or(path)
    }

    fn keep(&self, content: &[u8]) -> Result<String> {
        let name = text::sha256(content);
        files::write(&self.folder.join(&name), content, Kind::Secret).map(|()| name)
    }

    fn content(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.folder.join(name);
        fs::read(&path).map_err(Error::io("read", &path))
    }
}

fn without_our_values(
    path: &Path,
    before: Option<&[u8]>,
    written: &[u8],
    now: &[u8],
) -> Result<Vec<u8>> {
    let before = Document::parse(path, before)?.value;
    let written = Document::parse(path, Some(written))?.value;
    let now = Document::parse(path, Some(now))?;
    let reverted = json::revert(Some(&before), Some(&written), Some(&now.value));
    let mut reverted = reverted.unwrap_or_else(|| json!({}));
    // A hook of ours that was given a timeout, say, no longer equals the one that we wrote.
    if !hooks::handlers(&before).any(hooks::is_ours) {
        hooks::remove(&mut reverted, hooks::is_ours);
    }
    Ok(now.saved_as(&reverted))
}
