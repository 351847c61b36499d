//! Where a Unix system has the daemons' sockets, and what makes that folder safe.

use alloc::format;
use alloc::string::String;

use super::path::*;

/// Always under `/tmp`: hooks, terminals and services disagree on `TMPDIR` and `XDG_RUNTIME_DIR`.
pub fn usual(user: u32) -> String {
    format!("/tmp/trycore-{user}")
}

pub fn address(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.sock"))
}

/// `mode` and `owner` are as `lstat` gives them.
pub fn fault(mode: u32, owner: u32, user: u32) -> Option<&'static str> {
    const KIND: u32 = 0o170_000;
    const LINK: u32 = 0o120_000;
    const FOLDER: u32 = 0o040_000;
    match mode & KIND {
        LINK => Some("is a symlink"),
        FOLDER if owner != user => Some("belongs to another user"),
        FOLDER if mode & 0o077 != 0 => Some("is open to other users"),
        FOLDER => None,
        _ => Some("is not a folder"),
    }
}
