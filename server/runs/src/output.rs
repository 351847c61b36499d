//! Reads what a turn left on disk, and checks it. Everything here blocks.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use trycore_base::paths::{Paths, stays_inside};
pub use trycore_delivery::workspace::OUT_DIR;

use crate::run::gate::{Note, Opinion};
use crate::run::plan::{self, PlannedTask};
use crate::run::report::Prose;
use crate::run::{Choice, Product, Proposal, Question, Recommendation, Run, StageName};
use crate::text;
use crate::topology::Team;

const RESULT: &str = "result.json";
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_QUESTIONS: usize = 20;
const MAX_PROPOSALS: usize = 10;
const MAX_SUMMARY_CHARS: usize = 2000;

/// A question before the run gives it an id.
#[derive(Clone, Debug, Deserialize)]
pub struct Asked {
    title: String,
    why_asked: String,
    options: Vec<Choice>,
    #[serde(default)]
    recommendation: Value,
}

#[derive(Debug, Default, Deserialize)]
pub struct TaskResult {
    #[serde(default)]
    pub status: Claim,
    pub summary: String,
    #[serde(default)]
    pub questions: Vec<Asked>,
    #[serde(default, deserialize_with = "proposals")]
    pub proposed_epics: Vec<Proposal>,
    #[serde(skip)]
    pub unresolved: Vec<String>,
}

/// What an agent says of its task. Only `blocked` is taken at its word.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Claim {
    #[default]
    Completed,
    Blocked,
}

/// Empties the output folder, so that a turn is judged on its own files.
pub fn clear(folder: &Path) -> io::Result<()> {
    let out = folder.join(OUT_DIR);
    fs::remove_dir_all(&out)
        .or_else(|e| if e.kind() == ErrorKind::NotFound { Ok(()) } else { Err(e) })?;
    fs::create_dir_all(&out)?;
    fs::write(out.join(".gitignore"), "*\n")
}

pub fn stage(
    folder: &Path,
    stage: StageName,
    team: &Team,
) -> Result<(Product, Vec<Asked>), String> {
    #[derive(Deserialize)]
    struct Written {
        summary: String,
        #[serde(default)]
        paths: Paths,
        #[serde(default)]
        tasks: Vec<PlannedTask>,
        #[serde(default)]
        questions: Vec<Asked>,
    }
    let name = format!("{stage}.md");
    let document = read(folder, &name)?.ok_or_else(|| missing(&name))?;
    let written: Written = result(folder)?.ok_or_else(|| missing(RESULT))?;
    let mut product = Product { summary: summary(&written.summary)?, ..Product::default() };
    match stage {
        StageName::What if written.paths.is_empty() => {
            return Err(invalid("the scope has no `paths`"));
        }
        StageName::What => product.paths = written.paths,
        StageName::Plan => {
            plan::check(&written.tasks, team).map_err(invalid)?;
            product.tasks = written.tasks;
        }
        StageName::Design | StageName::Build => {}
    }
    check_questions(&written.questions)?;
    let briefs = product.tasks.iter().map(|task| &task.brief);
    let cited = text::join([&document, &written.summary].into_iter().chain(briefs), "\n");
    Ok((Product { unresolved: unresolved(folder, &cited), document, ..product }, written.questions))
}

/// With no result file, the agent's last words are its summary: `test` decides, not the file.
pub fn task(folder: &Path, last_words: &str) -> Result<TaskResult, String> {
    let mut written = match result::<TaskResult>(folder)? {
        Some(written) => TaskResult { summary: summary(&written.summary)?, ..written },
        None => TaskResult {
            summary: text::line(last_words, MAX_SUMMARY_CHARS),
            ..TaskResult::default()
        },
    };
    check_questions(&written.questions)?;
    written.unresolved = unresolved(folder, &written.summary);
    Ok(written)
}

pub fn prose(folder: &Path, last_words: &str) -> Result<Prose, String> {
    match result::<Prose>(folder)? {
        Some(prose) => Ok(Prose { summary: summary(&prose.summary)?, ..prose }),
        None => Ok(Prose {
            summary: summary(last_words).map_err(|_| missing(RESULT))?,
            ..Prose::default()
        }),
    }
}

pub fn note(folder: &Path, signer: &str, run: &Run) -> Result<Note, String> {
    #[derive(Deserialize)]
    struct Written {
        verdict: Opinion,
        reasons: Vec<String>,
        #[serde(default)]
        fixlist: Vec<String>,
        #[serde(default)]
        recommendations: Value,
    }
    let Written { verdict, mut reasons, fixlist, recommendations } =
        result(folder)?.ok_or_else(|| missing(RESULT))?;
    if reasons.iter().all(|reason| reason.trim().is_empty()) {
        return Err(invalid("a verdict needs `reasons`"));
    }
    if let Some(citation) = unresolved(folder, &reasons.join("\n")).first() {
        return Err(invalid(format!("the citation {citation} does not resolve")));
    }
    let verdict = if verdict == Opinion::Sign && !fixlist.is_empty() {
        Opinion::SignWithFixlist
    } else {
        verdict
    };
    reasons.extend(fixlist.iter().map(|fix| format!("to fix: {fix}")));
    let advice =
        |q: &Question| Some((q.id.clone(), readable(&recommendations[&q.id], &q.options)?));
    let recommendations: BTreeMap<_, _> = run.open_questions().filter_map(advice).collect();
    Ok(Note { signer: signer.to_owned(), verdict: Some(verdict), reasons, recommendations })
}

impl Asked {
    pub fn numbered(self, number: usize, stage: StageName, task: Option<&str>) -> Question {
        let upper =
            |choice: Choice| Choice { letter: choice.letter.to_ascii_uppercase(), ..choice };
        let options: Vec<Choice> = self.options.into_iter().map(upper).collect();
        Question {
            id: format!("Q{number}"),
            stage,
            task: task.map(str::to_owned),
            title: text::line(&self.title, 300),
            why_asked: text::line(&self.why_asked, MAX_SUMMARY_CHARS),
            recommendation: readable(&self.recommendation, &options),
            options,
            answer: None,
            lapsed: false,
            announced: false,
        }
    }
}

/// A recommendation is advice, so one that cannot be read is dropped and fails nothing.
fn readable(written: &Value, options: &[Choice]) -> Option<Recommendation> {
    let advice = Recommendation::deserialize(written).ok()?;
    let option = advice.option.to_ascii_uppercase();
    options
        .iter()
        .any(|choice| choice.letter == option)
        .then_some(Recommendation { option, ..advice })
}

/// A proposal is beside the work, so one that cannot be read is dropped and fails nothing.
fn proposals<'de, D: serde::Deserializer<'de>>(written: D) -> Result<Vec<Proposal>, D::Error> {
    let written = Value::deserialize(written)?;
    let readable = |item: &Value| {
        let Proposal { title, description } = Proposal::deserialize(item).ok()?;
        Some(Proposal { title: text::line(&title, 200), description })
            .filter(|it| !it.title.is_empty())
    };
    Ok(written.as_array().into_iter().flatten().filter_map(readable).take(MAX_PROPOSALS).collect())
}

fn check_questions(questions: &[Asked]) -> Result<(), String> {
    if questions.len() > MAX_QUESTIONS {
        return Err(invalid(format!("there are over {MAX_QUESTIONS} questions")));
    }
    for Asked { title, why_asked, options, .. } in questions {
        let letters = options.iter().map(|choice| choice.letter.to_ascii_uppercase());
        let distinct: std::collections::HashSet<char> =
            letters.filter(char::is_ascii_uppercase).collect();
        if title.trim().is_empty() || why_asked.trim().is_empty() {
            return Err(invalid("each question needs a `title` and a `why_asked`"));
        }
        if options.len() < 2 || distinct.len() < options.len() {
            return Err(invalid(format!(
                "`{title}` needs two or more options, each with its own letter"
            )));
        }
    }
    Ok(())
}

/// The `[src: path:line]` citations in `text` that point at no line of a file in `folder`.
fn unresolved(folder: &Path, text: &str) -> Vec<String> {
    let mut citations: Vec<&str> =
        text.split("[src:").skip(1).map(|rest| citation(rest).trim().trim_matches('`')).collect();
    citations.sort_unstable();
    citations.dedup();
    citations
        .into_iter()
        .filter(|c| resolve(folder, c).is_none())
        .map(|c| text::line(c, 200))
        .collect()
}

/// Up to the bracket that closes it: a path may have brackets of its own.
fn citation(rest: &str) -> &str {
    let line = rest.lines().next().unwrap_or_default();
    let mut depth = 1;
    let closes = |c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth == 0
    };
    line.find(closes).map_or(line, |end| &line[..end])
}

fn resolve(folder: &Path, citation: &str) -> Option<()> {
    let (path, lines) = citation.rsplit_once(':')?;
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    let (first, last): (usize, usize) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
    let file = folder.join(path);
    let plausible = stays_inside(path)
        && !path.contains(OUT_DIR)
        && file.is_file()
        && (1..=last).contains(&first);
    let mut lines = BufReader::new(plausible.then(|| File::open(file))?.ok()?).split(b'\n');
    lines.nth(last - 1).map(drop)
}

fn result<T: DeserializeOwned>(folder: &Path) -> Result<Option<T>, String> {
    let parse = |json: String| serde_json::from_value(without_nulls(serde_json::from_str(&json)?));
    read(folder, RESULT)?.map(|json| parse(json).map_err(invalid)).transpose()
}

/// Models write null for what they have none of, which is the same as leaving the key out.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => (fields.into_iter().filter(|(_, field)| !field.is_null()))
            .map(|(key, field)| (key, without_nulls(field)))
            .collect(),
        plain => plain,
    }
}

/// None if the file is missing or blank.
fn read(folder: &Path, name: &str) -> Result<Option<String>, String> {
    let path = folder.join(OUT_DIR).join(name);
    if !path.is_file() {
        return Ok(None);
    }
    let mut text = String::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
    {
        Ok(size) if size as u64 > MAX_FILE_BYTES => {
            Err(format!("{OUT_DIR}/{name} is over the limit of 1 MB"))
        }
        Ok(_) => Ok(Some(text.trim_start_matches('\u{feff}').to_owned())
            .filter(|text| !text.trim().is_empty())),
        Err(error) => Err(format!("{OUT_DIR}/{name} cannot be read: {error}")),
    }
}

fn summary(written: &str) -> Result<String, String> {
    Some(text::line(written, MAX_SUMMARY_CHARS))
        .filter(|s| !s.is_empty())
        .ok_or_else(|| invalid("`summary` is empty"))
}

fn missing(name: &str) -> String {
    format!("{OUT_DIR}/{name} was not written")
}

fn invalid(problem: impl std::fmt::Display) -> String {
    format!("{OUT_DIR}/{RESULT} is not valid: {problem}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_citation_resolves_only_to_a_line_of_the_worktree() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("[id].js"), "one\ntwo\n").unwrap();
        let good = "[src: [id].js:2] and [src:[id].js:1-2].";
        assert_eq!(unresolved(folder.path(), good), [""; 0]);
        for bad in ["[id].js:3", "[id].js:0", "[id].js:2-1", "[id].js", "gone.js:1", "../x:1"] {
            assert_eq!(unresolved(folder.path(), &format!("{good} [src: {bad}]")), [bad]);
        }
    }

    #[test]
    fn an_unreadable_recommendation_is_dropped_and_the_question_kept() {
        let ask = |recommendation: Value| {
            let options = [('a', "yes"), ('b', "no")]
                .map(|(letter, text)| Choice { letter, text: text.into() });
            let asked = Asked {
                title: "t".into(),
                why_asked: "w".into(),
                options: options.into(),
                recommendation,
            };
            asked.numbered(1, StageName::What, None).recommendation.map(|advice| advice.option)
        };
        assert_eq!(ask(serde_json::json!({"option": "b", "why": "cheaper"})), Some('B'));
        assert_eq!(ask(serde_json::json!({"option": "Z", "why": "none such"})), None);
        assert_eq!(ask(serde_json::json!("the second")), None);
    }
}
