//! What is archived and has not landed: asking the merge queue, and parking what that holds.

use trycore_delivery::land::{Cause, Request};
use trycore_proto::backlog::{Entry, Status};

use super::blame::Trouble;
use super::parking::{Kind, Parking};
use super::shift::Shift;
use super::site::Site;

pub fn awaits_landing(entry: &Entry) -> bool {
    entry.status == Status::Archived && entry.commit_sha.is_some() && entry.landed.is_none()
}

impl Shift {
    /// None unless something waits that no `busy` worker is about to land.
    pub fn landing_due(&self, listing: &[Entry], busy: &[&String]) -> Option<Request> {
        let ledger = self.site.books.ledger();
        let is_ours = |code: &String| ledger.covers(code) && !busy.contains(&code);
        let all = Request { all: true, ..Request::default() };
        if self.site.has_our_hub() {
            return listing.iter().any(|it| awaits_landing(it) && is_ours(&it.code)).then_some(all);
        }
        // Any other hub knows of no landing, so only the queue can say what became of these.
        let codes: Vec<String> = (ledger.epics.iter())
            .filter(|(code, epic)| epic.is_archived && epic.landed.is_none() && is_ours(code))
            .map(|(code, _)| code.clone())
            .collect();
        (!codes.is_empty()).then_some(Request { codes, ..all })
    }

    pub async fn land(&self, request: Request) -> Result<(), Trouble> {
        let (Site { daemon, agent, env, books, .. }, is_ours) =
            (&self.site, self.site.has_our_hub());
        let landing = self.stop.run_until_cancelled(daemon.worktrees.land(agent, env, request));
        let Some(report) = landing.await.transpose()? else { return Ok(()) };
        for code in report.landed.iter().filter(|_| !is_ours) {
            self.say(format!("{code} has landed."));
            books.amend(|ledger| {
                let epic = ledger.epic(code);
                (epic.landed, epic.parked) = (Some(report.commit.clone()), None);
            })?;
        }
        let listing = self.survey().await.map_err(Trouble::passing)?.unwrap_or_default();
        for held in report.held.iter().chain(report.reopened.iter().filter(|_| !is_ours)) {
            let kind = match held.kind {
                Cause::Finding => Kind::Finding,
                Cause::Review => Kind::Review,
                Cause::Target | Cause::Parent => continue,
                Cause::Conflict | Cause::Failure | Cause::Obstacle => Kind::Failure,
            };
            let entry = listing.iter().find(|entry| entry.code == held.code);
            if entry.is_some_and(|entry| !awaits_landing(entry)) {
                continue;
            }
            // Only a finding is for the hub's inbox: the rest may pass by themselves.
            let unmarked = entry.filter(|entry| kind == Kind::Finding && entry.parked.is_none());
            let slice = unmarked.and_then(|entry| entry.slice_id.as_deref());
            let (reason, command) = (held.reason.clone(), held.command.clone());
            self.park(agent, &held.code, slice, Parking { kind, reason, command }).await?;
        }
        report.trouble.map(Trouble::new).map_or(Ok(()), Err)
    }
}
