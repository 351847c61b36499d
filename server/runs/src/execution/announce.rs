//! Telling the notifier and the hub. A notice is recorded after it is sent, so a crash may repeat
//! one but never loses one.

use super::Execution;
use crate::error::Result;
use crate::notice::{Kind, Notice};
use crate::ports::Finished;
use crate::run::event::Event;
use crate::run::step::{Step, Waiting};
use crate::run::{Policy, Run, StageName, StageState, Status};
use crate::text;

impl Execution {
    /// Tells the first thing that is due, and returns whether there was one.
    pub(super) async fn announce(&self, run: &Run, step: &Step) -> Result<bool> {
        if !run.unreported.is_empty() {
            self.site.tell_hub(&self.store, run).await?;
            return Ok(true);
        }
        let Some((notice, told)) = due(run, step) else { return Ok(false) };
        self.notify(run, notice).await;
        self.record(told).await?;
        Ok(true)
    }

    /// Hands in the slice of a run that has delivered all of it, unless that has been done.
    pub(super) async fn close_slice(&self) -> Result<()> {
        let (run, queue, root) = (self.run().await?, &self.site.queue, &self.charter.root);
        let is_whole = run.tasks.iter().all(|task| task.is_delivered() || !run.is_required(task));
        let is_due =
            run.is_staged() && !run.is_managed() && run.status() == Status::Completed && is_whole;
        let is_archived = run.closing.as_ref().is_some_and(|closing| closing.archived);
        let Some(slice) = run.charter.slice.as_ref().filter(|_| is_due && !is_archived) else {
            return Ok(());
        };
        if !queue.holds(root, &slice.id).await? {
            return Ok(());
        }
        self.site.tell_hub(&self.store, &run).await?;
        let _shown = self.show(&slice.epic, None, "verifying and landing");
        let summaries = run.tasks.iter().filter_map(|task| task.delivery()).map(|it| &it.summary);
        let work = Finished {
            branch: self.charter.branch.clone(),
            commit: self.tip().await?,
            summary: format!("Run {}. {}", run.id(), text::join(summaries, " ")),
        };
        let closing = queue.close(root, work, &self.crew.env).await?;
        self.record(Event::SliceClosed(closing)).await.map(drop)
    }

    /// Whatever the notifier does, the run goes on.
    pub(super) async fn notify(&self, run: &Run, notice: Notice) {
        // Of a backlog's run, only a question cannot wait for the digest.
        if run.is_managed() && notice.kind != Kind::QuestionRaised {
            return;
        }
        let Some(notifier) = run.config.notifier().ok().flatten().filter(|n| n.wants(notice.kind))
        else {
            return;
        };
        let _turn = self.notifying.lock().await;
        if let Err(error) = self.record(notice.deliver(&notifier, &self.crew.env).await).await {
            tracing::error!("run {}: {error}", run.id());
        }
    }

    pub(super) async fn send_status_notices(&self) {
        let Some(every) = self.launch.notify_every else { return };
        while self.stop.run_until_cancelled(tokio::time::sleep(every.duration())).await.is_some() {
            // Read after the notices ahead of it, or it would tell of a state that has passed.
            drop(self.notifying.lock().await);
            if let (Ok(run), false) = (self.run().await, self.stop.is_cancelled()) {
                self.notify(&run, Notice::status(&run)).await;
            }
        }
    }
}

/// The next notice, and the event that marks it as given.
fn due(run: &Run, step: &Step) -> Option<(Notice, Event)> {
    let warning = || {
        let stage = run.turns.last().map_or(StageName::Build, |turn| turn.job.stage());
        let (scope, spent_usd, ceiling_usd) = run.warning_due(stage)?;
        let notice = Notice::budget_warned(run, scope, spent_usd, ceiling_usd);
        Some((notice, Event::BudgetWarned { scope, spent_usd, ceiling_usd }))
    };
    let done = || {
        let stage =
            run.stages.iter().find(|stage| stage.state == StageState::Done && !stage.announced)?;
        Some((
            Notice::stage_done(run, stage),
            Event::StageAnnounced { stage: stage.name, done: true },
        ))
    };
    let questions = || {
        let signer_may_advise = matches!(step, Step::Sign(_) | Step::RaiseGate(_));
        if signer_may_advise || run.open_questions().all(|question| question.announced) {
            return None;
        }
        let ids = run.open_questions().map(|question| question.id.clone()).collect();
        Some((Notice::questions(run, None)?, Event::QuestionsAnnounced { ids }))
    };
    let gate = || {
        let Step::Wait(Waiting { stage, gate: Some(policy), answers_suffice, .. }) = *step else {
            return None;
        };
        let held_back = policy == Policy::Auto && answers_suffice;
        let at_gate = run.stage(stage).filter(|stage| !stage.announced && !held_back)?;
        Some((Notice::gate_requested(run, at_gate), Event::StageAnnounced { stage, done: false }))
    };
    warning().or_else(done).or_else(questions).or_else(gate)
}
