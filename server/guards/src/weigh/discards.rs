//! What git loses when it overwrites or cleans a worktree.

use std::path::Path;

use ignore::Match;
use trycore_proto::repo::Worktree;

use super::{Scales, Scope, Weighed};
use crate::earlier::Event;
use crate::git::{Checkout, Item, Kind, ignore_list};
use crate::hazard::{Clean, Reach, Sweep};
use crate::pattern::Pattern;

impl Scales<'_, '_> {
    pub(super) fn overwrite(
        &mut self,
        checkout: &Checkout,
        path: &Path,
        reach: Reach,
        source: Option<&str>,
    ) -> Weighed {
        let pattern = pathspec(checkout, path);
        let added = Vec::from_iter(self.earlier.added().map(|path| pathspec(checkout, path)));
        let is_added = |path: &Path| added.iter().any(|added| added.reaches(path));
        let is_unstaged = self.earlier.has(&Event::Unstaged);
        let tree = source.map(|source| checkout.history.tree_of(source));
        // A commit that is not here yet may have any file.
        let any_may_be_in_the_way = tree == Some(None);
        let scope = if added.is_empty() && !any_may_be_in_the_way {
            Scope::Tracked
        } else {
            Scope::Untracked
        };

        let mut lost = self.work(checkout, &pattern.base, &pattern, scope)?.items;
        lost.retain(|item| match item.kind {
            Kind::Resolved => true,
            Kind::Edited => reach != Reach::Staged || is_added(&item.path),
            Kind::Staged => reach != Reach::Unstaged || is_unstaged,
            Kind::Added => reach != Reach::Unstaged,
            Kind::Untracked | Kind::Ignored => {
                any_may_be_in_the_way || reach != Reach::Unstaged && is_added(&item.path)
            }
        });
        if let Some(tree) = tree.flatten() {
            for path in checkout.index.in_the_way(tree, &pattern, &checkout.history)? {
                let kind =
                    if checkout.ignores.cover(&path) { Kind::Ignored } else { Kind::Untracked };
                lost.push(Item { path, kind });
            }
        }
        self.tally.files(lost, self.survey.is_project(&checkout.repo));
        let index = &checkout.index;
        self.lose_moved(&pattern, |to| index.tracks(to) || index.tracks_below(to) || is_added(to))
    }

    pub(super) fn clean(&mut self, checkout: &Checkout, clean: &Clean) -> Weighed {
        let (root, ignores) = (&checkout.repo.root, &checkout.ignores);
        let excludes = ignore_list(root, clean.excludes.iter().map(String::as_str));
        let is_swept = |path: &Path| {
            let Some(folder) = path.parent().filter(|it| it.starts_with(root)) else {
                return false;
            };
            let is_out_of_reach = clean.shallow_in.as_ref().is_some_and(|dir| {
                let is_entered = clean.sweep == Sweep::Ignored && !ignores.cover(folder);
                folder != dir && !checkout.index.tracks_below(folder) && !is_entered
            });
            let is_named = |entry: &Path| {
                let is_folder = entry != path || entry.is_dir();
                match excludes.matched(entry, is_folder) {
                    Match::None => clean.sweep != Sweep::Both && ignores.name(entry, is_folder),
                    excluded => excluded.is_ignore(),
                }
            };
            let is_ignored = path.ancestors().take_while(|entry| entry != root).any(is_named);
            !is_out_of_reach && is_ignored == (clean.sweep == Sweep::Ignored)
        };
        let is_unstaged = self.earlier.has(&Event::Unstaged);
        let unindexed = Vec::from_iter(self.earlier.unindexed().map(|it| pathspec(checkout, it)));
        let is_unindexed = |item: &Item| unindexed.iter().any(|it| it.reaches(&item.path));
        let spares_ignored = clean.sweep == Sweep::Untracked && clean.excludes.is_empty();
        let scope = if spares_ignored { Scope::Untracked } else { Scope::Ignored };

        for path in &clean.paths {
            let pattern = pathspec(checkout, path);
            let mut work = self.work(checkout, &pattern.base, &pattern, scope)?;
            let may_be_untracked = |item: &Item| match item.kind {
                Kind::Untracked | Kind::Ignored => true,
                Kind::Added => is_unstaged || is_unindexed(item),
                Kind::Edited | Kind::Staged | Kind::Resolved => is_unindexed(item),
            };
            let lost =
                work.items.into_iter().filter(|it| may_be_untracked(it) && is_swept(&it.path));
            self.tally.files(lost, self.survey.is_project(&checkout.repo));
            self.lose_moved(&pattern, |to| !checkout.index.tracks(to) && is_swept(to))?;

            work.checkouts.extend(self.worktrees_below(&pattern.base));
            let is_removed = |inner: &Worktree| {
                clean.checkouts && !checkout.index.tracks(&inner.root) && is_swept(&inner.root)
            };
            work.checkouts.retain(is_removed);
            self.lose_in(work.checkouts, &pattern.base, &pattern, &|_| false)?;
        }
        Ok(())
    }

    pub(super) fn reset_submodules(&mut self, checkout: &Checkout) -> Weighed {
        for root in checkout.index.submodules() {
            let inner = Worktree::discover_canonical(&root).filter(|inner| inner.root == root);
            self.lose_in(Vec::from_iter(inner), &root, &Pattern::all_in(&root), &|_| false)?;
        }
        Ok(())
    }
}

/// One that is unknown, or starts above the worktree, stands for all of it.
pub(super) fn pathspec(checkout: &Checkout, path: &Path) -> Pattern {
    let root = &checkout.repo.root;
    if path.starts_with(root) && path != root {
        Pattern::of_git(path)
    } else {
        Pattern::all_in(root)
    }
}
