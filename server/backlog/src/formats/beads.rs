//! The `issues.jsonl` of beads: one issue on each line.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use trycore_base::clock;
use trycore_base::error::{Error, Result};

use crate::item::{Backlog, Name, State, Words};
use crate::source::Source;

/// The types of issue that beads keeps for its own machinery, such as a wait for a person.
const MACHINERY: [&str; 9] =
    ["agent", "convoy", "event", "gate", "merge-request", "message", "molecule", "rig", "role"];
/// How the id of something in another project begins.
const EXTERNAL: &str = "external:";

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
    defer_until: Option<String>,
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
        let needs = family.needs(issue);
        let state = family.state(issue, &needs);
        let item = backlog.add(Name::id(&issue.id), place.clone(), state, words);
        (item.draft.priority, item.needs) = (issue.priority, Some(needs));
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

    fn is_work(&self) -> bool {
        let is_machinery = self.issue_type.as_deref().is_some_and(|it| MACHINERY.contains(&it));
        !(is_machinery || self.is_template || self.ephemeral || self.pinned)
    }

    fn is_deferred(&self) -> bool {
        let until = self.defer_until.as_deref().and_then(|time| time.parse().ok());
        let is_early =
            until.is_some_and(|time| clock::system()().duration_until(time).is_positive());
        self.status() == "deferred" || (is_early && !self.is_finished())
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

    fn state(&self, issue: &'a Issue, needs: &[String]) -> State {
        let aside = |why: &str| State::SetAside(format!("{} {why}", issue.id));
        let deferred = self.lineage(issue).find(|it| it.is_deferred());
        let external = needs.iter().find(|id| id.starts_with(EXTERNAL));
        match &*issue.status() {
            _ if issue.is_finished() => State::Finished,
            _ if self.children.contains_key(&*issue.id) => {
                aside("is an epic, whose children are the work")
            }
            _ if !issue.is_work() => aside("is not a piece of work"),
            _ if issue.is_deferred() => aside("is deferred"),
            _ if issue.linked("conditional-blocks").next().is_some() => {
                aside("is to be done only if another issue fails")
            }
            "open" | "in_progress" | "blocked" => match (deferred, external) {
                (Some(above), _) => aside(&format!("is part of {}, which is deferred", above.id)),
                (_, Some(id)) => aside(&format!("is blocked by {id}, in another project")),
                _ => State::Open,
            },
            other => aside(&format!("is {other}")),
        }
    }

    /// The issue, and those that it is part of.
    fn lineage(&self, issue: &'a Issue) -> impl Iterator<Item = &'a Issue> {
        let parents = |id: &'a str| {
            self.by_id.get(id).into_iter().flat_map(|it| it.linked("parent-child")).collect()
        };
        reach([&*issue.id], parents).into_iter().filter_map(|id| self.by_id.get(id).copied())
    }

    /// What blocks the issue or an issue above it, with a heading's children in its place.
    fn needs(&self, issue: &'a Issue) -> Vec<String> {
        let blockers =
            self.lineage(issue).flat_map(|it| it.linked("blocks").chain(it.linked("waits-for")));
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
