//! Text on its way to a terminal or a hub.

use std::fmt::Display;

use sha2::{Digest, Sha256};

const CUT_MARKER: &str = " [cut at the hub's limit]";

/// Makes text from elsewhere harmless in a terminal. Line breaks and tabs stay.
pub fn printable(text: &str) -> String {
    text.chars().filter(|&c| !steers_terminal(c)).collect()
}

/// Indented JSON that is harmless in a terminal and loses nothing.
pub fn printable_json(value: &serde_json::Value) -> String {
    let mut json = String::new();
    for c in format!("{value:#}").chars() {
        // JSON itself escapes only the first 32 controls. The others can stand only in strings.
        if steers_terminal(c) {
            json += &format!("\\u{:04x}", u32::from(c));
        } else {
            json.push(c);
        }
    }
    json
}

fn steers_terminal(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (c.is_control() && !matches!(c, '\n' | '\t'))
}

/// At most `limit` characters of `text`, ending in a marker if any were lost.
pub fn cut(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit - CUT_MARKER.len()).chain(CUT_MARKER.chars()).collect()
}

/// The start of `text` on one line, for quoting it in a message.
pub fn excerpt(text: &str) -> String {
    const LIMIT: usize = 400;
    let words = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
    let line: String = words.take(LIMIT).collect();
    let more = if line.chars().count() == LIMIT { "…" } else { "" };
    printable(line.trim_end()) + more
}

/// `text` on one line of at most `limit` characters.
pub fn line(text: &str, limit: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars()));
    let mut kept = words.skip(1).filter(|c| !c.is_control());
    let mut line: String = kept.by_ref().take(limit).collect();
    if kept.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

pub fn join(items: impl IntoIterator<Item: Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// The first few of `items`, and how many more there are.
pub fn some_of(items: &[impl Display]) -> String {
    const SHOWN: usize = 5;
    match items.split_at_checked(SHOWN) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", join(first, ", "), rest.len()),
        _ => join(items, ", "),
    }
}

/// `text`, ending in exactly one full stop unless it is a question.
pub fn sentence(text: &str) -> String {
    let text = text.trim_end().trim_end_matches('.');
    format!("{text}{}", if text.ends_with('?') { "" } else { "." })
}

/// "1 event", "2 events".
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// `label: value` lines, leaving out those without a value.
pub fn labelled(lines: impl IntoIterator<Item = (&'static str, Option<String>)>) -> String {
    let line = |(label, value): (&str, Option<String>)| {
        Some(format!("{:<13} {}\n", format!("{label}:"), value?))
    };
    lines.into_iter().filter_map(line).collect()
}

/// `word`, quoted for a POSIX shell if it needs that.
pub fn shell_word(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).map(Into::into).unwrap_or_default()
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// An event id that is the same whenever `seed` is, in the form of a random UUID.
pub fn stable_id(seed: &str) -> String {
    let digest = Sha256::digest(seed);
    uuid::Builder::from_random_bytes(std::array::from_fn(|at| digest[at])).into_uuid().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cutting_counts_characters_and_leaves_short_text_alone() {
        assert_eq!(cut(&"ñ".repeat(2000), 2000), "ñ".repeat(2000));
        let long = cut(&"ñ".repeat(2001), 2000);
        assert_eq!(long.chars().count(), 2000);
        assert!(long.ends_with(CUT_MARKER));
    }

    #[test]
    fn a_line_is_flat_and_bounded() {
        assert_eq!(line(" a\n\tb \u{1b}c ", 10), "a b c");
        assert_eq!(line("ñandúes", 4), "ñan…");
    }
}
