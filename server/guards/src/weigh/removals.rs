//! What removing files loses.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use trycore_proto::repo::Worktree;

use super::{Scales, Scope, Weighed};
use crate::earlier::Event;
use crate::git::{is_ignored, is_named, repo};
use crate::hazard::Removal;
use crate::paths;
use crate::pattern::Pattern;
use crate::text::shown_path;
use crate::unknown::Unknown;

/// What git leaves behind in its own folder, and does not miss.
const LEFTOVERS: &str = "*.lock *.sample *.log *.pid *.swp tmp_* *_EDITMSG FETCH_HEAD ORIG_HEAD";

/// Says of a file whether it stays after all.
type Spared<'a> = &'a dyn Fn(&Path) -> bool;

impl Scales<'_, '_> {
    pub(super) fn remove(&mut self, removal: &Removal) -> Weighed {
        let (earlier, mut weighed) = (self.earlier, Ok(()));
        for path in &removal.paths {
            self.survey.deadline.check()?;
            let pattern = Pattern::of_shell(path, removal.recursive);
            let is_mirrored = |file: &Path| match (&removal.mirror_of, file.strip_prefix(path)) {
                (Some(source), Ok(below)) => source.join(below).exists(),
                _ => false,
            };
            let is_spared = |file: &Path| is_mirrored(file) || earlier.has_vacated(file);
            weighed = weighed.and(self.lose(&pattern, &is_spared));
            weighed = weighed.and(self.lose_moved(&pattern, |_| true));
        }
        weighed
    }

    /// What the call has moved to a place that `pattern` reaches, and that is `taken`.
    pub(super) fn lose_moved(
        &mut self,
        pattern: &Pattern,
        taken: impl Fn(&Path) -> bool,
    ) -> Weighed {
        let earlier = self.earlier;
        for (from, to) in earlier.moves() {
            self.survey.deadline.check()?;
            let (from, to) = (paths::real_parent(from), paths::real_parent(to));
            let place = Pattern::of_shell(&to, true);
            let origin = match pattern.written.strip_prefix(&to) {
                _ if !to.has_root() => from,
                _ if !taken(&to) => continue,
                Ok(below) if place.is_literal() => {
                    from.components().chain(below.components()).collect()
                }
                _ if pattern.may_reach_into(&place.base) => from,
                _ => continue,
            };
            self.lose(&Pattern::of_shell(&origin, true), &|_| false)?;
        }
        Ok(())
    }

    pub(super) fn lose(&mut self, pattern: &Pattern, spared: Spared) -> Weighed {
        if !pattern.written.has_root() {
            return Err(Unknown::AtRunTime);
        }
        let is_temporary = self.survey.temporary.holds(&pattern.written);
        if !is_temporary && self.is_outside(pattern) {
            let words = format!("{}, which is outside the project", shown_path(&pattern.written));
            self.tally.beyond(words);
            return Ok(());
        }
        let may_appear = self.earlier.events().any(|it| matches!(it, Event::Unsettled { .. }));
        let starts = pattern.starts().into_iter();
        for start in starts.filter(|start| may_appear || fs::symlink_metadata(start).is_ok()) {
            let owner = owner(&start).filter(|owner| {
                let is_inner = owner.root.starts_with(self.survey.context.root);
                !is_temporary || is_inner || owner.is_linked() || self.survey.shares_history(owner)
            });
            match owner {
                Some(owner) if is_inside_git(&owner, &start, pattern) => {
                    if !is_named(&pattern.written, LEFTOVERS) {
                        self.tally
                            .beyond(format!("{}, which git needs", self.shown(&pattern.written)));
                    }
                }
                owner => {
                    let mut checkouts = self.worktrees_below(&start);
                    checkouts.extend(owner);
                    self.lose_in(checkouts, &start, pattern, spared)?;
                }
            }
        }
        Ok(())
    }

    /// Only what another project ignores is looked into. Any other place outside counts as lost,
    /// unless it is one file that is not there.
    fn is_outside(&self, pattern: &Pattern) -> bool {
        let context = self.survey.context;
        let is_ours = pattern.base.starts_with(context.root)
            || self.survey.worktrees.iter().any(|own| pattern.base.starts_with(&own.root));
        let is_absent = || pattern.is_one_file() && fs::symlink_metadata(&pattern.base).is_err();
        !is_ours && !is_absent() && !is_ignored(&pattern.written, context)
    }

    /// Those of the project, which may lie where nothing else is looked for.
    pub(super) fn worktrees_below(&self, folder: &Path) -> Vec<Worktree> {
        self.survey.worktrees.iter().filter(|it| it.root.starts_with(folder)).cloned().collect()
    }

    /// In these checkouts, and in any that they hold.
    pub(super) fn lose_in(
        &mut self,
        mut checkouts: Vec<Worktree>,
        start: &Path,
        pattern: &Pattern,
        spared: Spared,
    ) -> Weighed {
        let mut seen = HashSet::new();
        while let Some(repo) = checkouts.pop() {
            if !seen.insert(repo.root.clone()) {
                continue;
            }
            let checkout = self.survey.open(&repo)?;
            let dot_git = repo.root.join(".git");
            if pattern.reaches(&dot_git) && !spared(&dot_git) && self.holds_history(&checkout)? {
                self.tally.beyond(format!("the history in {}", self.shown(&dot_git)));
            }
            let start = if repo.root.starts_with(start) { &repo.root } else { start };
            let work = self.work(&checkout, start, pattern, Scope::Ignored)?;
            let lost = work
                .items
                .into_iter()
                .filter(|item| !spared(&item.path) && fs::symlink_metadata(&item.path).is_ok());
            self.tally.files(lost, self.survey.is_project(&repo));
            checkouts.extend(work.checkouts);
        }
        Ok(())
    }

    /// Without force, git refuses a worktree that has changes, but not one with ignored files.
    pub(super) fn remove_worktree(
        &mut self,
        repo: &Worktree,
        path: &Path,
        name: &str,
        forced: bool,
    ) -> Weighed {
        let named = Pattern::of_shell(path, false);
        for worktree in repo::worktrees(repo).into_iter().filter(Worktree::is_linked) {
            let root = worktree.root.clone();
            if path.has_root() && !named.reaches(&root) && !root.ends_with(name) {
                continue;
            }
            let all = Pattern::all_in(&root);
            let checkout = self.survey.open(&worktree)?;
            if forced || self.work(&checkout, &root, &all, Scope::Untracked)?.items.is_empty() {
                self.lose_in(vec![worktree], &root, &all, &|_| false)?;
                self.lose_moved(&all, |_| forced)?;
            }
        }
        Ok(())
    }

    fn shown(&self, path: &Path) -> String {
        shown_path(path.strip_prefix(self.survey.context.root).unwrap_or(path))
    }
}

/// The innermost checkout that holds `path`; a link is not followed.
fn owner(path: &Path) -> Option<Worktree> {
    let is_folder = fs::symlink_metadata(path).is_ok_and(|found| found.is_dir());
    repo::containing(if is_folder { path } else { path.parent()? })
}

/// Whether some, but not all, of a git directory is meant.
fn is_inside_git(repo: &Worktree, start: &Path, pattern: &Pattern) -> bool {
    let dot_git = repo.root.join(".git");
    start.starts_with(&dot_git) && !pattern.reaches(&dot_git)
}
