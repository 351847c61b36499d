//! `import` and `hub import`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::builder::NonEmptyStringValueParser;
use serde::Serialize;
use trycore_backlog::{Backlog, Plan, Reader, Reading, Selection, Subscription};
use trycore_base::error::{Error, Result};
use trycore_base::process::Environment;
use trycore_base::text;
use trycore_delivery::Repository;
use trycore_delivery::tracker::Tracker;
use trycore_hub::model::epic::Bundle;
use trycore_hub::views::{Board, Delta};
use trycore_proto::repo::Worktree;

use super::{Admin, Target, carryover};
use crate::cli::{daemon, output};

/// How many epics an import names. A dry run names them all.
const NAMED: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Import {
    /// A Markdown list, issues.jsonl of beads, tasks.json of task-master, the folder of Backlog.md
    /// or OpenSpec, the harness's build-state.json, or JSON of the form
    /// {"epics": [{"code", "title", ...}]}; - for stdin
    #[arg(value_name = "PATH", required_unless_present = "issues")]
    #[arg(conflicts_with_all = ["issues", "label", "milestone"])]
    file: Option<PathBuf>,
    /// Take the open issues on GitHub, Gitea or Forgejo that collaborators wrote
    #[arg(long)]
    issues: bool,
    /// Take the issues with this label instead, whoever wrote them
    #[arg(long, requires = "issues", value_parser = NonEmptyStringValueParser::new())]
    label: Option<String>,
    /// Take only the issues of this milestone
    #[arg(long, value_name = "TITLE", requires = "issues", value_parser = NonEmptyStringValueParser::new())]
    milestone: Option<String>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// The same at the top level.
#[derive(Debug, clap::Args)]
pub struct ImportAlone {
    #[command(flatten)]
    import: Import,
    #[command(flatten)]
    target: Target,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    delta: &'a Delta,
    dry_run: bool,
    notes: &'a [String],
}

impl ImportAlone {
    pub async fn run(self) -> Result<ExitCode> {
        self.import.run(&Admin::reach(self.target).await?).await.map(|()| ExitCode::SUCCESS)
    }
}

impl Import {
    pub async fn run(self, admin: &Admin) -> Result<()> {
        let Some(file) = &self.file else { return self.take_issues(admin).await };
        let here = std::env::current_dir().map_err(Error::new)?;
        let root = Worktree::discover(&here).map_or(here, |worktree| worktree.root);
        match trycore_backlog::read(file, &root)? {
            Reading::Backlog(backlog) => {
                self.apply(admin, &backlog, &admin.get(&["board"]).send().await?).await
            }
            Reading::Past(past) => {
                let report = carryover::send(admin, past, self.dry_run).await?;
                admin.report(&report, carryover::Report::print)
            }
        }
    }

    async fn take_issues(&self, admin: &Admin) -> Result<()> {
        let repository = Arc::new(Repository::new(&daemon::current_worktree()?));
        let tracker = Tracker::new(repository.clone(), Arc::default());
        let client = tracker.connect(&Environment::of_this_process()).await?;
        let selection = Selection { label: self.label.clone(), milestone: self.milestone.clone() };
        let mut subscription = Subscription::to(selection, &repository)?;
        let board: Board = admin.get(&["board"]).send().await?;
        let backlog = subscription.read(&client, &board, Reader::Person).await?;
        self.apply(admin, &backlog, &board).await?;
        if self.dry_run { Ok(()) } else { subscription.save(&repository) }
    }

    async fn apply(&self, admin: &Admin, backlog: &Backlog, board: &Board) -> Result<()> {
        let plan = Plan::of(backlog, board)?;
        let is_bundle = backlog.names_its_epics() && plan.revision.remove.is_empty();
        if !self.dry_run {
            let call = if is_bundle {
                // It chose no code, so it does not mind what else changes meanwhile.
                admin.post(&["import"]).body(&Bundle { epics: plan.revision.epics.clone() })
            } else {
                admin.post(&["revisions"]).body(&plan.revision)
            };
            call.send::<Delta>().await?;
        }
        plan.notes.iter().for_each(output::warn);
        let report = Report { delta: &plan.delta, dry_run: self.dry_run, notes: &plan.notes };
        admin.report(&report, |_| {
            if self.dry_run {
                name_epics(&plan, board, usize::MAX);
            } else if !is_bundle {
                name_epics(&plan, board, NAMED);
            }
            output::print(self.summary(&plan));
            if !plan.landed.is_empty() {
                let landed = text::some_of(&plan.landed);
                output::print(format!("Still open there, but landed here: {landed}."));
            }
        })
    }

    fn summary(&self, plan: &Plan) -> String {
        let Delta { epics_added, epics_changed, epics_removed, .. } = &plan.delta;
        let rarer = [(epics_removed.len(), "removed"), (plan.finished, "already finished")];
        let rarer = rarer.iter().filter(|(count, _)| *count > 0);
        format!(
            "{} {}; {} changed, {} unchanged{}.",
            if self.dry_run { "Would add" } else { "Added" },
            text::count(epics_added.len(), "epic"),
            epics_changed.len(),
            plan.unchanged,
            text::join(rarer.map(|(count, what)| format!(", {count} {what}")), ""),
        )
    }
}

fn name_epics(plan: &Plan, board: &Board, limit: usize) {
    let specs = board.epics.iter().map(|card| (&card.spec.code, &card.spec));
    let known: HashMap<_, _> = specs.collect();
    let title = |code| known.get(code).map(|spec| spec.title.clone());
    let drafted = plan.revision.epics.iter().map(|draft| {
        let verb = if known.contains_key(&draft.code) { "change" } else { "add" };
        let needs = text::some_of(draft.depends_on.as_deref().unwrap_or_default());
        (verb, &draft.code, draft.title.clone().or_else(|| title(&draft.code)), needs)
    });
    let removed =
        plan.revision.remove.iter().map(|code| ("remove", code, title(code), String::new()));
    for (verb, code, title, needs) in drafted.chain(removed).take(limit) {
        let after = if needs.is_empty() { needs } else { format!(" (after {needs})") };
        output::print(format!("{verb:<7}{code}  {}{after}", title.unwrap_or_default()));
    }
    let more = (plan.revision.epics.len() + plan.revision.remove.len()).saturating_sub(limit);
    if more > 0 {
        output::print(format!("and {more} more, which `trycore hub board` shows"));
    }
}
