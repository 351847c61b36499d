//! Fitting text into names, summaries and prompts.

use std::fmt::Display;

use crate::error::{Result, usage};

const MAX_NAME_BYTES: usize = 48;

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

/// "1 task", "2 tasks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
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

/// Names become parts of branches, folders and command lines, so they are plain.
pub fn check_name(noun: &str, name: &str) -> Result<()> {
    let plain = name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
    if plain && name.starts_with(char::is_alphanumeric) && name.len() <= MAX_NAME_BYTES {
        return Ok(());
    }
    Err(usage!(
        "`{}` cannot name a {noun}. Use up to {MAX_NAME_BYTES} letters, digits, `-` and `_`, \
         beginning with a letter or a digit.",
        line(name, 60)
    ))
}

/// A name made of the first words of a goal.
pub fn slug(goal: &str) -> String {
    let words = goal.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug = join(words.take(4), "-").to_lowercase();
    let slug = slug[..slug.floor_char_boundary(32)].trim_end_matches('-');
    check_name("run", slug).map_or("run", |()| slug).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_flat_and_bounded() {
        assert_eq!(line(" a\n\tb \u{1b}c ", 10), "a b c");
        assert_eq!(line("ñandúes", 4), "ñan…");
    }

    #[test]
    fn any_goal_gives_a_valid_slug() {
        assert_eq!(slug("Add a cart, with totals"), "add-a-cart-with");
        assert_eq!(slug("../?!"), "run");
        assert!(check_name("run", &slug(&"añ".repeat(90))).is_ok());
    }
}
