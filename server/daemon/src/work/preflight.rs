//! What would waste a night, found before the first paid turn.

use trycore_base::error::{Error, Result};
use trycore_delivery::settings::{CONFIG_FILE, TEST};
use trycore_delivery::{Request, Settings};
use trycore_worker::settings::Mode;

use super::digest;
use super::site::{Site, find};
use crate::api::{Forecast, WorkOrder};

impl Site {
    /// What `order` would do. It runs no check, and corrects the order's codes and its number of
    /// workers.
    pub async fn forecast(&self, order: &mut WorkOrder) -> Result<Forecast> {
        if self.agent.settings().mode != Mode::Runtime {
            return Err(Error::new("a backlog is worked only in runtime mode")
                .hint("See `trycore ops mode`."));
        }
        let review = self.config()?.reviews()?;
        let (_, settings) = self.ground().await?;
        self.check_settings(&settings).await?;
        let roster = self.engine.roster(&self.env).await?;
        let agent = roster.first_builder(order.team.as_deref(), &self.env)?;
        let listing = self.listing().await?;
        match &listing {
            Some(listing) => {
                for code in &mut order.codes {
                    *code = find(code, listing)?.code.clone();
                }
            }
            None if order.codes.is_empty() => {
                self.check_hands_are_free()?;
                order.agents = 1;
            }
            None => return Err(Error::new("this hub chooses the epics, so name none")),
        }
        let pending = listing.map(|listing| digest::pending(&order.codes, &listing));
        let mut ledger = self.books.ledger().clone();
        ledger.open(order, pending.as_deref());
        Ok(Forecast {
            branch: self.repository()?.branches(&self.env).await?.landing_name,
            agent,
            workers: order.agents,
            checks: settings.checks().iter().map(|(_, argv)| argv.to_string()).collect(),
            review,
            budget_usd: ledger.budget_usd,
            epic_budget_usd: ledger.epic_budget_usd,
            spent_usd: ledger.spent_usd(),
            order: pending,
        })
    }

    pub async fn check_base(&self) -> Result<()> {
        let (base, settings) = self.ground().await?;
        let request = Request { review: false, ..Request::new(&base, &base, &settings, &self.env) };
        match self.daemon.worktrees.verifier()?.verify(&request).await?.failure() {
            None => Ok(()),
            Some(check) => Err(Error::new(format!(
                "nothing is built on {base:.10}, where {}\nCommit a fix, and run this again.",
                check.report()
            ))),
        }
    }

    async fn check_settings(&self, judging: &Settings) -> Result<()> {
        let repository = self.repository()?;
        if let Some(default) = repository.branches(&self.env).await?.default {
            let committed = repository.settings(&self.env, &default.tip).await?;
            let on_disk = repository.settings_on_disk()?;
            if committed.commands != on_disk.commands || committed.verify != on_disk.verify {
                return Err(Error::new(format!(
                    "{CONFIG_FILE} has changes to its checks that are not committed on {}, so they \
                     would not count",
                    default.name
                ))
                .hint("Commit or undo them."));
            }
        }
        if judging.checks().is_empty() {
            return Err(Error::new("no check is declared, so nothing could be proved")
                .hint(format!("Declare `{TEST}` under [commands] in {CONFIG_FILE}.")));
        }
        Ok(())
    }

    /// At a hub that knows no workers, this worktree's agent is the one, and has one lease.
    fn check_hands_are_free(&self) -> Result<()> {
        let (record, ledger) = (self.agent.view.record(), self.books.ledger());
        match record.projection.active_slice.as_ref().filter(|_| record.lost.is_none()) {
            Some(held) if !ledger.is_unfinished && !ledger.epics.contains_key(&held.epic_code) => {
                let code = &held.epic_code;
                Err(Error::new(format!(
                    "this worktree holds {code}, and its hub allows it one epic"
                ))
                .hint("Finish that first, or work from another worktree."))
            }
            _ => Ok(()),
        }
    }
}
