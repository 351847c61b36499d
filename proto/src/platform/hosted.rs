//! What the shim asks of a system, through the standard library.

use std::collections::BTreeMap;
use std::env;
use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::time::Duration;

use uuid::Uuid;

use self::path::{Path, PathBuf};
use crate::failure::Failure;
use crate::response;

pub(crate) mod path {
    pub use std::path::{Path, PathBuf};
}

pub(crate) fn var(name: &str) -> Option<String> {
    env::var(name).ok()
}

/// None if it is empty.
pub(crate) fn path_var(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub(crate) fn variables() -> BTreeMap<String, String> {
    env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

pub(crate) fn new_id() -> Uuid {
    Uuid::new_v4()
}

pub(crate) fn path_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

pub(crate) fn canonical(folder: &Path) -> Option<PathBuf> {
    dunce::canonicalize(folder).ok()
}

/// None if nothing is there. It follows no link.
pub(crate) fn is_folder(path: &Path) -> Option<bool> {
    Some(fs::symlink_metadata(path).ok()?.is_dir())
}

pub(crate) fn read_text(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok()
}

/// At most `limit` bytes of a file, or of stdin for `-`.
pub(crate) fn read_input(name: &str, limit: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::with_capacity(2048);
    let mut read = |source: &mut dyn Read| source.take(limit as u64).read_to_end(&mut bytes);
    let outcome = match name {
        "-" => read(&mut io::stdin()),
        path => File::open(path).and_then(|mut file| read(&mut file)),
    };
    outcome.map(|_| bytes).map_err(|error| error.to_string())
}

pub(crate) fn stdin_is_terminal() -> bool {
    io::stdin().is_terminal()
}

/// A reader that went away must not change the exit code, which is the verdict.
pub(crate) fn print(stdout: &str, stderr: &str) {
    let _ = io::stdout().write_all(stdout.as_bytes()).and_then(|()| io::stdout().flush());
    let _ = io::stderr().write_all(stderr.as_bytes());
}

/// Sends `message` to the daemon, and returns the status and the body of its response.
pub(crate) fn ask(
    address: &Path,
    patience: Duration,
    message: Vec<u8>,
) -> Result<(u16, Vec<u8>), Failure> {
    let stream = super::connect(address, patience).map_err(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::ConnectionRefused => Failure::Absent,
        ErrorKind::PermissionDenied => Failure::Forbidden,
        ErrorKind::WouldBlock | ErrorKind::TimedOut => Failure::TimedOut,
        _ => Failure::Refused(format!("cannot connect to {}: {error}", address.display())),
    })?;
    stream.converse(message, read_response).map_err(|error| match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => Failure::TimedOut,
        _ => Failure::Broken,
    })
}

fn read_response(stream: &mut dyn Read) -> io::Result<(u16, Vec<u8>)> {
    let mut received = Vec::new();
    let mut chunk = [0; 2048];
    loop {
        match stream.read(&mut chunk) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(count) => received.extend_from_slice(&chunk[..count]),
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        }
        if let Some((status, body)) = response::complete(&received) {
            return Ok((status, body.to_vec()));
        }
    }
}
