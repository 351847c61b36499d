//! The calls that the guards stopped or asked about: two files of JSON lines, of 1 MB each.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use trycore_base::error::{Error, Result};
use trycore_base::stored::{Document, Mirror, mirror};
use trycore_base::{clock, files, platform};
use trycore_guards::Ruling;

use crate::mask;

const FILE_BYTES: usize = 1 << 20;
/// While the disk takes none, more than this are dropped.
const MOST_UNWRITTEN: usize = 1_000;

pub struct GuardLog {
    /// Held while the files are written or read.
    path: Mutex<PathBuf>,
    unwritten: Mutex<Vec<Objection>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Objection {
    pub at: Timestamp,
    /// `ask` or `deny`.
    pub verdict: String,
    pub worktree: PathBuf,
    /// The shell's command, or the file that a tool would read or edit.
    pub command: String,
    pub reason: String,
}

impl GuardLog {
    pub fn new(state_dir: &Path) -> GuardLog {
        GuardLog { path: Mutex::new(state_dir.join("guard.log")), unwritten: Mutex::default() }
    }

    /// Returns at once: another thread masks and writes.
    pub(crate) fn note(self: &Arc<Self>, worktree: &Path, mut command: String, ruling: &Ruling) {
        let (Ruling::Ask(reason) | Ruling::Deny(reason)) = ruling else { return };
        command.truncate(command.floor_char_boundary(mask::READ_BYTES));
        command.shrink_to_fit();
        let mut unwritten = self.unwritten.lock();
        if unwritten.len() == MOST_UNWRITTEN {
            return;
        }
        let (verdict, worktree) = (ruling.name().to_owned(), worktree.to_owned());
        unwritten.push(Objection {
            at: Timestamp::now(),
            verdict,
            worktree,
            command,
            reason: reason.clone(),
        });
        if unwritten.len() == 1 {
            let log = self.clone();
            let write =
                move || log.write(&log.path.lock()).map_err(|error| tracing::warn!("{error}"));
            tokio::task::spawn_blocking(write);
        }
    }

    /// Oldest first. It blocks.
    pub fn read(&self) -> Result<Vec<Objection>> {
        let path = self.path.lock();
        self.write(&path)?;
        let mut all = Vec::new();
        for file in [path.with_added_extension("1"), path.clone()] {
            let bytes = files::read(&file)?.unwrap_or_default();
            // A crash can leave half a line.
            let read = |line| Objection::from_stored(serde_json::from_slice(line).ok()?).ok();
            all.extend(bytes.split(|byte| *byte == b'\n').filter_map(read));
        }
        Ok(all)
    }

    fn write(&self, path: &Path) -> Result<()> {
        let objections = std::mem::take(&mut *self.unwritten.lock());
        // The rotation would make the folders of a repository that was deleted.
        if objections.is_empty() || !path.parent().is_some_and(Path::exists) {
            return Ok(());
        }
        let mut options = platform::private_file();
        options.read(true).create(true).append(true);
        let limit = ContentLimit::BytesSurpassed(FILE_BYTES);
        let mut file =
            FileRotate::new(path, AppendCount::new(1), limit, Compression::None, Some(options));
        objections.into_iter().try_for_each(|objection| {
            let (command, reason) =
                (mask::command(&objection.command), mask::secrets(&objection.reason));
            let line = format!("{}\n", Objection { command, reason, ..objection }.to_stored());
            file.write_all(line.as_bytes()).map_err(Error::io("write", path))
        })
    }
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}  {:<4}  {}", clock::to_seconds(self.at), self.verdict, self.command)?;
        self.reason.lines().try_for_each(|line| write!(f, "\n    {line}"))
    }
}

mirror! {
    struct StoredObjection = Objection {
        at: Timestamp,
        verdict: String,
        worktree: PathBuf,
        command: String,
        reason: String,
    };
}

impl Document for Objection {
    type Stored = StoredObjection;
}
