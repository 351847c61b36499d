//! Command lines that are split into words and never given to a shell.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const SHELL_SYNTAX: &str = "|&;<>$(){}*?~`\n";

/// A program and its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Argv {
    written: String,
    words: Vec<String>,
}

impl Argv {
    /// Never empty.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    pub fn program(&self) -> &str {
        &self.words[0]
    }
}

impl FromStr for Argv {
    type Err = String;

    fn from_str(text: &str) -> Result<Argv, String> {
        let text = text.trim();
        let is_syntax = |&(_, c, quoting): &_| quoting == Quoting::Bare && SHELL_SYNTAX.contains(c);
        if let Some((_, c, _)) = scan(text).find(is_syntax) {
            return Err(format!(
                "`{text}` has an unquoted {c:?}, and no shell will read it: quote it, or put the \
                 line in a script"
            ));
        }
        match shlex::split(text) {
            None => Err(format!("`{text}` has a quote that is never closed")),
            Some(words) if words.is_empty() => Err("the command is empty".to_owned()),
            Some(words) => Ok(Argv { written: text.to_owned(), words }),
        }
    }
}

impl TryFrom<String> for Argv {
    type Error = String;

    fn try_from(text: String) -> Result<Argv, String> {
        text.parse()
    }
}

impl From<Argv> for String {
    fn from(argv: Argv) -> String {
        argv.written
    }
}

impl fmt::Display for Argv {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.written)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    Bare,
    Double,
    /// In single quotes, or after a backslash.
    Literal,
}

/// Each character of a shell line, with its offset and how it is quoted.
pub fn scan(line: &str) -> impl Iterator<Item = (usize, char, Quoting)> {
    let (mut state, mut escaped) = (Quoting::Bare, false);
    line.char_indices().map(move |(at, c)| {
        if std::mem::take(&mut escaped) {
            return (at, c, Quoting::Literal);
        }
        match (state, c) {
            (Quoting::Bare | Quoting::Double, '\\') => escaped = true,
            (Quoting::Bare, '\'') => state = Quoting::Literal,
            (Quoting::Bare, '"') => state = Quoting::Double,
            (Quoting::Literal, '\'') | (Quoting::Double, '"') => state = Quoting::Bare,
            _ => {}
        }
        (at, c, state)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shell_syntax_is_refused_unless_quoted() {
        for c in SHELL_SYNTAX.chars() {
            assert!(format!("run a{c}b").parse::<Argv>().is_err(), "{c}");
            let quoted: Argv = format!("run 'a{c}b'").parse().unwrap();
            assert_eq!(quoted.words(), ["run".to_owned(), format!("a{c}b")]);
        }
        assert!("run \"it's\" | tee".parse::<Argv>().is_err());
        assert!("run 'open".parse::<Argv>().is_err());
        assert!(" ".parse::<Argv>().is_err());
    }
}
