//! A Markdown list, such as `TODO.md`.

use trycore_base::error::{Error, Result};
use trycore_base::text;

use super::outline::Outline;
use crate::item::{Backlog, Name, State, Words};
use crate::source::Source;

pub fn read(source: &Source, name: &str) -> Result<Backlog> {
    let mut backlog = Backlog::new(format!("markdown:{name}"), true);
    let Outline { bullets, prose } = Outline::of(&source.text);
    if bullets.is_empty() {
        return Err(Error::new(format!("{} has no list", source.path.display()))
            .hint("Write each piece of work as a line such as `- [ ] Pay by card`."));
    }
    for family in bullets.chunk_by(|_, next| next.depth > 0) {
        let [top, nested @ ..] = family else { continue };
        let (place, text) = (source.place(top.offset), top.text());
        let (title, below) = text.split_once('\n').unwrap_or((&text, ""));
        let title = if top.is_done { title.trim_matches('~') } else { title };
        if title.is_empty() || title == "[ ]" {
            backlog.notes.push(format!("{place} is left out: it has no title"));
            continue;
        }
        for bullet in nested.iter().filter(|it| top.is_done && it.is_unticked) {
            let place = source.place(bullet.offset);
            backlog.notes.push(format!("{place} is left out: the item above it is ticked"));
        }
        let mut words = Words::titled(title);
        words.say("", Some(below));
        // A finished item keeps its stories, by which its epic is known among those of one title.
        let stories = nested.iter().filter(|it| !it.is_done || (top.is_done && it.is_unticked));
        words.stories = stories.map(|bullet| bullet.text()).collect();
        let state = if top.is_done { State::Finished } else { State::Open };
        backlog.add(Name::title(title), place, state, words);
    }
    if !prose.is_empty() {
        let places: Vec<_> = prose.into_iter().map(|offset| source.place(offset)).collect();
        let places = text::some_of(&places);
        backlog.notes.push(format!("text that is indented under no item is left out: {places}"));
    }
    Ok(backlog)
}
