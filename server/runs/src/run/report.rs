//! Reports. Agents write the prose; every status and count comes from the records.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::proof::Finding;
use super::{Block, Run, StageState, Task, TaskState, TaskStatus};
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DomainReport {
    pub domain: String,
    pub lead: String,
    pub status: TaskStatus,
    pub summary: String,
    /// The files that its delivered tasks changed.
    pub artifacts: Vec<String>,
    pub blockers: Vec<String>,
    pub next_action: String,
    /// Why the lead's own report could not be used.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunReport {
    pub outcome: String,
    pub completed: Vec<String>,
    pub blocked: Vec<String>,
    pub failed: Vec<String>,
    pub summary: String,
    pub risks: Vec<String>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    pub recommendation: Advice,
    pub domains: Vec<DomainReport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Advice {
    Continue,
    Retry,
    Reassign,
    Close,
}

/// What an agent may say in a report.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Prose {
    pub summary: String,
    #[serde(default, alias = "nextAction")]
    pub next_action: Option<String>,
    #[serde(default)]
    pub risks: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub total: usize,
    pub delivered: usize,
    pub blocked: usize,
    pub failed: usize,
    pub open: usize,
}

impl Run {
    pub fn delivered(&self) -> usize {
        self.counts().delivered
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts { total: self.tasks.len(), ..Counts::default() };
        for task in &self.tasks {
            *match task.status() {
                TaskStatus::Completed => &mut counts.delivered,
                TaskStatus::Blocked => &mut counts.blocked,
                TaskStatus::Failed => &mut counts.failed,
                _ => &mut counts.open,
            } += 1;
        }
        counts
    }

    /// The first task that is held up, and why. Its dependents come after it.
    pub fn first_blocker(&self) -> Option<(&Task, &str)> {
        self.tasks.iter().find_map(|task| Some((task.as_ref(), task.blocker()?)))
    }

    /// The line that reports and notices open with.
    pub fn outcome(&self) -> String {
        let count = match self.counts() {
            Counts { total: 0, .. } => "0 tasks delivered".to_owned(),
            Counts { total, delivered, .. } => {
                format!("{delivered} of {} delivered", text::count(total, "task"))
            }
        };
        let blocker = match (self.first_blocker(), self.current()) {
            (Some((task, reason)), _) => {
                format!("{} {}: {}", task.plan.id, task.status(), headline(reason))
            }
            (None, Some(stage)) => match &stage.state {
                StageState::Failed(reason) => {
                    format!("stage {} failed: {}", stage.name, headline(reason))
                }
                _ => return count,
            },
            (None, None) => return count,
        };
        format!("{count}; {blocker}")
    }

    /// The domains that have tasks, in the order of their first.
    pub fn domains(&self) -> Vec<&str> {
        let mut seen = std::collections::HashSet::new();
        let domains = self.tasks.iter().map(|task| task.plan.domain.as_str());
        domains.filter(|domain| seen.insert(*domain)).collect()
    }

    /// The stored report if it is current, else what the records say.
    pub fn domain_report(&self, domain: &str) -> DomainReport {
        let stored = self.domain_reports.get(domain).map(|report| DomainReport::clone(report));
        stored.unwrap_or_else(|| self.write_domain_report(domain, Ok(None)))
    }

    /// The stored report if it is current, else what the records say.
    pub fn consolidated_report(&self) -> RunReport {
        self.report.as_deref().cloned().unwrap_or_else(|| self.write_report(Ok(None)))
    }

    pub(crate) fn write_domain_report(
        &self,
        domain: &str,
        prose: Result<Option<Prose>, String>,
    ) -> DomainReport {
        let tasks: Vec<&Task> = self.tasks_of(domain).collect();
        let worst_first = [
            TaskStatus::InProgress,
            TaskStatus::Failed,
            TaskStatus::Blocked,
            TaskStatus::Ready,
            TaskStatus::Pending,
        ];
        let status =
            worst_first.into_iter().find(|status| tasks.iter().any(|t| t.status() == *status));
        let deliveries = tasks.iter().filter_map(|task| task.delivery());
        let mut artifacts: Vec<String> = deliveries.clone().flat_map(|b| b.files.clone()).collect();
        artifacts.sort();
        artifacts.dedup();
        let blocker =
            |task: &&Task| Some(format!("{}: {}", task.plan.id, headline(task.blocker()?)));
        let count = format!(
            "{} of {} delivered.",
            deliveries.clone().count(),
            text::count(tasks.len(), "task")
        );
        let (problem, prose) = (prose.as_ref().err().cloned(), prose.ok().flatten());
        let words = match &prose {
            Some(prose) => prose.summary.clone(),
            None => text::line(&text::join(deliveries.map(|built| &built.summary), " "), 2000),
        };
        let advice = self.advice(&tasks);
        DomainReport {
            domain: domain.to_owned(),
            lead: self.team.domain(domain).map(|d| d.lead.clone()).unwrap_or_default(),
            status: status.unwrap_or(TaskStatus::Completed),
            summary: format!("{count} {words}").trim_end().to_owned(),
            artifacts,
            blockers: tasks.iter().filter_map(blocker).collect(),
            next_action: prose.and_then(|prose| prose.next_action).unwrap_or(advice.to_string()),
            problem,
        }
    }

    pub(crate) fn write_report(&self, prose: Result<Option<Prose>, String>) -> RunReport {
        let domains: Vec<_> = self.domains().into_iter().map(|d| self.domain_report(d)).collect();
        let named = |status| {
            domains.iter().filter(|d| d.status == status).map(|d| d.domain.clone()).collect()
        };
        let unusable = domains.iter().filter_map(|report| {
            Some(format!("the report of {} failed: {}", report.domain, report.problem.as_ref()?))
        });
        let strays = self.tasks.iter().filter_map(|task| {
            let outside = &task.delivery().filter(|built| !built.outside.is_empty())?.outside;
            Some(format!("{} changed undeclared paths: {}", task.plan.id, text::some_of(outside)))
        });
        let mut risks: Vec<String> = domains.iter().flat_map(|d| d.blockers.clone()).collect();
        let kept = self.tasks.iter().flat_map(|task| {
            task.kept.iter().map(|kept| format!("{}: {}", task.plan.id, kept.note))
        });
        risks.extend(strays.chain(kept).chain(unusable));
        let prose = prose.map_err(|problem| risks.push(format!("the summary failed: {problem}")));
        let prose = prose.ok().flatten().unwrap_or_default();
        risks.extend(prose.risks);
        RunReport {
            outcome: self.outcome(),
            completed: named(TaskStatus::Completed),
            blocked: named(TaskStatus::Blocked),
            failed: named(TaskStatus::Failed),
            summary: format!("{} {}", text::sentence(&self.outcome()), prose.summary)
                .trim_end()
                .to_owned(),
            risks,
            findings: self.findings().to_vec(),
            recommendation: self.advice(&self.tasks.iter().map(AsRef::as_ref).collect::<Vec<_>>()),
            domains,
        }
    }

    fn advice(&self, tasks: &[&Task]) -> Advice {
        let advice = |task: &&Task| match task.state {
            TaskState::Delivered { .. }
            | TaskState::Blocked(Block::Cancelled | Block::Dependency, _) => None,
            TaskState::Blocked(Block::Unavailable, _) => Some(Advice::Reassign),
            TaskState::Failed(_) | TaskState::Blocked(Block::Conflict | Block::Declined, _) => {
                Some(Advice::Retry)
            }
            _ => Some(Advice::Continue),
        };
        match tasks.iter().find_map(advice) {
            _ if self.cancelled => Advice::Close,
            None if tasks.is_empty() => Advice::Continue,
            found => found.unwrap_or(Advice::Close),
        }
    }
}

/// A reason's first line. What follows it is a command's output.
pub fn headline(reason: &str) -> String {
    text::line(reason.lines().next().unwrap_or_default(), 400)
}
