//! The two ways in which entries land: through the forge, and through the queue.

use trycore_base::error::Result;
use trycore_base::text;
use trycore_proto::event::{Event, MAX_TEXT_CHARS};

use super::Round;
use crate::land::slices::checks::{Checks, Purpose};
use crate::land::slices::choice::Slice;
use crate::land::slices::pulls::Desk;
use crate::land::slices::report::{Cause, Standing};
use crate::land::{EPIC_TRAILER, Entry, Fate, Queue, Via};
use crate::merge::Landing;
use crate::refs;

impl Round<'_> {
    /// Decides the entries that go by pull request, and returns the others.
    pub(super) async fn by_pull_request(&mut self, entries: Vec<Entry>) -> Result<Vec<Entry>> {
        let opens = self.place.settings.via == Via::PullRequest;
        let is_linked = |entry: &Entry| self.slices[&entry.code].pull_request.is_some();
        if opens {
            self.report.commit = self.place.target.position(&self.place.git).await?.ground;
        }
        if !entries.iter().any(|entry| opens || is_linked(entry)) {
            return Ok(entries);
        }
        let desk = match Desk::open(self.lander, self.place, self.request).await {
            Ok(desk) => desk,
            Err(error) if opens => return Err(error),
            Err(error) => {
                self.report.notes.push(format!("Pull requests are not followed, since {error}"));
                return Ok(entries);
            }
        };
        let mut others = Vec::new();
        for mut entry in entries {
            let slice = &self.slices[&entry.code];
            entry.builds_on.extend(self.landed_now(&entry));
            let standing = match desk.follow(slice, &entry, self.obstacle(&entry, &[])).await {
                Ok(Some((standing, url))) => {
                    self.link(&entry.code, url);
                    standing
                }
                Ok(None) => {
                    others.push(entry);
                    continue;
                }
                Err(error) => {
                    Standing::held(slice, Cause::Obstacle, text::sentence(&error.to_string()))
                }
            };
            self.standings.insert(entry.code, standing);
        }
        self.report.trouble = desk.trouble.into_inner();
        Ok(others)
    }

    /// The entry's parents that the forge was found to have merged in this round.
    fn landed_now(&self, entry: &Entry) -> Vec<Landing> {
        let landing = |code: &String| match self.standings.get(code)? {
            Standing::Landed { commit, .. } => {
                Some(Landing { work: self.slices[code].commit.clone()?, commit: commit.clone() })
            }
            _ => None,
        };
        entry.after.iter().filter_map(landing).collect()
    }

    fn link(&mut self, code: &str, url: Option<String>) {
        let Some(slice) = self.slices.get_mut(code) else { return };
        if let Some(url) = url.filter(|url| slice.pull_request.as_ref() != Some(url)) {
            self.events.extend(
                slice.id.clone().map(|id| (id, Event::PullRequestLinked { url: url.clone() })),
            );
            slice.pull_request = Some(url);
        }
    }

    pub(super) async fn by_merge(&mut self, candidates: Vec<Entry>) -> Result<()> {
        let (place, verifier) = (self.place, &*self.lander.verifier);
        let mut entries = Vec::new();
        for entry in candidates {
            match self.obstacle(&entry, &entries) {
                Some(standing) => drop(self.standings.insert(entry.code, standing)),
                None => entries.push(entry),
            }
        }
        let mut accepted = if self.request.accept { self.named.clone() } else { Vec::new() };
        for slice in
            accepted.iter().map(|code| &self.slices[code]).filter(|_| !self.request.dry_run)
        {
            if let Some(commit) = refs::present(&place.git, slice.commit.as_deref()).await?.pop() {
                verifier.accept(&verifier.repository().tree(&place.env, commit).await?)?;
            }
        }
        let slices: Vec<&Slice> = entries.iter().map(|entry| &self.slices[&entry.code]).collect();
        accepted
            .extend(slices.iter().filter(|slice| !slice.waits()).map(|slice| slice.code.clone()));
        let checks = Checks::new(
            verifier,
            place.env.clone(),
            &slices,
            Purpose::Merge { accepted: &accepted },
        );
        let queue = Queue::new(&place.git, &place.target, &checks);
        let outcome =
            if self.request.dry_run { queue.rehearsal() } else { queue }.land(&entries).await?;
        let (mut passes, branch) = (checks.passes.into_inner(), &place.target.branch);
        for (code, fate) in outcome.fates {
            let slice = &self.slices[&code];
            if let (Fate::Landed { .. }, Some(receipt), Some(id)) =
                (&fate, passes.remove(&code), slice.id.clone().filter(|_| !slice.is_measured))
            {
                let summary = text::cut(&receipt.summary(), MAX_TEXT_CHARS);
                self.events.push((
                    id,
                    Event::TreeVerified {
                        tree: receipt.tree,
                        passed: true,
                        summary,
                        findings: Vec::new(),
                    },
                ));
            }
            let standing = match place.standing(slice, fate, &outcome.commit).await? {
                // What has landed elsewhere is reopened only by a person.
                Standing::Reopened { kind, reason } if !slice.waits() => {
                    Standing::held(slice, kind, reason)
                }
                standing => standing,
            };
            self.standings.insert(code, standing);
        }
        let has_news =
            self.standings.values().any(|standing| matches!(standing, Standing::Landed { .. }));
        if has_news
            && !self.request.dry_run
            && self.request.into.is_none()
            && *branch != place.default_branch
        {
            self.report.take = Some(format!("git merge --ff-only {}", text::shell_word(branch)));
        }
        if self.request.into.is_some() {
            self.report.landed = self.brought_along(&outcome.before, &outcome.commit).await?;
        }
        self.report.notes.extend(outcome.notes);
        self.report.commit = if self.request.dry_run { outcome.before } else { outcome.commit };
        self.report.trouble = outcome.trouble;
        Ok(())
    }

    /// The epics that had landed on the landing branch, and came to another with it.
    async fn brought_along(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let (format, range) =
            (format!("--format=%(trailers:key={EPIC_TRAILER},valueonly)"), format!("{from}..{to}"));
        let codes = self
            .place
            .git
            .text(&["rev-list", "--topo-order", "--reverse", "--no-commit-header", &format, &range])
            .await?;
        let is_news =
            |code: &&str| self.slices.contains_key(*code) && !self.standings.contains_key(*code);
        Ok(codes.lines().filter(is_news).map(str::to_owned).collect())
    }
}
