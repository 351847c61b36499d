//! Strings of which some parts are known only when the command runs.

use std::fmt::{self, Write};
use std::ops::Deref;
use std::path::Path;

/// Stands for an unknown stretch of text. No argument or path can hold a real NUL.
pub const HOLE: char = '\0';

/// The value of a shell word: `feature/$NAME` is `feature/` and a [`HOLE`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text(String);

impl Text {
    pub fn unknown() -> Text {
        Text(HOLE.into())
    }

    pub fn known(&self) -> Option<&str> {
        is_known(self).then_some(self)
    }

    pub fn push(&mut self, more: &str) {
        self.0.push_str(more);
    }
}

pub fn is_known(text: &str) -> bool {
    !text.contains(HOLE)
}

/// Whether `whole` matches `pattern`, in which each of `wildcards` stands for any text.
pub fn fits(pattern: &str, wildcards: &[char], whole: &str) -> bool {
    let mut pieces = pattern.split(wildcards);
    let Some(rest) = pieces.next().and_then(|first| whole.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    let rest = pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Text {
        Text(text.to_owned())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Text {
        Text(text)
    }
}

impl From<&Path> for Text {
    fn from(path: &Path) -> Text {
        Text(path.to_string_lossy().into_owned())
    }
}

/// Text fit for a message: short, on one line, and harmless to a terminal.
pub fn shown(text: &str) -> impl fmt::Display {
    const LONGEST: usize = 200;
    fmt::from_fn(move |f| {
        for (position, c) in text.chars().enumerate() {
            match c {
                _ if position == LONGEST => return f.write_char('…'),
                HOLE => f.write_char('…')?,
                _ if c.is_control() => write!(f, "{}", c.escape_default())?,
                _ => f.write_char(c)?,
            }
        }
        Ok(())
    })
}

pub fn shown_path(path: &Path) -> String {
    shown(&path.to_string_lossy()).to_string()
}

/// Words as a person would read them back, without their quoting.
pub fn spaced(words: &[Text]) -> Text {
    Text(words.iter().map(Deref::deref).collect::<Vec<_>>().join(" "))
}
