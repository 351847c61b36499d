//! What differs about a folder's permissions between operating systems.

use std::path::Path;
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
