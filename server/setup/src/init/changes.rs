//! Changes to files, gathered as data so that they can be shown, and refused, before any is made.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};

use super::json::Document;

/// How much of a file is ours, which decides what `uninstall` does if it was edited since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Share {
    WholeFile,
    JsonValues,
    MarkedBlock,
}

#[derive(Clone, Debug)]
pub struct Change {
    /// None stands for no file.
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    pub share: Share,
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
            self.0.insert(path, Change { before, after, share, purpose });
        }
        Ok(())
    }

    /// Plans the edits that were made to `file.value`.
    pub fn save(&mut self, file: JsonFile, purpose: &'static str) {
        let JsonFile { path, before, document, value } = file;
        if value != document.value {
            let after = Some(document.saved_as(&value));
            self.0.insert(path, Change { before, after, share: Share::JsonValues, purpose });
        }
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
    let is_unchanged = || files::read(path).is_ok_and(|now| now == change.before);
    if files::write_if(path, after, Kind::Document, is_unchanged)? {
        return Ok(());
    }
    Err(Error::new(format!("{} changed meanwhile", path.display())).hint("Run the command again."))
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
