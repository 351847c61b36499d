//! Reading files that people edit, and replacing files whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use trycore_proto::local::MAX_INPUT_BYTES;

use crate::error::{Error, Result};
use crate::platform;

pub type Object = Map<String, Value>;

/// The bytes of a file of at most 16 MB; none if it does not exist.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match File::open(path).and_then(read_limited) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::io("read", path)(error)),
    }
}

fn read_limited(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_INPUT_BYTES {
        return Err(io::Error::other(format!("over the limit of {} MB", MAX_INPUT_BYTES >> 20)));
    }
    Ok(bytes)
}

/// The text of a file that the person named, where `-` is stdin.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = match path.to_str() {
        Some("-") => read_limited(io::stdin()),
        _ => File::open(path).and_then(read_limited),
    };
    decode(path, &bytes.map_err(Error::io("read", path))?)
}

pub fn read_optional_text(path: &Path) -> Result<Option<String>> {
    read(path)?.map(|bytes| decode(path, &bytes)).transpose()
}

pub fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Error::new(format!("{} is not UTF-8", path.display())).hint("Save it as UTF-8.")),
    }
}

/// A JSON file; none if it is missing or blank.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let text = read_optional_text(path)?.filter(|text| !text.trim().is_empty());
    text.map(|text| parse_json(path, &text)).transpose()
}

pub fn parse_json<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| unparsable(path, error))
}

pub fn unparsable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("{} does not parse: {cause}", path.display()))
        .hint("Correct it; trycore does not overwrite it.")
}

pub fn pretty(value: &impl Serialize) -> String {
    format!("{:#}\n", serde_json::json!(value))
}

/// How a file is replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Can be made again, so it is not synced. Its folder is never created: a person who deleted
    /// that does not want it back.
    Cache,
    /// Synced. An existing file keeps its permissions, and a symlink stays one.
    Document,
    /// Synced, and readable by its owner alone from the first byte.
    Secret,
}

/// Replaces a file so that a reader sees the old content or the new, never a part.
pub fn write(path: &Path, content: impl AsRef<[u8]>, kind: Kind) -> Result<()> {
    write_if(path, content.as_ref(), kind, || true).map(drop)
}

/// As [`write`], unless `still_wanted` says no at the last moment. Returns its answer.
pub fn write_if(
    path: &Path,
    content: &[u8],
    kind: Kind,
    still_wanted: impl FnOnce() -> bool,
) -> Result<bool> {
    let replace = || {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = target.parent().ok_or(ErrorKind::InvalidInput)?;
        if kind != Kind::Cache {
            fs::create_dir_all(folder)?;
        }
        let mut file = tempfile::Builder::new().prefix(".trycore.").tempfile_in(folder)?;
        match (kind, fs::metadata(&target)) {
            (Kind::Secret, _) => platform::make_private(file.path())?,
            (_, Ok(old)) => file.as_file().set_permissions(old.permissions())?,
            (Kind::Document, Err(_)) => platform::make_readable(file.as_file())?,
            (Kind::Cache, Err(_)) => {}
        }
        file.write_all(content)?;
        if kind != Kind::Cache {
            file.as_file().sync_all()?;
        }
        let wanted = still_wanted();
        if wanted {
            file.persist(&target)?;
        }
        Ok(wanted)
    };
    replace().map_err(Error::io("write", path))
}

/// Sets keys of a JSON object on disk and keeps the others.
pub fn merge(path: &Path, changes: Value, kind: Kind) -> Result<()> {
    let old: Object = read_json(path)?.unwrap_or_default();
    let mut new = old.clone();
    if let Value::Object(changes) = changes {
        new.extend(changes);
    }
    if new == old { Ok(()) } else { write(path, pretty(&new), kind) }
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io("remove", path)(error)),
        _ => Ok(()),
    }
}
