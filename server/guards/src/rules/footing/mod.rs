//! The files on which the guards and the checks stand. An agent may tighten them, and only the
//! person loosens them, whatever the policy says.

mod config;
mod hooks;

use std::path::{Path, PathBuf};

use crate::action::{Change, Edit};
use crate::context::{ALLOWLIST_FILE, POLICY_FILE};
use crate::text::shown;
use crate::{Allowlist, Context, Policy, SettingsError, paths};

const CONFIG_FILE: &str = ".trycore/config.toml";
const HOOK_FILES: [&str; 4] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".gemini/settings.json",
];

/// What a file's new text lets through that the old one stopped.
type Weakening = Result<Option<String>, SettingsError>;

/// Why an edit needs the person.
pub fn check(edit: &Edit, context: &Context) -> Option<String> {
    let is_deleted = edit.change == Change::Delete;
    let own = |file: &str, compare: &dyn Fn(&str) -> Weakening| {
        let path = Some(context.root.join(file)).filter(|path| edit.touches(path))?;
        effect(edit, &path, file, |_, after| compare(after).unwrap_or_else(broken))
    };
    let policy = |after: &str| -> Weakening {
        let after = if is_deleted { Policy::default() } else { Policy::parse(after)? };
        Ok(context.policy().weakened_by(&after))
    };
    let allowlist = |after: &str| match context.allowlist {
        None if after.is_empty() => Ok(None),
        _ if is_deleted => Ok(Some("removes the list".to_owned())),
        None => Allowlist::parse(after).map(|_| None),
        Some(Ok(old)) => Ok(old.weakened_by(&Allowlist::parse(after)?)),
        Some(Err(_)) => {
            Allowlist::parse(after).map(|_| Some("replaces a list that is broken".to_owned()))
        }
    };
    let anywhere = |file: &str, compare: fn(&str, &str) -> Option<String>| {
        effect(edit, &reached(edit, file, context)?, file, compare)
    };
    own(POLICY_FILE, &policy)
        .or_else(|| own(ALLOWLIST_FILE, &allowlist))
        .or_else(|| anywhere(CONFIG_FILE, config::loosening))
        .or_else(|| HOOK_FILES.into_iter().find_map(|file| anywhere(file, hooks::loosening)))
}

/// The project's `file`, the person's or another worktree's, if the edit reaches one.
fn reached(edit: &Edit, file: &str, context: &Context) -> Option<PathBuf> {
    if edit.path.ends_with(file) {
        return Some(edit.path.clone());
    }
    // An edit's path has its links resolved, and settings are often linked from a folder of dotfiles.
    let is_namesake = edit.path.file_name() == Path::new(file).file_name();
    let mut places =
        [Some(context.root), context.home].into_iter().flatten().map(|at| at.join(file));
    places.find(|path| edit.touches(path) || is_namesake && edit.touches(&paths::real(path)))
}

fn effect(
    edit: &Edit,
    path: &Path,
    file: &str,
    compare: impl Fn(&str, &str) -> Option<String>,
) -> Option<String> {
    let before = paths::read(path).unwrap_or_default().replace("\r\n", "\n");
    let effect = match edit.after(&before).known() {
        Some(after) => compare(&before, after)?,
        None => "cannot be read in advance".to_owned(),
    };
    Some(format!("this change to {file} {}. Only the person loosens the guards.", shown(&effect)))
}

fn broken(error: impl std::fmt::Display) -> Option<String> {
    Some(format!("leaves it broken ({error})"))
}
