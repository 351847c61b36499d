//! Work is not thrown away unseen.

use std::path::{Path, PathBuf};

use super::Objection::{self, Broken, Doubt};
use crate::action::{Action, Discard};
use crate::git::is_ignored;
use crate::text::shown_path;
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
        name.is_some_and(paths::is_specific) && !within_kept
    };
    let folders = TEMPORARY.iter().map(Path::new).chain(context.tmpdir);
    !holds_kept
        && folders.filter(|folder| folder.parent().is_some()).map(paths::real).any(is_scratch_in)
}
