//! Turns the chosen slices into the queue's entries.

use trycore_base::error::Result;
use trycore_base::text;

use super::Round;
use crate::forge::{Address, words};
use crate::land::slices::choice::{Slice, State};
use crate::land::slices::report::{Cause, Standing};
use crate::land::{EPIC_TRAILER, Entry, Fate, RUN_TRAILER, Via, plan};
use crate::merge::Landing;
use crate::refs::{self, Refs};

impl Round<'_> {
    /// The chosen slices whose commit is at hand, parents first. The others get their standing.
    pub(super) async fn entries(&mut self) -> Result<Vec<Entry>> {
        self.infer_commits().await?;
        let chosen: Vec<&Slice> = self.chosen.iter().map(|code| &self.slices[code]).collect();
        let parents = |slice: &Slice| {
            slice.depends_on.iter().filter_map(|code| self.slices.get(code)).collect::<Vec<_>>()
        };
        let landing = |slice: &Slice| match (&slice.state, &slice.commit) {
            (State::Landed { commit }, Some(work)) => {
                Some(Landing { work: work.clone(), commit: commit.clone() })
            }
            _ => None,
        };
        let wanted: Vec<_> = chosen
            .iter()
            .filter_map(|slice| Some((slice.commit.as_deref()?, slice.branch.as_str())))
            .collect();
        let here = self.place.obtain(&wanted).await?;
        let home = if chosen.iter().any(|slice| slice.issue.is_some()) {
            let remote = self.place.settings.remote_or_origin();
            self.place.forge.locate(&self.place.git, remote).await.ok()
        } else {
            None
        };
        let mut entries = Vec::new();
        for slice in chosen {
            let commit = slice.commit.as_deref().filter(|commit| here.contains(commit));
            let by_merge = self.place.settings.via == Via::Merge && slice.pull_request.is_none();
            let standing = match (&slice.state, commit) {
                (State::Reopened { reason }, _) => {
                    Standing::Reopened { kind: Cause::Failure, reason: reason.clone() }
                }
                (State::Rejected { reason }, _) if !self.named.contains(&slice.code) => {
                    Standing::held(slice, Cause::Failure, reason)
                }
                (State::Landed { commit: landed }, _) if commit.is_none() || !by_merge => {
                    Standing::Landed { branch: self.report.branch.clone(), commit: landed.clone() }
                }
                (_, Some(commit)) => {
                    entries.push(Entry {
                        code: slice.code.clone(),
                        commit: commit.to_owned(),
                        after: slice.depends_on.clone(),
                        builds_on: parents(slice).into_iter().filter_map(landing).collect(),
                        message: message(slice, home.as_ref()),
                        mark: format!(
                            "{}: {}",
                            if slice.is_run { RUN_TRAILER } else { EPIC_TRAILER },
                            slice.code
                        ),
                    });
                    continue;
                }
                (_, None) => self.missing(slice),
            };
            self.standings.insert(slice.code.clone(), standing);
        }
        let entries: Vec<Entry> =
            plan::order(&entries).into_iter().map(|at| entries[at].clone()).collect();
        self.chosen.retain(|code| self.standings.contains_key(code));
        self.chosen.extend(entries.iter().map(|entry| entry.code.clone()));
        Ok(entries)
    }

    /// A slice that was archived with no commit is taken from its branch, or else from its last
    /// checkpoint. With neither, it was merged long ago, and is left out.
    async fn infer_commits(&mut self) -> Result<()> {
        let is_bare = |slice: &Slice| slice.commit.is_none() && slice.waits();
        let bare: Vec<&mut Slice> =
            self.slices.values_mut().filter(|slice| is_bare(slice)).collect();
        if bare.is_empty() {
            return Ok(());
        }
        let branches = Refs::read(&self.place.git, &["refs/heads".to_owned()]).await?;
        let checkpoints: Vec<String> =
            bare.iter().filter_map(|slice| slice.checkpoint.clone()).collect();
        let here = refs::present(&self.place.git, checkpoints.iter().map(String::as_str)).await?;
        for slice in bare {
            let checkpoint =
                slice.checkpoint.clone().filter(|commit| here.contains(&commit.as_str()));
            slice.commit = branches.commit(&refs::head(&slice.branch)).or(checkpoint);
        }
        self.chosen.retain(|code| !is_bare(&self.slices[code]) || self.named.contains(code));
        Ok(())
    }

    fn missing(&self, slice: &Slice) -> Standing {
        let (remote, code) =
            (self.place.settings.remote_or_origin(), text::shell_word(&slice.code));
        let reason = match &slice.commit {
            Some(commit) => format!(
                "Neither this clone nor {remote} has its commit {commit:.12}. Land it from the clone that did the work, or have it done again."
            ),
            None => format!(
                "It was archived with no commit, and its branch {} is not here.",
                slice.branch
            ),
        };
        Standing::Held {
            kind: Cause::Obstacle,
            reason,
            command: format!("trycore hub epic reopen {code} --note 'Its commit was lost'"),
        }
    }

    /// A parent that keeps `entry` from landing, other than those in `beside`.
    pub(super) fn obstacle(&self, entry: &Entry, beside: &[Entry]) -> Option<Standing> {
        let is_met = |code: &&String| match (self.standings.get(*code), self.slices.get(*code)) {
            (Some(Standing::Landed { .. }), _) | (_, None) => true,
            (_, Some(parent)) => {
                matches!(parent.state, State::Landed { .. })
                    || (parent.waits() && parent.commit.is_none())
                    || beside.iter().any(|other| other.code == parent.code)
            }
        };
        let parent = entry.after.iter().find(|code| !is_met(code))?.clone();
        Some(Standing::of(
            &self.slices[&entry.code],
            Fate::Waits { parent },
            &self.report.branch,
            "",
        ))
    }
}

/// The landing commit's message. It closes the slice's own issue, and no other.
fn message(slice: &Slice, home: Option<&Address>) -> String {
    let (title, summary) = (text::line(&slice.title, 200), text::printable(&slice.summary));
    let said = words::inert(format!("{title} ({})\n\n{summary}", slice.code).trim_end());
    let closing = slice.issue.as_ref().map(|issue| issue.closing(home));
    text::join([said].into_iter().chain(closing), "\n\n")
}
