//! What git ignores.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use trycore_proto::repo::Worktree;

use super::config::Config;
use crate::{Context, paths};

/// Whether git ignores `path`, a folder above it, or all that it holds. What does not exist counts
/// as a folder.
pub fn is_ignored(path: &Path, context: &Context) -> bool {
    let Some(repo) = path.parent().and_then(Worktree::discover_canonical) else { return false };
    // A repository around the project, such as one of dotfiles, may ignore nearly everything.
    let surrounds = context.root.starts_with(&repo.root) && repo.root != context.root;
    if surrounds || context.home == Some(&repo.root) || path.iter().any(|part| part == ".git") {
        return false;
    }
    let ignores = Ignores::of(&repo, context);
    let (mut folder, below) = (repo.root.clone(), path.strip_prefix(&repo.root).unwrap_or(path));
    for name in below {
        let entry = folder.join(name);
        if entry == path && name == "*" {
            return ignores.name_all_in(&folder, |name| !name.starts_with('.'));
        }
        if paths::is_specific(name) && ignores.name(&entry, entry != path || !entry.is_file()) {
            return true;
        }
        folder = entry;
    }
    // Caches and virtual environments bring a `.gitignore` of their own that says `*`.
    ignores.name_all_in(path, |_| true)
}

fn users_list(repo: &Worktree, home: Option<&Path>) -> Option<PathBuf> {
    let config = Config::read(home, Some(repo), &[]);
    let file = config.last("core.excludesFile").unwrap_or("~/.config/git/ignore");
    Some(match file.strip_prefix("~/") {
        Some(in_home) => home?.join(in_home),
        None => repo.root.join(file),
    })
}

/// Lines as those of a `.gitignore` in `folder`.
pub fn ignore_list<'a>(folder: &Path, lines: impl Iterator<Item = &'a str>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in lines {
        // Git, too, skips a pattern that it cannot read.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

fn read_list(folder: &Path, file: &Path) -> Option<Gitignore> {
    Some(ignore_list(folder, paths::read(file)?.lines()))
}

/// The lists of one worktree, each read when it is first needed.
pub struct Ignores {
    root: PathBuf,
    /// The repository's, then the user's.
    general: Vec<Gitignore>,
    by_folder: RefCell<HashMap<PathBuf, Option<Gitignore>>>,
}

impl Ignores {
    pub fn of(repo: &Worktree, context: &Context) -> Ignores {
        let files = [Some(repo.common_dir.join("info/exclude")), users_list(repo, context.home)];
        let general = files.iter().flatten().filter_map(|file| read_list(&repo.root, file));
        Ignores {
            root: repo.root.clone(),
            general: general.collect(),
            by_folder: RefCell::default(),
        }
    }

    /// Whether `path` itself is ignored, whatever the folders above it are.
    pub fn name(&self, path: &Path, is_folder: bool) -> bool {
        let says = |list: &Gitignore| {
            Some(list.matched(path, is_folder)).filter(|it| !it.is_none()).map(|it| it.is_ignore())
        };
        let mut by_folder = self.by_folder.borrow_mut();
        let mut folders = path.ancestors().skip(1).take_while(|it| it.starts_with(&self.root));
        let nearest = folders.find_map(|folder| {
            let read = || read_list(folder, &folder.join(".gitignore"));
            says(by_folder.entry(folder.to_owned()).or_insert_with(read).as_ref()?)
        });
        nearest.or_else(|| self.general.iter().find_map(says)).unwrap_or(false)
    }

    /// Whether `path` or a folder above it is ignored.
    pub fn cover(&self, path: &Path) -> bool {
        let is_below_root = |it: &&Path| it.starts_with(&self.root) && *it != self.root;
        let mut entries = path.ancestors().take_while(is_below_root);
        entries.any(|entry| self.name(entry, entry != path || !entry.is_file()))
    }

    /// Of the entries whose names are `chosen`. The top of a repository never counts, nor does an
    /// empty folder, which the same command may fill.
    fn name_all_in(&self, folder: &Path, chosen: impl Fn(&str) -> bool) -> bool {
        let Ok(entries) = fs::read_dir(folder) else { return false };
        let mut entries = entries.flatten().peekable();
        let passes = |entry: fs::DirEntry| {
            !chosen(&entry.file_name().to_string_lossy())
                || self.name(&entry.path(), entry.path().is_dir())
        };
        entries.peek().is_some() && !folder.join(".git").exists() && entries.all(passes)
    }
}
