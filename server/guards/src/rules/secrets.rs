//! Secrets reach neither the model, nor another machine, nor a commit.

use std::path::Path;

use super::Objection::{self, Broken};
use crate::action::Action;
use crate::git::{History, Index, Kind, repo};
use crate::limits::PATIENCE;
use crate::pattern::Pattern;
use crate::text::shown_path;
use crate::unknown::Deadline;
use crate::{Context, secrets};

pub fn check(action: &Action, context: &Context) -> Option<Objection> {
    let (path, verb, advice) = match action {
        Action::Read(path) => (
            path,
            "read",
            "Let the program that needs it load it, or ask the person for what you must know.",
        ),
        Action::Stage { path, if_staged } if is_committed(path, *if_staged) => {
            (path, "commit", "Leave it out of the index, and add it to .gitignore.")
        }
        Action::PrintLogin(command) => {
            return Some(Broken(format!(
                "`{command}` prints a login. Pass it straight to the program that needs it."
            )));
        }
        _ => return None,
    };
    let secret = secrets::held_by(path)?;
    let file = shown_path(path.strip_prefix(context.root).unwrap_or(path));
    Some(Broken(format!("this would {verb} {file}, which holds {secret}. {advice}")))
}

/// A file that the project has chosen to track counts only when it changes.
fn is_committed(path: &Path, if_staged: bool) -> bool {
    let changes = || {
        let (repo, deadline) = (repo::containing(path.parent()?)?, Deadline::after(PATIENCE));
        let history = History::open(&repo, deadline).ok()?;
        let index = Index::open(&repo, &history, deadline).ok().filter(|it| it.tracks(path))?;
        index.changes(path, &Pattern::all_in(path), &history).ok()
    };
    let counts = |kind| !if_staged || kind != Kind::Edited;
    changes().map_or(!if_staged, |changes| changes.iter().any(|change| counts(change.kind)))
}
