//! What git ignores, and so what can be removed without losing work.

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
    let mut lists = Lists::default();
    if let Some(file) = users_list(&repo, context.home) {
        lists.add(&repo.root, &file);
    }
    lists.add(&repo.root, &repo.common_dir.join("info/exclude"));

    let (mut folder, below) = (repo.root.clone(), path.strip_prefix(&repo.root).unwrap_or(path));
    for name in below {
        lists.add(&folder, &folder.join(".gitignore"));
        let entry = folder.join(name);
        if entry == path && name == "*" {
            return lists.ignore_all_in(&folder, |name| !name.starts_with('.'));
        }
        if paths::is_specific(name) && lists.ignore(&entry, entry != path || !entry.is_file()) {
            return true;
        }
        folder = entry;
    }
    // Caches and virtual environments bring a `.gitignore` of their own that says `*`.
    lists.add(path, &path.join(".gitignore"));
    lists.ignore_all_in(path, |_| true)
}

fn users_list(repo: &Worktree, home: Option<&Path>) -> Option<PathBuf> {
    let config = Config::read(home, Some(repo), &[]);
    let file = config.last("core.excludesFile").unwrap_or("~/.config/git/ignore");
    Some(match file.strip_prefix("~/") {
        Some(in_home) => home?.join(in_home),
        None => repo.root.join(file),
    })
}

/// In rising precedence.
#[derive(Default)]
struct Lists(Vec<Gitignore>);

impl Lists {
    fn add(&mut self, folder: &Path, file: &Path) {
        let Some(text) = paths::read(file) else { return };
        let mut builder = GitignoreBuilder::new(folder);
        for line in text.lines() {
            // Git, too, skips a pattern that it cannot read.
            let _ = builder.add_line(None, line);
        }
        self.0.extend(builder.build());
    }

    fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let mut matches = self.0.iter().rev().map(|list| list.matched(path, is_folder));
        matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }

    /// Of the entries whose names are `chosen`. The top of a repository never counts, nor does an
    /// empty folder, which the same command may fill.
    fn ignore_all_in(&self, folder: &Path, chosen: impl Fn(&str) -> bool) -> bool {
        let Ok(entries) = fs::read_dir(folder) else { return false };
        let mut entries = entries.flatten().peekable();
        let passes = |entry: fs::DirEntry| {
            !chosen(&entry.file_name().to_string_lossy())
                || self.ignore(&entry.path(), entry.path().is_dir())
        };
        entries.peek().is_some() && !folder.join(".git").exists() && entries.all(passes)
    }
}
