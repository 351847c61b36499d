//! What follows the decisions: they are recorded, and what has landed is cleaned up.

use std::collections::HashSet;

use trycore_base::error::Result;
use trycore_base::text;
use trycore_proto::event::{Event, MAX_REASON_CHARS, MAX_TEXT_CHARS};

use super::Round;
use crate::land::slices::choice::State;
use crate::land::slices::ledger::Record;
use crate::land::slices::report::Standing;

impl Round<'_> {
    /// Tells the hub, or else the ledger. If that is cut short, the next round finds it all in git.
    pub(super) async fn record(&mut self) -> Result<()> {
        for code in &self.chosen {
            let (Some(slice), Some(standing)) =
                (self.slices.get_mut(code), self.standings.get(code))
            else {
                continue;
            };
            if !slice.waits() {
                continue;
            }
            let delivered = slice.commit.clone();
            let event = match standing.clone() {
                Standing::Landed { branch, commit } => {
                    slice.state = State::Landed { commit: commit.clone() };
                    Some(Event::SliceLanded { branch, commit_sha: commit, delivered })
                }
                Standing::Reopened { reason, .. } => {
                    let reason = shorten(&reason);
                    slice.state = State::Rejected { reason: reason.clone() };
                    Some(Event::SliceReopened { reason, delivered })
                }
                Standing::Held { .. } => None,
            };
            self.events.extend(slice.id.clone().zip(event));
        }
        if self.hub_keeps_landings {
            return self.hub.tell(std::mem::take(&mut self.events)).await;
        }
        let decided: HashSet<&String> = self.chosen.iter().collect();
        for record in self.records.iter_mut().filter(|record| decided.contains(&record.code)) {
            let slice = &self.slices[&record.code];
            match &slice.state {
                State::Landed { commit } => {
                    (record.landed, record.rejected) = (Some(commit.clone()), None)
                }
                State::Rejected { reason } => record.rejected = Some(reason.clone()),
                _ => {}
            }
            record.pull_request.clone_from(&slice.pull_request);
            self.lander.ledger.update(record)?;
        }
        Ok(())
    }

    /// Cleans up after what has landed, here or in another clone, and shares what has not.
    pub(super) async fn tidy(&mut self) -> Result<()> {
        let ledger = &self.lander.ledger;
        let has_landed = |record: &Record| {
            self.slices.get(&record.code).is_some_and(|slice| {
                matches!(slice.state, State::Landed { .. })
                    && slice.commit.as_ref() == Some(&record.commit)
            })
        };
        let (landed, others): (Vec<_>, Vec<_>) = self
            .records
            .iter_mut()
            .filter(|record| !record.released)
            .partition(|record| has_landed(record));
        let landed = self.place.spent(landed).await?;
        self.place.release(&landed.iter().map(|record| &**record).collect::<Vec<_>>()).await?;
        for record in landed {
            record.released = true;
            if self.hub_keeps_landings { ledger.forget(record)? } else { ledger.update(record)? }
        }
        for record in others {
            self.place.share(ledger, record).await?;
        }
        Ok(())
    }
}

/// Fits a reason to the hub's limit. Its first line says what to do, and its end what failed.
fn shorten(reason: &str) -> String {
    let (first, rest) = reason.split_once('\n').unwrap_or((reason, ""));
    let first = text::cut(first, MAX_TEXT_CHARS);
    let excess =
        (first.chars().count() + 1 + rest.chars().count()).saturating_sub(MAX_REASON_CHARS);
    format!("{first}\n{}", rest.chars().skip(excess).collect::<String>()).trim_end().to_owned()
}
