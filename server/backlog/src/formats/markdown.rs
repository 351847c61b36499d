//! A Markdown list, such as `TODO.md`.

use trycore_base::error::{Error, Result};
use trycore_base::text;

use crate::item::{Backlog, Name, State, Words};
use crate::markup::{Bullet, Outline};
use crate::source::Source;

/// An editor wraps no line that is shorter than this.
const WRAPPED_CHARS: usize = 50;
const TICK: char = '✅';

pub fn read(source: &Source, name: &str) -> Result<Backlog> {
    let source = source.respaced();
    let mut backlog = Backlog::new(format!("markdown:{name}"), true);
    let Outline { bullets, prose } = Outline::of(&source.text);
    if bullets.is_empty() {
        return Err(Error::new(format!("{} has no list", source.path.display()))
            .hint("Write each piece of work as a line such as `- [ ] Pay by card`."));
    }
    for family in bullets.chunk_by(|_, next| next.depth > 0) {
        let [top, nested @ ..] = family else { continue };
        let (place, text) = (source.place(top.offset), top.text());
        let (title, below) = titled(text.trim_start_matches(TICK).trim_start());
        let title = if top.is_done { title.trim_matches('~') } else { title };
        if title.is_empty() {
            backlog.notes.push(format!("{place} is left out: it has no title"));
            continue;
        }
        for bullet in nested.iter().filter(|it| is_finished(top) && it.is_unticked) {
            let place = source.place(bullet.offset);
            backlog.notes.push(format!("{place} is left out: the item above it is finished"));
        }
        let mut words = Words::titled(title);
        words.say("", Some(below));
        // A finished item keeps its stories, by which its epic is known among those of one title.
        let stories = nested.iter().filter(|it| !it.is_done || (top.is_done && it.is_unticked));
        words.stories = stories.map(|bullet| bullet.text()).collect();
        let state = match top.odd_mark {
            _ if is_finished(top) => State::Finished,
            Some(mark) => {
                State::SetAside(format!("its box, `[{mark}]`, is neither empty nor ticked"))
            }
            None => State::Open,
        };
        backlog.add(Name::title(title), place, state, words);
    }
    if !prose.is_empty() {
        let places: Vec<_> = prose.into_iter().map(|offset| source.place(offset)).collect();
        let places = text::some_of(&places);
        backlog.notes.push(format!("text that is indented under no item is left out: {places}"));
    }
    Ok(backlog)
}

/// A box says more than a tick among its words, or the heading above it.
fn is_finished(bullet: &Bullet) -> bool {
    let has_tick = bullet.blocks.first().is_some_and(|it| it.starts_with(TICK));
    bullet.is_done || ((has_tick || bullet.is_filed_as_done) && !bullet.is_unticked)
}

/// An item's first line, with the lines that it was wrapped onto, and the rest.
fn titled(text: &str) -> (&str, &str) {
    let mut start = 0;
    for (end, _) in text.match_indices('\n') {
        let (line, rest) = (&text[start..end], &text[end + 1..]);
        let is_wrapped = line.chars().count() >= WRAPPED_CHARS
            && !line.ends_with(['.', '!', '?', ':'])
            && rest.starts_with(char::is_lowercase);
        if !is_wrapped {
            return (&text[..end], rest);
        }
        start = end + 1;
    }
    (text, "")
}
