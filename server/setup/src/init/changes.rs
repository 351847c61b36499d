//! Changes to files, gathered as data so that they can be shown, and refused, before any is made.

use std::path::{Path, PathBuf};
use std::{fs, io};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};
use trycore_base::platform;

use super::json::Document;

/// How much of a file is ours, which decides what `uninstall` does if it was edited since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Share {
    WholeFile,
    JsonValues,
    MarkedBlock,
}

/// What a change does about a symbolic link at its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Follow,
    /// A file takes its place. `before` is its target, which is how git stores a link.
    Replace,
    /// It takes a file's place. `after` is its target.
    Restore,
}

#[derive(Clone, Debug)]
pub struct Change {
    /// None stands for no file.
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    pub share: Share,
    pub link: Link,
    pub purpose: &'static str,
}

impl Change {
    pub fn action(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "create",
            (_, None) => "remove",
            _ => "update",
        }
    }
}

#[derive(Debug, Default)]
pub struct Changes(IndexMap<PathBuf, Change>);

impl Changes {
    /// Plans that `path` holds what `edit` makes of its content.
    pub fn edit(
        &mut self,
        path: PathBuf,
        (share, purpose): (Share, &'static str),
        edit: impl FnOnce(Option<&[u8]>) -> Result<Option<Vec<u8>>>,
    ) -> Result<()> {
        let before = files::read(&path)?;
        let after = edit(before.as_deref())?;
        if after != before {
            self.0.insert(path, Change { before, after, share, link: Link::Follow, purpose });
        }
        Ok(())
    }

    /// Plans the edits that were made to `file.value`.
    pub fn save(&mut self, file: JsonFile, purpose: &'static str) {
        let JsonFile { path, before, document, value } = file;
        if value != document.value {
            let after = Some(document.saved_as(&value));
            let (share, link) = (Share::JsonValues, Link::Follow);
            self.0.insert(path, Change { before, after, share, link, purpose });
        }
    }

    pub fn insert(&mut self, path: PathBuf, change: Change) {
        self.0.insert(path, change);
    }

    pub fn retain(&mut self, mut is_wanted: impl FnMut(&Path) -> bool) {
        self.0.retain(|path, _| is_wanted(path));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Path, &Change)> {
        self.0.iter().map(|(path, change)| (path.as_path(), change))
    }

    pub fn apply(&self) -> Result<()> {
        self.iter().try_for_each(|(path, change)| apply(path, change))
    }
}

fn apply(path: &Path, change: &Change) -> Result<()> {
    let Some(after) = &change.after else {
        files::remove(path)?;
        // Only an empty folder can be removed, so this stops at the first that holds anything.
        let _ = path.ancestors().skip(1).try_for_each(fs::remove_dir);
        return Ok(());
    };
    if change.link != Link::Follow {
        return swap(path, after, change.link).map_err(Error::io("replace", path));
    }
    // Two paths can lead to one file, which the first has written by now.
    let is_unchanged =
        || files::read(path).is_ok_and(|now| now == change.before || now == change.after);
    if files::write_if(path, after, Kind::Document, is_unchanged)? {
        return Ok(());
    }
    Err(Error::new(format!("{} changed meanwhile", path.display())).hint("Run the command again."))
}

/// Puts a file in a link's place or the reverse, so that there is always one of them.
fn swap(path: &Path, content: &[u8], link: Link) -> io::Result<()> {
    let new = path.with_file_name(format!(".trycore.{}", std::process::id()));
    if link == Link::Restore {
        platform::link_file(Path::new(&*String::from_utf8_lossy(content)), &new)?;
    } else {
        fs::write(&new, content)?;
        fs::set_permissions(&new, fs::metadata(path)?.permissions())?;
    }
    fs::rename(&new, path)
}

/// A JSON file that is open for editing: change `value`, then hand it to [`Changes::save`].
pub struct JsonFile {
    pub path: PathBuf,
    pub value: Value,
    before: Option<Vec<u8>>,
    document: Document,
}

impl JsonFile {
    pub fn open(path: PathBuf) -> Result<JsonFile> {
        let before = files::read(&path)?;
        let document = Document::parse(&path, before.as_deref())?;
        Ok(JsonFile { path, value: document.value.clone(), before, document })
    }

    /// Runs an edit that may find the file's shape wrong.
    pub fn edit(
        &mut self,
        edit: impl FnOnce(&mut Value) -> Result<(), super::json::Misshapen>,
    ) -> Result<()> {
        edit(&mut self.value).map_err(|error| files::unparsable(&self.path, error))
    }
}
