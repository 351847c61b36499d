//! One worker with one epic, from the claim until it has landed, is parked or is given back.

use trycore_base::error::Result;
use trycore_base::text;
use trycore_proto::event::{Event, MAX_REASON_CHARS, MAX_SUMMARY_CHARS, MAX_TEXT_CHARS, Verdict};
use trycore_runs::Act;
use trycore_runs::run::budget::Usd;
use trycore_runs::run::event::ENGINE;
use trycore_runs::run::gate::Authority;
use trycore_runs::run::launch::{Ending, Exit, Launch, Mode};
use trycore_runs::run::report::headline;
use trycore_runs::run::{Run, StageName};
use trycore_worker::agent::Agent;
use trycore_worker::ops;
use trycore_worker::projection::Slice;

use super::blame::{Blame, Failure, Suspicion, Trouble};
use super::books::Allowance;
use super::parking::{Parking, both_ends};
use super::rules::{self, ATTEMPTS, Held, Move};
use super::shift::{Shift, Worker};
use super::site::{Site, send};
use crate::runs::caller;

/// The exit codes with which `ops done` says that the hub is away, and refuses the work itself.
const OFFLINE: u8 = 5;
const REFUSED: u8 = 6;

impl Shift {
    pub async fn carry(
        &self,
        worker: &Worker,
        slice: &Slice,
        was_held: bool,
    ) -> Result<(), Trouble> {
        let _lease = worker.agent.hold_lease();
        self.say(format!("{} takes {}", worker.name, slice.name()));
        self.show_doing(worker, &slice.epic_code, None, "starting");
        let outcome = self.make_moves(worker, slice, was_held).await;
        self.give_back(worker).await;
        self.show_free(worker);
        outcome
    }

    async fn make_moves(
        &self,
        worker: &Worker,
        slice: &Slice,
        was_held: bool,
    ) -> Result<(), Trouble> {
        let (code, books) = (slice.epic_code.as_str(), &self.site.books);
        self.take_up(slice, was_held).await?;
        let mut ending = None;
        while !self.stop.is_cancelled() {
            if worker.slice().is_none() {
                self.say(format!(
                    "{} has lost its lease on {code}. The work is kept.",
                    worker.name
                ));
                break;
            }
            let epic = books.ledger().epic(code).clone();
            let run = self.site.current_run(&epic).await?;
            if let Some(run) = &run {
                let has_just_ended = ending.is_some();
                self.account(code, run, ending.take())?;
                if has_just_ended {
                    self.tell_failed_check(worker, slice, run).await?;
                }
            }
            let epic = books.ledger().epic(code).clone();
            let held = Held { code, epic: &epic, run: run.as_deref() };
            let next = rules::next(&books.ledger(), Some(held));
            match (next, run) {
                (Move::Begin, _) => self.begin(worker, slice, &epic).await?,
                (Move::Raise(usd), Some(run)) => {
                    let usd = Usd::try_from(usd).ok();
                    let raise = Act::Raise { stage: None, turn: false, usd, tokens: None };
                    self.decide(&run, raise, ENGINE).await?;
                }
                (Move::Launch, Some(run)) => ending = self.execute(worker, code, run.id()).await?,
                (Move::Object(note), Some(run)) => {
                    self.decide(&run, Act::Reject { stage: None, note, domain: None }, ENGINE)
                        .await?;
                }
                (Move::Deliver, Some(run)) => return self.deliver(worker, slice, &run).await,
                (Move::Park(parking), _) => {
                    let parked = self.park(&worker.agent, code, Some(&slice.slice_id), parking);
                    return Ok(parked.await?);
                }
                _ => break,
            }
        }
        Ok(())
    }

    pub async fn decide(&self, run: &Run, act: Act, by: &str) -> Result<()> {
        Ok(self.site.engine.act(run.id(), act, by, &self.site.env).await.map(drop)?)
    }

    /// Counts a failed attempt against the epic, unless the cause lies outside it. `ending` is
    /// that of the launch that this worker has just seen through.
    fn account(&self, code: &str, run: &Run, ending: Option<Ending>) -> Result<(), Trouble> {
        let books = &self.site.books;
        if ending.as_ref().is_some_and(|ending| ending.exit == Exit::Interrupted) {
            let reason = format!("A person stopped run {}.", run.id());
            books.ledger().epic(code).parked = Some(Parking::failure(code, reason));
        }
        let Some(Failure { attempt, reason, blame }) = Failure::of(run, ending.as_ref()) else {
            return Ok(());
        };
        let is_excused = |it: &Trouble| self.suspicion.lock().excuses(code, it);
        match blame {
            // An older failure of these kinds was weighed when it happened.
            Blame::Outside(_) | Blame::Suspect(_) if ending.is_none() => return Ok(()),
            Blame::Outside(trouble) => return Err(trouble),
            Blame::Suspect(trouble) if is_excused(&trouble) => return Err(trouble),
            Blame::Suspect(_) | Blame::Epic => {}
        }
        Ok(self.count_failure(code, attempt, reason)?)
    }

    /// So that the board shows what was measured. A pass is told when the work is delivered.
    async fn tell_failed_check(&self, worker: &Worker, slice: &Slice, run: &Run) -> Result<()> {
        let failed = run.tasks.iter().find_map(|task| Some((task, task.failed_check.as_ref()?)));
        let Some((task, check)) = failed.filter(|_| self.site.has_our_hub()) else { return Ok(()) };
        let (repository, env) = (self.site.repository()?, &self.site.env);
        let Some(tip) = repository.git(env).tip(&run.branch_of(task)).await? else { return Ok(()) };
        let tree = repository.tree(env, &tip).await?;
        let summary = text::line(&headline(&check.to_string()), MAX_TEXT_CHARS);
        let event = Event::TreeVerified { tree, passed: false, summary, findings: Vec::new() };
        send(&worker.agent, &slice.slice_id, &event).await
    }

    pub fn count_failure(&self, code: &str, attempt: String, reason: String) -> Result<()> {
        let why = headline(&reason);
        let count = self.site.books.amend(|ledger| {
            let epic = ledger.epic(code);
            epic.fail(attempt, reason).then_some(epic.failures.len())
        })?;
        if let Some(count) = count {
            self.say(format!("{code} failed attempt {count} of {ATTEMPTS}: {why}"));
        }
        Ok(())
    }

    /// Executes the run as far as it goes, and keeps the worker's line up with it. Returns how that
    /// ended, unless the money ran out.
    async fn execute(&self, worker: &Worker, code: &str, id: &str) -> Result<Option<Ending>> {
        let Site { engine, books, env, .. } = &self.site;
        let allowance = Allowance::new(books, code, self.order.agents);
        let launch = Launch { parallel: 1, detached: true, ..Launch::new(Mode::Auto) };
        let mut after = engine.launch_on(Some(allowance.clone()), id, launch, env).await?;
        let followed = async {
            loop {
                let progress = engine.follow(id, after).await?;
                after = progress.entries.last().map_or(after, |entry| entry.seq);
                if !progress.executing {
                    return Result::<()>::Ok(());
                }
                if let Some(activity) = progress.activities.into_iter().next() {
                    self.show(worker, Some(code), Some(id), activity);
                }
            }
        };
        let followed = self.stop.run_until_cancelled(followed).await;
        engine.stop(id).await;
        let run = engine.run(id).await?;
        books.ledger().epic(code).note(&run);
        followed.transpose()?;
        Ok(run.last_ending.clone().filter(|_| !allowance.has_run_out()))
    }

    /// Does what `ops done` does. What the merge queue makes of it is read from the hub.
    async fn deliver(&self, worker: &Worker, slice: &Slice, run: &Run) -> Result<(), Trouble> {
        let (code, env, branch) = (slice.epic_code.as_str(), &self.site.env, &run.charter.branch);
        *self.suspicion.lock() = Suspicion::default();
        self.show_doing(worker, code, Some(run.id()), "verifying and landing");
        for verdict in approved_gates(slice, run) {
            send(&worker.agent, &slice.slice_id, &verdict).await?;
        }
        let tip = self.site.repository()?.git(env).tip(branch).await?;
        let summaries = run.tasks.iter().filter_map(|task| task.delivery()).map(|it| &it.summary);
        let work = ops::Work {
            branch: branch.clone(),
            commit: tip.or_else(|| run.head.clone()).unwrap_or_default(),
            summary: text::cut(&text::join(summaries, " "), MAX_SUMMARY_CHARS),
            own_branch: true,
        };
        let root = worker.agent.layout().root();
        let finish = ops::finish(&self.site.daemon.worktrees, caller(root, root, env), env, work);
        let Some(reply) = self.stop.run_until_cancelled(finish).await else { return Ok(()) };
        let said = (reply.stdout + &reply.stderr.replace("trycore: ", "")).trim_end().to_owned();
        match reply.code {
            0 => Ok(self.site.books.amend(|ledger| ledger.epic(code).is_archived = true)?),
            _ if worker.slice().is_none() => Ok(()),
            OFFLINE => Err(Trouble::passing(said)),
            REFUSED => {
                let parking =
                    Parking::failure(code, format!("It is built on {branch}, but {said}"));
                Ok(self.park(&worker.agent, code, Some(&slice.slice_id), parking).await?)
            }
            _ => Err(Trouble::new(said)),
        }
    }

    /// Sets the epic aside, and with its `slice` tells the hub so.
    pub async fn park(
        &self,
        agent: &Agent,
        code: &str,
        slice: Option<&str>,
        parking: Parking,
    ) -> Result<()> {
        let before = self.site.books.amend(|it| it.epic(code).parked.replace(parking.clone()))?;
        if before.as_ref() != Some(&parking) {
            let (kind, why) = (parking.kind, text::line(&parking.reason, 160));
            self.say(format!("{code} is parked ({kind}): {why}"));
        }
        let Some(slice) = slice else { return Ok(()) };
        let Parking { kind, reason, command } = parking;
        let (kind, reason) = (kind.to_string(), text::printable(&reason));
        let event = match self.site.has_our_hub() {
            true => {
                Event::SliceParked { kind, reason: both_ends(&reason, MAX_REASON_CHARS), command }
            }
            false => Event::SliceEscalated { cause: both_ends(&reason, MAX_TEXT_CHARS) },
        };
        send(agent, slice, &event).await
    }

    /// Ends the worker's lease, if it has one. A slice whose parking the hub has not heard of stays
    /// held, since its next claim would pass for a person's release.
    pub async fn give_back(&self, worker: &Worker) {
        let Some(slice) = worker.slice().filter(|slice| !self.is_still_parked(slice)) else {
            return;
        };
        let note = "The work stopped. What was done is kept in the clone that did it.".to_owned();
        let given_back = Event::SliceGivenBack { note };
        if let Err(error) = send(&worker.agent, &slice.slice_id, &given_back).await {
            tracing::warn!("{}: {error}", worker.name);
        }
    }
}

/// A pass for each gate that the epic asks for, if a person has approved the build.
fn approved_gates(slice: &Slice, run: &Run) -> Vec<Event> {
    let signature = run.stage(StageName::Build).and_then(|build| build.signature.as_ref());
    let Some(signature) = signature.filter(|it| it.authority == Authority::Person) else {
        return Vec::new();
    };
    let note = signature.note.as_deref().unwrap_or_default();
    let evidence = format!("{} approved run {}. {note}", signature.by, run.id());
    let evidence = text::cut(text::printable(&evidence).trim_end(), MAX_TEXT_CHARS);
    let pass = |gate| Event::GateVerdict {
        gate,
        verdict: Verdict::Pass,
        evidence: evidence.clone(),
        cause: None,
        details_ref: None,
    };
    ops::asked_gates(slice).map(pass).collect()
}
