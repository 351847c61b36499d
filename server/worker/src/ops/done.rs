//! `done`: the short way through a slice, from its commit to the landing branch.

use std::fmt::Display;

use strum::VariantArray;
use trycore_base::text;
use trycore_delivery::Receipt;
use trycore_delivery::land::{Report, Request};
use trycore_delivery::settings::TEST;
use trycore_delivery::snapshot::Snapshot;
use trycore_proto::event::{Event, MAX_SUMMARY_CHARS, Verdict};
use trycore_proto::slice::{Gate, Phase};

use super::acts::steps;
use super::verify::{Case, evidence};
use super::{Code, Done, Invocation, Stop, fit};
use crate::agent::Fate;
use crate::outbox::Row;
use crate::projection::Slice;
use crate::proof::Dossier;
use crate::settings::Mode;
use crate::worktrees::Work;

/// What `init` and the agent CLIs write. Left uncommitted, it is nobody's unfinished work.
pub(super) fn is_a_tools(path: &str) -> bool {
    [".claude/", ".trycore/"].iter().any(|own| path.starts_with(own))
}

impl Invocation {
    pub(super) async fn done(&mut self, summary: String) -> Done {
        let slice = self.slice_to_finish().await?;
        let (case, snapshot) = self.case_of_worktree().await?;
        let work = self.committed(snapshot, summary)?;
        self.deliver(&slice, &case, work).await
    }

    /// As `done`, for work that is not checked out here.
    pub(super) async fn done_elsewhere(&mut self, work: Work) -> Done {
        let slice = self.slice_to_finish().await?;
        let case = self.case_of_commit(&work.commit).await?;
        self.deliver(&slice, &case, work).await
    }

    /// The slice, unless it waits for a judgement that no check can give.
    async fn slice_to_finish(&mut self) -> Result<Slice, Stop> {
        self.prepare_for_hub().await?;
        if self.mode() != Mode::Runtime {
            return Err(Code::WrongMode.because(
                "in dual mode build-state.json closes a slice. `trycore ops verify` measures it.",
            ));
        }
        self.try_refresh().await;
        let slice = self.slice()?;
        if let Some(gate) = asked_gates(&slice).next() {
            return Err(Code::Refused.because(format!(
                "the epic asks for the gate {gate}, which is open. Check it, run `trycore ops gate \
                 {gate} pass --evidence \"…\"`, and then this again."
            )));
        }
        if !slice.wiring_failing.is_empty() {
            return Err(Code::Refused.because(format!(
                "these wiring items are not passing: {}. See each work, run `trycore ops wiring \
                 update ID passing --evidence \"…\"`, and then this again.",
                text::some_of(&slice.wiring_failing)
            )));
        }
        Ok(slice)
    }

    fn committed(&mut self, snapshot: Snapshot, summary: String) -> Result<Work, Stop> {
        let Snapshot { head, branch, uncommitted, left_out, .. } = snapshot;
        if !left_out.is_empty() {
            return Err(Code::Refused.because(text::join(left_out, "\n")));
        }
        let (tools, work): (Vec<_>, Vec<_>) = uncommitted.iter().partition(|path| is_a_tools(path));
        if !work.is_empty() {
            let paths = text::some_of(&work);
            return Err(Code::Refused.because(format!(
                "the work is not all committed: {paths}. Commit or remove that, and run this again."
            )));
        }
        self.warn_undelivered(&tools);
        let detached =
            || Code::Refused.because("HEAD is on no branch. Run `git switch -c BRANCH` first.");
        let (branch, commit) = branch.zip(head).ok_or_else(detached)?;
        Ok(Work { branch, commit, summary, own_branch: false })
    }

    pub(super) fn warn_undelivered(&mut self, paths: &[impl Display]) {
        if !paths.is_empty() {
            self.notes
                .push(format!("not committed, and so not delivered: {}", text::some_of(paths)));
        }
    }

    async fn deliver(&mut self, slice: &Slice, case: &Case, work: Work) -> Done {
        let not_done = format!("{} is not done", slice.epic_code);
        let checkout = self.checkout(slice);
        // A person may have merged the slice's own branch already.
        let has_moved =
            work.branch == checkout.work_branch && !self.starting_points().contains(&work.commit);
        if work.commit == case.base && !has_moved {
            let switch =
                checkout.switch().map(|command| format!(" Its branch is a `{command}` away."));
            return Err(Code::Refused.because(format!(
                "{not_done}: {} has no commit of its own.{} An epic that needs no change is closed by `trycore ops archive`.",
                work.branch,
                switch.unwrap_or_default()
            )));
        }
        let receipt = self.passing_receipt(case, &work.commit, &not_done).await?;

        // The checks take time, in which the lease may have gone or another call have finished.
        let slice =
            &self.slice().ok().filter(|now| now.slice_id == slice.slice_id).ok_or_else(|| {
                Code::NoSlice.because(format!(
                    "{} is no longer this worktree's slice. See `trycore ops status`.",
                    slice.epic_code
                ))
            })?;
        let has_checklist = Dossier::load(self.agent.layout(), slice).has_checklist;
        self.hand_in(slice, measured_events(slice, &receipt, &work, has_checklist)).await?;
        self.close(&self.slice()?, Some(&work)).await?;
        self.land(&slice.epic_code, Some(receipt)).await
    }

    /// Goes on with a `done` whose archive an earlier daemon stored.
    pub(super) async fn resume_done(&self) -> Option<Done> {
        Some(self.land(&Dossier::last_epic(self.agent.layout())?, None).await)
    }

    async fn land(&self, code: &str, receipt: Option<Receipt>) -> Done {
        let landing =
            self.worktrees.land(&self.agent, &self.environment(), Request::all_and(code)).await;
        let fate = match &landing {
            Ok(report) => report.about(code),
            Err(refusal) => format!("It has not landed: {refusal}"),
        };
        let measured = receipt.as_ref().map(|receipt| format!("{receipt}\n")).unwrap_or_default();
        let is_reopened = |report: &Report| report.reopened.iter().any(|it| it.code == code);
        let next = match landing.as_ref().is_ok_and(is_reopened) {
            true => "",
            false => "`trycore ops claim` takes the next slice.",
        };
        let text = format!("{measured}{code} is archived.\n{fate}\n{next}");
        let landed =
            landing.as_ref().is_ok_and(|report| report.landed.iter().any(|landed| landed == code));
        let json = serde_json::json!({
            "epic": code, "receipt": receipt, "landed": landed, "fate": fate, "landing": landing.ok(),
        });
        Ok(self.report(&json, text))
    }

    /// Archives the slice, with the `work` that is to be landed.
    pub(super) async fn close(&mut self, slice: &Slice, work: Option<&Work>) -> Result<(), Stop> {
        let open = slice.open_gates().join(", ");
        if !open.is_empty() {
            self.notes.push(format!("these gates stay open on the board: {open}"));
        }
        if let Some(work) = work {
            let env = self.environment();
            match self.worktrees.keep_for_landing(&env, slice, work.clone()).await {
                Ok(notes) => self.notes.extend(notes),
                Err(error) => {
                    self.notes.push(format!("keep its branch until it has landed: {error}"))
                }
            }
        }
        let mut events = steps(slice.phase(), Phase::Pr);
        events.extend(work.map(|work| Event::SliceDelivered {
            branch: work.branch.clone(),
            commit_sha: work.commit.clone(),
        }));
        events.push(Event::SliceArchived {});
        self.queue(events, Some(slice)).await
    }

    /// Sends `events`, and stops at one that the hub refuses. A hub that is away gets them later.
    async fn hand_in(&mut self, slice: &Slice, events: Vec<Event>) -> Result<(), Stop> {
        let mut is_away = false;
        for event in events {
            let row = Row::new(&event, Some(&slice.slice_id), self.agent.owner(), self.agent.now());
            if is_away || matches!(event, Event::PhaseAdvanced { .. }) {
                self.agent.enqueue(vec![row]).await?;
                continue;
            }
            let id = row.id().to_owned();
            self.agent.enqueue_awaited(row).await?;
            match self.fate_of(id, super::recording::DELIVERY_PATIENCE).await {
                Fate::Delivered => {}
                Fate::Rejected(reason) => {
                    return Err(Code::Refused.because(format!(
                        "{} is not archived. The hub refused: {reason}. It is listed in `trycore outbox list`.",
                        slice.epic_code
                    )));
                }
                Fate::Queued(setback) => {
                    is_away = true;
                    self.notes.push(format!(
                        "stored, and sent once the hub answers: {}",
                        setback.cause()
                    ));
                }
            }
        }
        Ok(())
    }
}

/// The open gates that only a judgement can pass.
pub fn asked_gates(slice: &Slice) -> impl Iterator<Item = Gate> {
    Gate::VARIANTS.iter().copied().filter(|gate| gate.is_optional() && slice.is_open(*gate))
}

/// All that a passing receipt lets us say, up to the submit.
fn measured_events(
    slice: &Slice,
    receipt: &Receipt,
    work: &Work,
    has_checklist: bool,
) -> Vec<Event> {
    let pass = |gate, evidence: String| Event::GateVerdict {
        gate,
        verdict: Verdict::Pass,
        evidence,
        cause: None,
        details_ref: None,
    };
    let mut events = steps(slice.phase(), Phase::Dod);
    if receipt.checks.iter().any(|check| check.name == TEST) {
        events.push(pass(Gate::Tdd, evidence(receipt, "")));
    }
    if !slice.has_passed(Gate::WiringVerified) {
        let why = match has_checklist {
            true => "Every item of the wiring checklist is passing.",
            false => {
                "No checklist: this agent seeded no wiring checklist, and the hub lists no failing item."
            }
        };
        events.push(pass(Gate::WiringVerified, why.to_owned()));
    }
    events.push(pass(Gate::Dod, evidence(receipt, &work.summary)));
    events.push(Event::CheckpointRecorded {
        branch: work.branch.clone(),
        commit_sha: work.commit.clone(),
        summary: fit(Some(work.summary.clone()), MAX_SUMMARY_CHARS),
    });
    events.push(Event::SliceSubmitted {});
    events
}
