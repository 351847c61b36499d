//! The commits and stashes that git loses with a ref or a reflog.

use std::collections::BTreeMap;

use gix_hash::ObjectId;
use trycore_proto::repo::Head;

use super::discards::pathspec;
use super::tally::counted;
use super::{Scales, Weighed};
use crate::earlier::{Event, Ref, Saving, Tip};
use crate::git::{Checkout, History};
use crate::pattern::Pattern;
use crate::text::{HOLE, fits, shown};
use crate::unknown::Unknown;

/// Trycore's own refs are pruned in time, so they keep nothing.
const OWN_REFS: &str = "refs/trycore/";

/// A ref as a command will find it.
struct Holder<'a> {
    id: Option<ObjectId>,
    /// If the call has set it.
    tip: Option<&'a Tip>,
    keeps: bool,
}

impl<'s> Scales<'s, '_> {
    /// With `up_to`, the commits after that one live on as copies.
    pub(super) fn drop_refs(
        &mut self,
        checkout: &Checkout,
        names: &[String],
        up_to: Option<ObjectId>,
        to: Option<&str>,
    ) -> Weighed {
        let history = &checkout.history;
        let is_named = |name: &str| names.iter().any(|pattern| fits(pattern, &[HOLE], name));
        let (dropped, others): (Vec<_>, Vec<_>) =
            self.holders(checkout).into_iter().partition(|(name, _)| is_named(name));
        let others = Vec::from_iter(others.into_iter().map(|(_, it)| it).filter(|it| it.keeps));

        let keepers = others.iter().filter_map(|other| other.id);
        let keepers = Vec::from_iter(keepers.chain(to.and_then(|to| history.resolve(to))));
        let tips = Vec::from_iter(dropped.iter().filter_map(|(_, holder)| up_to.or(holder.id)));
        let alone = history.only_under(&tips, &keepers)?;
        let refs = dropped.iter().filter_map(|(name, holder)| {
            let commit = history.resolve(&holder.id?.to_string())?;
            alone.contains(&up_to.unwrap_or(commit)).then(|| (name.clone(), commit.to_string()))
        });
        let refs = Vec::from_iter(refs);
        if let Some((name, _)) = refs.first() {
            let short = name.splitn(3, '/').last().unwrap_or(name);
            let commits = counted(alone.len(), "commit", "s");
            let words = format!("{commits} that nothing but {} reaches", shown(short));
            let in_project = match name.as_str() {
                "HEAD" => self.survey.is_project(&checkout.repo),
                _ if name.starts_with("refs/remotes/") => false,
                _ => self.survey.shares_history(&checkout.repo),
            };
            self.tally.refs(words, refs, in_project);
        }

        let mut grown = dropped.iter().filter_map(|(_, it)| it.tip).filter(|it| it.grown.is_some());
        let is_kept = |tip: &Tip| others.iter().filter_map(|it| it.tip).any(|it| it.is_surely(tip));
        if up_to.is_some() || grown.all(is_kept) { Ok(()) } else { Err(Unknown::Earlier) }
    }

    fn holders(&self, checkout: &Checkout) -> BTreeMap<String, Holder<'s>> {
        let Checkout { repo, history, .. } = checkout;
        let is_detached = repo.head() == Some(Head::Detached);
        let refs = history.refs.iter();
        let refs =
            refs.filter(|(name, _)| name.starts_with("refs/") || *name == "HEAD" && is_detached);
        let mut holders = BTreeMap::from_iter(refs.map(|(name, id)| {
            (name.clone(), Holder { id: Some(*id), tip: None, keeps: !name.starts_with(OWN_REFS) })
        }));
        let is_here =
            |it: &Ref| it.dir == *if it.name == "HEAD" { &repo.git_dir } else { &repo.common_dir };
        let set =
            |tip: &'s Tip| Holder { id: history.resolve(&tip.base), tip: Some(tip), keeps: true };
        let earlier = self.earlier;
        for (number, event) in earlier.events().enumerate() {
            match event {
                Event::Set(it, tip) if is_here(it) => {
                    holders.insert(it.name.clone(), set(tip));
                }
                Event::Merged(tip) => {
                    holders.insert(format!("merge {number}"), set(tip));
                }
                Event::Dropped(it) if is_here(it) => {
                    holders.entry(it.name.clone()).and_modify(|holder| holder.keeps = false);
                }
                _ => {}
            }
        }
        holders
    }

    pub(super) fn drop_stashes(&mut self, checkout: &Checkout, which: Option<usize>) -> Weighed {
        let root = &checkout.repo.root;
        let mut made = 0;
        let which = which.filter(|_| !self.earlier.has(&Event::Restacked));
        let earlier = self.earlier;
        for event in earlier.events().rev() {
            // The call has put the worktree's changes in a stash of its own.
            let (pattern, scope) = match event {
                Event::Saved { root: at, scope, by: Saving::Stash } if at == root => {
                    (Pattern::all_in(root), scope)
                }
                Event::Stashed { root: at, path, scope } if at == root => {
                    (pathspec(checkout, path), scope)
                }
                _ => continue,
            };
            let stashed = checkout.work(&pattern.base, &pattern, *scope)?.items;
            if stashed.is_empty() {
                continue;
            }
            if which.is_none_or(|which| which == made) {
                self.tally.files(stashed, self.survey.is_project(&checkout.repo));
            }
            made += 1;
        }
        let stashes = checkout.history.stashes()?.into_iter().enumerate();
        let dropped =
            stashes.filter(|(number, _)| which.is_none_or(|which| which == made + number));
        let refs = Vec::from_iter(dropped.map(|(_, id)| ("refs/stash".to_owned(), id.to_string())));
        if !refs.is_empty() {
            let words = counted(refs.len(), "stash", "es");
            self.tally.refs(words, refs, self.survey.shares_history(&checkout.repo));
        }
        Ok(())
    }

    /// The list of stashes is a reflog too.
    pub(super) fn expire_reflogs(&mut self, checkout: &Checkout) -> Weighed {
        let history = &checkout.history;
        self.drop_stashes(checkout, None)?;
        let alone = history.only_under(&history.logged()?, &all_tips(history))?;
        self.lose_commits(alone.len(), "that only a reflog reaches");
        Ok(())
    }

    pub(super) fn prune(&mut self, checkout: &Checkout) -> Weighed {
        let history = &checkout.history;
        let keepers = [all_tips(history), history.logged()?].concat();
        let alone = history.only_under(&history.all_commits()?, &keepers)?;
        self.lose_commits(alone.len(), "that `git fsck` could still find");
        Ok(())
    }

    fn lose_commits(&mut self, count: usize, which: &str) {
        if count > 0 {
            self.tally.beyond(format!("{} {which}", counted(count, "commit", "s")));
        }
    }

    /// Whether commits go with the checkout's `.git`. The project's also holds its settings.
    pub(super) fn holds_history(&self, checkout: &Checkout) -> Result<bool, Unknown> {
        let Checkout { repo, history, .. } = checkout;
        if self.survey.is_project(repo) || !repo.is_linked() && self.survey.shares_history(repo) {
            return Ok(true);
        }
        let mut alone = history.only_under(&history.tips("HEAD"), &history.tips("refs/"))?;
        if repo.common_dir.starts_with(&repo.root) {
            let local = [history.tips("refs/heads/"), history.tips("refs/stash")].concat();
            alone.extend(history.only_under(&local, &history.tips("refs/remotes/"))?);
        }
        Ok(!alone.is_empty())
    }
}

fn all_tips(history: &History) -> Vec<ObjectId> {
    [history.tips("refs/"), history.tips("HEAD")].concat()
}
