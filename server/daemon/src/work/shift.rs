//! One `work`, from its first claim to its digest: handing epics to free workers.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use trycore_base::error::{Error, Result};
use trycore_proto::backlog::{Entry, Wish};
use trycore_runs::run::report::headline;
use trycore_worker::agent::{Agent, ClaimError, Claimed};
use trycore_worker::link::{Fault, Refusal};
use trycore_worker::projection::Slice;

use super::blame::{Outlook, Suspicion, Trouble};
use super::pace::Pace;
use super::platform::{self, Awake};
use super::rules::{self, Move};
use super::site::Site;
use crate::api::{Bulletin, Digest, Forecast, WorkOrder, WorkState};

/// How often an idle worker asks again: the embedded hub, and one that others share.
const POLLS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(3));
/// How often what is held, such as a pull request, is looked at again.
const LAND_AGAIN: Duration = Duration::from_secs(30);

pub struct Shift {
    pub site: Site,
    pub order: WorkOrder,
    pub workers: Vec<Worker>,
    pub suspicion: Mutex<Suspicion>,
    pub bulletin: watch::Sender<Bulletin>,
    pub stop: CancellationToken,
}

#[derive(Clone)]
pub struct Worker {
    pub name: String,
    pub agent: Arc<Agent>,
}

enum Job {
    /// That of the worker at this place.
    Epic(usize),
    Landing,
}

#[derive(Default)]
struct Crew {
    jobs: JoinSet<(Job, Result<(), Trouble>)>,
    /// The epic of each busy worker.
    busy: HashMap<usize, String>,
    /// How often each epic has met trouble that may pass, since one last went well.
    setbacks: HashMap<String, u32>,
    is_landing: bool,
    /// When the merge queue was last asked; none if it is due.
    landed_at: Option<Instant>,
    pace: Pace,
    /// Some from the first epic that is taken until all workers are idle again.
    bout: Option<Option<Awake>>,
}

impl Worker {
    pub fn slice(&self) -> Option<Slice> {
        let record = self.agent.view.record();
        record.projection.active_slice.clone().filter(|_| record.lost.is_none())
    }
}

impl Shift {
    pub async fn open(
        site: Site,
        order: WorkOrder,
        forecast: &Forecast,
        stop: CancellationToken,
    ) -> Result<Arc<Shift>> {
        let mut workers = Vec::new();
        for number in 1..=order.agents {
            let agent = match site.has_our_hub() {
                true => site.daemon.worktrees.worker(number, &site.agent).await?,
                false => site.agent.clone(),
            };
            agent.follow(&site.caller);
            workers.push(Worker { name: format!("worker {number}"), agent });
        }
        site.books.amend(|ledger| ledger.open(&order, forecast.order.as_deref()))?;
        let (suspicion, bulletin) = Default::default();
        let shift = Shift { site, order, workers, suspicion, bulletin, stop };
        shift.workers.iter().for_each(|worker| shift.show_free(worker));
        shift.show_totals(false);
        Ok(Arc::new(shift))
    }

    pub async fn see_through(self: Arc<Self>) {
        let shift = self.clone();
        let work = async move { shift.conclude(shift.beside_issues(shift.drive()).await).await };
        let ended = tokio::spawn(work).await;
        let end = ended.map_err(Error::new).flatten().map_err(|error| error.to_string());
        self.bulletin.send_modify(|told| told.end = Some(end));
    }

    /// Returns the trouble that ended the work, if any did.
    async fn drive(self: &Arc<Self>) -> Option<Trouble> {
        let mut crew = Crew::default();
        let poll = if self.site.daemon.worktrees.setup.is_embedded() { POLLS.0 } else { POLLS.1 };
        self.give_back_strays().await;
        while !self.stop.is_cancelled() {
            if !crew.pace.is_paused(Timestamp::now()) {
                match self.stop.run_until_cancelled(self.hand_out(&mut crew)).await {
                    Some(Err(trouble)) => self.pause(&mut crew, trouble),
                    Some(Ok(())) if crew.jobs.is_empty() && !self.may_get_more() => return None,
                    Some(Ok(())) if crew.jobs.is_empty() => self.idle(&mut crew).await,
                    _ => {}
                }
            }
            if crew.jobs.is_empty() && crew.pace.is_hopeless() && !self.order.watch {
                return crew.pace.trouble;
            }
            self.show_totals(crew.pace.is_paused(Timestamp::now()));
            tokio::select! {
                Some(ended) = crew.jobs.join_next() => match ended {
                    Ok((job, outcome)) => self.dismiss(&mut crew, job, outcome),
                    Err(panic) => {
                        self.say(format!("A worker broke: {panic}"));
                        self.stop.cancel();
                    }
                },
                () = tokio::time::sleep(poll) => {}
                () = self.stop.cancelled() => {}
            }
        }
        while crew.jobs.join_next().await.is_some() {}
        None
    }

    fn may_claim(&self) -> bool {
        rules::next(&self.site.books.ledger(), None) == Move::Claim
    }

    fn may_get_more(&self) -> bool {
        self.order.watch && self.may_claim()
    }

    fn dismiss(&self, crew: &mut Crew, job: Job, outcome: Result<(), Trouble>) {
        match job {
            Job::Landing => crew.is_landing = false,
            Job::Epic(place) => {
                let code = crew.busy.remove(&place).unwrap_or_default();
                crew.landed_at = None;
                match &outcome {
                    Ok(()) => {
                        crew.setbacks.clear();
                        self.recover(crew);
                    }
                    Err(Trouble { outlook: Outlook::Passing, .. }) => {
                        *crew.setbacks.entry(code).or_default() += 1;
                    }
                    Err(_) => {}
                }
            }
        }
        if let Err(trouble) = outcome {
            self.pause(crew, trouble);
        }
    }

    fn pause(&self, crew: &mut Crew, trouble: Trouble) {
        let cause = trouble.cause.clone();
        crew.landed_at = None;
        if let Some(until) = crew.pace.strike(trouble, Timestamp::now()) {
            self.say(format!("Paused until {}Z: {}", until.strftime("%T"), headline(&cause)));
            self.site.books.ledger().trouble = Some(cause);
        }
    }

    fn recover(&self, crew: &mut Crew) {
        crew.pace.recover(Timestamp::now());
        self.site.books.ledger().trouble = crew.pace.trouble.as_ref().map(|it| it.cause.clone());
    }

    /// Work that watches never ends, so it sends its digest whenever it has done all that it can.
    async fn idle(&self, crew: &mut Crew) {
        self.recover(crew);
        if crew.bout.take().is_some()
            && let Ok(digest) = self.site.digest(Some(Vec::new())).await
        {
            self.say(format!("{} Watching for more.", digest.headline()));
            self.notify(&digest).await;
        }
    }

    /// Lands what waits, and gives each free worker an epic while the hub has any.
    async fn hand_out(self: &Arc<Self>, crew: &mut Crew) -> Result<(), Trouble> {
        let listing = self.survey().await.map_err(Trouble::passing)?;
        self.site.free_the_settled(listing.as_deref()).await?;
        let listing = listing.unwrap_or_default();
        if !crew.is_landing && crew.landed_at.is_none_or(|at| at.elapsed() > LAND_AGAIN) {
            crew.landed_at = Some(Instant::now());
            let busy = Vec::from_iter(crew.busy.values());
            if let Some(request) = self.landing_due(&listing, &busy) {
                let shift = self.clone();
                crew.is_landing = true;
                crew.jobs.spawn(async move { (Job::Landing, shift.land(request).await) });
            }
        }
        let mut may_claim = self.may_claim();
        for (place, worker) in self.workers.iter().enumerate() {
            let held = worker.slice().filter(|_| self.site.has_our_hub() || may_claim);
            if crew.busy.contains_key(&place) || (held.is_none() && !may_claim) {
                continue;
            }
            let is_ours_to_take = |epic: &&Entry| {
                self.site.books.ledger().covers(&epic.code)
                    && crew.busy.values().all(|code| *code != epic.code)
            };
            let first =
                rules::least_troubled(listing.iter().filter(is_ours_to_take), &crew.setbacks);
            let Some(slice) = self.claim(worker, first).await? else {
                may_claim = false;
                continue;
            };
            // After a sleep the hub may pass on a lease whose worker has yet to learn of that.
            if crew.busy.values().any(|code| *code == slice.epic_code) {
                continue;
            }
            let was_held = held.is_some_and(|held| held.slice_id == slice.slice_id);
            let Site { agent, env, .. } = &self.site;
            crew.bout.get_or_insert_with(|| platform::stay_awake(agent.layout().root(), env));
            crew.busy.insert(place, slice.epic_code.clone());
            let (shift, worker) = (self.clone(), worker.clone());
            let carry = async move { shift.carry(&worker, &slice, was_held).await };
            crew.jobs.spawn(async move { (Job::Epic(place), carry.await) });
        }
        Ok(())
    }

    /// The hub's epics, of which the ledger takes note.
    pub async fn survey(&self) -> Result<Option<Vec<Entry>>> {
        let listing = self.site.listing().await?;
        let landed = self.site.books.ledger().absorb(listing.as_deref().unwrap_or_default());
        landed.iter().for_each(|code| self.say(format!("{code} has landed.")));
        Ok(listing)
    }

    async fn claim(
        &self,
        worker: &Worker,
        first: Option<&Entry>,
    ) -> Result<Option<Slice>, Trouble> {
        let (parents_landed, only) = (self.site.has_our_hub(), self.order.codes.clone());
        let preferred_epic = first.map(|epic| epic.code.clone());
        let wish = Wish { parents_landed, only, preferred_epic, ..Wish::default() };
        let unclaimed = |why: String| Trouble::passing(format!("nothing was claimed: {why}"));
        let slice = match worker.agent.claim_for(&wish, &mut Vec::new()).await {
            Ok(Claimed::Slice(slice)) => *slice,
            Ok(Claimed::Other(_) | Claimed::Nothing) => return Ok(None),
            Err(ClaimError::Queued(setback)) => return Err(unclaimed(setback.cause().to_owned())),
            Err(ClaimError::Conflict(_, reason)) => return Err(unclaimed(reason)),
            Err(ClaimError::Fault(fault @ Fault::Refused(Refusal { status: 400..=422, .. }))) => {
                return Err(Trouble::new(format!("the hub refuses a claim: {fault}")));
            }
            Err(ClaimError::Fault(fault)) => return Err(unclaimed(fault.to_string())),
        };
        // A hub that parks nothing leaves an escalated slice with its holder.
        Ok((self.site.has_our_hub() || !self.is_still_parked(&slice)).then_some(slice))
    }

    /// Frees what an earlier shift's workers still hold, and this one would not take.
    async fn give_back_strays(&self) {
        for agent in self.site.daemon.worktrees.workers() {
            let is_ours = self.workers.iter().any(|worker| worker.agent.id == agent.id);
            let worker = Worker { name: agent.id.clone(), agent };
            let is_covered = |slice: &Slice| self.site.books.ledger().covers(&slice.epic_code);
            if worker.agent.load().await.is_ok()
                && worker.slice().is_some_and(|slice| !is_ours || !is_covered(&slice))
            {
                self.give_back(&worker).await;
            }
        }
    }

    async fn conclude(&self, trouble: Option<Trouble>) -> Result<Digest> {
        for worker in &self.workers {
            self.give_back(worker).await;
        }
        self.survey().await.ok();
        {
            let mut ledger = self.site.books.ledger();
            ledger.is_unfinished = self.stop.is_cancelled();
            ledger.trouble = trouble.map(|trouble| trouble.cause);
        }
        let digest = self.site.digest(None).await?;
        let did_all = digest.state == WorkState::Idle && digest.trouble.is_none();
        let left_over = (did_all || digest.exit_code() == 0).then(|| digest.waiting.clone());
        if let Err(error) = self.site.books.amend(|ledger| ledger.left_over = left_over) {
            self.say(error.to_string());
        }
        self.notify(&digest).await;
        Ok(digest)
    }
}
