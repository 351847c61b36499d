//! Work is committed on work branches, and reaches a protected one by pull request.

use std::path::Path;

use trycore_proto::repo::Worktree;

use super::Objection::{self, Broken, Doubt};
use crate::action::{Action, Destination, Head, LANDING_BRANCH};
use crate::git::{Config, repo};
use crate::text::{HOLE, Text, fits, shown, shown_path};
use crate::{Context, Policy, paths};

pub fn check(action: &Action, context: &Context) -> Option<Objection> {
    let objection = match action {
        Action::Commit { head: Head::Unborn(_), .. } => return None,
        Action::Commit { repo, .. } if is_scratch(repo, context) => return None,
        Action::Commit { repo, head } => commit(repo, head.branch(), context.policy()),
        Action::SkipHook(hook) => Some(Doubt(format!(
            "this skips the repository's {hook} hook. Correct what that objects to, and let it run."
        ))),
        Action::Push { to: Destination::Branch(name) } if name.known() == Some(LANDING_BRANCH) => {
            Some(landing())
        }
        Action::MoveLanding => Some(landing()),
        Action::Push { to } => push(to, context.policy()),
        _ => return None,
    };
    let unchecked = || Doubt("this was not checked against the project's own branch rules.".into());
    objection.or_else(|| context.policy.is_err().then(unchecked))
}

/// A repository with no remote, in a temporary folder in which the project is not.
fn is_scratch(root: &Path, context: &Context) -> bool {
    let holds = |folder: &Path| {
        let folder = paths::real(folder);
        root.starts_with(&folder) && !context.root.starts_with(&folder)
    };
    let is_alone =
        |repo: Worktree| !repo.is_linked() && !Config::read(None, Some(&repo), &[]).has_remote();
    !root.starts_with(context.root)
        && context.tmpdir.into_iter().chain([Path::new("/tmp")]).any(holds)
        && repo::containing(root).is_some_and(|repo| repo.root == root && is_alone(repo))
}

fn commit(repo: &Path, branch: Option<&Text>, policy: &Policy) -> Option<Objection> {
    let place = match branch {
        None => "a detached HEAD".to_owned(),
        Some(name) if policy.protected_branches().iter().any(|protected| **protected == **name) => {
            format!("{}, a protected branch", shown(name))
        }
        Some(name) if policy.accepts_prefix_of(name) => return None,
        Some(name) if name.known().is_none() => return Some(unknown_commit(repo)),
        Some(name) => format!("{}, which has no accepted prefix", shown(name)),
    };
    let starts: Vec<String> = policy.branch_starts().collect();
    Some(Broken(format!(
        "this would commit on {place}, in {}. Create a work branch first, with `git switch -c {}NAME` \
         (accepted prefixes: {}), and commit there.",
        shown_path(repo),
        starts[0],
        starts.join(", "),
    )))
}

fn landing() -> Objection {
    Doubt(format!(
        "this changes {LANDING_BRANCH} with no check. Work gets there by `trycore ops done` or `trycore land`."
    ))
}

fn unknown_commit(repo: &Path) -> Objection {
    let (unknown, advice) = match paths::is_known(repo) {
        true => ("branch", "Switch to a work branch by name, or commit in a separate command"),
        false => ("repository", "Write the folder's path out"),
    };
    Doubt(format!("the {unknown} that this commits to is known only when it runs. {advice}."))
}

fn push(to: &Destination, policy: &Policy) -> Option<Objection> {
    let (Destination::Branch(name) | Destination::Matching(name)) = to;
    let branch =
        policy.protected_branches().iter().find(|branch| fits(name, &['*', HOLE], branch))?;
    let advice = "Push a work branch by name and open a pull request.";
    Some(match to {
        _ if name.known().is_none() => Doubt(format!(
            "where this pushes is known only when it runs, and may be {branch}. {advice}"
        )),
        Destination::Branch(_) => {
            Broken(format!("this would push to {branch}, a protected branch. {advice}"))
        }
        Destination::Matching(_) => Broken(format!(
            "this pushes many branches, which may include the protected {branch}. {advice}"
        )),
    })
}
