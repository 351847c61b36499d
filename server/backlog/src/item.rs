//! A backlog in the terms that all its formats share.

use trycore_base::text;
use trycore_hub::model::epic::{Draft, Story, StoryDraft};
use trycore_hub::model::limits::{DESCRIPTION_CHARS, LINE_CHARS};

#[derive(Debug, Default)]
pub struct Backlog {
    /// The format and the place, as in `markdown:TODO.md`. An epic's source is this, `#` and a key.
    pub(crate) origin: String,
    /// Whether work that it no longer lists is gone, and not merely left out.
    pub(crate) is_whole: bool,
    pub(crate) items: Vec<Item>,
    /// What was read and is not imported.
    pub(crate) notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Item {
    pub name: Name,
    /// Where it is written, as in `TODO.md:12`.
    pub place: String,
    pub state: State,
    /// What the format cannot say is absent, so a person's edits to that stay.
    pub draft: Draft,
    /// The keys of the items that it depends on; none if the format cannot say.
    pub needs: Option<Vec<String>>,
}

/// How an item is known again at the next import.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Name {
    /// It names its epic.
    Code(String),
    /// Its tool's id, with the code that the epic gets if that is free.
    Id { key: String, code: String },
    /// It has only its title, which others may share.
    Title(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum State {
    Open,
    /// Done or cancelled. A dependency on it is met.
    Finished,
    /// Neither, for this reason. What depends on it waits with it.
    SetAside(String),
}

impl Name {
    pub fn id(id: &str) -> Name {
        Name::Id { key: id.to_owned(), code: id.to_owned() }
    }

    pub fn title(title: &str) -> Name {
        Name::Title(text::line(&title.to_lowercase(), LINE_CHARS))
    }

    /// What a person calls it.
    pub fn label(&self) -> &str {
        match self {
            Name::Id { code, .. } => code,
            _ => self.key(),
        }
    }

    pub fn key(&self) -> &str {
        match self {
            Name::Code(key) | Name::Id { key, .. } | Name::Title(key) => key,
        }
    }
}

/// An item's words, before they are fitted to a hub's limits.
#[derive(Default)]
pub(crate) struct Words {
    pub title: String,
    pub paragraphs: Vec<String>,
    pub stories: Vec<String>,
}

impl Words {
    pub fn titled(title: &str) -> Words {
        Words { title: title.to_owned(), ..Words::default() }
    }

    /// Adds a part of the description, under `label` if that is not empty.
    pub fn say(&mut self, label: &str, text: Option<&str>) {
        let text = text.unwrap_or_default().trim().replace("\r\n", "\n");
        match (label, text.is_empty()) {
            (_, true) => {}
            ("", _) => self.paragraphs.push(text),
            _ => self.paragraphs.push(format!("{label}:\n{text}")),
        }
    }
}

impl Backlog {
    pub(crate) fn new(origin: String, is_whole: bool) -> Backlog {
        Backlog { origin, is_whole, ..Backlog::default() }
    }

    /// Whether each item names its epic, as in a bundle.
    pub fn names_its_epics(&self) -> bool {
        self.items.iter().all(|item| matches!(item.name, Name::Code(_)))
    }

    /// Adds an item, and returns it for whatever else its format can say.
    pub(crate) fn add(
        &mut self,
        name: Name,
        place: String,
        state: State,
        words: Words,
    ) -> &mut Item {
        let Words { title, mut paragraphs, stories } = words;
        let (title, whole_title) = fit_line(&title);
        paragraphs.splice(0..0, whole_title);
        let whole = paragraphs.join("\n\n");
        let description = text::cut(&whole, DESCRIPTION_CHARS);
        if description != whole && state == State::Open {
            self.notes
                .push(format!("{place}: the description is cut at {DESCRIPTION_CHARS} characters"));
        }
        let stories = stories.iter().filter(|story| !story.trim().is_empty()).map(|story| {
            let (code, title) = fit_line(story);
            StoryDraft::Full(Story { code, title, acceptance_ref: None })
        });
        let draft = Draft {
            title: Some(title),
            description: Some(description),
            stories: Some(stories.collect()),
            ..Draft::default()
        };
        let at = self.items.len();
        self.items.push(Item { name, place, state, draft, needs: None });
        &mut self.items[at]
    }
}

/// One line that a hub takes, with the whole text if the line had to be cut.
fn fit_line(text: &str) -> (String, Option<String>) {
    let (line, whole) = (text::line(text, LINE_CHARS), text::line(text, usize::MAX));
    let is_cut = line != whole;
    (line, is_cut.then_some(whole))
}
