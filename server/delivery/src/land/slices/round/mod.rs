//! One call of `land`: from the list of epics to the report.

mod branch;
mod gather;
mod record;
mod route;

use std::collections::HashMap;

use trycore_base::error::{Error, Result};
use trycore_base::text;
use trycore_proto::event::Event;

use super::choice::{self, Slice};
use super::ledger::Record;
use super::place::Place;
use super::report::{Report, Setback, Standing, land_command};
use super::{Hub, Lander, Request, custody};
use crate::land::Via;

pub(super) struct Round<'a> {
    lander: &'a Lander,
    place: &'a Place,
    hub: &'a dyn Hub,
    request: &'a Request,
    slices: HashMap<String, Slice>,
    /// The codes that this round decides, and those of them that were asked for by name.
    chosen: Vec<String>,
    named: Vec<String>,
    records: Vec<Record>,
    hub_keeps_landings: bool,
    standings: HashMap<String, Standing>,
    events: Vec<(String, Event)>,
    report: Report,
}

impl<'a> Round<'a> {
    pub async fn begin(
        lander: &'a Lander,
        place: &'a Place,
        hub: &'a dyn Hub,
        request: &'a Request,
    ) -> Result<Round<'a>> {
        let branch = place.target.branch.clone();
        let is_named = request.into.is_some()
            || place.settings.branch.is_some()
            || place.settings.via == Via::PullRequest;
        if request.protected.contains(&branch) && !is_named {
            return Err(Error::new(format!("{branch} is protected"))
                .hint("Name it with --into, or as [land] branch."));
        }
        let (epics, mut notes) = tokio::try_join!(hub.epics(), place.caveats())?;
        let (mut records, hub_keeps_landings) = (lander.ledger.read(&mut notes), epics.is_some());
        let mut slices: Vec<Slice> = match epics {
            Some(epics) => {
                let by_code: HashMap<_, _> =
                    records.iter().map(|record| (&record.code, record)).collect();
                epics
                    .into_iter()
                    .map(|epic| Slice::listed(by_code.get(&epic.code).copied(), epic))
                    .collect()
            }
            None => {
                for record in records.iter_mut().filter(|record| record.rejected.is_some()) {
                    if let Some(mended) =
                        place.git.tip(&record.branch).await?.filter(|tip| *tip != record.commit)
                    {
                        if !request.dry_run {
                            custody::pin(&place.git, &record.code, &mended).await?;
                        }
                        (record.commit, record.rejected, record.shared) = (mended, None, false);
                    }
                }
                records.iter().cloned().map(Slice::recorded).collect()
            }
        };
        let mut named = choice::spell(&slices, &request.codes)?;
        named.extend(request.runs.iter().map(|run| run.code.clone()));
        slices.extend(
            request
                .runs
                .iter()
                .map(|run| Slice { is_run: true, ..Slice::recorded(run.clone().into()) }),
        );
        let chosen = choice::choose(&slices, &named, request.all)
            .into_iter()
            .map(|at| slices[at].code.clone())
            .collect();
        Ok(Round {
            lander,
            place,
            hub,
            request,
            slices: slices.into_iter().map(|slice| (slice.code.clone(), slice)).collect(),
            chosen,
            named,
            records,
            hub_keeps_landings,
            standings: HashMap::new(),
            events: Vec::new(),
            report: Report { branch, notes, dry_run: request.dry_run, ..Report::default() },
        })
    }

    pub fn knows_issues(&self) -> bool {
        self.slices.values().any(|slice| slice.issue.is_some())
    }

    pub async fn run(mut self) -> Result<Report> {
        let entries = self.entries().await?;
        let entries = self.by_pull_request(entries).await?;
        let merged = if self.place.settings.via == Via::Merge {
            self.by_merge(entries).await
        } else {
            Ok(())
        };
        if !self.request.dry_run {
            self.record().await?;
            if let Err(error) = self.tidy().await {
                self.report.notes.push(format!("Not all was cleaned up or shared: {error}"));
            }
        }
        merged.map(|()| self.into_report())
    }

    fn into_report(mut self) -> Report {
        for code in &self.chosen {
            let (slice, code) = (&self.slices[code], code.clone());
            match self.standings.remove(&code) {
                Some(Standing::Landed { .. }) => self.report.landed.push(code),
                Some(Standing::Held { kind, reason, command }) => {
                    self.report.held.push(Setback { code, kind, reason, command })
                }
                Some(Standing::Reopened { kind, reason }) => {
                    let command = match slice.id {
                        Some(_) => format!("trycore ops claim --epic {}", text::shell_word(&code)),
                        None => land_command(&code),
                    };
                    self.report.reopened.push(Setback { code, kind, reason, command });
                }
                None => {}
            }
        }
        self.report
    }
}
