//! Small pieces that several pages show.

use std::fmt::Display;

use jiff::Timestamp;
use maud::{Markup, Render, html};

/// The share of a ceiling from which its bar warns.
const NEARLY_SPENT: f64 = 0.8;
/// The share of a track that the shortest bar takes, so that it can be seen.
const THINNEST: f64 = 0.006;
/// A longer entry of a log is taken for a command's output.
const PROSE_LINES: usize = 12;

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

/// Text in which pairs of backticks mark commands.
pub fn prose(text: &str) -> Markup {
    let parts: Vec<&str> = text.split('`').collect();
    html! {
        @for (index, part) in parts.iter().enumerate() {
            @if index % 2 == 0 { (part) }
            @else if index + 1 == parts.len() { "`" (part) }
            @else if !part.is_empty() { code { (part) } }
        }
    }
}

/// Why something waits or has failed. What follows the first line is often a command's output.
pub fn reason(text: &str) -> Markup {
    let (first, rest) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
    html! { p { (prose(first)) } @if !rest.is_empty() { (output(rest)) } }
}

pub fn output(text: &str) -> Markup {
    html! { pre.output tabindex="0" { (in_true_order(text.trim_matches('\n'))) } }
}

pub(super) fn is_web_address(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

/// An address that an agent gave is a link only if it leads to a web page.
pub fn link(url: &str) -> Markup {
    html! { @if is_web_address(url) { a href=(url) { (url) } } @else { code { (url) } } }
}

/// With a capital and a full stop.
pub fn sentence(text: &str) -> String {
    let ended = trycore_base::text::sentence(text);
    let mut rest = ended.chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).collect()
}

/// Each word as code; nothing for no words.
pub fn codes(words: impl IntoIterator<Item: Display>) -> Option<Markup> {
    filled(html! { @for word in words { code { (word.to_string()) } " " } })
}

pub fn bullets(lines: impl IntoIterator<Item: Display>) -> Option<Markup> {
    filled(html! { @for line in lines { li { (prose(&line.to_string())) } } })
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
                    li.gate.passed[passed] title=(if passed { "passed" } else { "open" }) {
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

/// A labelled box for one line.
pub fn line_box(name: &str, label: &str, value: &str) -> Markup {
    html! { label.field { span { (label) } input type="text" name=(name) value=(value); } }
}

pub fn log(newest_first: impl IntoIterator<Item = Happening>) -> Markup {
    html! {
        ol.log {
            @for Happening { at, tone, what, by, detail } in newest_first {
                li.(tone) {
                    div.row {
                        b { (what) } @if let Some(by) = by { span.quiet { (by) } } (time(at))
                    }
                    @if detail.lines().count() > PROSE_LINES { (reason(&detail)) }
                    @else if !detail.is_empty() { p.text { (prose(&detail)) } }
                }
            }
        }
    }
}

/// How much of a ceiling is spent, from 0 to 1 and beyond.
pub fn gauge(used: f64) -> Markup {
    let tone = match used {
        1.0.. => Tone::Bad,
        NEARLY_SPENT.. => Tone::Warn,
        _ => Tone::Busy,
    };
    track(tone, (used > 0.0).then_some((0.0, used.min(1.0))))
}

/// Bars from and to shares of the track. It is SVG because the policy allows no inline style.
pub fn track(tone: Tone, bars: impl IntoIterator<Item = (f64, f64)>) -> Markup {
    let percent = |share: f64| format!("{:.1}%", share * 100.0);
    html! {
        svg.track.(tone) aria-hidden="true" {
            @for (from, to) in bars {
                rect x=(percent(from.min(1.0 - THINNEST)))
                    width=(percent((to - from).max(THINNEST))) height="100%" rx="3" {}
            }
        }
    }
}

/// How many lines were added and removed.
pub fn tally(added: impl Display, removed: impl Display) -> Markup {
    html! { span.tally.good { (format!("+{added}")) } " " span.tally.bad { (format!("−{removed}")) } }
}

/// The hunks of a unified diff.
pub fn hunks<'a>(lines: impl IntoIterator<Item = &'a str>) -> Markup {
    let class = |line: &str| match line.chars().next() {
        Some('+') => Some("added"),
        Some('-') => Some("removed"),
        Some('@') => Some("hunk"),
        _ => None,
    };
    marked_lines(lines, class)
}

/// Lines of code, each with the class `added`, `removed`, `hunk` or none.
pub fn marked_lines<'a>(
    lines: impl IntoIterator<Item = &'a str>,
    class: impl Fn(&str) -> Option<&'static str>,
) -> Markup {
    html! {
        pre.diff tabindex="0" {
            @for line in lines { span class=[class(line)] { (in_true_order(line)) "\n" } }
        }
    }
}

/// Spells out the characters that would make code read in another order than it runs.
pub fn in_true_order(line: &str) -> String {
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
