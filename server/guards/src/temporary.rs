//! The folders whose content nobody means to keep.

use std::path::{Path, PathBuf};

use crate::{Context, paths};

const FOLDERS: [&str; 4] = ["/tmp", "/var/tmp", "/var/folders", "/dev/shm"];

pub struct Temporary {
    folders: Vec<PathBuf>,
    /// The project and the home folder are never temporary, wherever they are.
    kept: Vec<PathBuf>,
}

impl Temporary {
    pub fn of(context: &Context) -> Temporary {
        let folders = FOLDERS.iter().map(Path::new).chain(context.tmpdir);
        Temporary {
            folders: folders.filter(|folder| folder.parent().is_some()).map(paths::real).collect(),
            kept: context.home.into_iter().chain([context.root]).map(paths::real).collect(),
        }
    }

    /// `path` may be a pattern.
    pub fn holds(&self, path: &Path) -> bool {
        let mut above_kept = self.kept.iter().flat_map(|kept| kept.ancestors());
        let is_scratch_in = |folder: &PathBuf| {
            let name = path.strip_prefix(folder).ok().and_then(|inside| inside.iter().next());
            let is_within = |kept: &PathBuf| path.starts_with(kept) && !folder.starts_with(kept);
            name.is_some_and(paths::is_specific) && !self.kept.iter().any(is_within)
        };
        self.folders.iter().any(is_scratch_in)
            && !above_kept.any(|above| paths::may_name(path, above))
    }
}
