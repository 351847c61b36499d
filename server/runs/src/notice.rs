//! What a notifier reads. People write adapters against these keys, so they do not change.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use trycore_base::process::{Command, End, Environment};

use crate::run::budget::{Scope, dollars};
use crate::run::event::Event;
use crate::run::launch::{Ending, Exit};
pub use crate::run::notifier::Kind;
use crate::run::notifier::Notifier;
use crate::run::report::headline;
use crate::run::step::{self, Step};
use crate::run::{Policy, Question, Run, Stage, StageName};
use crate::text::{self, line, sentence};

#[derive(Clone, Debug, Serialize)]
pub struct Notice {
    version: u8,
    pub kind: Kind,
    at: Timestamp,
    run: String,
    root: PathBuf,
    stage: Option<&'static str>,
    summary: String,
    command: Option<String>,
    detail: Value,
}

impl Notice {
    /// `news` follows the run's outcome in the summary.
    fn new(kind: Kind, run: &Run, stage: Option<StageName>, news: &str) -> Notice {
        let outcome = run.outcome();
        let news = sentence(&line(news.strip_prefix(&sentence(&outcome)).unwrap_or(news), 300));
        let cuts = stage.and_then(|name| run.stage(name)).map_or(&[][..], |stage| &stage.cuts);
        let sentences = [sentence(&line(&outcome, 200)), news].into_iter().chain(cuts.to_vec());
        Notice {
            version: 1,
            kind,
            at: Timestamp::now(),
            run: run.id().to_owned(),
            root: run.charter.root.clone(),
            stage: stage.map(StageName::path),
            summary: text::join(sentences.filter(|sentence| sentence != "."), " "),
            command: None,
            detail: json!({}),
        }
    }

    fn offering(self, command: impl Into<Option<String>>) -> Notice {
        Notice { command: command.into(), ..self }
    }

    fn with(mut self, key: &str, value: impl Serialize) -> Notice {
        self.detail[key] = json!(value);
        self
    }

    /// What `notify test` sends.
    pub fn sample(root: &Path) -> Notice {
        let summary = "0 tasks delivered. This is a test of the notifier, and nothing waits.";
        Notice {
            version: 1,
            kind: Kind::Status,
            at: Timestamp::now(),
            run: "notify-test".to_owned(),
            root: root.to_owned(),
            stage: None,
            summary: summary.to_owned(),
            command: Some("trycore run list".to_owned()),
            detail: json!({ "status_text": summary, "waiting_on": [] }),
        }
    }

    /// The digest of a backlog's work, which belongs to no one run.
    pub fn work_finished(
        root: &Path,
        summary: String,
        command: Option<String>,
        detail: Value,
    ) -> Notice {
        let (kind, run) = (Kind::WorkFinished, "work".to_owned());
        Notice { kind, run, summary, command, detail, ..Notice::sample(root) }
    }

    /// Of the open questions; with `waited_ms`, of the end of the wait for them.
    pub(crate) fn questions(run: &Run, waited_ms: Option<u64>) -> Option<Notice> {
        let open: Vec<&Question> = run.open_questions().collect();
        let first = open.first()?;
        let (count, title) = (text::count(open.len(), "question"), &first.title);
        let (kind, news) = match waited_ms {
            None => (Kind::QuestionRaised, format!("{count} for you. {}: {title}", first.id)),
            Some(_) => (
                Kind::QuestionTimeout,
                format!("Stopped waiting for {count}. {}: {title}", first.id),
            ),
        };
        let describe = |question: &&Question| {
            json!({
                "id": question.id,
                "title": question.title,
                "why_asked": question.why_asked,
                "options": question.options,
                "recommendation": question.recommendation,
                "answer_command": run.answer_command(question),
            })
        };
        let notice = Notice::new(kind, run, Some(first.stage), &news)
            .offering(run.answer_command(first))
            .with("questions", open.iter().map(describe).collect::<Vec<_>>());
        Some(waited_ms.into_iter().fold(notice, |notice, ms| notice.with("waited_ms", ms)))
    }

    fn gate(kind: Kind, run: &Run, stage: &Stage, news: &str) -> Notice {
        Notice::new(kind, run, Some(stage.name), news)
            .offering(run.approve_command(stage.name))
            .with("approve_command", run.approve_command(stage.name))
            .with("reject_command", run.reject_command(stage.name))
            .with("gate_policy", stage.policy)
    }

    fn with_cost(self, run: &Run, stage: &Stage) -> Notice {
        self.with("cost_usd", run.spend(Scope::Stage(stage.name)).known_usd())
    }

    pub(crate) fn gate_requested(run: &Run, stage: &Stage) -> Notice {
        let held = run.held_by(stage);
        let why = match &stage.product {
            _ if !held.is_empty() => format!(", held by {}", held.join("; ")),
            Some(product) => format!(": {}", product.summary),
            None => String::new(),
        };
        let news = format!("The {} gate waits for you{why}", stage.name);
        let notice = Notice::gate(Kind::GateRequested, run, stage, &news).with_cost(run, stage);
        let notice = match stage.policy {
            Policy::Human => notice,
            Policy::Auto => notice.with("held_by", held),
            Policy::Agent => notice.with("signer_held", held),
        };
        if stage.name != StageName::Build {
            return notice;
        }
        let blocker = run.first_blocker();
        (notice.with("stories", run.counts()))
            .with("blocked_story", blocker.map(|(task, _)| run.task_id(&task.plan.id)))
            .with("blocked_reason", blocker.map(|(_, reason)| headline(reason)))
    }

    pub(crate) fn gate_timeout(
        run: &Run,
        stage: &Stage,
        waited_ms: u64,
        saw_it_raised: bool,
    ) -> Notice {
        let news = format!("Stopped waiting at the {} gate, which is still open", stage.name);
        let notice =
            Notice::gate(Kind::GateTimeout, run, stage, &news).with("waited_ms", waited_ms);
        if saw_it_raised { notice.with_cost(run, stage) } else { notice }
    }

    pub(crate) fn stage_done(run: &Run, stage: &Stage) -> Notice {
        let news =
            format!("Stage {} is done. Cost: {}", stage.name, run.spend(Scope::Stage(stage.name)));
        Notice::new(Kind::StageDone, run, Some(stage.name), &news).with_cost(run, stage)
    }

    pub(crate) fn ended(run: &Run, ending: &Ending) -> Notice {
        let (kind, command) = match ending.exit {
            Exit::Done => (Kind::RunFinished, None),
            _ => (Kind::RunFailed, Some(status_command(run))),
        };
        let message =
            ending.message.strip_prefix(&sentence(&run.outcome())).unwrap_or(&ending.message);
        Notice::new(
            kind,
            run,
            run.current().map(|stage| stage.name),
            &headline(message.trim_start()),
        )
        .offering(command)
        .with("exit_code", ending.exit.code())
        .with("exit_family", ending.exit.family())
        .with("spent_usd", run.spend(Scope::Run).known_usd())
    }

    pub(crate) fn budget_warned(run: &Run, scope: Scope, spent: f64, ceiling: f64) -> Notice {
        let news = format!("{} of the {} for {scope} is spent", dollars(spent), dollars(ceiling));
        Notice::new(Kind::BudgetWarned, run, run.current().map(|stage| stage.name), &news)
            .offering(run.command("budget show"))
            .with("spent_usd", spent)
            .with("ceiling_usd", ceiling)
    }

    pub(crate) fn status(run: &Run) -> Notice {
        let (situation, unblock) = run.situation();
        let asked: Vec<&str> = run.open_questions().map(|question| question.id.as_str()).collect();
        let notice =
            Notice::new(Kind::Status, run, run.current().map(|stage| stage.name), &situation)
                .offering(unblock.unwrap_or_else(|| status_command(run)))
                .with("status_text", run.status_text())
                .with("waiting_on", asked);
        match step::next(run) {
            Step::Wait(step::Waiting { stage, gate: Some(policy), .. }) => {
                notice.with("waiting_on_gate", stage.path()).with("gate_policy", policy)
            }
            _ => notice,
        }
    }

    /// Gives the notice to the notifier, waits for it, and returns the event that says how it went.
    pub async fn deliver(&self, notifier: &Notifier, env: &Environment) -> Event {
        let (argv, timeout) = (&notifier.command, notifier.timeout());
        let command = Command { argv, folder: &self.root, env, timeout };
        let output = command.run(&format!("{}\n", json!(self))).await;
        let (kind, duration_ms) = (self.kind, output.duration_ms);
        match &output.end {
            End::Exited(exit_code @ 0) => {
                Event::NotifySent { kind, exit_code: *exit_code, duration_ms }
            }
            end => Event::NotifyFailed {
                kind,
                reason: format!("`{argv}` {end}"),
                output: output.tail(),
                duration_ms,
            },
        }
    }
}

fn status_command(run: &Run) -> String {
    format!("trycore run status {}", run.id())
}
