//! Removing what a build leaves, and keeping slow file work off the runtime's threads.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use trycore_base::error::{Error, Result};

use crate::platform;

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::new)?
}

/// Removes a file, a link or a folder, even one that is read-only, as Go's module cache is.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let attempt = || match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        Err(error) => Err(error),
    };
    attempt().or_else(|_| unlock(path).and_then(|()| attempt())).map_err(Error::io("remove", path))
}

pub(crate) async fn discard(path: &Path) -> Result<()> {
    let path = path.to_owned();
    blocking(move || remove(&path)).await
}

/// Leaves an empty folder at `path`.
pub(crate) async fn empty(path: &Path) -> Result<()> {
    discard(path).await?;
    create(path)
}

pub(crate) fn create(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(Error::io("create", folder))
}

/// Lets the owner change every folder under `path`. It follows no link.
pub(crate) fn unlock(path: &Path) -> io::Result<()> {
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        if fs::symlink_metadata(&folder)?.is_dir() {
            platform::open_to_owner(&folder)?;
            for entry in fs::read_dir(&folder)? {
                folders.push(entry?.path());
            }
        }
    }
    Ok(())
}

/// Copies a file to `path` under `folder`, in place of what is there. A link on the way, which a
/// check could have aimed anywhere, is refused.
pub(crate) fn place(from: &Path, folder: &Path, path: &str) -> Result<()> {
    let to = folder.join(path);
    if is_behind_link(folder, path) {
        return Err(Error::new(format!("cannot write {}: it is behind a link", to.display())));
    }
    to.parent().map(create).transpose()?;
    remove(&to)?;
    fs::copy(from, &to).map(drop).map_err(Error::io("copy", from))
}

pub(crate) fn is_behind_link(folder: &Path, path: &str) -> bool {
    let mut above = Path::new(path).ancestors().skip(1).filter(|up| !up.as_os_str().is_empty());
    above.any(|up| folder.join(up).is_symlink())
}

/// The bytes of a file, or of all that is under a folder. It follows no link.
pub(crate) fn size(path: &Path) -> u64 {
    let (mut paths, mut bytes) = (vec![path.to_owned()], 0);
    while let Some(path) = paths.pop() {
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_dir() => paths.extend(children(&path)),
            Ok(found) => bytes += found.len(),
            Err(_) => {}
        }
    }
    bytes
}

/// What a folder holds; nothing if it cannot be read.
pub(crate) fn children(folder: &Path) -> impl Iterator<Item = std::path::PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
