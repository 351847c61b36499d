//! Small pieces that several pages show.

use std::fmt::Display;

use jiff::Timestamp;
use maud::{Markup, Render, html};

/// What a colour means. A word or a sign always says the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    Plain,
    Busy,
    Good,
    Warn,
    Bad,
}

/// As a class.
impl Render for Tone {
    fn render_to(&self, buffer: &mut String) {
        buffer.push_str(self.into());
    }
}

/// One line of a log.
pub struct Happening {
    pub at: Timestamp,
    pub tone: Tone,
    pub what: String,
    pub by: Option<String>,
    pub detail: String,
}

pub fn badge(tone: Tone, label: impl Display) -> Markup {
    html! { span.badge.(tone) { (label.to_string().replace('_', " ")) } }
}

/// The script rewrites it as a distance from now, so the markup stays the same as time passes.
pub fn time(at: Timestamp) -> Markup {
    html! { time datetime=(format!("{at:.0}")) { (at.strftime("%Y-%m-%d %H:%M UTC")) } }
}

/// A message of ours, in which backticks mark commands.
pub fn prose(text: &str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// With a capital and a full stop.
pub fn sentence(text: &str) -> String {
    let mut rest = text.trim_end_matches('.').chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).chain(['.']).collect()
}

/// Each word as code; nothing for no words.
pub fn codes(words: impl IntoIterator<Item: Display>) -> Option<Markup> {
    filled(html! { @for word in words { code { (word.to_string()) } " " } })
}

pub fn bullets(lines: impl IntoIterator<Item: Display>) -> Option<Markup> {
    filled(html! { @for line in lines { li { (line.to_string()) } } })
        .map(|items| html! { ul { (items) } })
}

pub fn filled(markup: Markup) -> Option<Markup> {
    (!markup.0.is_empty()).then_some(markup)
}

/// Labelled values, less those that are missing.
pub fn facts(rows: impl IntoIterator<Item = (&'static str, Option<Markup>)>) -> Markup {
    html! {
        dl.facts {
            @for (label, value) in rows {
                @if let Some(value) = value { dt { (label) } dd { (value) } }
            }
        }
    }
}

/// True is passed, false is open, and a gate that does not apply is left out.
pub fn gates(gates: impl IntoIterator<Item = (impl Display, Option<bool>)>) -> Markup {
    html! {
        ul.gates aria-label="Gates" {
            @for (gate, state) in gates {
                @if let Some(passed) = state {
                    li.passed[passed] title=(if passed { "passed" } else { "open" }) {
                        @if passed { "✓ " }
                        (gate.to_string())
                    }
                }
            }
        }
    }
}

pub fn empty(title: &str, advice: &str) -> Markup {
    html! { div.empty { h2 { (title) } p { (prose(advice)) } } }
}

/// A labelled box for a person's words.
pub fn text_box(name: &str, label: &str) -> Markup {
    html! { label.field { span { (label) } textarea name=(name) rows="2" {} } }
}

pub fn log(newest_first: impl IntoIterator<Item = Happening>) -> Markup {
    html! {
        ol.log {
            @for Happening { at, tone, what, by, detail } in newest_first {
                li.(tone) {
                    div.row {
                        b { (what) } @if let Some(by) = by { span.quiet { (by) } } (time(at))
                    }
                    @if !detail.is_empty() { p.text { (detail) } }
                }
            }
        }
    }
}

/// The hunks of a unified diff.
pub fn hunks<'a>(lines: impl IntoIterator<Item = &'a str>) -> Markup {
    let class = |line: &str| match line.chars().next() {
        Some('+') => Some("added"),
        Some('-') => Some("removed"),
        Some('@') => Some("hunk"),
        _ => None,
    };
    html! {
        pre.diff tabindex="0" {
            @for line in lines { span class=[class(line)] { (in_true_order(line)) "\n" } }
        }
    }
}

/// Spells out the characters that would make code read in another order than it runs.
fn in_true_order(line: &str) -> String {
    let mut shown = String::with_capacity(line.len());
    for c in line.chars() {
        match c {
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.extend(c.escape_unicode()),
            c => shown.push(c),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_shows_markup_and_reordering_characters_for_what_they_are() {
        assert_eq!(
            hunks(["+<b>\u{202e}"]).0,
            "<pre class=\"diff\" tabindex=\"0\"><span class=\"added\">+&lt;b&gt;\\u{202e}\n</span></pre>"
        );
    }
}
