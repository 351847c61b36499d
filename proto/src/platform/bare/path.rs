//! Paths as text, with the few methods of the standard library's that the shim calls.

use alloc::format;
use alloc::string::String;
use core::iter;

pub type Path = str;
pub type PathBuf = String;

pub trait PathMethods {
    fn join(&self, name: impl AsRef<Path>) -> PathBuf;
    /// Of a canonical path.
    fn parent(&self) -> Option<&Path>;
    fn ancestors(&self) -> impl Iterator<Item = &Path>;
    fn exists(&self) -> bool;
    fn display(&self) -> &str;
    /// None if bytes that are not Unicode were replaced in it.
    fn to_str(&self) -> Option<&str>;
}

impl PathMethods for Path {
    fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        let name = name.as_ref();
        if self.is_empty() || name.starts_with('/') {
            return name.into();
        }
        format!("{}/{name}", self.trim_end_matches('/'))
    }

    fn parent(&self) -> Option<&Path> {
        let slash = self.rfind('/').filter(|_| self != "/")?;
        Some(&self[..slash.max(1)])
    }

    fn ancestors(&self) -> impl Iterator<Item = &Path> {
        iter::successors(Some(self), |path| path.parent())
    }

    fn exists(&self) -> bool {
        rustix::fs::stat(self).is_ok()
    }

    fn display(&self) -> &str {
        self
    }

    fn to_str(&self) -> Option<&str> {
        Some(self).filter(|path| !path.contains(char::REPLACEMENT_CHARACTER))
    }
}
