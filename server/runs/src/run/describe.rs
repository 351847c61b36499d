//! Events and steps in words.

use super::budget::dollars;
use super::event::Event;
use super::report::headline;
use super::step::{self, Step, Waiting};
use super::{Closing, Policy, Run};
use crate::text::{self, line};

impl Event {
    /// One line. `run` may be in any state from this event on.
    pub fn describe(&self, run: &Run) -> String {
        let job = |turn: &usize| {
            run.turns.get(*turn).map(|turn| turn.job.to_string()).unwrap_or_default()
        };
        let cost = |usage: &trycore_agents::Usage| match usage.cost_usd {
            Some(usd) => dollars(usd),
            None => format!("{} tokens, cost unknown", usage.tokens()),
        };
        let words = match self {
            Event::Created { charter, .. } => charter.goal.clone(),
            Event::Launched(launch) if launch.reattached => {
                "resumed after the daemon died".to_owned()
            }
            Event::Launched(launch) => format!("{}, {} at once", launch.mode, launch.parallel),
            Event::Exited(end) => format!("exit {}: {}", end.exit.code(), headline(&end.message)),
            Event::Cancelled {} => "the run is cancelled".to_owned(),
            Event::Revived {} => "the run is no longer cancelled".to_owned(),
            Event::Attended { by_host: true } => "a person's own session does the turns".to_owned(),
            Event::Attended { by_host: false } => "the engine launches the turns".to_owned(),
            Event::Reloaded(_) => "the run takes the current settings".to_owned(),
            Event::TeamChanged(_) => "the run takes the team as it now is".to_owned(),
            Event::StageStarted { stage, attempt } => {
                format!("{} begins, attempt {attempt}", stage.path())
            }
            Event::StageProduced { stage, product: Some(made) } => {
                format!("{stage}: {}", made.summary)
            }
            Event::StageProduced { stage, product: None } => format!("{stage} has ended"),
            Event::StageFailed { stage, reason } => {
                format!("stage {stage} failed: {}", headline(reason))
            }
            Event::StageReopened { stage, automatic: true } => format!("stage {stage} is retried"),
            Event::StageReopened { stage, automatic: false } => {
                format!("stage {stage} is open again")
            }
            Event::StageAnnounced { stage, .. } => stage.to_string(),
            Event::InputCut { sentence, .. } => sentence.clone(),
            Event::GateRequested { stage, held_by } if held_by.is_empty() => {
                format!("the {stage} gate waits for a person")
            }
            Event::GateRequested { stage, held_by } => {
                format!("the {stage} gate is held by {}", held_by.join("; "))
            }
            Event::GateReviewed { stage, note } => format!("{stage}: {note}"),
            Event::GateApproved { stage, signature } => {
                format!("the {stage} gate is approved by {}, {}", signature.by, signature.authority)
            }
            Event::GateRejected { stage, by, note } => {
                format!("the {stage} gate is rejected by {by}: {note}")
            }
            Event::GateTimedOut { stage, waited_ms } => format!("{stage}, after {waited_ms} ms"),
            Event::QuestionRaised(question) => format!("{}: {}", question.id, question.title),
            Event::QuestionsAnnounced { ids } => ids.join(", "),
            Event::QuestionAnswered { id, answer, by } => {
                format!("{id} is answered by {by}: {answer}")
            }
            Event::QuestionsTimedOut { ids, waited_ms } => {
                format!("{}, after {waited_ms} ms", ids.join(", "))
            }
            Event::Moved { root, .. } => format!("the run goes on in {}", root.display()),
            Event::Noted { text } => text.clone(),
            Event::Based { commit, .. } => format!("{} builds on {commit:.10}", run.charter.branch),
            Event::Verified(proof) => {
                let found = proof.findings.iter().map(|it| format!("; found {}", it.headline()));
                format!("{:.10} passes on a clean copy{}", proof.commit, text::join(found, ""))
            }
            Event::WorkKept { task, kept } => format!("{task}: {}", kept.note),
            Event::Checked { task, check } => {
                format!("{}: {check}", task.as_deref().unwrap_or("the base"))
            }
            Event::TasksPlanned { tasks } => {
                text::some_of(&tasks.iter().map(|t| &t.id).collect::<Vec<_>>())
            }
            Event::TaskAssigned { task, agent, why, .. } => {
                format!("{task} goes to {agent}: {why}")
            }
            Event::TaskReady { task } => format!("{task} is ready"),
            Event::TaskDispatched { task, to, title, .. } => format!("{task} to {to}: {title}"),
            Event::TaskBuilt { task, built, .. } => {
                format!(
                    "{task} changed {}: {}",
                    text::count(built.files.len(), "file"),
                    built.summary
                )
            }
            Event::TaskDelivered { task, commit } => format!("{task} is merged as {commit:.10}"),
            Event::TaskFailed { task, reason } => format!("{task} failed: {}", headline(reason)),
            Event::TaskBlocked { task, reason, .. } => {
                format!("{task} is blocked: {}", headline(reason))
            }
            Event::DomainReported { report, .. } => match &report.problem {
                Some(problem) => format!("{}: the lead's report failed: {problem}", report.domain),
                None => format!("{}: {}", report.domain, report.summary),
            },
            Event::Consolidated { report, .. } => report.summary.clone(),
            Event::TurnStarted { job, agent } => format!("{job}: {agent}"),
            Event::TurnOpened { turn, opened } => format!("{}: {}", job(turn), session(opened)),
            Event::TurnNoted { turn, text } => format!("{}: {text}", job(turn)),
            Event::PermissionDecided { turn, action, denied: None } => {
                format!("{}: may {action}", job(turn))
            }
            Event::PermissionDecided { turn, action, denied: Some(why) } => {
                format!("{}: may not {action}: {why}", job(turn))
            }
            Event::TurnSpent { turn, usage } | Event::TurnEnded { turn, usage, failure: None } => {
                format!("{}: {}", job(turn), cost(usage))
            }
            Event::TurnEnded { turn, usage, failure: Some(why) } => {
                format!("{}: {}; {why}", job(turn), cost(usage))
            }
            Event::Prepared(handover) => {
                format!("{} in {}", handover.job, handover.folder.display())
            }
            Event::AgentRefused { agent, error } => format!("{agent} ({}): {error}", error.class),
            Event::QuotaAwaited { agent, until } => format!("{agent} is asked again at {until:.0}"),
            Event::QuotaRetried { agent } => format!("{agent} is asked again"),
            Event::BudgetWarned { scope, spent_usd, ceiling_usd } => {
                format!(
                    "{} of the {} for {scope} is spent",
                    dollars(*spent_usd),
                    dollars(*ceiling_usd)
                )
            }
            Event::BudgetRaised { scope, ceiling, by } => {
                format!(
                    "{by} lets {scope} spend {} and {} tokens",
                    dollars(ceiling.usd),
                    ceiling.tokens
                )
            }
            Event::NotifySent { kind, exit_code, duration_ms } => {
                format!("{kind}: exit {exit_code} in {duration_ms} ms")
            }
            Event::NotifyFailed { kind, reason, output, .. } => {
                format!("{kind}: {reason}. {output}")
            }
            Event::EpicProposed(proposal) => proposal.title.clone(),
            Event::HubTold { through } => format!("up to event {through}"),
            Event::SliceClosed(closing) => closing.said.clone(),
            Event::LeaseLost { .. } => "the slice is no longer this agent's".to_owned(),
        };
        line(&words, 600)
    }
}

fn session(opened: &trycore_agents::Opened) -> String {
    let facts = [
        ("paid by", opened.api_key_source.clone()),
        ("model", opened.model.clone()),
        ("at", opened.endpoint.clone()),
        ("version", opened.version.clone()),
        ("program", Some(opened.binary.display().to_string())),
    ];
    text::join(
        facts.into_iter().filter_map(|(name, value)| Some(format!("{name} {}", value?))),
        ", ",
    )
}

impl Run {
    /// Where the run stands, and the command that moves it on.
    pub fn situation(&self) -> (String, Option<String>) {
        if let Some(situation) = self.managed_situation() {
            return situation;
        }
        let id = self.id();
        let go_on = match (self.attended, self.is_staged()) {
            (true, _) => self.command("next --prepare"),
            (false, true) => format!("trycore run auto {id}"),
            (false, false) => format!("trycore run resume {id}"),
        };
        let (words, command) = match step::next(self) {
            Step::Finished if self.delivered() == 0 => return ("It has ended".to_owned(), None),
            Step::Finished => {
                let place = format!("The work is on {}", self.charter.branch);
                match &self.closing {
                    None => (place, self.command("ship")),
                    Some(Closing { archived: true, said }) => {
                        (format!("{place}. {said}"), self.command("ship"))
                    }
                    Some(Closing { archived: false, said }) => (
                        format!("{place}, and its slice is still open: {said}"),
                        format!("trycore run resume {id}"),
                    ),
                }
            }
            Step::Cancelled => {
                ("It is cancelled".to_owned(), format!("trycore run resume {id} --force"))
            }
            Step::Failed(stage, _) if self.attended || self.is_staged() => {
                (format!("The {stage} stage can be tried again"), go_on)
            }
            Step::Failed(..) => ("The build failed".to_owned(), format!("trycore run retry {id}")),
            Step::Rejected(stage, note) => {
                (format!("The {stage} stage was rejected: {note}"), go_on)
            }
            Step::OverBudget(why) => {
                (format!("Nothing more can begin: {why}"), self.command("budget show"))
            }
            Step::AwaitHost(turn) => (
                format!("Your session has the turn for {}", turn.job),
                self.command("next --commit"),
            ),
            Step::Wait(waiting) => return self.describe_waiting(&waiting),
            _ => {
                let stage = self.current().map_or("", |stage| stage.name.path());
                let mut asked = self.open_questions();
                match (&self.launch, asked.next()) {
                    (Some(_), None) => return (format!("It is working on {stage}"), None),
                    (Some(_), Some(first)) => {
                        let words = format!(
                            "It is working on {stage}, and {} waits for an answer",
                            first.id
                        );
                        (words, self.answer_command(first))
                    }
                    (None, _) => {
                        let ending = self.last_ending.as_ref().filter(|ending| ending.unforeseen);
                        let why = ending
                            .map(|it| format!(". It stopped with: {}", headline(&it.message)));
                        let why = why.unwrap_or_default();
                        (format!("It is not executing, and {stage} is next{why}"), go_on)
                    }
                }
            }
        };
        (words, Some(command))
    }

    fn describe_waiting(&self, waiting: &Waiting) -> (String, Option<String>) {
        let mut parts = Vec::new();
        if let Some(first) = self.open_questions().next() {
            let ids = waiting.questions.join(", ");
            parts.push(format!("for an answer to {ids} ({})", line(&first.title, 120)));
        }
        if let Some(policy) = waiting.gate.filter(|_| !waiting.answers_suffice) {
            let held =
                self.stage(waiting.stage).map(|stage| self.held_by(stage)).unwrap_or_default();
            parts.push(match policy {
                Policy::Human => format!("for approval of the {} gate", waiting.stage),
                _ => {
                    format!("at the {} gate ({policy}), held by {}", waiting.stage, held.join("; "))
                }
            });
        }
        let answer = self.open_questions().next().map(|question| self.answer_command(question));
        let command = answer.unwrap_or_else(|| self.approve_command(waiting.stage));
        (format!("It waits {}", parts.join(" and ")), Some(command))
    }

    /// With the recommended option, or else the first.
    pub fn answer_command(&self, question: &super::Question) -> String {
        let recommended = question.recommendation.as_ref().map(|advice| advice.option);
        let letter = recommended.or(question.options.first().map(|first| first.letter));
        self.command(&format!("answer {} {}", question.id, letter.unwrap_or('A')))
    }

    /// It names the stage, so that an old notice cannot approve a later gate.
    pub fn approve_command(&self, stage: super::StageName) -> String {
        self.command(&format!("approve --stage {stage}"))
    }

    pub fn reject_command(&self, stage: super::StageName) -> String {
        self.command(&format!("reject --stage {stage} --note 'what to change'"))
    }

    /// The outcome, then the situation.
    pub fn status_text(&self) -> String {
        format!("{} {}", text::sentence(&self.outcome()), text::sentence(&self.situation().0))
    }
}
