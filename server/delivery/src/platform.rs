//! What differs about names and permissions between operating systems.

use std::path::{Path, PathBuf};
use std::{fs, io};

#[cfg(unix)]
pub fn open_to_owner(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let mode = fs::metadata(folder)?.permissions().mode();
    fs::set_permissions(folder, fs::Permissions::from_mode(mode | 0o700))
}

// Here the flag is one attribute, and clearing it gives nobody else anything.
#[cfg(windows)]
#[allow(clippy::permissions_set_readonly_false)]
pub fn open_to_owner(folder: &Path) -> io::Result<()> {
    let mut permissions = fs::metadata(folder)?.permissions();
    permissions.set_readonly(false);
    fs::set_permissions(folder, permissions)
}

/// A path as git wrote it, which here need not be UTF-8.
#[cfg(unix)]
pub fn path_of(name: &[u8]) -> PathBuf {
    use std::os::unix::ffi::OsStrExt;
    std::ffi::OsStr::from_bytes(name).into()
}

#[cfg(windows)]
pub fn path_of(name: &[u8]) -> PathBuf {
    String::from_utf8_lossy(name).into_owned().into()
}

/// What separates the entries of a variable such as `PATH`.
pub const PATH_LIST_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };
