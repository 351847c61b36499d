//! The commands that only read a run.

use std::borrow::Borrow;

use serde::Serialize;
use serde_json::json;
use trycore_base::text::{self, labelled};
use trycore_runs::run::budget::{Scope, dollars};
use trycore_runs::run::event::{Entry, Message};
use trycore_runs::run::report::{DomainReport, headline};
use trycore_runs::run::{Question, Run, StageName, Task};
use trycore_runs::view::{RunView, Shipment, StageView, TaskView};
use trycore_runs::{DRIVE_INSTRUCTIONS, Error, Result};

use super::args::{self, Which, WhichTask};
use super::remote::Remote;
use super::{complete, product, progress};
use crate::cli::output;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List the runs, newest first
    List,
    /// Show a run's goal, team, orchestrator and leads
    Show(Which),
    /// Show where a run stands, what it waits for, and the command that moves it on
    Status(Which),
    /// Show the consolidated report, and each domain's
    Report(Which),
    /// List a run's tasks
    Tasks(Which),
    /// Show a task, with its result and its messages
    Task(WhichTask),
    /// Show a domain's report, with its tasks and messages
    Domain {
        /// The run
        #[arg(add = complete::runs())]
        id: String,
        /// The domain's name
        #[arg(add = complete::domains())]
        domain: String,
    },
    /// List what the agents of a run have told each other
    Messages(Which),
    /// Print the document that a stage wrote, or what was built
    Output {
        #[command(flatten)]
        which: Which,
        /// By default the build while it waits, or else the latest that wrote a document
        #[arg(long, value_parser = args::stage())]
        stage: Option<StageName>,
    },
}

impl Command {
    pub async fn run(self, remote: &Remote) -> Result<()> {
        let history = async |name| remote.history(&remote.id(name).await?).await;
        match &self {
            Command::List => {
                let none = "There is no run. Begin one with `trycore run new SLUG --goal GOAL`.";
                let header = ["RUN", "STATUS", "OUTCOME", "GOAL"];
                listing(remote, &remote.list().await?, none, header, |run| {
                    let now = [(run.waiting, ", waiting"), (run.executing, ", executing")];
                    let now = now.into_iter().find_map(|(holds, word)| holds.then_some(word));
                    let status = format!("{}{}", run.status, now.unwrap_or_default());
                    [run.id.clone(), status, cell(&run.outcome), cell(&run.goal)]
                });
            }
            Command::Show(which) => charter(remote, &remote.run(which.name()).await?),
            Command::Status(which) => status(remote, &remote.run(which.name()).await?),
            Command::Report(which) => report(remote, &remote.run(which.name()).await?),
            Command::Tasks(which) => {
                let run = remote.run(which.name()).await?;
                match remote.json {
                    false if run.tasks.is_empty() => output::print("No task is planned yet."),
                    false => task_table(&run, run.tasks.iter().map(AsRef::as_ref)),
                    true => output::json(&RunView::of(&run)),
                }
            }
            Command::Task(which) => {
                let (run, log) = history(which.run()).await?;
                task(remote, &run, &log, run.find_task(&which.key())?);
            }
            Command::Domain { id, domain: name } => {
                let (run, log) = history(Some(id)).await?;
                domain(remote, &run, &log, name)?;
            }
            Command::Messages(which) => {
                let (run, log) = history(which.name()).await?;
                let all: Vec<_> = log.iter().filter_map(|entry| entry.message(&run)).collect();
                let text = if all.is_empty() { "No message yet.".to_owned() } else { said(&all) };
                output::report(remote.json, &all, text.trim_start());
            }
            Command::Output { which, stage } => {
                product::print(remote, &remote.run(which.name()).await?, *stage)?;
            }
        }
        Ok(())
    }
}

/// Prints `items` as JSON or as a table, or else says `none`.
pub fn listing<T: Serialize, const COLUMNS: usize>(
    remote: &Remote,
    items: &[T],
    none: &str,
    header: [&str; COLUMNS],
    row: impl Fn(&T) -> [String; COLUMNS],
) {
    if remote.json || items.is_empty() {
        output::report(remote.json, &items, none);
    } else {
        output::table(&header, items.iter().map(row));
    }
}

/// `news`, then where the run stands and what moves it on.
pub fn situation(remote: &Remote, run: &Run, news: &str) {
    let text = format!("{news}\n{}{}", run.status_text(), next(run));
    output::report(remote.json, &RunView::of(run), text.trim_start());
}

pub fn status(remote: &Remote, run: &Run) {
    if remote.json {
        return output::json(&RunView::of(run));
    }
    let (spent, ceiling) = (run.spend(Scope::Run), dollars(run.ceiling(Scope::Run).usd));
    let (id, status) = (run.id(), run.status());
    output::print(run.status_text());
    output::print(format!("Run {id} is {status}, and has spent {spent} of {ceiling}."));
    output::print("");
    let row = |stage| {
        let view = StageView::of(run, stage);
        let signed = view.signature.map(|it| format!("signed by {}, {}", it.by, it.authority));
        let (gate, attempts) = (view.gate_policy.to_string(), view.attempts.to_string());
        let spent = run.spend(Scope::Stage(stage.name)).to_string();
        [view.stage.to_owned(), view.status, attempts, spent, gate, signed.unwrap_or_default()]
    };
    output::table(&["STAGE", "STATE", "ATTEMPTS", "SPENT", "GATE", ""], run.stages.iter().map(row));
    if !run.tasks.is_empty() {
        output::print("");
        task_table(run, run.tasks.iter().map(AsRef::as_ref));
    }
    let waits = Some(to_decide(run)).filter(|waits| !waits.is_empty());
    output::print(waits.map(|waits| format!("\n{waits}")).unwrap_or_default() + &next(run));
}

fn next(run: &Run) -> String {
    run.situation().1.map(|command| format!("\nNext: {command}")).unwrap_or_default()
}

/// What a person needs in order to decide: the open questions, and where to read the work that is
/// at its gate. Each line ends in a break.
pub fn to_decide(run: &Run) -> String {
    let reader = run.current().filter(|stage| stage.is_at_gate()).map(|stage| match &run.base {
        Some(base) if stage.name == StageName::Build => {
            format!("To review: git diff {base:.10} {}\n", run.charter.branch)
        }
        _ => format!("To review: trycore run output {}\n", run.id()),
    });
    let findings = run.findings().iter().map(|found| format!("Found: {found}\n"));
    run.open_questions().map(question).chain(findings).chain(reader).collect()
}

/// With its options and the recommendation. Each line ends in a break.
pub fn question(question: &Question) -> String {
    let option = |choice: &trycore_runs::run::Choice| {
        let advice = question.recommendation.as_ref().filter(|it| it.option == choice.letter);
        let advice = advice.map(|it| format!(" (recommended: {})", it.why)).unwrap_or_default();
        format!("  {}) {}{advice}\n", choice.letter, choice.text)
    };
    let options: String = question.options.iter().map(option).collect();
    format!("{}: {}\n  {}\n{options}", question.id, question.title, question.why_asked)
}

fn charter(remote: &Remote, run: &Run) {
    let view = RunView::of(run);
    let leads = view.leads.iter().map(|it| format!("{} ({})", it.lead, it.domain));
    let text = labelled([
        ("run", Some(view.id.to_owned())),
        ("status", Some(view.status.to_string())),
        ("outcome", Some(view.outcome.clone())),
        ("team", view.team.map(str::to_owned)),
        ("orchestrator", view.orchestrator.map(str::to_owned)),
        ("leads", Some(leads.collect::<Vec<_>>().join(", "))),
        ("slice", view.slice.map(|slice| format!("{} ({})", slice.epic, slice.id))),
        ("branch", Some(view.branch.to_owned())),
        ("created", Some(format!("{:.0}", view.created_at))),
        ("goal", Some(view.goal.to_owned())),
    ]);
    output::report(remote.json, &view, text);
}

fn report(remote: &Remote, run: &Run) {
    let report = run.consolidated_report();
    let facts = labelled([
        ("completed", commas(&report.completed)),
        ("blocked", commas(&report.blocked)),
        ("failed", commas(&report.failed)),
        ("advice", Some(report.recommendation.to_string())),
    ]);
    let findings = report.findings.iter().map(|found| ("finding", Some(found.to_string())));
    let risks =
        labelled(report.risks.iter().map(|risk| ("risk", Some(risk.clone()))).chain(findings));
    let domains: String =
        report.domains.iter().map(|it| format!("\n{}", domain_report(it))).collect();
    output::report(remote.json, &report, format!("{}\n\n{facts}{risks}{domains}", report.summary));
}

fn domain_report(report: &DomainReport) -> String {
    labelled([
        ("domain", Some(format!("{}, {}, led by {}", report.domain, report.status, report.lead))),
        ("summary", Some(report.summary.clone())),
        ("artifacts", commas(&report.artifacts)),
        ("blockers", commas(&report.blockers)),
        ("next action", Some(report.next_action.clone())),
    ])
}

fn task_table<'a>(run: &Run, tasks: impl Iterator<Item = &'a Task>) {
    let row = |task: &Task| {
        let view = TaskView::of(run, task);
        let words = view.blocker.map_or_else(|| cell(view.summary.unwrap_or(view.title)), headline);
        let (domain, agent) = (view.domain.to_owned(), view.agent.to_owned());
        [view.id, domain, agent, view.status.to_string(), time(task).unwrap_or_default(), words]
    };
    let header = ["TASK", "DOMAIN", "AGENT", "STATUS", "TIME", "SUMMARY OR BLOCKER"];
    output::table(&header, tasks.map(row));
}

fn time(task: &Task) -> Option<String> {
    let is_working = task.status() == trycore_runs::run::TaskStatus::InProgress;
    let end = task.ended_at.or(is_working.then(jiff::Timestamp::now))?;
    Some(format!(
        "{:#}",
        jiff::SignedDuration::from_secs(end.duration_since(task.started_at?).as_secs())
    ))
}

fn task(remote: &Remote, run: &Run, log: &[Entry], task: &Task) {
    let (view, key) = (TaskView::of(run, task), Some(task.plan.id.as_str()));
    let messages = log.iter().filter_map(|entry| entry.message(run));
    let messages: Vec<_> = messages.filter(|message| message.task == key).collect();
    let text = labelled([
        ("task", Some(format!("{}: {}", view.id, view.title))),
        ("status", Some(view.status.to_string())),
        ("agent", Some(format!("{}, in {}", view.agent, view.domain))),
        ("depends on", commas(view.depends_on)),
        ("paths", commas(view.paths)),
        ("brief", Some(task.plan.brief.clone()).filter(|brief| !brief.is_empty())),
        ("attempts", Some(view.attempts.to_string())),
        ("time", time(task)),
        ("summary", view.summary.map(str::to_owned)),
        ("files", commas(view.files)),
        ("kept", commas(&view.kept.iter().map(ToString::to_string).collect::<Vec<_>>())),
        ("blocker", view.blocker.map(str::to_owned)),
    ]);
    let mut data = json!(view);
    (data["result"], data["messages"]) = (json!(task.built), json!(messages));
    output::report(remote.json, &data, text + &said(&messages));
}

fn domain(remote: &Remote, run: &Run, log: &[Entry], name: &str) -> Result<()> {
    if !run.domains().contains(&name) {
        run.team.domain(name)?;
        return Err(Error::Usage(format!("domain {name} has no task in run {}.", run.id())));
    }
    let report = run.domain_report(name);
    let messages = log.iter().filter_map(|entry| entry.message(run));
    let messages: Vec<_> = messages.filter(|message| message.domain == Some(name)).collect();
    if remote.json {
        let tasks: Vec<_> = run.tasks_of(name).map(|task| TaskView::of(run, task)).collect();
        let mut data = json!(report);
        (data["tasks"], data["messages"]) = (json!(tasks), json!(messages));
        output::json(&data);
    } else {
        output::print(domain_report(&report));
        output::print("");
        task_table(run, run.tasks_of(name));
        output::print(said(&messages));
    }
    Ok(())
}

/// Each message, after a line break.
fn said(messages: &[Message]) -> String {
    let line = |Message { at, kind, from, to, task, text, .. }: &Message| {
        let about = task.map(|task| format!(" [{task}]")).unwrap_or_default();
        format!("\n{at:.0} {kind}{about}, {from} to {to}: {}", text::excerpt(text))
    };
    messages.iter().map(line).collect()
}

pub async fn replay(remote: &Remote, which: &Which) -> Result<()> {
    let (run, log) = remote.history(&remote.id(which.name()).await?).await?;
    let line =
        |entry: &Entry| format!("{:>4} {}\n", entry.seq, progress::line(entry, &run, "%FT%T"));
    output::report(remote.json, &log, log.iter().map(line).collect::<String>());
    Ok(())
}

pub async fn ship(remote: &Remote, which: &Which) -> Result<()> {
    let run = remote.run(which.name()).await?;
    let shipment = Shipment::of(&run)?;
    let Shipment { branch, title, body, .. } = &shipment;
    output::report(remote.json, &shipment, format!("Branch: {branch}\nTitle: {title}\n\n{body}"));
    Ok(())
}

pub async fn drive(remote: &Remote, which: &Which) -> Result<()> {
    let run = remote.run(which.name()).await?;
    let id = run.id();
    if !run.attended {
        let lock =
            format!("run {id} is not attended. Lock it first: `trycore run attend host {id}`.");
        return Err(Error::Usage(lock));
    }
    let instructions = DRIVE_INSTRUCTIONS.replace("{run}", id);
    output::report(remote.json, &json!({ "id": id, "instructions": instructions }), &instructions);
    Ok(())
}

/// None if there is no item.
pub fn commas<T: Borrow<str>>(items: &[T]) -> Option<String> {
    (!items.is_empty()).then(|| items.join(", "))
}

/// Short enough for a table.
fn cell(text: &str) -> String {
    trycore_runs::one_line(text, 60)
}
