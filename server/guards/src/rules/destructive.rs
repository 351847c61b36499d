//! Work is not thrown away unseen.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ignore::gitignore::GitignoreBuilder;
use trycore_proto::repo::Worktree;

use super::Objection::{self, Broken, Doubt};
use crate::action::{Action, Discard};
use crate::text::{HOLE, shown_path};
use crate::{Context, paths};

const TEMPORARY: [&str; 4] = ["/tmp", "/var/tmp", "/var/folders", "/dev/shm"];

pub fn check(action: &Action, context: &Context) -> Option<Objection> {
    match action {
        Action::Discard(discard) => {
            let (command, advice) = match discard {
                Discard::ForcedPush => ("a forced push", "Push new commits without force"),
                Discard::HardReset => {
                    ("`git reset --hard`", "Keep them with `git stash` or `git reset --keep`")
                }
                Discard::Clean => {
                    ("`git clean`", "List them with `git clean -n` and remove them by name")
                }
            };
            Some(Broken(format!("{command} {discard}. {advice}, or have the person run it.")))
        }
        Action::RemoveTree { path } if !path.has_root() => Some(Doubt(
            "what this `rm -rf` removes is known only when it runs. Write the path out.".to_owned(),
        )),
        Action::RemoveTree { path }
            if !is_temporary(path, context) && !is_ignored(path, context) =>
        {
            Some(Broken(format!(
                "`rm -rf` would remove {}, which is neither git-ignored nor temporary. Remove tracked \
                 files with `git rm -r` and others by name, or have the person run it.",
                shown_path(path)
            )))
        }
        _ => None,
    }
}

/// The project and the home folder are never temporary, wherever they are.
fn is_temporary(path: &Path, context: &Context) -> bool {
    let kept: Vec<PathBuf> =
        [Some(context.root), context.home].into_iter().flatten().map(paths::real).collect();
    let holds_kept =
        kept.iter().flat_map(|kept| kept.ancestors()).any(|above| paths::may_name(path, above));
    let is_scratch_in = |folder: PathBuf| {
        let name = path.strip_prefix(&folder).ok().and_then(|inside| inside.iter().next());
        let within_kept =
            kept.iter().any(|kept| path.starts_with(kept) && !folder.starts_with(kept));
        name.is_some_and(is_specific) && !within_kept
    };
    let folders = TEMPORARY.iter().map(Path::new).chain(context.tmpdir);
    !holds_kept
        && folders.filter(|folder| folder.parent().is_some()).map(paths::real).any(is_scratch_in)
}

/// Whether git ignores `path` or a folder above it. What does not exist counts as a folder.
pub fn is_ignored(path: &Path, context: &Context) -> bool {
    let Some(repo) = path.parent().and_then(Worktree::discover_canonical) else { return false };
    // A repository around the project, such as one of dotfiles, may ignore nearly everything.
    let surrounds = context.root.starts_with(&repo.root) && repo.root != context.root;
    if surrounds || context.home == Some(&repo.root) || path.iter().any(|part| part == ".git") {
        return false;
    }
    let mut below_root: Vec<&Path> =
        path.ancestors().take_while(|above| *above != repo.root).collect();
    below_root.reverse();
    let global = context.home.map(|home| home.join(".config/git/ignore"));
    let outer = global.into_iter().chain([repo.common_dir.join("info/exclude")]);
    let read = |folder: &Path, file: PathBuf| {
        let mut builder = GitignoreBuilder::new(folder);
        for line in paths::read(&file)?.lines() {
            // Git, too, skips a pattern that it cannot read.
            let _ = builder.add_line(None, line);
        }
        builder.build().ok()
    };
    let mut lists: Vec<_> = outer.filter_map(|file| read(&repo.root, file)).collect();
    below_root.into_iter().any(|entry| {
        lists.extend(entry.parent().and_then(|folder| read(folder, folder.join(".gitignore"))));
        let is_folder = entry != path || !entry.is_file();
        let mut matches = lists.iter().rev().map(|list| list.matched(entry, is_folder));
        let found = matches.find(|found| !found.is_none());
        found.is_some_and(|found| found.is_ignore()) && entry.file_name().is_some_and(is_specific)
    })
}

/// Whether a name narrows things down, as `*` and `$NAME` do not.
fn is_specific(name: &OsStr) -> bool {
    !name.to_string_lossy().trim_matches(['*', '.', HOLE]).is_empty()
}
