//! The OS file lock that decides which process is a repository's daemon.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use trycore_base::error::{Error, Result};
use trycore_base::files::{self, Kind};
use trycore_base::platform::{self, FileId, Process};

const LOCK_FILE: &str = "daemon.lock";
/// Apart from the lock, because Windows lets nobody read a locked file.
const PID_FILE: &str = "daemon.pid";

/// Held for as long as this process is the daemon.
pub struct DaemonLock {
    _file: File,
    path: PathBuf,
    id: Option<FileId>,
}

impl DaemonLock {
    /// None if another daemon has it.
    pub fn acquire(state_dir: &Path) -> Result<Option<DaemonLock>> {
        let path = state_dir.join(LOCK_FILE);
        // Whoever asks `is_held` takes the lock for an instant.
        let Some(file) = lock_file(&path, Instant::now() + Duration::from_millis(200))? else {
            return Ok(None);
        };
        let this = Process::find(std::process::id());
        files::write(&state_dir.join(PID_FILE), files::pretty(&this), Kind::Cache)?;
        Ok(Some(DaemonLock { _file: file, id: platform::file_id(&path), path }))
    }

    /// False once the repository was moved, deleted or replaced: the lock then guards nothing.
    pub fn is_in_place(&self) -> bool {
        platform::file_id(&self.path) == self.id
    }
}

pub fn is_held(state_dir: &Path) -> bool {
    File::open(state_dir.join(LOCK_FILE))
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// The process that holds the lock.
pub fn holder(state_dir: &Path) -> Option<Process> {
    let recorded: Process = files::read_json(&state_dir.join(PID_FILE)).ok()??;
    (is_held(state_dir) && recorded.is_alive()).then_some(recorded)
}

/// Locks the file at `path`, creating it. None if it is still taken at `deadline`.
pub fn lock_file(path: &Path, deadline: Instant) -> Result<Option<File>> {
    let file = File::options().create(true).write(true).truncate(false).open(path);
    let file = file.map_err(Error::io("write", path))?;
    platform::make_private(path).map_err(Error::io("protect", path))?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(Error::io("lock", path)(error)),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}
