//! The two ways in which entries land: through the forge, and through the queue.

use trycore_base::error::Result;
use trycore_base::text;
use trycore_proto::event::{Event, MAX_TEXT_CHARS};

use super::Round;
use crate::land::slices::checks::{Checks, Purpose};
use crate::land::slices::choice::Slice;
use crate::land::slices::pulls::Desk;
use crate::land::slices::report::{Cause, Standing};
use crate::land::{Entry, Fate, Queue, Via};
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
            Purpose::Merge { accepted: &accepted, place },
        );
        let queue = Queue::new(&place.git, &place.target, &checks);
        let mut outcome =
            if self.request.dry_run { queue.rehearsal() } else { queue }.land(&entries).await?;
        let mut passes = checks.passes.into_inner();
        for (code, fate) in outcome.fates.drain(..) {
            let slice = &self.slices[&code];
            if matches!(fate, Fate::Landed { .. }) && slice.waits() && !passes.contains_key(&code) {
                outcome
                    .notes
                    .push(format!("{code} brought no change that {} lacked.", place.target.branch));
            }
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
        self.describe_branch(outcome).await
    }
}
