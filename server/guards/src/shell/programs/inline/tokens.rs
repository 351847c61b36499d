//! Splits a script into names, strings and marks, which is all that finding a call takes.

use crate::limits::MAX_WORDS;
use crate::text::HOLE;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Python,
    JavaScript,
    Perl,
    Ruby,
    Awk,
}

#[derive(PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    /// With a hole for each value that is put into it.
    Text(String),
    /// What Perl and Ruby hand to a shell: backticks, `qx(…)` and `%x(…)`.
    Command(String),
    Mark(char),
}

pub fn tokens(mut rest: &str, language: Language) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let comment = if language == Language::JavaScript { "//" } else { "#" };
    let has_backticks = matches!(language, Language::Perl | Language::Ruby);
    while let Some(c) = rest.chars().next().filter(|_| tokens.len() < MAX_WORDS) {
        let quoting = ["qx(", "qx{", "%x(", "%x{"].iter().find(|it| rest.starts_with(**it));
        if rest.starts_with(comment) {
            rest = rest.trim_start_matches(|c| c != '\n');
        } else if let Some(opening) = quoting.filter(|_| has_backticks) {
            rest = &rest[opening.len()..];
            let text = take_string(&mut rest, if opening.ends_with('(') { ")" } else { "}" });
            tokens.push(Token::Command(with_holes(&text, language)));
        } else if is_name_char(c) {
            let (name, after) =
                rest.split_at(rest.find(|c| !is_name_char(c)).unwrap_or(rest.len()));
            tokens.push(Token::Name(name));
            rest = after;
        } else if "'\"`".contains(c) {
            let triple = ["'''", "\"\"\""].into_iter().find(|it| rest.starts_with(it));
            let quote = triple.filter(|_| language == Language::Python).unwrap_or(&rest[..1]);
            rest = &rest[quote.len()..];
            let is_prefix = |last: &mut Token| matches!(last, Token::Name("f" | "r" | "b" | "rf"));
            let prefix = if language == Language::Python { tokens.pop_if(is_prefix) } else { None };
            let interpolates = match language {
                Language::Python => matches!(prefix, Some(Token::Name("f" | "rf"))),
                Language::JavaScript => c == '`',
                Language::Perl | Language::Ruby => c != '\'',
                Language::Awk => false,
            };
            let text = take_string(&mut rest, quote);
            let text = if interpolates { with_holes(&text, language) } else { text };
            tokens.push(if c == '`' && has_backticks {
                Token::Command(text)
            } else {
                Token::Text(text)
            });
        } else {
            tokens.extend((c == '\n' || !c.is_whitespace()).then_some(Token::Mark(c)));
            rest = &rest[c.len_utf8()..];
        }
    }
    tokens
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn take_string(rest: &mut &str, closing: &str) -> String {
    let (mut text, mut chars) = (String::new(), rest.chars());
    while !chars.as_str().starts_with(closing)
        && let Some(c) = chars.next()
    {
        match c {
            '\\' => text.extend(chars.next().map(|c| if c == 'n' { '\n' } else { c })),
            _ => text.push(c),
        }
    }
    *rest = chars.as_str().strip_prefix(closing).unwrap_or_default();
    text
}

fn with_holes(text: &str, language: Language) -> String {
    let mut pieces = text.split(match language {
        Language::Python => "{",
        Language::JavaScript => "${",
        Language::Ruby => "#{",
        Language::Perl | Language::Awk => "$",
    });
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        filled.push(HOLE);
        filled.push_str(match language {
            Language::Perl => piece.trim_start_matches(|c| is_name_char(c) || "{}".contains(c)),
            _ => piece.split_once('}').map_or("", |(_, after)| after),
        });
    }
    filled
}
