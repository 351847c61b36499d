//! How each event changes a run.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use trycore_agents::Usage;

use super::event::{Entry, Event};
use super::launch::{Exit, Mode};
use super::plan::{self, PlannedTask};
use super::{
    Block, Job, Question, Run, Stage, StageName, StageState, Task, TaskState, TurnRecord, cause,
    hub,
};

impl Run {
    /// None unless the log begins with the run's creation.
    pub fn from_log(log: &[Entry]) -> Option<Run> {
        let (first, rest) = log.split_first()?;
        let Event::Created { charter, config, team } = &first.event else { return None };
        let mut run = Run {
            charter: Arc::new(*charter.clone()),
            config: Arc::new(*config.clone()),
            team: Arc::new(team.clone()),
            created_at: first.at,
            seq: first.seq,
            stages: charter.gates.iter().map(|&(name, policy)| Stage::new(name, policy)).collect(),
            tasks: Vec::new(),
            turns: Vec::new(),
            questions: Vec::new(),
            proposals: Vec::new(),
            base: None,
            base_failure: None,
            follows: None,
            proof: None,
            head: None,
            domain_reports: BTreeMap::new(),
            report: None,
            refusals: BTreeMap::new(),
            cancelled: false,
            attended: false,
            handover: None,
            launch: None,
            last_launch: None,
            last_ending: None,
            orphaned: false,
            closing: None,
            retries: 0,
            escalated: false,
            raised: BTreeMap::new(),
            warned: BTreeMap::new(),
            unreported: Vec::new(),
        };
        rest.iter().for_each(|entry| run.apply(entry));
        Some(run)
    }

    pub fn apply(&mut self, entry: &Entry) {
        let Entry { seq, at, event } = entry;
        self.seq = *seq;
        self.apply_to_run(event, *at);
        self.apply_to_stage(event);
        self.apply_to_questions(event);
        self.apply_to_turns(event, *at);
        self.apply_to_task(event, *at);
        if self.charter.slice.is_some() {
            let reports = hub::reports(event, self);
            for report in &reports {
                self.escalated |= matches!(report, hub::HubReport::Escalation(_));
                self.escalated &= !matches!(report, hub::HubReport::Withdrawal(_));
            }
            self.unreported.extend(reports.into_iter().map(|report| (*seq, report)));
        }
    }

    fn apply_to_run(&mut self, event: &Event, at: Timestamp) {
        match event {
            Event::Launched(launch) => {
                if !launch.reattached {
                    self.retries = 0;
                    self.refusals.clear();
                }
                if matches!(launch.mode, Mode::Auto | Mode::Resume | Mode::Next) {
                    self.last_launch = Some(launch.clone());
                }
                (self.launch, self.orphaned) = (Some(launch.clone()), false);
                self.base_failure = None;
            }
            Event::Exited(ending) => {
                let detached = self.launch.take().is_some_and(|launch| launch.detached);
                self.orphaned = detached && ending.exit == Exit::Orphaned;
                self.last_ending = Some(ending.clone());
                self.interrupt(at);
            }
            Event::Cancelled {} => {
                self.cancelled = true;
                self.handover = None;
                for task in self.tasks.iter_mut().filter(|task| task.is_open()) {
                    let reason = "the run was cancelled".to_owned();
                    Arc::make_mut(task).state = TaskState::Blocked(Block::RunCancelled, reason);
                }
            }
            Event::Revived {} => self.cancelled = false,
            Event::Attended { by_host } => {
                self.attended = *by_host;
                self.handover.take_if(|_| !by_host);
                self.interrupt(at);
            }
            Event::Prepared(handover) => self.handover = Some(Arc::new(handover.clone())),
            Event::Reloaded(config) => {
                self.config = Arc::new(*config.clone());
                self.last_ending = None;
            }
            Event::TeamChanged(team) => self.team = Arc::new(team.clone()),
            Event::Moved { root, worktrees } => {
                Arc::make_mut(&mut self.charter).root = root.clone();
                if let Some(turn) = self.handover.as_mut().map(Arc::make_mut) {
                    turn.folder = worktrees.join(turn.folder.file_name().unwrap_or_default());
                }
            }
            Event::Based { commit, follows } => {
                (self.base, self.follows) = (Some(commit.clone()), follows.clone());
            }
            Event::Checked { task: None, check } if !check.passed() => {
                self.base_failure = Some(Arc::new(check.clone()));
            }
            Event::Verified(proof) => {
                (self.proof, self.report) = (Some(Arc::new(proof.clone())), None)
            }
            Event::TasksPlanned { tasks } => self.add_tasks(tasks),
            Event::DomainReported { report, .. } => {
                self.domain_reports.insert(report.domain.clone(), Arc::new(report.clone()));
            }
            Event::Consolidated { report, .. } => self.report = Some(Arc::new(report.clone())),
            Event::AgentRefused { agent, error } => {
                self.refusals.insert(agent.clone(), error.clone());
            }
            Event::QuotaRetried { agent } => drop(self.refusals.remove(agent)),
            Event::BudgetWarned { scope, ceiling_usd, .. } => {
                self.warned.insert(*scope, *ceiling_usd);
            }
            Event::BudgetRaised { scope, ceiling, .. } => {
                self.raised.insert(*scope, *ceiling);
            }
            Event::NotifySent { .. } | Event::NotifyFailed { .. } => self.orphaned = false,
            Event::EpicProposed(proposal) => self.proposals.push(Arc::new(proposal.clone())),
            Event::SliceClosed(closing) => self.closing = Some(closing.clone()),
            Event::HubTold { through } => self.unreported.retain(|(seq, _)| seq > through),
            _ => {}
        }
    }

    /// Whatever was under way is to be done again. A turn in a person's own session goes on.
    fn interrupt(&mut self, at: Timestamp) {
        for turn in self.turns.iter_mut().filter(|turn| turn.ended_at.is_none()) {
            Arc::make_mut(turn).ended_at = Some(at);
        }
        if self.handover.is_none() {
            for task in self.tasks.iter_mut().filter(|task| task.state == TaskState::Working) {
                Arc::make_mut(task).state = TaskState::Ready;
            }
        }
    }

    fn apply_to_stage(&mut self, event: &Event) {
        match event {
            Event::StageStarted { stage, attempt } => {
                self.change(*stage, StageState::Working, |s| {
                    s.attempts = *attempt;
                    (s.signer_note, s.signature) = (None, None);
                    s.cuts.clear();
                })
            }
            Event::StageProduced { stage, product } => {
                (self.retries, self.handover) = (0, None);
                self.change(*stage, StageState::Produced, |s| {
                    s.product = product.clone().map(Arc::new);
                    s.last_failure = None;
                });
            }
            Event::StageFailed { stage, reason } => {
                self.handover = None;
                let failed = StageState::Failed(reason.clone());
                self.change(*stage, failed, |s| s.last_failure = Some(reason.clone()));
            }
            Event::StageReopened { stage, automatic } => {
                self.retries += u8::from(*automatic);
                self.change(*stage, StageState::Pending, |_| ());
            }
            Event::GateRequested { stage, .. } => self.change(*stage, StageState::AtGate, |_| ()),
            Event::GateRejected { stage, note, .. } => {
                self.change(*stage, StageState::Rejected, |s| s.rejections.push(note.clone()));
            }
            Event::GateApproved { stage, signature } => {
                self.change(*stage, StageState::Done, |s| s.signature = Some(signature.clone()));
                if let Some(product) = self.stage(*stage).and_then(|s| s.product.clone()) {
                    self.add_tasks(&product.tasks);
                }
            }
            Event::GateReviewed { stage, note } => {
                self.with_stage(*stage, |s| s.signer_note = Some(note.clone()));
            }
            // A notifier may have moved the stage on before its notice is recorded.
            Event::StageAnnounced { stage, done } => self.with_stage(*stage, |s| {
                s.announced |= *done == (s.state == StageState::Done);
            }),
            Event::InputCut { stage, sentence } => {
                self.with_stage(*stage, |s| s.cuts.push(sentence.clone()));
            }
            _ => {}
        }
    }

    fn with_stage(&mut self, name: StageName, change: impl FnOnce(&mut Stage)) {
        self.stages.iter_mut().find(|stage| stage.name == name).map(change);
    }

    fn change(&mut self, name: StageName, state: StageState, also: impl FnOnce(&mut Stage)) {
        self.with_stage(name, |stage| {
            (stage.state, stage.announced) = (state, false);
            also(stage);
        });
    }

    fn apply_to_questions(&mut self, event: &Event) {
        match event {
            Event::QuestionRaised(question) => self.questions.push(Arc::new(question.clone())),
            Event::QuestionsAnnounced { ids } => {
                self.with_questions(|q| ids.contains(&q.id), |q| q.announced = true);
            }
            Event::QuestionAnswered { id, answer, .. } => {
                self.with_questions(|q| q.id == *id, |q| q.answer = Some(answer.clone()));
            }
            Event::GateReviewed { note, .. } => {
                for (id, advice) in &note.recommendations {
                    self.with_questions(
                        |q| q.id == *id,
                        |q| q.recommendation = Some(advice.clone()),
                    );
                }
            }
            Event::GateApproved { stage, .. } => {
                self.with_questions(|q| q.stage == *stage, |q| q.lapsed = true);
            }
            Event::StageStarted { stage, .. } => {
                self.with_questions(|q| q.stage == *stage && q.task.is_none(), |q| q.lapsed = true);
            }
            Event::TaskDispatched { task, .. }
            | Event::TaskBlocked { task, block: Block::Cancelled, .. } => {
                self.with_questions(|q| q.task.as_ref() == Some(task), |q| q.lapsed = true);
            }
            _ => {}
        }
    }

    fn with_questions(
        &mut self,
        which: impl Fn(&Question) -> bool,
        change: impl Fn(&mut Question),
    ) {
        self.questions.iter_mut().filter(|q| which(q)).map(Arc::make_mut).for_each(change);
    }

    fn apply_to_turns(&mut self, event: &Event, at: Timestamp) {
        match event {
            Event::TurnStarted { job, agent } => self.turns.push(Arc::new(TurnRecord {
                attempt: self.stage(job.stage()).map_or(0, |stage| stage.attempts),
                job: job.clone(),
                agent: agent.clone(),
                session: None,
                failed: false,
                error: None,
                usage: Usage::default(),
                started_at: at,
                ended_at: None,
            })),
            Event::TurnOpened { turn, opened } => {
                if let Some(turn) = self.turns.get_mut(*turn).map(Arc::make_mut) {
                    turn.session = Some(opened.session_id.clone());
                }
            }
            Event::TurnSpent { turn, usage } | Event::TurnEnded { turn, usage, .. } => {
                if let Some(turn) = self.turns.get_mut(*turn).map(Arc::make_mut) {
                    turn.usage = *usage;
                    if let Event::TurnEnded { failure: Some(failure), .. } = event {
                        (turn.failed, turn.error) = (true, cause::class_in(failure));
                    }
                    turn.ended_at = matches!(event, Event::TurnEnded { .. }).then_some(at);
                }
            }
            _ => {}
        }
    }

    fn apply_to_task(&mut self, event: &Event, at: Timestamp) {
        let position =
            event.task().and_then(|key| self.tasks.iter().position(|t| t.plan.id == key));
        let Some(task) = position.map(|at| Arc::make_mut(&mut self.tasks[at])) else { return };
        task.state = match event {
            Event::TaskAssigned { agent, pinned, .. } => {
                (task.agent, task.pinned) = (agent.clone(), task.pinned | pinned);
                return;
            }
            Event::Checked { check, .. } => {
                task.failed_check = (!check.passed()).then(|| check.clone());
                return;
            }
            Event::WorkKept { kept, .. } => return task.kept.push(kept.clone()),
            Event::TaskReady { .. } => TaskState::Ready,
            Event::TaskDispatched { .. } => {
                task.attempts += 1;
                task.kept.retain(|kept| kept.lasting);
                (task.started_at, task.ended_at) = (Some(at), None);
                TaskState::Working
            }
            Event::TaskBuilt { built, .. } => {
                (task.built, task.failed_check) = (Some(built.clone()), None);
                TaskState::Built
            }
            Event::TaskDelivered { commit, .. } => {
                self.head = Some(commit.clone());
                TaskState::Delivered { commit: commit.clone() }
            }
            Event::TaskFailed { reason, .. } => {
                task.last_failure = Some(reason.clone());
                TaskState::Failed(reason.clone())
            }
            Event::TaskBlocked { block, reason, .. } => {
                if matches!(block, Block::Conflict | Block::Declined) {
                    task.last_failure = Some(reason.clone());
                }
                TaskState::Blocked(*block, reason.clone())
            }
            _ => return,
        };
        if !task.is_open() && task.started_at.is_some() {
            task.ended_at.get_or_insert(at);
        }
        let (job, domain) = (Job::Task(task.plan.id.clone()), task.plan.domain.clone());
        self.handover.take_if(|handover| handover.job == job);
        self.outdate_reports(&domain);
        self.settle_dependents();
    }

    fn outdate_reports(&mut self, domain: &str) {
        self.domain_reports.remove(domain);
        self.report = None;
    }

    fn add_tasks(&mut self, planned: &[PlannedTask]) {
        let waves = plan::waves(planned).unwrap_or_default();
        let first_wave = self.tasks.last().map_or(0, |last| last.wave + 1);
        let wave_of = |task: &PlannedTask| first_wave + waves.get(task.id.as_str()).unwrap_or(&0);
        let mut ordered: Vec<&PlannedTask> = planned.iter().collect();
        ordered.sort_by_key(|task| wave_of(task));
        for plan in ordered {
            let position = |id: &String| self.tasks.iter().position(|task| task.plan.id == *id);
            let lead = self.team.domain(&plan.domain).map(|domain| domain.lead.clone());
            let task = Task {
                plan: plan.clone(),
                wave: wave_of(plan),
                needs: plan.depends_on.iter().filter_map(position).collect(),
                agent: plan.agent.clone().or(lead.ok()).unwrap_or_default(),
                pinned: false,
                state: TaskState::Ready,
                attempts: 0,
                built: None,
                failed_check: None,
                kept: Vec::new(),
                last_failure: None,
                started_at: None,
                ended_at: None,
            };
            self.tasks.push(Arc::new(task));
            self.outdate_reports(&plan.domain);
        }
        self.settle_dependents();
    }

    /// A task that has not begun is ready, pending or blocked as its dependencies make it.
    fn settle_dependents(&mut self) {
        for at in 0..self.tasks.len() {
            let task = &self.tasks[at];
            let waits = matches!(task.state, TaskState::Pending | TaskState::Ready);
            if task.needs.is_empty() || !(waits || task.is_blocked_by(Block::Dependency)) {
                continue;
            }
            let mut needs = task.needs.iter().map(|&need| &self.tasks[need]);
            let state = match needs.clone().find(|need| need.blocker().is_some()) {
                Some(need) => {
                    let reason = format!("it depends on {}, which is not delivered", need.plan.id);
                    TaskState::Blocked(Block::Dependency, reason)
                }
                None if needs.all(|need| need.is_delivered()) => TaskState::Ready,
                None => TaskState::Pending,
            };
            if state != task.state {
                self.domain_reports.remove(&task.plan.domain);
                Arc::make_mut(&mut self.tasks[at]).state = state;
            }
        }
    }
}
