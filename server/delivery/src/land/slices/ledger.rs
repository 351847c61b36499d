//! What this clone keeps of the slices that it archived: a small file for each.
//!
//! A hub that keeps landings is the authority, and a file goes once its slice has landed. With any
//! other hub these files are the only list.

use std::path::PathBuf;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use trycore_base::error::{Error, Result};
use trycore_base::{files, text};

const VERSION: u32 = 1;

/// A finished slice.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Archive {
    pub code: String,
    pub slice_id: String,
    pub title: String,
    pub summary: String,
    pub branch: String,
    pub commit: String,
    pub depends_on: Vec<String>,
    pub scope: Vec<String>,
    pub pull_request: Option<String>,
    /// Whether trycore made the branch, and so deletes it once it has landed.
    pub own_branch: bool,
}

/// The file's form. A field that is added needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    archived_at: Timestamp,
    pub code: String,
    pub slice_id: String,
    pub title: String,
    pub summary: String,
    pub branch: String,
    pub commit: String,
    pub depends_on: Vec<String>,
    pub scope: Vec<String>,
    pub pull_request: Option<String>,
    pub own_branch: bool,
    /// Whether the team's remote has the commit.
    pub shared: bool,
    pub landed: Option<String>,
    /// Why this commit cannot land.
    pub rejected: Option<String>,
    /// Whether all that was kept for it has been cleaned up.
    pub released: bool,
}

pub(super) struct Ledger {
    folder: PathBuf,
    writing: Mutex<()>,
}

/// A name for `code` that is safe in a path and in a ref, whatever the letter case.
pub(super) fn key(code: &str) -> String {
    let plain: String = code.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
    format!("{}-{:.8}", plain.to_lowercase(), text::sha256(code))
}

impl From<Archive> for Record {
    fn from(archive: Archive) -> Record {
        let Archive {
            code,
            slice_id,
            title,
            summary,
            branch,
            commit,
            depends_on,
            scope,
            pull_request,
            own_branch,
        } = archive;
        Record {
            version: VERSION,
            archived_at: Timestamp::now(),
            code,
            slice_id,
            title,
            summary,
            branch,
            commit,
            depends_on,
            scope,
            pull_request,
            own_branch,
            shared: false,
            landed: None,
            rejected: None,
            released: false,
        }
    }
}

impl Ledger {
    pub fn new(folder: PathBuf) -> Ledger {
        Ledger { folder, writing: Mutex::new(()) }
    }

    fn file(&self, code: &str) -> PathBuf {
        self.folder.join(key(code)).with_extension("json")
    }

    /// In the order of archiving. A file that cannot be read is left alone, and named in `notes`.
    pub fn read(&self, notes: &mut Vec<String>) -> Vec<Record> {
        let paths =
            self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut records = Vec::new();
        for path in paths.filter(|path| path.extension().is_some_and(|end| end == "json")) {
            match files::read_json::<Record>(&path) {
                Ok(Some(record)) if record.version > VERSION => {
                    notes.push(
                        Error::new(format!("{} is from a later trycore", path.display()))
                            .hint("Upgrade.")
                            .to_string(),
                    );
                }
                Ok(record) => records.extend(record),
                Err(error) => notes.push(error.to_string()),
            }
        }
        records.sort_by_key(|record| record.archived_at);
        records
    }

    /// Replaces the record of an earlier archive, but for its pull request.
    pub fn begin(&self, archive: Archive) -> Result<Record> {
        let (_writing, file) = (self.writing.lock(), self.file(&archive.code));
        let mut record = Record::from(archive);
        let earlier = files::read_json::<Record>(&file)?.filter(|earlier| earlier.landed.is_none());
        record.pull_request =
            record.pull_request.or(earlier.and_then(|earlier| earlier.pull_request));
        files::write(&file, files::pretty(&record), files::Kind::Document)?;
        Ok(record)
    }

    /// Does nothing if the slice was archived again meanwhile.
    pub fn update(&self, record: &Record) -> Result<()> {
        self.if_current(record, |file| {
            files::write(file, files::pretty(record), files::Kind::Document)
        })
    }

    pub fn forget(&self, record: &Record) -> Result<()> {
        self.if_current(record, files::remove)
    }

    fn if_current(
        &self,
        record: &Record,
        change: impl FnOnce(&std::path::Path) -> Result<()>,
    ) -> Result<()> {
        let (_writing, file) = (self.writing.lock(), self.file(&record.code));
        match files::read_json::<Record>(&file)? {
            Some(stored) if stored.archived_at == record.archived_at => change(&file),
            _ => Ok(()),
        }
    }
}
