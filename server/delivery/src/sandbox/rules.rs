//! What a confined command may do, in terms that no mechanism dictates.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Each includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    /// Names can be listed, and no file can be opened.
    Hidden,
    Read,
    Write,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    /// Canonical paths. The nearest one above a file decides, and with none the file is hidden.
    pub places: BTreeMap<PathBuf, Access>,
    /// Sockets of services that would act for the command, outside the sandbox.
    pub closed_sockets: Vec<PathBuf>,
    pub network: bool,
    /// Variables that pass although they look like secrets.
    pub kept: Vec<String>,
    /// Variables that replace inherited ones. An empty value unsets.
    pub set: BTreeMap<String, String>,
}

impl Rules {
    pub fn access(&self, path: &Path) -> Access {
        let nearest = path.ancestors().find_map(|place| self.places.get(place));
        nearest.copied().unwrap_or(Access::Hidden)
    }

    /// Gives `path` exactly this access, if it exists.
    pub fn put(&mut self, path: impl AsRef<Path>, access: Access) {
        if let Some(path) = real(path.as_ref()) {
            self.places.insert(path, access);
        }
    }

    /// Gives `path` at least this access, unless a rule already names that very path.
    pub fn offer(&mut self, path: impl AsRef<Path>, access: Access) {
        if let Some(path) = real(path.as_ref()).filter(|path| self.access(path) < access) {
            self.places.entry(path).or_insert(access);
        }
    }

    /// Lets all of `path` be written, whatever was said of its parts.
    pub fn open_whole(&mut self, path: &Path) {
        if let Some(path) = real(path) {
            self.places.retain(|place, _| !place.starts_with(&path));
            self.places.insert(path, Access::Write);
        }
    }
}

/// Rules travel as JSON, so a path that is not Unicode cannot have one.
pub fn real(path: &Path) -> Option<PathBuf> {
    dunce::canonicalize(path).ok().filter(|path| path.to_str().is_some())
}

#[cfg(test)]
mod tests {
    use super::Access::*;
    use super::*;

    #[test]
    fn the_nearest_place_decides_and_the_rest_is_hidden() {
        let places = [("/a", Read), ("/a/b", Hidden), ("/a/b/c", Write)];
        let places = places.map(|(path, access)| (PathBuf::from(path), access)).into();
        let rules = Rules { places, ..Rules::default() };
        let found = ["/x", "/a/bb", "/a/b/x", "/a/b/c/d"].map(|path| rules.access(Path::new(path)));
        assert_eq!(found, [Hidden, Read, Hidden, Write]);
    }
}
