//! What would waste a night, found before the first paid turn.

use trycore_base::error::{Error, Result};
use trycore_delivery::settings::{CONFIG_FILE, TEST};
use trycore_delivery::{Request, Settings, land};
use trycore_runs::run::StageName;
use trycore_worker::settings::Mode;

use super::digest;
use super::site::{Site, find};
use crate::api::{Flow, Forecast, WorkOrder};

impl Site {
    /// What `order` would do. It runs no check, and corrects the order's codes and its number of
    /// workers.
    pub async fn forecast(&self, order: &mut WorkOrder) -> Result<Forecast> {
        if self.agent.settings().mode != Mode::Runtime {
            return Err(Error::new("a backlog is worked only in runtime mode")
                .hint("See `trycore ops mode`."));
        }
        let config = self.config()?;
        let review = config.reviews()?;
        let settings = self.committed_settings().await?;
        let roster = self.engine.roster(&self.env).await?;
        let agent = roster.first_builder(order.team.as_deref(), &self.env)?;
        let check_reader = |job: &str, named: Option<String>| {
            let checked = roster.check_reader(named.as_deref(), order.team.as_deref(), &self.env);
            checked.map_err(|why| Error::new(format!("no agent can {job}: {why}")))
        };
        if order.flow == Flow::Full {
            check_reader("write the stages", None)?;
        }
        if review {
            check_reader("review", config.stage(StageName::Build).signer)?;
        }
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

    /// Has the landing branch take in what waits and what the person has committed, and checks it.
    pub async fn check_base(&self) -> Result<()> {
        let all = land::Request { all: true, ..land::Request::default() };
        if let Some(trouble) =
            self.daemon.worktrees.land(&self.agent, &self.env, all).await?.trouble
        {
            return Err(Error::new(trouble));
        }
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

    /// The default branch's, unless they declare no check or are not those on disk.
    async fn committed_settings(&self) -> Result<Settings> {
        let repository = self.repository()?;
        let committed = match repository.branches(&self.env).await?.default {
            Some(default) => repository.settings(&self.env, &default.tip).await?,
            None => self.ground().await?.1,
        };
        let on_disk = repository.settings_on_disk()?;
        if committed.commands != on_disk.commands || committed.verify != on_disk.verify {
            return Err(Error::new(format!(
                "{CONFIG_FILE} has changes to its checks that are not committed on the default \
                 branch, so they would not count"
            ))
            .hint("Commit or undo them."));
        }
        if committed.checks().is_empty() {
            return Err(Error::new("no check is declared, so nothing could be proved")
                .hint(format!("Declare `{TEST}` under [commands] in {CONFIG_FILE}.")));
        }
        Ok(committed)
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
