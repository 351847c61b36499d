//! The `tasks.json` of task-master, with or without tags.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use trycore_base::error::{Error, Result};
use trycore_base::{loose, text};

use crate::item::{Backlog, Name, State, Words};
use crate::source::Source;

/// The tag that task-master gives the tasks of a file that has none.
const FIRST_TAG: &str = "master";

#[derive(Deserialize)]
struct Tag<'a> {
    #[serde(borrow)]
    tasks: Vec<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Task {
    /// A number or text, as are the dependencies.
    id: Value,
    title: String,
    description: Option<String>,
    details: Option<String>,
    test_strategy: Option<String>,
    status: Option<String>,
    priority: Option<String>,
    dependencies: Option<Vec<Value>>,
    subtasks: Option<Vec<Task>>,
}

pub fn is_tag(value: &RawValue) -> bool {
    value.get().starts_with('{') && serde_json::from_str::<Tag>(value.get()).is_ok()
}

pub fn read(source: &Source, name: &str) -> Result<Backlog> {
    let mut backlog = Backlog::new(format!("task-master:{name}"), true);
    let top: BTreeMap<String, &RawValue> = source.json(&source.text)?;
    let mut tags: Vec<_> =
        top.iter().filter(|(_, it)| is_tag(it)).map(|(tag, it)| (&**tag, it.get())).collect();
    if tags.is_empty() {
        tags.push((FIRST_TAG, source.text.as_str()));
    } else {
        for (key, value) in top.iter().filter(|(_, it)| !is_tag(it)) {
            let (place, key) = (source.place_of(value), text::excerpt(key));
            backlog.notes.push(format!("{place} is left out: `{key}` is not a tag with `tasks`"));
        }
    }
    tags.sort_by_key(|(tag, _)| *tag != FIRST_TAG);

    // A tag often begins as a copy of another. The copy of a task is the same work.
    let mut originals = HashMap::new();
    for (tag, text) in tags {
        let (mut keys, mut tasks) = (HashMap::new(), Vec::new());
        for raw in source.json::<Tag>(text)?.tasks {
            let (place, task): (_, Task) = (source.place_of(raw), source.json(raw.get())?);
            let id =
                id(&task.id).ok_or_else(|| Error::new(format!("{place}: the task has no `id`")))?;
            let title = text::line(&task.title, usize::MAX);
            let first = *originals.entry((id.clone(), title)).or_insert(tag);
            keys.insert(id.clone(), key(first, &id));
            if first == tag {
                tasks.push((place, id, task));
            } else {
                backlog
                    .notes
                    .push(format!("{place} is left out: it is a copy of task {id} of {first}"));
            }
        }
        for (place, id, task) in tasks {
            for subtask in task.subtasks.iter().flatten().filter(|_| task.state() == State::Open) {
                if let State::SetAside(why) = subtask.state() {
                    let title = text::excerpt(&subtask.title);
                    backlog
                        .notes
                        .push(format!("{place}: the subtask {title:?} is left out: {why}"));
                }
            }
            let needed = |id: String| keys.get(&id).cloned().unwrap_or_else(|| key(tag, &id));
            let needs = task.needs(&id).map(needed).collect();
            let name = Name::Id { key: key(tag, &id), code: format!("TM-{}", key(tag, &id)) };
            let item = backlog.add(name, place, task.state(), task.words());
            item.draft.priority = task.priority.as_deref().and_then(super::priority);
            item.needs = Some(needs);
        }
    }
    Ok(backlog)
}

fn id(value: &Value) -> Option<String> {
    value.as_number().map(ToString::to_string).or_else(|| loose::text(value))
}

fn key(tag: &str, id: &str) -> String {
    if tag == FIRST_TAG { id.to_owned() } else { format!("{tag}-{id}") }
}

impl Task {
    fn state(&self) -> State {
        match &*self.status.as_deref().unwrap_or("pending").to_lowercase() {
            "pending" | "in-progress" | "blocked" => State::Open,
            "done" | "completed" | "cancelled" => State::Finished,
            other => State::SetAside(format!("its status is {other}")),
        }
    }

    fn open_subtasks(&self) -> impl Iterator<Item = &Task> {
        self.subtasks.iter().flatten().filter(|subtask| subtask.state() == State::Open)
    }

    /// The other tasks that it needs. `3.1` is a subtask of 3, and in a subtask `1` is a sibling.
    fn needs(&self, own: &str) -> impl Iterator<Item = String> {
        let ids =
            |task: &Task| task.dependencies.iter().flatten().filter_map(id).collect::<Vec<_>>();
        let of_subtasks = self.open_subtasks().flat_map(ids);
        let of_subtasks =
            of_subtasks.filter(move |id| id.split_once('.').is_some_and(|(task, _)| task != own));
        let all = ids(self).into_iter().chain(of_subtasks);
        all.map(|id| id.split_once('.').map_or(&*id, |(task, _)| task).to_owned())
    }

    fn words(&self) -> Words {
        let mut words = Words::titled(&self.title);
        words.say("", self.description.as_deref());
        words.say("Details", self.details.as_deref());
        words.say("How to test it", self.test_strategy.as_deref());
        for subtask in self.open_subtasks() {
            let told = subtask.words().paragraphs.join("\n");
            words.say(&subtask.title, Some(&told));
            words.stories.push(subtask.title.clone());
        }
        words
    }
}
