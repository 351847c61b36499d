//! The work in a checkout that exists nowhere else.

use std::fs::{self, FileType};
use std::path::{Path, PathBuf};

use trycore_proto::repo::Worktree;

use super::{History, Ignores, Index, rebuilt};
use crate::Context;
use crate::pattern::Pattern;
use crate::scope::Scope;
use crate::unknown::{Deadline, Unknown, unreadable};

/// How many folders deep build output is searched for what is precious.
const OUTPUT_DEPTH: usize = 2;
/// More files than this are not listed.
const MOST_ITEMS: usize = 100_000;

#[derive(Clone, Debug)]
pub struct Item {
    pub path: PathBuf,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Differs from the index.
    Edited,
    Staged,
    /// Staged, and in no commit under this name.
    Added,
    /// In conflict, and edited since.
    Resolved,
    Untracked,
    /// Ignored, but not made again by any build.
    Ignored,
}

pub struct Checkout {
    pub repo: Worktree,
    pub history: History,
    pub index: Index,
    pub ignores: Ignores,
    deadline: Deadline,
}

#[derive(Default)]
pub struct Found {
    pub items: Vec<Item>,
    /// Repositories, worktrees and submodules, which have not been looked into.
    pub checkouts: Vec<Worktree>,
}

/// What a file or folder has from the folders above it.
#[derive(Clone, Copy, Default)]
struct Standing {
    ignored: bool,
    /// How far below a folder of output it is.
    in_output: Option<usize>,
}

impl Kind {
    pub fn is_within(self, scope: Scope) -> bool {
        match self {
            Kind::Ignored => scope >= Scope::Ignored,
            Kind::Untracked => scope >= Scope::Untracked,
            _ => true,
        }
    }
}

impl Checkout {
    pub fn open(repo: &Worktree, context: &Context, deadline: Deadline) -> Result<Self, Unknown> {
        let history = History::open(repo, deadline)?;
        let index = Index::open(repo, &history, deadline)?;
        let ignores = Ignores::of(repo, context);
        Ok(Checkout { repo: repo.clone(), history, index, ignores, deadline })
    }

    /// What `pattern` reaches at or below `start`, except what git has or a build makes again.
    pub fn work(&self, start: &Path, pattern: &Pattern, scope: Scope) -> Result<Found, Unknown> {
        let mut work = match scope {
            Scope::Tracked => Found::default(),
            _ => self.strays(start, pattern, scope == Scope::Ignored)?,
        };
        work.items.extend(self.index.changes(start, pattern, &self.history)?);
        Ok(work)
    }

    fn strays(
        &self,
        start: &Path,
        pattern: &Pattern,
        with_ignored: bool,
    ) -> Result<Found, Unknown> {
        let mut strays = Found::default();
        let (Some(above), Ok(found)) = (self.standing_above(start), fs::symlink_metadata(start))
        else {
            return Ok(strays);
        };
        let mut waiting = vec![(start.to_owned(), found.file_type(), above)];
        while let Some((path, file_type, above)) = waiting.pop() {
            self.deadline.check()?;
            if strays.items.len() > MOST_ITEMS {
                return Err(Unknown::TooLong);
            }
            if !file_type.is_dir() {
                let kind = self.stray(&path, file_type, above).filter(|_| pattern.reaches(&path));
                let kind = kind.filter(|kind| with_ignored || *kind != Kind::Ignored);
                strays.items.extend(kind.map(|kind| Item { path, kind }));
            } else if let Some(inner) = self.inner_checkout(&path) {
                strays.checkouts.push(inner);
            } else if let Some(standing) = self.enter(&path, above)
                && (with_ignored || !standing.ignored)
            {
                for entry in fs::read_dir(&path).map_err(unreadable)? {
                    let entry = entry.map_err(unreadable)?;
                    if entry.file_name() != ".git" {
                        waiting.push((
                            entry.path(),
                            entry.file_type().map_err(unreadable)?,
                            standing,
                        ));
                    }
                }
            }
        }
        Ok(strays)
    }

    fn inner_checkout(&self, folder: &Path) -> Option<Worktree> {
        let may_be = folder != self.repo.root && folder.join(".git").exists();
        may_be.then(|| Worktree::discover_canonical(folder))?.filter(|inner| inner.root == folder)
    }

    /// None inside a folder that holds no work. What a command names is never too deep.
    fn standing_above(&self, path: &Path) -> Option<Standing> {
        let folders = path.ancestors().skip(1).take_while(|it| it.starts_with(&self.repo.root));
        Vec::from_iter(folders).into_iter().try_rfold(Standing::default(), |above, folder| {
            let standing = self.enter(folder, above)?;
            Some(Standing { in_output: standing.in_output.map(|_| 0), ..standing })
        })
    }

    /// None for a folder that holds no work.
    fn enter(&self, folder: &Path, above: Standing) -> Option<Standing> {
        if folder == self.repo.root {
            return Some(above);
        }
        let ignored = above.ignored || self.ignores.name(folder, true);
        let in_output = above.in_output.map(|depth| depth + 1);
        let in_output = in_output.or(rebuilt::is_output(folder).then_some(0));
        let is_spent = above.ignored && in_output > Some(OUTPUT_DEPTH)
            || !self.index.tracks_below(folder) && rebuilt::is_installed(folder);
        (!is_spent).then_some(Standing { ignored, in_output })
    }

    fn stray(&self, file: &Path, file_type: FileType, above: Standing) -> Option<Kind> {
        let holds_data = file_type.is_file() || file_type.is_symlink();
        if !holds_data || self.index.tracks(file) || rebuilt::is_litter(file) {
            return None;
        }
        if !above.ignored && !self.ignores.name(file, false) {
            return Some(Kind::Untracked);
        }
        let is_output = || above.in_output.is_some() || rebuilt::is_output_file(file);
        (file_type.is_file() && (rebuilt::is_precious(file) || !is_output()))
            .then_some(Kind::Ignored)
    }
}
