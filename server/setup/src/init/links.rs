//! Where a path really leads. What lies outside the repository may be other projects' too.

use std::fmt::{self, Display};
use std::fs;
use std::path::{Path, PathBuf};

use dunce::canonicalize;
use trycore_base::error::Error;
use trycore_base::layout::Layout;

/// A symbolic link that leads out of the repository, or nowhere.
pub struct Stray {
    pub link: PathBuf,
    /// None if it dangles.
    pub target: Option<PathBuf>,
}

/// `path` with every link resolved, as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|known| {
        let rest = path.strip_prefix(known).ok()?;
        Some(canonicalize(known).ok()?.components().chain(rest.components()).collect())
    });
    resolved.unwrap_or_else(|| path.to_owned())
}

/// The name under which git knows the file at `path`; none if it lies outside the repository.
pub fn name_in_git(layout: &Layout, path: &Path) -> Option<PathBuf> {
    let real = resolve(path);
    // A worktree may share the main clone's files.
    layout.inherited("").iter().find_map(|top| Some(real.strip_prefix(top).ok()?.to_owned()))
}

/// What keeps `path` from being the repository's own.
pub fn stray(layout: &Layout, path: &Path) -> Option<Stray> {
    let mut links = path.ancestors().filter(|place| place.is_symlink());
    let link = match links.clone().find(|link| !link.exists()) {
        Some(dangling) => dangling,
        None if name_in_git(layout, path).is_some() => return None,
        None => links.next()?,
    };
    Some(Stray { link: link.to_owned(), target: canonicalize(link).ok() })
}

impl Stray {
    pub fn refusal(&self) -> Error {
        Error::new(format!("{self}, so nothing was changed")).hint(match self.target {
            Some(_) => "Put a copy of what it leads to in its place, and run this again.",
            None => "Create that, or remove the link, and run this again.",
        })
    }
}

impl Display for Stray {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (target, fault) = match &self.target {
            Some(target) => (target.clone(), "is outside the repository"),
            None => (fs::read_link(&self.link).unwrap_or_default(), "does not exist"),
        };
        write!(f, "{} is a link to {}, which {fault}", self.link.display(), target.display())
    }
}
