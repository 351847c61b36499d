//! The daemon's SQLite database: opening it safely, and using it without blocking hooks.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, Transaction};
use trycore_base::error::{Error, Result};
use trycore_base::platform;
use trycore_base::sqlite::{self, Integrity, OpenError};

const FILE_NAME: &str = "daemon.db";
const SET_ASIDE: &str = "corrupt-";

#[derive(Clone)]
pub struct Store {
    connection: Arc<Mutex<Connection>>,
    path: Arc<Path>,
}

impl Store {
    /// Opens the database in `state_dir`. A corrupt one is set aside, and a new one begun.
    pub fn open(state_dir: &Path) -> Result<Store> {
        let path = state_dir.join(FILE_NAME);
        let connection = match connect(&path) {
            Err(OpenError::Corrupt) => set_aside(state_dir).map(|()| connect(&path))?,
            other => other,
        };
        match connection {
            Ok(connection) => Ok(Store::over(connection, &path)),
            Err(OpenError::Sqlite(error)) => Err(explain(&path, &error)),
            Err(other) => Err(Error::new(format!("cannot open {}: {other}", path.display()))),
        }
    }

    #[cfg(test)]
    pub fn in_memory() -> Store {
        let path = Path::new(":memory:");
        let connection = sqlite::open(path, trycore_migrations::DAEMON, Integrity::Trust);
        Store::over(connection.expect("an empty database"), path)
    }

    fn over(connection: Connection, path: &Path) -> Store {
        Store { connection: Arc::new(Mutex::new(connection)), path: path.into() }
    }

    /// Runs `work` in one transaction, off the runtime's thread. What it wrote is on disk when
    /// this returns, or else none of it is.
    pub async fn transact<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.transact_then(work, |value| value).await
    }

    /// As [`Store::transact`], and runs `committed` before any other transaction begins.
    pub async fn transact_then<T, U: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction) -> rusqlite::Result<T> + Send + 'static,
        committed: impl FnOnce(T) -> U + Send + 'static,
    ) -> Result<U> {
        let connection = self.connection.clone();
        let done = tokio::task::spawn_blocking(move || {
            let mut connection = connection.lock();
            let transaction = connection.transaction()?;
            let value = work(&transaction)?;
            transaction.commit().map(|()| committed(value))
        });
        done.await.map_err(Error::new)?.map_err(|error| explain(&self.path, &error))
    }
}

fn connect(path: &Path) -> Result<Connection, OpenError> {
    // SQLite gives its WAL the same permissions. On a read-only disk, the first write says why.
    let _ = platform::private_file().create(true).append(true).open(path);
    let _ = platform::make_private(path);
    sqlite::open(path, trycore_migrations::DAEMON, Integrity::Check)
}

fn explain(path: &Path, error: &rusqlite::Error) -> Error {
    let hint = match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => "Free some space on that disk.",
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            "Run `trycore stop`; the next start sets the file aside and begins a new one."
        }
        _ => "Check that its disk is writable and has space.",
    };
    Error::new(format!("cannot use {}: {error}", path.display())).hint(hint)
}

fn set_aside(state_dir: &Path) -> Result<()> {
    let stamp = Timestamp::now().as_millisecond();
    for name in [format!("{FILE_NAME}-wal"), FILE_NAME.to_owned()] {
        let (from, to) =
            (state_dir.join(&name), state_dir.join(format!("{SET_ASIDE}{stamp}-{name}")));
        if from.exists() {
            fs::rename(&from, &to).map_err(Error::io("move", &from))?;
            tracing::error!("{} is corrupt; it is kept as {}", from.display(), to.display());
        }
    }
    Ok(())
}

/// Corrupt databases that were set aside, and that the person has not yet removed.
pub fn corrupt_files(state_dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(state_dir).into_iter().flatten().flatten();
    let is_aside = |name: &str| name.starts_with(SET_ASIDE) && name.ends_with(FILE_NAME);
    entries
        .filter(|entry| is_aside(&entry.file_name().to_string_lossy()))
        .map(|e| e.path())
        .collect()
}
