//! The dependencies that an issue states in words: "depends on #1 and #2", "Blocked by:" and a list.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

/// Stands for the start of a list's item.
const ITEM: char = '\u{1}';
/// `#1`, `ana/shop#1`, or an issue's address. Its groups are the repository, twice, and the number.
const REFERENCE: &str =
    r"(?:(?:https?://\S+/([\w.-]+/[\w.-]+)/(?:issues|pulls?)/|([\w.-]+/[\w.-]+)?#)([0-9]+)\b)";

#[expect(clippy::unwrap_used, reason = "the patterns are fixed")]
static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let list = format!(r"(?:{ITEM}\s*{REFERENCE}.*\s*)+");
    let series = format!(r"{REFERENCE}(?:(?:[ ,&+]|and)+{REFERENCE})*");
    let statement = format!(
        r"(?i)(?<denied>(?:not|n't|no longer) )?\b(?:depends?[ -]on|blocked[ -]by)[\s:]*(?:issues? )?(?:{list}|{series})"
    );
    [statement.as_str(), REFERENCE].map(|pattern| Regex::new(pattern).unwrap())
});

/// The numbers of those in `repo`, and the names of those elsewhere.
pub fn dependencies(body: &str, repo: &str) -> (BTreeSet<u64>, BTreeSet<String>) {
    let ([statement, reference], prose) = (&*PATTERNS, prose(body));
    let (mut here, mut elsewhere) = (BTreeSet::new(), BTreeSet::new());
    for said in statement.captures_iter(&prose).filter(|said| said.name("denied").is_none()) {
        for found in reference.captures_iter(&said[0]) {
            let (other, number) = (found.get(1).or(found.get(2)).map(|it| it.as_str()), &found[3]);
            match (other.filter(|other| !other.eq_ignore_ascii_case(repo)), number.parse::<u64>()) {
                (None, Ok(number)) => here.insert(number),
                _ => elsewhere.insert(found[0].to_owned()),
            };
        }
    }
    (here, elsewhere)
}

/// The words that a page would show, a line for each block, without code and what is struck through.
fn prose(body: &str) -> String {
    let (mut prose, mut hidden) = (String::new(), 0);
    for event in Parser::new_ext(body, Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::Strikethrough) => hidden += 1,
            Event::End(TagEnd::CodeBlock | TagEnd::Strikethrough) => hidden -= 1,
            Event::Text(text) if hidden == 0 => prose.push_str(&text),
            Event::Code(_) => prose.push('…'),
            Event::SoftBreak | Event::HardBreak => prose.push(' '),
            Event::Start(Tag::Item) => prose.extend(['\n', ITEM]),
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) => prose.push('\n'),
            _ => {}
        }
    }
    prose
}
