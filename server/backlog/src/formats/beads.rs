//! The `issues.jsonl` of beads: one issue on each line.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use trycore_base::error::{Error, Result};

use crate::item::{Backlog, Name, State, Words};
use crate::source::Source;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Issue {
    /// An export also has memories.
    #[serde(rename = "_type")]
    record: Option<String>,
    id: String,
    title: String,
    description: Option<String>,
    design: Option<String>,
    acceptance_criteria: Option<String>,
    notes: Option<String>,
    status: Option<String>,
    priority: Option<i32>,
    issue_type: Option<String>,
    is_template: bool,
    ephemeral: bool,
    pinned: bool,
    dependencies: Option<Vec<Link>>,
}

#[derive(Deserialize)]
struct Link {
    depends_on_id: String,
    #[serde(rename = "type")]
    kind: String,
}

pub fn read(source: &Source) -> Result<Backlog> {
    // Its ids are a project's own, and an export may have been filtered.
    let mut backlog = Backlog::new("beads".to_owned(), false);
    let mut issues = Vec::new();
    for line in source.text.lines().filter(|line| !line.trim().is_empty()) {
        let (place, issue): (_, Issue) = (source.place(source.offset(line)), source.json(line)?);
        if let Some(record) = issue.record.as_ref().filter(|record| *record != "issue") {
            backlog.notes.push(format!("{place} is left out: it is a {record}"));
        } else if issue.id.is_empty() {
            return Err(Error::new(format!("{place} is not an issue of beads: it has no `id`"))
                .hint("`bd export` writes those; a hub's export is for `trycore hub restore`."));
        } else {
            issues.push((place, issue));
        }
    }
    let family = Family::of(issues.iter().map(|(_, issue)| issue));
    for (place, issue) in &issues {
        let mut words = Words::titled(&issue.title);
        words.say("", issue.description.as_deref());
        words.say("Design", issue.design.as_deref());
        words.say("Acceptance criteria", issue.acceptance_criteria.as_deref());
        words.say("Notes", issue.notes.as_deref());
        let item = backlog.add(Name::id(&issue.id), place.clone(), family.state(issue), words);
        (item.draft.priority, item.needs) = (issue.priority, Some(family.needs(issue)));
    }
    Ok(backlog)
}

impl Issue {
    fn linked(&self, kind: &str) -> impl Iterator<Item = &str> {
        let links = self.dependencies.iter().flatten().filter(move |link| link.kind == kind);
        links.map(|link| link.depends_on_id.as_str())
    }

    fn status(&self) -> String {
        self.status.as_deref().unwrap_or("open").to_lowercase()
    }

    fn is_finished(&self) -> bool {
        matches!(&*self.status(), "closed" | "tombstone")
    }
}

/// An epic of beads with children is only their heading: they are the work.
struct Family<'a> {
    by_id: HashMap<&'a str, &'a Issue>,
    children: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Family<'a> {
    fn of(issues: impl Iterator<Item = &'a Issue> + Clone) -> Family<'a> {
        let by_id: HashMap<_, _> = issues.clone().map(|issue| (&*issue.id, issue)).collect();
        let is_open_epic = |id: &&str| {
            by_id
                .get(id)
                .is_some_and(|it| it.issue_type.as_deref() == Some("epic") && !it.is_finished())
        };
        let mut children = HashMap::<_, Vec<_>>::new();
        for issue in issues {
            for parent in issue.linked("parent-child").filter(is_open_epic) {
                children.entry(parent).or_default().push(&*issue.id);
            }
        }
        Family { by_id, children }
    }

    fn state(&self, issue: &Issue) -> State {
        let aside = |why: &str| State::SetAside(format!("{} {why}", issue.id));
        match &*issue.status() {
            _ if issue.is_finished() => State::Finished,
            _ if self.children.contains_key(&*issue.id) => {
                aside("is an epic, whose children are the work")
            }
            _ if issue.is_template || issue.ephemeral || issue.pinned => {
                aside("is not a piece of work")
            }
            _ if issue.linked("conditional-blocks").next().is_some() => {
                aside("is to be done only if another issue fails")
            }
            "open" | "in_progress" | "blocked" => State::Open,
            other => aside(&format!("is {other}")),
        }
    }

    /// What blocks the issue or an issue above it, with a heading's children in its place.
    fn needs(&self, issue: &'a Issue) -> Vec<String> {
        let linked = |id: &'a str, kind: &'static str| {
            self.by_id.get(id).into_iter().flat_map(move |it| it.linked(kind))
        };
        let above = reach([&*issue.id], |id| linked(id, "parent-child").collect());
        let blockers =
            above.into_iter().flat_map(|id| linked(id, "blocks").chain(linked(id, "waits-for")));
        let below = reach(blockers, |id| self.children.get(id).cloned().unwrap_or_default());
        let work = below.into_iter().filter(|id| !self.children.contains_key(id));
        work.map(str::to_owned).collect()
    }
}

/// `starts`, and all that `next` leads to from them, each once.
fn reach<'a>(
    starts: impl IntoIterator<Item = &'a str>,
    next: impl Fn(&'a str) -> Vec<&'a str>,
) -> Vec<&'a str> {
    let (mut seen, mut reached) = (HashSet::new(), Vec::new());
    let mut waiting = Vec::from_iter(starts);
    while let Some(id) = waiting.pop() {
        if seen.insert(id) {
            reached.push(id);
            waiting.extend(next(id));
        }
    }
    reached
}
