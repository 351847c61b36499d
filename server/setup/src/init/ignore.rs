//! Keeping a clone's own files, the token above all, out of commits.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use trycore_base::error::{Error, Result};
use trycore_base::layout::{self, Layout};

use super::block::{self, Place};
use super::changes::{Changes, Share};
use super::{git, links};

/// Not the whole state folder: some teams commit `build-state.json`.
const PRIVATE: [&str; 7] = [
    layout::CREDENTIALS,
    layout::CONTEXT_LOCK,
    layout::PROJECTION,
    layout::HEARTBEAT_STATUS,
    layout::GRAPH_STATUS,
    layout::OLD_OUTBOX,
    layout::LOCAL_SETTINGS,
];

pub fn in_gitignore(layout: &Layout, changes: &mut Changes) -> Result<()> {
    let file = layout.own(".gitignore");
    // Git does not read one that is a link.
    if file.is_symlink() { Ok(()) } else { list(layout, file, &[], changes) }
}

/// Ignores the private files, and `more`, in every worktree of this clone.
pub fn in_exclude(layout: &Layout, more: &[PathBuf]) -> Result<Changes> {
    let mut changes = Changes::default();
    list(layout, layout.worktree.common_dir.join("info/exclude"), more, &mut changes)?;
    Ok(changes)
}

/// Another ignore file may overrule ours, and a link may lead into a submodule.
pub fn check_token_is_ignored(layout: &Layout) -> Result<()> {
    let token = links::resolve(&layout.own(layout::CREDENTIALS));
    if !git::would_stage(&token) {
        return Ok(());
    }
    let name = token.file_name().unwrap_or_default().display();
    Err(Error::new(format!("git does not ignore the token's file, {}", token.display())).hint(
        format!(
            "Add the line `{name}` to a .gitignore beside it. If git tracks it, also run `git rm \
         --cached` on it, and replace the token."
        ),
    ))
}

/// Git follows no link, so a file is also listed where it really lies.
fn list(layout: &Layout, file: PathBuf, more: &[PathBuf], changes: &mut Changes) -> Result<()> {
    let paths = PRIVATE.map(|name| layout.own(name));
    let real = paths.iter().chain(more).filter_map(|path| links::name_in_git(layout, path));
    let real = real.map(|name| pattern(&name));
    let mut names: Vec<_> = PRIVATE.map(String::from).into_iter().chain(real).collect();
    names.sort();
    names.dedup();
    let body = names.join("\n") + "\n";
    changes.edit(file, (Share::MarkedBlock, "keeps the token and local state out of git"), |old| {
        Ok(Some(block::set(old.unwrap_or_default(), "this clone's own files", &body, Place::End)))
    })
}

/// The line of an ignore file that matches `name`.
fn pattern(name: &Path) -> String {
    let escape = |c: char| match c {
        _ if c == MAIN_SEPARATOR => "/".to_owned(),
        '\\' | '*' | '?' | '[' | '#' | '!' => format!("\\{c}"),
        '\n' | '\r' => "?".to_owned(),
        _ => c.to_string(),
    };
    name.to_string_lossy().chars().map(escape).collect()
}
