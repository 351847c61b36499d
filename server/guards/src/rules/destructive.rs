//! Work is not thrown away unseen.

use super::Objection::{self, Broken, Doubt};
use crate::action::Action;
use crate::git::is_ignored;
use crate::hazard::{Destruction, Discard, Hazard};
use crate::temporary::Temporary;
use crate::{Context, Guard, Mode};

pub fn check(action: &Action, context: &Context) -> Option<Objection> {
    let Action::Destroy(destruction) = action else { return None };
    let Destruction { hazard, toll, .. } = &**destruction;
    let advice = advice(hazard);
    match &toll.in_words {
        Some(lost) => {
            Some(Broken(format!("this would lose {lost}. {advice}, or have the person run it.")))
        }
        None if is_refused_outright(destruction, context) => Some(Broken(format!(
            "the policy refuses `rm -rf`, `git reset --hard` and `git clean -fd`, whatever they \
             would lose. {advice}, or have the person run it."
        ))),
        None => toll.unknown.map(|unknown| Doubt(unknown.to_string())),
    }
}

fn is_refused_outright(destruction: &Destruction, context: &Context) -> bool {
    if !destruction.sweeping || context.policy().mode(Guard::Destructive) != Mode::Deny {
        return false;
    }
    let Hazard::Remove(removal) = &destruction.hazard else { return true };
    let temporary = Temporary::of(context);
    let mut known = removal.paths.iter().filter(|path| path.has_root());
    known.any(|path| !temporary.holds(path) && !is_ignored(path, context))
}

fn advice(hazard: &Hazard) -> &'static str {
    match hazard {
        Hazard::Remove(_) => {
            "Commit or move aside what is worth keeping, and remove tracked files with `git rm -r`"
        }
        Hazard::Git(_, Discard::Overwrite { .. }) | Hazard::GitSomewhere | Hazard::GitNowhere => {
            "Set changes aside with `git stash -u`"
        }
        Hazard::Git(_, Discard::Clean(_)) => {
            "List them with `git clean -n`, and set them aside with `git stash -u` or spare them with `-e`"
        }
        Hazard::Git(_, Discard::Refs { .. } | Discard::Skipped { .. }) => {
            "Keep them with `git branch NAME COMMIT` first"
        }
        Hazard::Git(_, Discard::Stashes(_)) => "Use `git stash pop` or `git stash branch NAME`",
        Hazard::Git(_, Discard::Reflogs | Discard::Unreachable) => "Use a plain `git gc`",
        Hazard::Git(_, Discard::Worktree { .. } | Discard::Submodules) => {
            "Commit the work there, or move it out, first"
        }
        Hazard::ForcedPush => "Push new commits without force",
        Hazard::RemoteRefs => "Leave it there",
        Hazard::RemoteFiles => "Leave out `--delete`",
        Hazard::Rewrite => "Try it in a fresh clone",
        Hazard::Device(_) => "Write to an image file",
    }
}
