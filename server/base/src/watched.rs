//! A parsed file that is read again as soon as it changes, at the cost of one `stat`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::error::Result;
use crate::files;

/// The content, or the message that says why there is none to be had.
pub type Parsed<T> = Arc<Result<T, String>>;

/// An edit this recent could be followed by another with the same time and size.
const SETTLING: Duration = Duration::from_secs(2);

pub struct Watched<T> {
    parse: fn(&Path, &str) -> Result<T>,
    cached: Mutex<Option<Cached<T>>>,
}

struct Cached<T> {
    path: PathBuf,
    stamp: (SystemTime, u64),
    parsed: Parsed<T>,
}

impl<T> Watched<T> {
    pub fn new(parse: fn(&Path, &str) -> Result<T>) -> Watched<T> {
        Watched { parse, cached: Mutex::new(None) }
    }

    /// The first of `paths` that exists.
    pub fn get(&self, paths: &[PathBuf]) -> Option<Parsed<T>> {
        let (path, metadata) = paths.iter().find_map(|p| Some((p, fs::metadata(p).ok()?)))?;
        let stamp = (metadata.modified().unwrap_or_else(|_| SystemTime::now()), metadata.len());
        let mut cached = self.cached.lock();
        if let Some(hit) = cached.as_ref().filter(|c| c.stamp == stamp && c.path == *path) {
            return Some(hit.parsed.clone());
        }
        let settled = stamp.0.elapsed().is_ok_and(|age| age > SETTLING);
        let parsed = files::read_text(path).and_then(|text| (self.parse)(path, &text));
        let parsed = Arc::new(parsed.map_err(|error| error.to_string()));
        *cached = settled.then(|| Cached { path: path.clone(), stamp, parsed: parsed.clone() });
        Some(parsed)
    }
}
