//! The `changes/` of OpenSpec: a folder for each change, with a proposal and its tasks.

use std::path::Path;

use trycore_base::error::Result;
use trycore_base::{files, text};
use trycore_hub::model::limits::LINE_CHARS;

use crate::item::{Backlog, Name, State, Words};
use crate::markup::{Outline, uncommented};
use crate::source::Source;

pub fn read(changes: &Path, name: &str) -> Result<Backlog> {
    // A change that is archived has left the folder, and so leaves the queue.
    let mut backlog = Backlog::new(format!("openspec:{name}"), true);
    for folder in
        super::entries(changes)?.iter().filter(|it| it.is_dir() && !it.ends_with("archive"))
    {
        let read = |file: &str| -> Result<Option<String>> {
            let path = folder.join(file);
            let text = files::read_optional_text(&path)?;
            Ok(text.map(|text| uncommented(&Source::new(&path, &text).respaced().text)))
        };
        let id = folder.file_name().unwrap_or_default().to_string_lossy();
        let proposal = read("proposal.md")?.or(read("README.md")?).unwrap_or_default();
        let mut tasks = Outline::of(&read("tasks.md")?.unwrap_or_default()).bullets;
        let state = match &tasks[..] {
            [] if proposal.is_empty() => {
                State::SetAside("it has no proposal and no task".to_owned())
            }
            [_, ..]
                if tasks.iter().any(|it| it.is_done) && !tasks.iter().any(|it| it.is_unticked) =>
            {
                State::Finished
            }
            _ => State::Open,
        };
        tasks.retain(|task| task.is_unticked || !task.is_done);

        let (title, rest) = titled(&id, &proposal);
        let mut words = Words::titled(&title);
        words.say("", Some(rest));
        words.stories = tasks.iter().map(|task| task.text()).collect();
        let item = backlog.add(Name::id(&id), folder.display().to_string(), state, words);
        item.draft.docs_ref = Some(text::line(&format!("{name}/{id}"), LINE_CHARS));
    }
    Ok(backlog)
}

/// The title, and the proposal without it. The template's heading says nothing, so then the
/// change's name serves.
fn titled<'p>(id: &str, proposal: &'p str) -> (String, &'p str) {
    let (first, rest) = proposal.split_once('\n').unwrap_or((proposal, ""));
    let (heading, rest) = first.strip_prefix("# ").map_or(("", proposal), |it| (it, rest));
    let labels = ["Change", "Proposal"];
    let is_labelled = heading.trim() == "Proposal"
        || labels.iter().any(|it| heading.starts_with(&format!("{it}:")));
    let heading =
        if is_labelled { heading.split_once(':').map_or("", |it| it.1) } else { heading }.trim();
    if !heading.is_empty() && heading != id {
        return (heading.to_owned(), rest);
    }
    let mut letters = id.chars().map(|c| if c == '-' { ' ' } else { c });
    (letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect(), rest)
}
