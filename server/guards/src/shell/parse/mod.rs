//! Parsers that never backtrack and count their own depth, so that no input is slow or overflows
//! the stack. `docs/guards.md` says why no parser crate is used.

mod cmdlets;
mod commands;
mod powershell;
mod redirects;
mod words;

use super::Dialect;
use super::syntax::{Part, Script, Word};
use crate::limits::{Limit, MAX_DEPTH};

pub struct Parsed {
    /// The commands before the error, if there is one.
    pub script: Script,
    /// Where those commands end.
    pub end: usize,
    pub error: Option<Error>,
    pub steps: usize,
}

#[derive(Debug)]
pub enum Error {
    Syntax { problem: String, at: usize },
    Limit(Limit),
}

type Result<T> = std::result::Result<T, Error>;

/// `depth` is how deeply the script is already nested, and `most` how many steps it may take.
pub fn parse(text: &str, dialect: Dialect, depth: usize, most: usize) -> Parsed {
    let mut parser = Parser::new(text, depth, most);
    let mut script = Script::new();
    let mut end = 0;
    let error = loop {
        let next = match dialect {
            Dialect::Bash => parser.next_chain(),
            Dialect::PowerShell => parser.next_statement(),
        };
        match next {
            Ok(Some(chain)) => script.push(chain),
            Ok(None) if parser.rest().is_empty() => break None,
            Ok(None) => break Some(parser.unexpected()),
            Err(error) => break Some(error),
        }
        end = parser.at;
    };
    Parsed { script, end, error, steps: most - parser.steps_left }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    steps_left: usize,
    /// Here-documents whose text starts after the next line end.
    pending: Vec<redirects::Document>,
    in_substitution: bool,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, depth: usize, steps_left: usize) -> Parser<'a> {
        Parser { text, at: 0, depth, steps_left, pending: Vec::new(), in_substitution: false }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn next_char(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        if found {
            self.at += token.len();
        }
        found
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.missing(token)) }
    }

    fn take_until(&mut self, stop: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(stop).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn missing(&self, what: &str) -> Error {
        Error::Syntax { problem: format!("`{what}` is missing"), at: self.at }
    }

    fn unexpected(&self) -> Error {
        let problem = match self.rest().split_whitespace().next() {
            Some(token) => format!("`{}` is unexpected", crate::text::shown(token)),
            None => "the text ends too soon".to_owned(),
        };
        Error::Syntax { problem, at: self.at }
    }

    fn step(&mut self) -> Result<()> {
        self.steps_left = self.steps_left.checked_sub(1).ok_or(Error::Limit(Limit::Words))?;
        Ok(())
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(Error::Limit(Limit::Depth));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// Parses text that the shell reads only when it gets there. A syntax error in it fails one
    /// expansion and not the script, so it is dropped, and `false` returned.
    fn deferred(
        &mut self,
        text: &str,
        inner: impl FnOnce(&mut Parser) -> Result<()>,
    ) -> Result<bool> {
        let mut parser = Parser::new(text, self.depth, self.steps_left);
        let result = inner(&mut parser);
        self.steps_left = parser.steps_left;
        match result {
            Ok(()) => Ok(true),
            Err(Error::Syntax { .. }) => Ok(false),
            Err(limit) => Err(limit),
        }
    }
}

fn push_quoted(word: &mut Word, text: &str) {
    match word.last_mut() {
        Some(Part::Quoted(last)) => last.push_str(text),
        _ => word.push(Part::Quoted(text.to_owned())),
    }
}

fn push_bare(word: &mut Word, text: &str) {
    match word.last_mut() {
        Some(Part::Bare(last)) => last.push_str(text),
        _ => word.push(Part::Bare(text.to_owned())),
    }
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
