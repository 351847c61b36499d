//! Finds the tests in a file by its lines and their indentation, which also works on a file that
//! does not compile.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::languages::{self, Language, pattern};

static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"[aA]ssert|[eE]xpect|should|raises|require\.|verify\(|panic!|(^|[^a-zA-Z])t\.[a-zA-Z]+\(",
    )
});

pub(super) struct Case<'a> {
    pub name: &'a str,
    pub opening: Line<'a>,
    /// Its assertions, or else all its statements, without their layout.
    pub claims: Vec<String>,
    /// The lines that may keep it from running.
    pub skips: Vec<Line<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub number: usize,
    indent: usize,
    pub text: &'a str,
}

impl Line<'_> {
    /// What the line does: its text without layout, or the words in its strings.
    pub fn gist(&self) -> String {
        plain(&self.text.split(['"', '\'', '`']).step_by(2).collect::<String>())
    }

    fn is_attribute(&self) -> bool {
        self.text.starts_with('@') || self.text.starts_with("#[")
    }

    fn is_closing(&self) -> bool {
        self.text.starts_with([')', ']', '}', '{'])
    }
}

pub(super) fn read<'a>(path: &str, text: &'a str) -> Vec<Case<'a>> {
    let Some(language) = languages::of(path) else { return Vec::new() };
    let lines = code_lines(text, path.ends_with(".py"));
    let mut found: Vec<(Range<usize>, Case)> =
        (0..lines.len()).filter_map(|at| case_at(language, &lines, at)).collect();
    for (at, line) in lines.iter().enumerate() {
        let reach = if language.only.as_ref().is_some_and(|only| only.is_match(line.text)) {
            0..lines.len()
        } else if language.hides.as_ref().is_some_and(|hides| hides.is_match(line.text)) {
            at..block_end(&lines, at)
        } else if language.skip.is_match(line.text) {
            let own = found.iter().rev().find(|(extent, _)| extent.contains(&at));
            own.map_or_else(|| reach_of(&lines, at), |(extent, _)| extent.clone())
        } else {
            continue;
        };
        let reached = found.iter_mut().filter(|(extent, _)| reach.contains(&extent.start));
        reached.for_each(|(_, case)| case.skips.push(*line));
    }
    found.into_iter().map(|(_, case)| case).collect()
}

/// The modules that a file declares, of those that may hold nothing but tests.
pub(super) fn test_modules<'a>(
    path: &str,
    text: &'a str,
    is_test: bool,
) -> Vec<(&'a str, Line<'a>)> {
    let Some(module) = languages::of(path).and_then(|language| language.module.as_ref()) else {
        return Vec::new();
    };
    let lines = code_lines(text, false);
    let declared = |at: usize| {
        let name = module.captures(lines[at].text)?.get(1)?.as_str();
        let conditions = lines[with_attributes(&lines, at)..at]
            .iter()
            .filter(|line| line.text.starts_with("#[cfg("));
        let is_for_tests = conditions.map(|line| line.text == "#[cfg(test)]").reduce(|a, b| a && b);
        is_for_tests.unwrap_or(is_test).then_some((name, lines[at]))
    };
    (0..lines.len()).filter_map(declared).collect()
}

fn case_at<'a>(
    language: &Language,
    lines: &[Line<'a>],
    at: usize,
) -> Option<(Range<usize>, Case<'a>)> {
    let opening = lines[at];
    let name = language.opening.captures(opening.text)?.iter().skip(1).flatten().next()?;
    let extent = with_attributes(lines, at)..block_end(lines, at);
    if let Some(attribute) = &language.attribute {
        lines[extent.start..=at].iter().find(|line| attribute.is_match(line.text))?;
    }
    let body = &lines[at + 1..extent.end];
    // A formatter moves a long title to the next line.
    let (name, rest, body) = match body {
        [title, body @ ..] if name.is_empty() => {
            (title.text.trim_matches(['\'', '"', '`', ',']), "", body)
        }
        _ => (name.as_str(), &opening.text[name.end()..], body),
    };
    let mut claims = statements(body.iter().map(|line| line.text));
    claims.extend(ASSERTION.find(rest).map(|first| plain(&rest[first.start()..])));
    if claims.iter().any(|claim| ASSERTION.is_match(claim)) {
        claims.retain(|claim| ASSERTION.is_match(claim));
    }
    let returns_at_once =
        body.first().filter(|line| matches!(line.text, "return" | "return;" | "return Ok(());"));
    Some((extent, Case { name, opening, claims, skips: Vec::from_iter(returns_at_once.copied()) }))
}

/// The lines that are neither blank nor a comment.
fn code_lines(text: &str, is_python: bool) -> Vec<Line<'_>> {
    let mut closer: Option<&str> = None;
    let mut is_code = |text: &str| {
        if let Some(end) = closer {
            closer = closer.filter(|_| !text.contains(end));
            return false;
        }
        if is_python {
            closer =
                ["\"\"\"", "'''"].into_iter().find(|quotes| text.matches(quotes).count() % 2 == 1);
            return !["#", "\"\"\"", "'''"].iter().any(|start| text.starts_with(start));
        }
        closer = Some("*/").filter(|end| text.starts_with("/*") && !text.contains(end));
        let is_directive = text.starts_with("//go:build") || text.starts_with("// +build");
        is_directive || !(text.starts_with("//") || text.starts_with("/*"))
    };
    let lines = text.lines().zip(1..).map(|(raw, number)| Line {
        number,
        indent: raw.len() - raw.trim_start().len(),
        text: raw.trim(),
    });
    lines.filter(|line| !line.text.is_empty() && is_code(line.text)).collect()
}

/// Where the decorators or attributes above line `at` begin. One may take several lines.
fn with_attributes(lines: &[Line], at: usize) -> usize {
    let mut start = at;
    for (above, line) in lines[..at].iter().enumerate().rev() {
        let is_level = line.indent == lines[at].indent;
        if is_level && line.is_attribute() && !line.text.ends_with(['{', '}']) {
            start = above;
        } else if !(line.indent > lines[at].indent || is_level && line.is_closing()) {
            break;
        }
    }
    start
}

fn block_end(lines: &[Line], at: usize) -> usize {
    let is_inside = |line: &&Line| {
        line.indent > lines[at].indent || line.indent == lines[at].indent && line.is_closing()
    };
    at + 1 + lines[at + 1..].iter().take_while(is_inside).count()
}

/// What a skip that belongs to no test applies to: the block that it opens or stands on, or else
/// the one that it is in.
fn reach_of(lines: &[Line], at: usize) -> Range<usize> {
    let line = lines[at];
    if line.is_attribute() {
        let is_item = |other: &Line| {
            other.indent <= line.indent && !other.is_attribute() && !other.is_closing()
        };
        let item = lines[at..].iter().position(is_item).filter(|_| !line.text.ends_with('{'));
        return at..block_end(lines, at + item.unwrap_or(0));
    }
    if line.text.ends_with(['{', ':']) {
        return at..block_end(lines, at);
    }
    // A condition around a skip is not its reach, and nor is the `setUp` that holds one.
    let opens_suite = |other: &Line| {
        ["class ", "describe", "mod "].iter().any(|word| other.text.starts_with(word))
    };
    let around =
        (0..at).rev().find(|&above| opens_suite(&lines[above]) && block_end(lines, above) > at);
    let in_helper = line.indent > 0
        && lines[..at].iter().rev().find(|other| other.indent == 0).is_some_and(is_helper);
    match around {
        Some(suite) => suite..block_end(lines, suite),
        None if in_helper => at..at,
        None => 0..lines.len(),
    }
}

/// Whether the line opens a function that only the tests that call it would be skipped by.
fn is_helper(line: &Line) -> bool {
    let runs_for_all =
        ["TestMain", "init(", "setUp", "setup"].iter().any(|name| line.text.contains(name));
    ["def ", "func ", "function "].iter().any(|word| line.text.starts_with(word)) && !runs_for_all
}

/// Joins the lines of each call, so that a formatter's line breaks do not count.
fn statements<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let (mut all, mut open, mut depth) = (Vec::new(), String::new(), 0);
    for line in lines {
        open += line;
        depth = (depth + line.matches('(').count()).saturating_sub(line.matches(')').count());
        if depth == 0 {
            all.push(plain(&std::mem::take(&mut open)));
        }
    }
    all.push(plain(&open));
    all.retain(|statement| statement.contains(char::is_alphanumeric));
    all
}

fn plain(code: &str) -> String {
    let kept = code.chars().filter(|c| !c.is_whitespace() && !matches!(c, ',' | ';' | '"' | '\''));
    kept.collect::<String>().trim_end_matches([')', '}']).to_owned()
}
