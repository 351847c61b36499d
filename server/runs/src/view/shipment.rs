//! The pull request that `ship` prints.

use std::fmt::Write;

use serde::Serialize;

use crate::error::{Result, refused};
use crate::run::budget::Scope;
use crate::run::report::headline;
use crate::run::{Question, Run, Stage, Task};
use crate::text;

#[derive(Debug, Serialize)]
pub struct Shipment<'a> {
    pub branch: &'a str,
    pub base: Option<&'a str>,
    pub title: String,
    pub body: String,
}

impl Shipment<'_> {
    pub fn of(run: &Run) -> Result<Shipment<'_>> {
        if run.delivered() == 0 {
            return Err(refused!("run {} has nothing to ship. {}", run.id(), run.status_text()));
        }
        let report = run.consolidated_report();
        let mut body = report.summary.clone();
        let mut section = |title: &str, lines: Vec<String>| {
            if !lines.is_empty() {
                let _ = write!(body, "\n\n## {title}\n\n{}", lines.join("\n"));
            }
        };
        let task = |task: &Task| match (task.delivery(), task.blocker()) {
            (Some(built), _) => format!("- [x] {}. {}", task.plan.title, built.summary),
            (None, why) => format!(
                "- [ ] {} ({}). {}",
                task.plan.title,
                task.status(),
                headline(why.unwrap_or_default())
            ),
        };
        let decision = |q: &Question| {
            format!("- {} {}", q.title, q.answer.as_deref().unwrap_or("Not answered."))
        };
        let gate = |stage: &Stage| match &stage.signature {
            Some(signed) if run.current().is_none_or(|now| now.name > stage.name) => {
                format!("- {}: approved by {}, {}", stage.name, signed.by, signed.authority)
            }
            _ => format!("- {}: NOT approved", stage.name),
        };
        let passed = run.passed().into_iter().flat_map(|(commands, head)| {
            commands.into_iter().map(move |command| format!("- `{command}` passed at {head}"))
        });
        section("Goal", vec![run.charter.goal.clone()]);
        section("Tasks", run.tasks.iter().map(|own| task(own).trim_end().to_owned()).collect());
        section("Decisions", run.questions.iter().map(|own| decision(own)).collect());
        section("Risks", report.risks.iter().map(|risk| format!("- {risk}")).collect());
        section("Checks", passed.collect());
        section("Findings", run.findings().iter().map(|found| format!("- {found}")).collect());
        section("Gates", run.stages.iter().map(gate).collect());
        section("Cost", vec![format!("Run {} spent {}.", run.id(), run.spend(Scope::Run))]);
        let title = text::line(run.charter.goal.lines().next().unwrap_or_default(), 72);
        Ok(Shipment { branch: &run.charter.branch, base: run.base.as_deref(), title, body })
    }
}
