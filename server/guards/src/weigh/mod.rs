//! Finds what each hazard of a call would lose. Nothing else reads an index or a commit.

mod commits;
mod discards;
mod removals;
mod tally;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use trycore_proto::repo::Worktree;

use self::tally::Tally;
use crate::Context;
use crate::action::Action;
use crate::earlier::{Earlier, Event};
use crate::git::{Checkout, Found, repo};
use crate::hazard::{Discard, Hazard};
use crate::pattern::Pattern;
use crate::scope::Scope;
use crate::temporary::Temporary;
use crate::text::shown_path;
use crate::unknown::{Deadline, Unknown};

type Weighed = Result<(), Unknown>;

/// Fills in the toll of each action that may destroy. A call that is over a limit is asked about
/// in any case, and is not worth the time.
pub fn all(actions: &mut [Action], context: &Context, patience: Duration) {
    if actions.iter().any(|action| matches!(action, Action::OverLimit(_))) {
        return;
    }
    let mut survey = None;
    for action in actions {
        let Action::Destroy(destruction) = action else { continue };
        let survey = survey.get_or_insert_with(|| Survey::new(context, patience));
        let mut scales = Scales { survey, earlier: &destruction.earlier, tally: Tally::default() };
        let unknown = scales.weigh(&destruction.hazard).err();
        destruction.toll = scales.tally.toll(unknown, context.root);
    }
}

/// What is read once for a whole call.
struct Survey<'a> {
    context: &'a Context<'a>,
    deadline: Deadline,
    temporary: Temporary,
    /// Every worktree of the project's repository.
    worktrees: Vec<Worktree>,
    /// By git directory.
    opened: HashMap<PathBuf, Result<Rc<Checkout>, Unknown>>,
}

impl<'a> Survey<'a> {
    fn new(context: &'a Context<'a>, patience: Duration) -> Survey<'a> {
        let project = repo::containing(context.root);
        Survey {
            context,
            deadline: Deadline::after(patience),
            temporary: Temporary::of(context),
            worktrees: project.as_ref().map(repo::worktrees).unwrap_or_default(),
            opened: HashMap::new(),
        }
    }

    fn open(&mut self, repo: &Worktree) -> Result<Rc<Checkout>, Unknown> {
        self.deadline.check()?;
        let open = || Checkout::open(repo, self.context, self.deadline).map(Rc::new);
        self.opened.entry(repo.git_dir.clone()).or_insert_with(open).clone()
    }

    fn is_project(&self, repo: &Worktree) -> bool {
        repo.root == self.context.root
    }

    fn shares_history(&self, repo: &Worktree) -> bool {
        self.worktrees.iter().any(|own| own.common_dir == repo.common_dir)
    }
}

/// Weighs one hazard.
struct Scales<'s, 'a> {
    survey: &'s mut Survey<'a>,
    earlier: &'s Earlier,
    tally: Tally,
}

impl Scales<'_, '_> {
    fn weigh(&mut self, hazard: &Hazard) -> Weighed {
        match hazard {
            Hazard::Remove(removal) => self.remove(removal)?,
            // The call itself makes this repository.
            Hazard::Git(repo, discard) if !repo.git_dir.exists() => match discard {
                Discard::Refs { .. } | Discard::Stashes(_) if repo.is_linked() => {
                    self.discard(&repo.main().ok_or(Unknown::Earlier)?, discard)?;
                }
                Discard::Overwrite { .. } | Discard::Clean(_) if repo.root.exists() => {
                    self.lose(&Pattern::all_in(&repo.root), &|_| false)?;
                }
                _ => {}
            },
            Hazard::Git(repo, discard) => self.discard(repo, discard)?,
            Hazard::GitSomewhere => return Err(Unknown::AtRunTime),
            Hazard::GitNowhere => {}
            Hazard::ForcedPush => self.tally.beyond("any commits that only the remote has"),
            Hazard::RemoteRefs => self.tally.beyond("a branch or tag on the remote"),
            Hazard::RemoteFiles => self.tally.beyond("files on another machine"),
            Hazard::Rewrite => self.tally.beyond("the commits as they are now"),
            Hazard::Device(path) => self.tally.beyond(format!("all on {}", shown_path(path))),
        }
        if self.earlier.overflowed { Err(Unknown::Earlier) } else { Ok(()) }
    }

    fn discard(&mut self, repo: &Worktree, discard: &Discard) -> Weighed {
        let checkout = self.survey.open(repo)?;
        match discard {
            Discard::Overwrite { paths, reach, source } => {
                let each =
                    |path: &PathBuf| self.overwrite(&checkout, path, *reach, source.as_deref());
                paths.iter().try_for_each(each)
            }
            Discard::Clean(clean) => self.clean(&checkout, clean),
            Discard::Refs { names, to } => self.drop_refs(&checkout, names, None, to.as_deref()),
            Discard::Skipped { branch, upstream, onto } => {
                let upstream = checkout.history.resolve(upstream);
                self.drop_refs(&checkout, std::slice::from_ref(branch), upstream, Some(onto))
            }
            Discard::Stashes(which) => self.drop_stashes(&checkout, *which),
            Discard::Reflogs => self.expire_reflogs(&checkout),
            Discard::Unreachable => self.prune(&checkout),
            Discard::Worktree { path, name, forced } => {
                self.remove_worktree(repo, path, name, *forced)
            }
            Discard::Submodules => self.reset_submodules(&checkout),
        }
    }

    /// The work at or below `start` that `pattern` reaches, and that the call has not yet saved.
    fn work(
        &self,
        checkout: &Checkout,
        start: &Path,
        pattern: &Pattern,
        scope: Scope,
    ) -> Result<Found, Unknown> {
        self.survey.deadline.check()?;
        let root = &checkout.repo.root;
        if self.is_unsettled(checkout)? && !checkout.ignores.cover(start) {
            return Err(Unknown::Earlier);
        }
        let mut work = checkout.work(start, pattern, scope)?;
        for event in self.earlier.events() {
            if let Event::Saved { root: saved, scope, .. } = event
                && saved == root
            {
                work.items.retain(|item| !item.kind.is_within(*scope));
            }
        }
        Ok(work)
    }

    /// Whether the call has given the worktree work that is not on the disk now.
    fn is_unsettled(&self, checkout: &Checkout) -> Result<bool, Unknown> {
        let here = &checkout.repo.root;
        for event in self.earlier.events() {
            let gives = match event {
                Event::Unsettled { root } => root == here,
                Event::Popped { root, scope } if root == here => {
                    checkout.history.refs.contains_key("refs/stash")
                        && checkout.work(root, &Pattern::all_in(root), *scope)?.items.is_empty()
                }
                _ => false,
            };
            if gives {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
