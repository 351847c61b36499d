//! Plans: checking one, and putting its tasks into waves.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use trycore_base::paths::Paths;

use super::Slice;
use crate::error::Error;
use crate::text;
use crate::topology::Team;

pub const MAX_TASKS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedTask {
    pub id: String,
    pub title: String,
    #[serde(default)]
    pub brief: String,
    pub domain: String,
    /// A member of the domain, when not its lead.
    #[serde(default)]
    pub agent: Option<String>,
    pub paths: Paths,
    #[serde(default, alias = "dependencies")]
    pub depends_on: Vec<String>,
}

/// The plan of a run that no model plans.
pub fn one_for_each_domain(team: &Team) -> Vec<PlannedTask> {
    let task = |domain: &crate::topology::Domain| PlannedTask {
        id: domain.name.clone(),
        title: format!("The {} part of the goal", domain.name),
        brief: String::new(),
        domain: domain.name.clone(),
        agent: None,
        paths: domain.paths.clone(),
        depends_on: Vec::new(),
    };
    team.domains.iter().map(task).collect()
}

/// The same, with each task named after the goal.
pub fn by_domain(team: &Team, goal: &str) -> Vec<PlannedTask> {
    let goal = text::line(goal.lines().next().unwrap_or_default(), 200);
    let title = |task: &PlannedTask| match team.domains.len() {
        1 => goal.clone(),
        _ => format!("{goal} (the {} part)", task.domain),
    };
    let tasks = one_for_each_domain(team).into_iter();
    tasks.map(|task| PlannedTask { title: title(&task), ..task }).collect()
}

/// The plan of a quick run: the whole slice, for the team's first domain.
pub fn one_for_a_slice(team: &Team, slice: &Slice) -> Vec<PlannedTask> {
    let id = text::check_name("task", &slice.epic).map_or("slice", |()| &slice.epic);
    let task = |domain: &crate::topology::Domain| PlannedTask {
        id: id.to_owned(),
        title: slice.goal.lines().next().unwrap_or(id).to_owned(),
        brief: String::new(),
        domain: domain.name.clone(),
        agent: None,
        paths: slice.paths.clone(),
        depends_on: Vec::new(),
    };
    team.domains.iter().take(1).map(task).collect()
}

/// Why `team` cannot build a model's plan, if it cannot.
pub fn check(tasks: &[PlannedTask], team: &Team) -> Result<(), String> {
    if tasks.is_empty() || tasks.len() > MAX_TASKS {
        return Err(format!("a plan has 1 to {MAX_TASKS} tasks, and this has {}", tasks.len()));
    }
    let mut seen = HashSet::new();
    for task in tasks {
        text::check_name("task", &task.id).map_err(|error| error.to_string())?;
        // Ids name folders and branches, where some systems ignore case.
        if !seen.insert(task.id.to_lowercase()) {
            return Err(format!("two tasks have the id `{}`", task.id));
        }
        check_task(task, tasks, team).map_err(|problem| format!("task {}: {problem}", task.id))?;
    }
    waves(tasks).map(drop)
}

fn check_task(task: &PlannedTask, all: &[PlannedTask], team: &Team) -> Result<(), String> {
    let domain = team.domain(&task.domain).map_err(|error| error.to_string())?;
    if let Some(agent) = task.agent.as_deref().filter(|a| domain.agents().all(|own| own != *a)) {
        return Err(Error::unknown("member", agent, domain.agents()).to_string());
    }
    if let Some(id) = task.depends_on.iter().find(|id| all.iter().all(|other| other.id != **id)) {
        return Err(Error::unknown("task", id, all.iter().map(|other| &other.id)).to_string());
    }
    if task.title.trim().is_empty() || task.paths.is_empty() {
        return Err("it needs a title and at least one path".to_owned());
    }
    Ok(())
}

/// Each task's wave, which is one later than that of its latest dependency.
pub fn waves(tasks: &[PlannedTask]) -> Result<HashMap<&str, usize>, String> {
    let mut placed = HashMap::new();
    let mut left: Vec<&PlannedTask> = tasks.iter().collect();
    for wave in 0.. {
        let is_free =
            |task: &&PlannedTask| task.depends_on.iter().all(|id| placed.contains_key(id.as_str()));
        let (free, held): (Vec<_>, Vec<_>) = left.into_iter().partition(is_free);
        match (free.is_empty(), held.is_empty()) {
            (true, true) => break,
            (true, false) => return Err(format!("the plan has a cycle: {}", cycle(&held))),
            (false, _) => placed.extend(free.iter().map(|task| (task.id.as_str(), wave))),
        }
        left = held;
    }
    Ok(placed)
}

/// Each of `held` waits for another of them, so following those leads round a cycle.
fn cycle(held: &[&PlannedTask]) -> String {
    let mut path: Vec<&str> = Vec::new();
    let mut next = held.first();
    while let Some(task) = next {
        let again = path.iter().position(|id| *id == task.id);
        path.push(&task.id);
        if let Some(start) = again {
            return path[start..].join(" → ");
        }
        next = held.iter().find(|other| task.depends_on.contains(&other.id));
    }
    path.join(" → ")
}
