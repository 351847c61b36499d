//! Paths as commands write them: relative, with `..`, patterns and unknown parts.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use crate::limits::MAX_BYTES;
use crate::text::{HOLE, fits};

/// Longer than any system accepts.
const LONGEST_PATH: usize = 4096;

/// A place that could be anywhere. It is the only kind of path here that has no root.
pub fn unknown() -> PathBuf {
    HOLE.to_string().into()
}

pub fn is_known(path: &Path) -> bool {
    !path.as_os_str().as_encoded_bytes().contains(&0)
}

/// `path` as seen from `base`, without `.` and `..`.
pub fn join(base: &Path, path: &str) -> PathBuf {
    if path.len() + base.as_os_str().len() > LONGEST_PATH {
        return unknown();
    }
    let path = crate::platform::native(path);
    let mut joined = if path.starts_with(HOLE) { PathBuf::new() } else { base.to_owned() };
    for component in Path::new(&*path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if joined.file_name().is_some_and(|n| !is_known(n.as_ref())) => {
                joined = unknown();
            }
            Component::ParentDir => drop(joined.pop()),
            other => joined.push(other),
        }
    }
    joined
}

/// `path` with the symlinks resolved in as much of it as exists.
pub fn real(path: &Path) -> PathBuf {
    let resolve = |existing: &Path| {
        let mut real = dunce::canonicalize(existing).ok()?;
        real.extend(path.strip_prefix(existing).ok()?);
        Some(real)
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
}

/// As [`real`], except for the last part: removing a symlink leaves its target alone.
pub fn real_parent(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real(parent).join(name),
        _ => path.to_owned(),
    }
}

/// Whether `pattern`, whose parts may hold `*` and holes, can stand for `path`.
pub fn may_name(pattern: &Path, path: &Path) -> bool {
    let part_fits = |(pattern, part): (&OsStr, &OsStr)| {
        let (pattern, part) = (pattern.to_string_lossy(), part.to_string_lossy());
        let hidden = part.starts_with('.') && pattern.starts_with('*');
        !hidden && fits(&pattern, &['*', HOLE], &part)
    };
    pattern.iter().count() == path.iter().count() && pattern.iter().zip(path).all(part_fits)
}

/// Whether a name narrows things down, as `*` and `$NAME` do not.
pub fn is_specific(name: &OsStr) -> bool {
    !name.to_string_lossy().trim_matches(['*', '.', HOLE]).is_empty()
}

/// The text of a regular file of at most 16 MB. Opening a pipe could block for ever.
pub fn read(path: &Path) -> Option<String> {
    let size = fs::metadata(path).ok().filter(|found| found.is_file())?.len();
    let size = usize::try_from(size).ok().filter(|size| *size <= MAX_BYTES)?;
    let mut bytes = Vec::with_capacity(size);
    File::open(path).ok()?.take(size as u64).read_to_end(&mut bytes).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
