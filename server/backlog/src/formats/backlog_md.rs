//! The folder of Backlog.md: a Markdown file for each task, with YAML at its top.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use trycore_base::error::{Error, Result};
use trycore_base::{files, text};
use trycore_hub::model::limits::LINE_CHARS;

use crate::item::{Backlog, Name, State, Words};
use crate::markup::{Outline, uncommented};
use crate::source::Source;

const FENCE: &str = "---";
const CRITERIA: &str = "## acceptance criteria";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    id: String,
    title: String,
    status: Option<String>,
    priority: Option<String>,
    dependencies: Option<Vec<String>>,
    /// The line of the dependencies, which is where a fault can be.
    #[serde(skip)]
    line: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    statuses: Vec<String>,
}

pub fn read(tasks: &Path, name: &str) -> Result<Backlog> {
    let mut backlog = Backlog::new(format!("backlog.md:{name}"), true);
    let top = match tasks.parent().filter(|_| tasks.ends_with("tasks")) {
        Some(top) => top.to_owned(),
        None => tasks.join(".."),
    };
    let last_status = last_status(&config_file(&top))?;
    let draft = State::SetAside("it is a draft".to_owned());
    let mut seen = HashSet::new();
    for (folder, fixed) in [
        (tasks.to_owned(), None),
        (top.join("drafts"), Some(draft)),
        (top.join("completed"), Some(State::Finished)),
        (top.join("archive/tasks"), Some(State::Finished)),
    ] {
        for path in super::entries(&folder)? {
            let is_markdown = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"));
            let source = is_markdown.then(|| Source::read(&path)).transpose()?;
            let source = source.as_ref().map(Source::respaced);
            let Some((head, body)) = source.as_ref().map(split).transpose()?.flatten() else {
                backlog.notes.push(format!("{} is left out: it is not a task", path.display()));
                continue;
            };
            let key = key(&head.id);
            // The id of an archived task is given out again.
            if !seen.insert(key.clone()) && fixed.is_some() {
                continue;
            }
            let status = head.status.as_deref().unwrap_or_default().trim();
            let is_done = ["done", &last_status].iter().any(|it| status.eq_ignore_ascii_case(it));
            let state =
                fixed.clone().unwrap_or(if is_done { State::Finished } else { State::Open });
            let name_of_task = Name::Id { key, code: head.id.to_uppercase() };
            let place = format!("{}:{}", path.display(), head.line);
            let item = backlog.add(name_of_task, place, state, words(&head.title, body));
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            item.draft.docs_ref = Some(text::line(&format!("{name}/{file}"), LINE_CHARS));
            item.draft.priority = head.priority.as_deref().and_then(super::priority);
            item.needs = Some(head.dependencies.iter().flatten().map(|id| self::key(id)).collect());
        }
    }
    if backlog.items.is_empty() {
        return Err(Error::new(format!(
            "{} has no tasks.json, and no task of Backlog.md",
            tasks.display()
        )));
    }
    Ok(backlog)
}

/// It is in the backlog's folder, or else at the root of the project.
fn config_file(top: &Path) -> PathBuf {
    let (own, whole) = (top.join("config.yml"), dunce::canonicalize(top).unwrap_or_default());
    let mut above = whole.ancestors().map(|folder| folder.join("backlog.config.yml"));
    above.find(|file| !own.is_file() && file.is_file()).unwrap_or(own)
}

/// The last column of the board is the one for finished tasks.
fn last_status(config: &Path) -> Result<String> {
    let text = files::read_optional_text(config)?.unwrap_or_default();
    let read: Option<Config> =
        serde_norway::from_str(&text).map_err(|cause| files::unparsable(config, cause))?;
    Ok(read.and_then(|mut config| config.statuses.pop()).unwrap_or_else(|| "done".to_owned()))
}

/// None if the file has no YAML with an id at its top.
fn split(source: &Source) -> Result<Option<(Head, &str)>> {
    let mut lines = source.text.lines().skip_while(|line| line.trim().is_empty());
    if lines.next().is_none_or(|line| line.trim_end() != FENCE) {
        return Ok(None);
    }
    let unparsable = |cause: &dyn std::fmt::Display| files::unparsable(&source.path, cause);
    let end = lines
        .find(|line| line.trim_end() == FENCE)
        .ok_or_else(|| unparsable(&"its YAML has no closing `---`"))?;
    let (yaml, body) = source.text.split_at(source.offset(end));
    // Backlog.md takes `assignee: @ana`, which is not YAML. The lines stay, for errors to count.
    let is_person = |line: &str| {
        let value = line.strip_prefix("assignee:").or(line.strip_prefix("reporter:"));
        value.is_some_and(|value| value.contains('@'))
    };
    let yaml = text::join(yaml.lines().map(|line| if is_person(line) { "" } else { line }), "\n");
    let head: Option<Head> = serde_norway::from_str(&yaml).map_err(|cause| unparsable(&cause))?;
    let line = yaml.lines().position(|line| line.starts_with("dependencies:")).unwrap_or(0) + 1;
    let head = head.filter(|head| !head.id.is_empty()).map(|head| Head { line, ..head });
    Ok(head.map(|head| (head, &body[end.len()..])))
}

/// Backlog.md takes `TASK-01`, `task-1` and `1` for one task.
fn key(id: &str) -> String {
    let id = id.trim().to_lowercase();
    let (prefix, numbers) = id.rsplit_once('-').unwrap_or(("task", &id));
    let plain = |number: &str| number.parse::<u64>().map_or(number.to_owned(), |it| it.to_string());
    format!("{prefix}-{}", text::join(numbers.split('.').map(plain), "."))
}

fn words(title: &str, body: &str) -> Words {
    let (mut rest, mut criteria, mut in_criteria) = (String::new(), String::new(), false);
    for line in uncommented(body).lines() {
        let heading = line.starts_with("## ").then(|| line.trim_end().to_lowercase());
        in_criteria = heading.as_ref().map_or(in_criteria, |it| it.starts_with(CRITERIA));
        if in_criteria {
            criteria.extend([line, "\n"]);
        } else if heading.as_deref() != Some("## description") {
            rest.extend([line, "\n"]);
        }
    }
    let mut words = Words::titled(title);
    words.say("", Some(&rest));
    let Outline { bullets, prose } = Outline::of(&criteria);
    if !prose.is_empty() {
        words.say("", Some(&criteria));
    }
    let unnumbered = |text: String| match text.split_once(' ') {
        Some((number, rest))
            if number.strip_prefix('#').is_some_and(|it| it.parse::<u32>().is_ok()) =>
        {
            rest.to_owned()
        }
        _ => text,
    };
    words.stories =
        bullets.iter().filter(|it| !it.is_done).map(|it| unnumbered(it.text())).collect();
    words
}
